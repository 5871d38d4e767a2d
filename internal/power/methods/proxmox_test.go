package methods

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	decision "github.com/powerhost-dev/cluster-api-provider-powerhost/internal/host"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/chassis"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/webdevice"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/webdevice/example"
)

// stubborn is a machine that does not finish its shutdown.
type stubborn struct{ chassis.Bare }

func (*stubborn) SoftOff() {}

// fromExample returns the methods that a device's example declares, after an edit.
func fromExample(t *testing.T, device webdevice.Device, edit func(*infrav1.PowerHostSpec)) power.Methods {
	t.Parallel()
	t.Cleanup(device.Close)
	g := NewWithT(t)
	host, _, err := example.Load(device.Product())
	g.Expect(err).NotTo(HaveOccurred())
	declared, secret, err := example.For(device)
	g.Expect(err).NotTo(HaveOccurred())
	declared.CredentialsRef = secretRef
	// A node pod would need a cluster.
	host.Spec.Power.HTTP, host.Spec.Power.NodePod = &declared, nil
	if edit != nil {
		edit(&host.Spec)
	}
	built, _ := build(g, host.Spec, secret)
	return built
}

func haGuest() (*webdevice.Proxmox, *stubborn) {
	machine := &stubborn{}
	machine.Set(true)
	proxmox := webdevice.NewProxmox(machine)
	proxmox.SetHA(true)
	return proxmox, machine
}

func notSupported(words string) OmegaMatcher {
	return And(HaveField("Reason", infrav1.NotSupportedReason), HaveField("Message", ContainSubstring(words)), HaveField("MaybeDelivered", false))
}

func TestHAGuestIsNotCutWithoutForceOff(t *testing.T) {
	for name, edit := range map[string]func(*infrav1.PowerHostSpec){
		"the example":       nil,
		"without state":     func(s *infrav1.PowerHostSpec) { s.Power.HTTP.State = nil },
		"with a long limit": func(s *infrav1.PowerHostSpec) { s.Power.HTTP.Shutdown.URL += "?timeout=600" },
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			proxmox, machine := haGuest()
			methods := fromExample(t, proxmox, edit)
			g.Expect(methods.Sleep(t.Context(), power.SleepOrder{Gate: decision.LastSecondObjection})).Error().To(notSupported("forceOff: AfterTimeout"))
			g.Expect(methods.Sleepers[0].Method.Sleep(t.Context(), power.SleepRequest{})).Error().To(notSupported("HA state to ignored"))
			proxmox.Pass(time.Hour)
			g.Expect(machine.Actions()).To(BeEmpty())

			proxmox.SetHA(false)
			g.Expect(methods.Sleep(t.Context(), power.SleepOrder{Gate: decision.LastSecondObjection})).To(HaveField("Method", infrav1.MethodHTTP))
			proxmox.Pass(time.Hour)
			g.Expect(machine.HasPower()).To(BeTrue())
		})
	}
}

func TestHAGuestThatMayBeForcedIsCutJustBeforeShutdownSecondsEnd(t *testing.T) {
	for seconds, cut := range map[int32]time.Duration{0: 150 * time.Second, 600: 570 * time.Second, 20: 10 * time.Second, 1: time.Second} {
		t.Run(cut.String(), func(t *testing.T) {
			g := NewWithT(t)
			proxmox, machine := haGuest()
			methods := fromExample(t, proxmox, func(s *infrav1.PowerHostSpec) {
				s.Power.ForceOff, s.Timeouts.ShutdownSeconds = infrav1.ForceOffAfterTimeout, seconds
			})
			g.Expect(methods.Sleep(t.Context(), power.SleepOrder{Gate: decision.LastSecondObjection})).Error().NotTo(HaveOccurred())
			proxmox.Pass(cut - time.Second)
			g.Expect(machine.HasPower()).To(BeTrue())
			proxmox.Pass(time.Second)
			g.Expect(methods.Wake(t.Context(), 1)).Error().NotTo(HaveOccurred())
			g.Expect(machine.Actions()).To(Equal([]chassis.Action{chassis.CutPower, chassis.PowerOn}))
		})
	}
}

func TestCheckSaysWhyAnHAGuestWillNotSleep(t *testing.T) {
	for name, test := range map[string]struct {
		state    infrav1.SleepState
		forceOff infrav1.ForceOffPolicy
		within   bool
		want     OmegaMatcher
	}{
		"may not be cut":    {want: notSupported("cuts the power")},
		"may be cut":        {forceOff: infrav1.ForceOffAfterTimeout, want: Succeed()},
		"shuts itself down": {forceOff: infrav1.ForceOffAfterTimeout, within: true, want: notSupported("restarts")},
		"hibernates":        {state: infrav1.SleepHibernate, want: notSupported("restarts")},
		"suspends":          {state: infrav1.SleepSuspend, want: Succeed()},
	} {
		t.Run(name, func(t *testing.T) {
			proxmox, _ := haGuest()
			methods := fromExample(t, proxmox, func(s *infrav1.PowerHostSpec) {
				s.SleepState, s.Power.ForceOff = test.state, test.forceOff
				if test.within {
					s.Power.HTTP.Shutdown = nil
				}
			})
			methods.Prober = silence{}
			_, err := methods.Check(t.Context(), false)
			NewWithT(t).Expect(err).To(test.want)
		})
	}
}

// silence keeps a check from connecting to this machine's own ports.
type silence struct{}

func (silence) Probe(context.Context) (power.Answer, error) { return power.Silent, nil }
