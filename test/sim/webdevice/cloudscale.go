package webdevice

import (
	"fmt"
	"net/http"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/chassis"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/webdevice/loopback"
)

// CloudscaleServer is the UUID of Cloudscale's one server.
const CloudscaleServer = "00000000-0000-0000-0000-000000000000"

// Cloudscale is the API of cloudscale.ch. It refuses an action that does not fit the server's status.
type Cloudscale struct {
	*loopback.Server
	machine  chassis.Chassis
	stopping bool
}

var _ Device = (*Cloudscale)(nil)

// NewCloudscale starts a cloud whose server is machine.
func NewCloudscale(machine chassis.Chassis) *Cloudscale {
	c := &Cloudscale{machine: machine}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /v1/servers/"+CloudscaleServer, func(w http.ResponseWriter, _ *http.Request) {
		loopback.JSON(w, http.StatusOK, fmt.Sprintf(`{"uuid":%q,"name":"worker-1","status":%q,"zone":{"slug":"lpg1"}}`, CloudscaleServer, c.status()))
	})
	routes.HandleFunc("POST /v1/servers/"+CloudscaleServer+"/start", c.action("stopped", machine.PowerOn))
	routes.HandleFunc("POST /v1/servers/"+CloudscaleServer+"/stop", c.action("running", func() {
		// The worst that it may do: the cloud's own tools kill a server with this request.
		machine.CutPower()
		c.stopping = machine.HasPower()
	}))
	c.Server = loopback.Start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+Token {
			c.CountFailedLogin()
			loopback.JSON(w, http.StatusUnauthorized, `{"detail":"Invalid token."}`)
			return
		}
		routes.ServeHTTP(w, r)
	}))
	return c
}

// Product implements Device.
func (*Cloudscale) Product() Product { return ProductCloudscale }

func (c *Cloudscale) status() string {
	switch {
	case !c.machine.HasPower():
		c.stopping = false
		return "stopped"
	case c.stopping:
		return "changing"
	}
	return "running"
}

func (c *Cloudscale) action(from string, do func()) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if status := c.status(); status != from {
			loopback.JSON(w, http.StatusBadRequest, `{"detail":"The server is `+status+`."}`)
			return
		}
		do()
		w.WriteHeader(http.StatusNoContent)
	}
}
