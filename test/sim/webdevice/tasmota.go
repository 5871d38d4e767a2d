package webdevice

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/chassis"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/webdevice/loopback"
)

// Tasmota is a plug with Tasmota's firmware. It answers 200 to a wrong password and to an unknown command.
type Tasmota struct {
	*loopback.Server
	*outlet
	others []float64
}

var _ Plug = (*Tasmota)(nil)

// NewTasmota starts a Tasmota plug with one outlet before machine.
func NewTasmota(machine chassis.Chassis) *Tasmota {
	t := &Tasmota{outlet: newOutlet(machine)}
	t.Server = loopback.Start(http.HandlerFunc(t.serve))
	return t
}

// Product implements Device.
func (*Tasmota) Product() Product { return ProductTasmota }

// SetOtherOutlets makes the plug a strip with the machine on its first outlet,
// and these draws on the others. POWER then becomes POWER1, and the draw an array.
func (t *Tasmota) SetOtherOutlets(watts ...float64) { t.Between(func() { t.others = watts }) }

func (t *Tasmota) serve(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != "/cm" {
		http.NotFound(w, r)
		return
	}
	query := r.URL.Query()
	if query.Get("user") != Username || query.Get("password") != Password {
		t.CountFailedLogin()
		loopback.JSON(w, http.StatusOK, `{"WARNING":"Need user=<username>&password=<password>"}`)
		return
	}
	loopback.JSON(w, http.StatusOK, t.run(query.Get("cmnd")))
}

func (t *Tasmota) run(line string) string {
	switch command, argument, _ := strings.Cut(strings.ToLower(line), " "); {
	case command == "power" || command == "power1":
		switch argument {
		case "on", "1":
			t.SetRelay(true)
		case "off", "0":
			t.SetRelay(false)
		case "toggle", "2":
			t.SetRelay(!t.Relay())
		}
		key, state := "POWER", "OFF"
		if len(t.others) > 0 {
			key = "POWER1"
		}
		if t.Relay() {
			state = "ON"
		}
		return fmt.Sprintf(`{%q:%q}`, key, state)
	case command == "status" && (argument == "8" || argument == "10"):
		draws := []string{fmt.Sprintf("%.0f", t.watts())}
		for _, watts := range t.others {
			draws = append(draws, fmt.Sprintf("%.0f", watts))
		}
		draw := strings.Join(draws, ",")
		if len(draws) > 1 {
			draw = "[" + draw + "]"
		}
		return `{"StatusSNS":{"Time":"2026-01-01T00:00:00","ENERGY":{"Total":3.185,"Power":` + draw + `,"Voltage":231}}}`
	}
	return `{"Command":"Unknown"}`
}
