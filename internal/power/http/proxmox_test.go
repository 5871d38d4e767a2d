package http

import (
	"io"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/chassis"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/webdevice"
)

func TestGuestIsShutDownOnlyIfProxmoxSaysThatHAWillNotCutIt(t *testing.T) {
	for status, want := range map[string]string{
		`{"data":{"status":"running","ha":{"managed":0}}}`:     "",
		`{"data":{"status":"running","ha":{"managed":false}}}`: "",
		`{"data":{"status":"stopped","ha":{"managed":1}}}`:     "",
		`{"data":{"status":"running","ha":{"managed":1}}}`:     infrav1.NotSupportedReason,
		`{"data":{"status":"running","ha":{"managed":true}}}`:  infrav1.NotSupportedReason,
		`{"data":{"status":"running","ha":{"managed":[]}}}`:    infrav1.DeviceFailedReason,
		`{"data":{"status":"running"}}`:                        infrav1.DeviceFailedReason,
		`<html>`:                                               infrav1.DeviceFailedReason,
	} {
		for _, guest := range []string{"/api2/json/nodes/pve/qemu/101/status", "/proxy/api2/extjs/nodes/pve/lxc/7/status"} {
			var shutdowns atomic.Int32
			device := serve(t, func(w http.ResponseWriter, r *http.Request) {
				if r.Method == http.MethodGet && r.URL.Path == guest+"/current" {
					_, _ = io.WriteString(w, status)
					return
				}
				shutdowns.Add(1)
			})
			_, err := build(t, bareMachine(device.URL()+guest)).Sleep(t.Context(), power.SleepRequest{})
			if g := NewWithT(t); want == "" {
				g.Expect(shutdowns.Load(), err).To(BeEquivalentTo(1), status)
			} else {
				g.Expect(err).To(And(failWith(want), HaveField("MaybeDelivered", false)), status)
				g.Expect(shutdowns.Load()).To(BeZero(), status)
			}
		}
	}
}

// The guard is worth testing only against a simulator that has the fault.
func TestSimulatedHARestartsAndCutsItsGuest(t *testing.T) {
	g, machine := NewWithT(t), &slow{}
	machine.Set(true)
	proxmox := webdevice.NewProxmox(machine)
	proxmox.SetHA(true)
	m := build(t, exampleFor(t, proxmox))
	machine.Set(false)
	proxmox.Pass(time.Second)
	g.Expect(machine.HasPower()).To(BeTrue())

	m.guest = nil
	g.Expect(m.Sleep(t.Context(), power.SleepRequest{})).Error().NotTo(HaveOccurred())
	proxmox.Pass(time.Minute)
	g.Expect(machine.Actions()).To(Equal([]chassis.Action{chassis.PowerOn, chassis.CutPower}))
}
