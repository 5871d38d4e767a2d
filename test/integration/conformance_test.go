package integration

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	decision "github.com/powerhost-dev/cluster-api-provider-powerhost/internal/host"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/hetzner"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/methods"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/podrun"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/ipmibmc"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/redfishbmc"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/webdevice"
)

// subject is one method under test, attached to a host.
type subject struct {
	name infrav1.PowerMethod
	// The rest is for a method with a device.
	failedLogins func() int
	setFaults    func(webdevice.Faults)
	// plug is set for one that switches mains.
	plug webdevice.Plug
}

func web(h *host, device webdevice.Device) subject {
	h.addWebDevice(device)
	plug, _ := device.(webdevice.Plug)
	if plug != nil {
		h.object.Spec.Power.HTTP.Watts.OffBelow = offBelow
	}
	return subject{name: infrav1.MethodHTTP, failedLogins: device.FailedLogins, setFaults: device.SetFaults, plug: plug}
}

var subjects = map[string]func(h *host) subject{
	"wakeOnLAN": func(*host) subject { return subject{name: infrav1.MethodWakeOnLAN} },
	"ssh":       func(*host) subject { return subject{name: infrav1.MethodSSH} },
	"relay": func(h *host) subject {
		relay := h.site.newHost("relay").boot()
		relayedBy(map[string]string{corev1.LabelHostname: relay.Name()}).spec(&h.object.Spec)
		return subject{name: infrav1.MethodWakeOnLAN}
	},
	"nodePod": func(h *host) subject {
		nodePod.spec(&h.object.Spec)
		return subject{name: infrav1.MethodNodePod}
	},
	"job": func(h *host) subject {
		h.addJob(h.site.jobWorker(&atomic.Int64{}))
		return subject{name: infrav1.MethodJob}
	},
	"redfish": func(h *host) subject {
		bmc := h.addRedfish(h.Host)
		return subject{name: infrav1.MethodRedfish, failedLogins: bmc.FailedLogins, setFaults: func(f webdevice.Faults) {
			bmc.SetFaults(redfishbmc.Faults{Hang: f.Hang, Garbage: f.Garbage, HugeBody: f.HugeBody, RedirectTo: f.RedirectTo})
		}}
	},
	"ipmi": func(h *host) subject {
		bmc := h.addIPMI(h.Host)
		// A datagram is never huge, and never redirects.
		return subject{name: infrav1.MethodIPMI, failedLogins: bmc.LoginAttempts, setFaults: func(f webdevice.Faults) {
			bmc.SetFaults(ipmibmc.Faults{Hang: f.Hang, Garbage: f != webdevice.Faults{} && !f.Hang})
		}}
	},
	"hetznerRobot": func(h *host) subject {
		service := h.addRobot(h.Host)
		return subject{name: infrav1.MethodHetznerRobot, failedLogins: service.FailedLogins, setFaults: service.SetFaults}
	},
	"shelly":         func(h *host) subject { return web(h, webdevice.NewShelly(h.Host)) },
	"tasmota":        func(h *host) subject { return web(h, webdevice.NewTasmota(h.Host)) },
	"home-assistant": func(h *host) subject { return web(h, webdevice.NewHomeAssistant(h.Host)) },
	"proxmox":        func(h *host) subject { return web(h, webdevice.NewProxmox(h.Host)) },
	"cloudscale":     func(h *host) subject { return web(h, webdevice.NewCloudscale(h.Host)) },
}

// methods builds the host's methods as a new manager would. Edit may spoil each Secret.
func (h *host) methods(edit func(*corev1.Secret)) power.Methods {
	s, secrets := h.site, methods.Secrets{}
	for _, name := range h.object.Spec.Power.SecretNames() {
		secrets[name] = &corev1.Secret{}
		s.Expect(admin.Get(s.ctx, client.ObjectKey{Namespace: s.name, Name: name}, secrets[name])).To(Succeed())
		if edit != nil {
			edit(secrets[name])
		}
	}
	set := methods.New(h.object, secrets, methods.Surroundings{
		Drivers:  methods.Network{},
		Lockouts: power.NewLockouts(clock.RealClock{}), Robot: &hetzner.Accounts{}, Management: clientset,
		Workload: podrun.Workload{Image: agentImage, Connect: func(context.Context) (kubernetes.Interface, error) { return clientset, nil }},
	})
	s.Expect(set.Fault()).To(Succeed())
	return set.Methods()
}

// TestEveryMethodConforms holds each method, as the manager builds it, to what the lifecycle relies on.
func TestEveryMethodConforms(t *testing.T) {
	t.Parallel()
	for name, attach := range subjects {
		t.Run(name, func(t *testing.T) {
			s := newEmptySite(t)
			h := s.newHost("a", hardware(func(o *sim.Options) { o.OnShutdown, o.BootTime = nil, 0 }))
			it := attach(h)
			// The method under test is the only one, but for a way to wake that it lacks.
			switch it.name {
			case infrav1.MethodSSH:
			case infrav1.MethodWakeOnLAN, infrav1.MethodNodePod:
				only(infrav1.MethodWakeOnLAN).spec(&h.object.Spec)
			default:
				only().spec(&h.object.Spec)
			}
			if it.name == infrav1.MethodJob {
				// Its pods have an owner.
				s.create(h.object)
			}
			conformsInSwitching(h, it)
			if it.setFaults != nil {
				conformsInFailing(h, it)
			}
		})
	}
}

func conformsInSwitching(h *host, it subject) {
	s, ctx := h.site, h.site.ctx
	ended, cancel := context.WithCancel(ctx)
	cancel()
	reads := func(state power.State) {
		if m := h.methods(nil); m.Abilities().Observes {
			s.Eventually(func() (power.Reading, error) { return m.Observe(ctx) }).Should(HaveField("State", state))
		}
	}
	if it.plug != nil {
		it.plug.SetRelay(false)
	}
	reads(power.Off)
	s.Expect(h.methods(nil).Wake(ended, 1)).Error().To(HaveOccurred())
	s.Expect(h.boots()).To(BeZero(), "a wake that was called off went out")

	report, err := h.methods(nil).Wake(ctx, 1)
	s.Expect(err).NotTo(HaveOccurred())
	s.Eventually(h.nodeReady).Should(BeTrue())
	if it.name != infrav1.MethodSSH && it.name != infrav1.MethodNodePod {
		s.Expect(report.Method).To(Equal(it.name))
	}
	s.Expect(h.methods(nil).Wake(ctx, 1)).Error().NotTo(HaveOccurred())
	s.Expect(h.methods(nil).Check(ctx, false)).Error().NotTo(HaveOccurred())
	reads(power.On)
	order := power.SleepOrder{Gate: decision.LastSecondObjection, SleepRequest: power.SleepRequest{BootID: h.BootID()}}
	s.Expect(h.methods(nil).Sleep(ended, order)).Error().To(HaveField("MaybeDelivered", false))
	s.Expect(h.Stats()).To(And(HaveField("Boots", 1), HaveField("Shutdowns", 0)), "a running host was disturbed")

	if m := h.methods(nil); m.Abilities().Sleepers > 0 {
		s.Expect(m.Sleep(ctx, order)).To(And(HaveField("Method", it.name), HaveField("Forced", false)))
		s.Eventually(h.State).Should(Equal(sim.Off))
		s.Expect(h.shutdowns()).To(Equal(1))
		reads(power.Off)

		brief, cancel := context.WithTimeout(ctx, 3*time.Second)
		_, _ = m.Sleepers[0].Method.Sleep(brief, order.SleepRequest)
		cancel()
		s.Expect(h.boots()).To(Equal(1), "a request to sleep started the host")
		h.PressPowerButton()
		s.Eventually(h.State).Should(Equal(sim.Up))
		s.Consistently(h.State).WithTimeout(2*time.Second).Should(Equal(sim.Up), "a request to sleep reached a later boot")
	}
	if m := h.methods(nil); len(m.Forcers) > 0 {
		shutdowns := h.shutdowns()
		s.Expect(m.Sleep(ctx, power.SleepOrder{Gate: order.Gate, Force: true})).To(HaveField("Forced", true))
		s.Eventually(h.State).Should(Equal(sim.Off))
		s.Expect(h.shutdowns()).To(Equal(shutdowns))
	}
}

func conformsInFailing(h *host, it subject) {
	s := h.site
	h.PullPlug()
	boots := h.boots()
	var leaks atomic.Int32
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { leaks.Add(1) }))
	defer elsewhere.Close()
	isExplained := And(HaveField("Reason", Not(BeEmpty())), HaveField("Method", it.name), HaveField("Message", Not(BeEmpty())))

	for _, faults := range []webdevice.Faults{{Hang: true}, {Garbage: true}, {HugeBody: true}, {RedirectTo: elsewhere.URL}} {
		it.setFaults(faults)
		brief, cancel := context.WithTimeout(s.ctx, time.Second)
		began := time.Now()
		reading, err := h.methods(nil).Observe(brief)
		cancel()
		s.Expect(err).To(isExplained, "%+v", faults)
		s.Expect(reading.State).To(BeEmpty())
		s.Expect(time.Since(began)).To(BeNumerically("<", 10*time.Second))
	}
	s.Expect(leaks.Load()).To(BeZero(), "a redirect was followed to another host")
	it.setFaults(webdevice.Faults{})

	const wrong = "wrong-9d27"
	before := it.failedLogins()
	m := h.methods(func(secret *corev1.Secret) {
		for _, key := range []string{"password", "token"} {
			if secret.Data[key] != nil {
				secret.Data[key] = []byte(wrong)
			}
		}
	})
	for range 3 {
		_, wakeErr := m.Wake(s.ctx, 1)
		_, readErr := m.Observe(s.ctx)
		s.Expect([]error{wakeErr, readErr}).To(HaveEach(And(isExplained, HaveField("Reason", infrav1.AuthenticationFailedReason))))
		s.Expect(errors.Join(wakeErr, readErr).Error()).NotTo(ContainSubstring(wrong))
	}
	// The second try is due after 15 s.
	s.Expect(it.failedLogins() - before).To(BeElementOf(1, 2))
	s.Expect(h.boots()).To(Equal(boots))
}
