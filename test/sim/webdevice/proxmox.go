package webdevice

import (
	"fmt"
	"net/http"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/chassis"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/webdevice/loopback"
)

// Proxmox is Proxmox VE with the virtual machine 101 on the node pve. An action
// answers with the ID of a task, whether or not that task can succeed.
type Proxmox struct {
	*loopback.Server
	machine chassis.Chassis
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

func (p *Proxmox) current(w http.ResponseWriter, _ *http.Request) {
	status := "stopped"
	if p.machine.HasPower() {
		status = "running"
	}
	loopback.JSON(w, http.StatusOK, fmt.Sprintf(`{"data":{"vmid":101,"name":"worker-1","status":%q,"qmpstatus":%[1]q,"ha":{"managed":0}}}`, status))
}

func (p *Proxmox) act(w http.ResponseWriter, r *http.Request) {
	action, running := r.PathValue("action"), p.machine.HasPower()
	switch {
	case action != "start" && action != "shutdown" && action != "stop":
		loopback.JSON(w, http.StatusNotImplemented, `{"data":null}`)
		return
	case action == "start" && !running:
		p.machine.PowerOn()
	case action == "shutdown" && running:
		p.machine.SoftOff()
	case action == "stop" && running:
		p.machine.CutPower()
	}
	loopback.JSON(w, http.StatusOK, fmt.Sprintf(`{"data":"UPID:pve:0000A1B2:0001C3D4:69550000:qm%s:101:%s:"}`, action, ProxmoxTokenID))
}
