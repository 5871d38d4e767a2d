package webdevice

import (
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/chassis"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/webdevice/loopback"
)

// The entities of HomeAssistant.
const (
	SwitchEntity = "switch.worker_1"
	SensorEntity = "sensor.worker_1_power"
)

// HomeAssistant is Home Assistant's REST API before a metering plug. A service
// call succeeds also for an entity that is unavailable or does not exist.
type HomeAssistant struct {
	*loopback.Server
	*outlet
	unavailable bool
	lag         time.Duration
	// The switch's state reads as before until caughtUp.
	before   bool
	caughtUp time.Time
}

var _ Plug = (*HomeAssistant)(nil)

// NewHomeAssistant starts a Home Assistant with a plug before machine.
func NewHomeAssistant(machine chassis.Chassis) *HomeAssistant {
	h := &HomeAssistant{outlet: newOutlet(machine)}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /api/states/{entity}", h.state)
	routes.HandleFunc("POST /api/services/switch/{service}", h.call)
	h.Server = loopback.Start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+Token {
			h.CountFailedLogin()
			http.Error(w, "401: Unauthorized", http.StatusUnauthorized)
			return
		}
		routes.ServeHTTP(w, r)
	}))
	return h
}

// Product implements Device.
func (*HomeAssistant) Product() Product { return ProductHomeAssistant }

// SetUnavailable cuts Home Assistant off from the plug, or joins them again.
func (h *HomeAssistant) SetUnavailable(unavailable bool) {
	h.Between(func() { h.unavailable = unavailable })
}

// SetLag delays the switch's state after each service call.
func (h *HomeAssistant) SetLag(lag time.Duration) { h.Between(func() { h.lag = lag }) }

func (h *HomeAssistant) state(w http.ResponseWriter, r *http.Request) {
	on := h.Relay()
	if time.Now().Before(h.caughtUp) {
		on = h.before
	}
	entity, state := r.PathValue("entity"), "off"
	switch {
	case entity != SwitchEntity && entity != SensorEntity:
		loopback.JSON(w, http.StatusNotFound, `{"message":"Entity not found."}`)
		return
	case h.unavailable:
		state = "unavailable"
	case entity == SensorEntity:
		state = fmt.Sprintf("%.1f", h.watts())
	case on:
		state = "on"
	}
	loopback.JSON(w, http.StatusOK, fmt.Sprintf(`{"entity_id":%q,"state":%q,"attributes":{"friendly_name":"Worker 1"}}`, entity, state))
}

func (h *HomeAssistant) call(w http.ResponseWriter, r *http.Request) {
	var data struct {
		Entity string `json:"entity_id"`
	}
	if json.NewDecoder(r.Body).Decode(&data) != nil {
		loopback.JSON(w, http.StatusBadRequest, `{"message":"Data should be valid JSON."}`)
		return
	}
	on, known := map[string]bool{"turn_on": true, "turn_off": false, "toggle": !h.Relay()}[r.PathValue("service")]
	if !known {
		http.Error(w, "400: Bad Request", http.StatusBadRequest)
		return
	}
	if data.Entity == SwitchEntity && !h.unavailable {
		h.before, h.caughtUp = h.Relay(), time.Now().Add(h.lag)
		h.SetRelay(on)
	}
	loopback.JSON(w, http.StatusOK, "[]")
}
