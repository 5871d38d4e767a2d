package webdevice

import (
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/chassis"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/webdevice/loopback"
)

// Proxmox is Proxmox VE with the virtual machine 101 on the node pve. An action
// answers with the ID of a task, whether or not that task can succeed.
type Proxmox struct {
	*loopback.Server
	machine chassis.Chassis
	// ha is nil unless HA manages the guest.
	ha *haResource
}

// haResource is the state in which HA keeps a guest.
type haResource struct {
	started bool
	// grace is what is left of a shutdown's time.
	grace time.Duration
}

var _ Device = (*Proxmox)(nil)

// NewProxmox starts a Proxmox VE whose guest is machine.
func NewProxmox(machine chassis.Chassis) *Proxmox {
	p := &Proxmox{machine: machine}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /api2/json/nodes/pve/qemu/101/status/current", p.current)
	routes.HandleFunc("POST /api2/json/nodes/pve/qemu/101/status/{action}", p.act)
	p.Server = loopback.Start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "PVEAPIToken="+ProxmoxTokenID+"="+Token {
			p.CountFailedLogin()
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		routes.ServeHTTP(w, r)
	}))
	return p
}

// Product implements Device.
func (*Proxmox) Product() Product { return ProductProxmox }

// SetHA hands the guest to HA in the state that it is in, or takes it away.
func (p *Proxmox) SetHA(managed bool) {
	p.Between(func() {
		if p.ha = nil; managed {
			p.ha = &haResource{started: p.machine.HasPower()}
		}
	})
}

// Pass lets time go by for HA, which has no clock of its own.
func (p *Proxmox) Pass(span time.Duration) { p.Between(func() { p.enforce(span) }) }

func (p *Proxmox) enforce(passed time.Duration) {
	switch running := p.machine.HasPower(); {
	case p.ha == nil:
	case p.ha.started && !running:
		p.machine.PowerOn()
	case !p.ha.started && running:
		if p.ha.grace -= passed; p.ha.grace <= 0 {
			p.machine.CutPower()
		}
	}
}

func (p *Proxmox) current(w http.ResponseWriter, _ *http.Request) {
	status := "stopped"
	if p.machine.HasPower() {
		status = "running"
	}
	managed := 0
	if p.ha != nil {
		managed = 1
	}
	loopback.JSON(w, http.StatusOK, fmt.Sprintf(`{"data":{"vmid":101,"name":"worker-1","status":%q,"qmpstatus":%[1]q,"ha":{"managed":%d}}}`, status, managed))
}

func (p *Proxmox) act(w http.ResponseWriter, r *http.Request) {
	action, running := r.PathValue("action"), p.machine.HasPower()
	switch {
	case action != "start" && action != "shutdown" && action != "stop":
		loopback.JSON(w, http.StatusNotImplemented, `{"data":null}`)
		return
	case p.ha != nil:
		p.ha = &haResource{started: action == "start"}
		if action == "shutdown" {
			p.ha.grace = time.Minute
			if seconds, err := strconv.Atoi(r.FormValue("timeout")); err == nil {
				p.ha.grace = time.Duration(seconds) * time.Second
			}
		}
		if running && p.ha.grace > 0 {
			p.machine.SoftOff()
		}
		p.enforce(0)
	case action == "start" && !running:
		p.machine.PowerOn()
	case action == "shutdown" && running:
		p.machine.SoftOff()
	case action == "stop" && running:
		p.machine.CutPower()
	}
	loopback.JSON(w, http.StatusOK, fmt.Sprintf(`{"data":"UPID:pve:0000A1B2:0001C3D4:69550000:qm%s:101:%s:"}`, action, ProxmoxTokenID))
}
