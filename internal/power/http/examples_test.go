package http

import (
	"context"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	. "github.com/onsi/gomega"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/chassis"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/webdevice"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/webdevice/example"
)

var products = map[webdevice.Product]func(chassis.Chassis) webdevice.Device{
	webdevice.ProductShelly:        func(c chassis.Chassis) webdevice.Device { return webdevice.NewShelly(c) },
	webdevice.ProductTasmota:       func(c chassis.Chassis) webdevice.Device { return webdevice.NewTasmota(c) },
	webdevice.ProductHomeAssistant: func(c chassis.Chassis) webdevice.Device { return webdevice.NewHomeAssistant(c) },
	webdevice.ProductProxmox:       func(c chassis.Chassis) webdevice.Device { return webdevice.NewProxmox(c) },
	webdevice.ProductCloudscale:    func(c chassis.Chassis) webdevice.Device { return webdevice.NewCloudscale(c) },
}

// exampleFor also closes the device when the test ends.
func exampleFor(t *testing.T, device webdevice.Device) Config {
	t.Cleanup(device.Close)
	spec, secret, err := example.For(device)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return Config{Spec: spec, SecretName: spec.CredentialsRef.Name, Secret: secret}
}

// eachProduct runs test with a machine that is off.
func eachProduct(t *testing.T, test func(*testing.T, webdevice.Device, *chassis.Bare)) {
	for product, start := range products {
		t.Run(string(product), func(t *testing.T) {
			t.Parallel()
			machine := &chassis.Bare{}
			test(t, start(machine), machine)
		})
	}
}

func TestEveryExampleIsValidAsItIs(t *testing.T) {
	g := NewWithT(t)
	g.Expect(filepath.Glob("../../../examples/http/*.yaml")).To(HaveLen(len(products)))
	for product := range products {
		host, secret, err := example.Load(product)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(host.GroupVersionKind()).To(Equal(infrav1.GroupVersion.WithKind("PowerHost")))
		g.Expect(host.Spec.Power.NodePod != nil || host.Spec.Power.HTTP.Shutdown != nil).To(BeTrue(), "%s has no way to sleep", product)
		config := Config{Spec: *host.Spec.Power.HTTP, SecretName: secret.Name, Secret: map[string][]byte{}}
		for key, value := range secret.StringData {
			config.Secret[key] = []byte(value)
		}
		g.Expect(New(config)).Error().NotTo(HaveOccurred())
	}
}

func TestEveryExampleSwitchesItsHostOnceHoweverOftenItIsAsked(t *testing.T) {
	eachProduct(t, func(t *testing.T, device webdevice.Device, machine *chassis.Bare) {
		g, ctx, m := NewWithT(t), t.Context(), build(t, exampleFor(t, device))
		g.Expect(m.Observe(ctx)).To(Equal(power.Off))
		for range 2 {
			g.Expect(m.Wake(ctx)).Error().NotTo(HaveOccurred())
		}
		g.Expect(machine.HasPower()).To(BeTrue())
		if m.plug {
			g.Expect(m.Observe(ctx)).To(Equal(power.Untold))
			g.Expect(m.Watts(ctx)).To(HaveValue(Equal(webdevice.IdleWatts)))
			machine.SoftOff()
			g.Expect(m.Observe(ctx)).To(Equal(power.Untold), "a plug that is on says nothing of its host")
		} else {
			g.Expect(m.Observe(ctx)).To(Equal(power.On))
			if m.shutdown == nil {
				machine.SoftOff()
			} else {
				for range 2 {
					g.Expect(m.Sleep(ctx, power.SleepRequest{})).Error().NotTo(HaveOccurred())
				}
			}
			g.Expect(m.Observe(ctx)).To(Equal(power.Off))
			machine.Set(m.powerOff != nil)
		}
		want := []chassis.Action{chassis.PowerOn, chassis.SoftOff}
		if m.powerOff != nil {
			for range 2 {
				g.Expect(m.Cut(ctx)).Error().NotTo(HaveOccurred())
			}
			want = append(want, chassis.CutPower)
		}
		g.Expect(m.Observe(ctx)).To(Equal(power.Off))
		g.Expect(machine.Actions()).To(Equal(want))
		g.Expect(device.FailedLogins()).To(BeZero())
	})
}

// calls returns each call that m declares.
func calls(m *Method) []func(context.Context) error {
	all := []func(context.Context) error{
		func(ctx context.Context) error { _, err := m.Wake(ctx); return err },
		func(ctx context.Context) error { _, err := m.Observe(ctx); return err },
	}
	if m.shutdown != nil {
		all = append(all, func(ctx context.Context) error { _, err := m.Sleep(ctx, power.SleepRequest{}); return err })
	}
	if m.powerOff != nil {
		all = append(all, func(ctx context.Context) error { _, err := m.Cut(ctx); return err })
	}
	if m.watts != nil {
		all = append(all, func(ctx context.Context) error { _, err := m.Watts(ctx); return err })
	}
	return all
}

func TestEachCallMakesOneFailedLogin(t *testing.T) {
	eachProduct(t, func(t *testing.T, device webdevice.Device, machine *chassis.Bare) {
		g, config := NewWithT(t), exampleFor(t, device)
		config.Secret["password"], config.Secret["token"] = []byte("hunter2"), []byte("hunter2")
		for i, call := range calls(build(t, config)) {
			g.Expect(call(t.Context())).To(And(failWith(infrav1.AuthenticationFailedReason), MatchError(Not(ContainSubstring("hunter2")))))
			g.Expect(device.FailedLogins()).To(Equal(i + 1))
		}
		g.Expect(machine.Actions()).To(BeEmpty())
	})
}

func TestAFaultyDeviceFailsEveryCallWithAStableMessage(t *testing.T) {
	elsewhere := serve(t, http.NotFound)
	for name, faults := range map[string]webdevice.Faults{
		"hang":      {Hang: true},
		"garbage":   {Garbage: true},
		"huge body": {HugeBody: true},
		"redirect":  {RedirectTo: strings.Replace(elsewhere.URL(), "127.0.0.1", "localhost", 1)},
	} {
		t.Run(name, func(t *testing.T) {
			eachProduct(t, func(t *testing.T, device webdevice.Device, _ *chassis.Bare) {
				g, m := NewWithT(t), build(t, exampleFor(t, device))
				device.SetFaults(faults)
				timeout, reason := time.Minute, infrav1.DeviceFailedReason
				if faults.Hang {
					timeout, reason = 50*time.Millisecond, infrav1.DeviceUnreachableReason
				}
				for _, call := range calls(m) {
					try := func() error {
						ctx, cancel := context.WithTimeout(t.Context(), timeout)
						defer cancel()
						return call(ctx)
					}
					err := try()
					g.Expect(err).To(failWith(reason))
					g.Expect(err.Error()).To(And(Satisfy(utf8.ValidString), Not(MatchRegexp(`\?|cmnd|`+webdevice.Token))))
					g.Expect(try()).To(MatchError(err.Error()))
				}
				g.Expect(elsewhere.Requests()).To(BeZero())
			})
		})
	}
}

// slow is a machine that takes its time to shut down.
type slow struct{ chassis.Bare }

func (*slow) SoftOff() {}

func TestNoExampleCutsAHostThatIsAskedToSleep(t *testing.T) {
	for product, start := range products {
		t.Run(string(product), func(t *testing.T) {
			g, machine := NewWithT(t), &slow{}
			device := start(machine)
			m := build(t, exampleFor(t, device))
			g.Expect(m.Wake(t.Context())).Error().NotTo(HaveOccurred())
			proxmox, hasHA := device.(*webdevice.Proxmox)
			if hasHA {
				proxmox.SetHA(true)
			}
			_, err := m.Sleep(t.Context(), power.SleepRequest{})
			g.Expect(err).To(Or(Succeed(), failWith(infrav1.NotSupportedReason)))
			if hasHA {
				proxmox.Pass(time.Hour)
			}
			g.Expect(machine.Actions()).To(ConsistOf(chassis.PowerOn))
		})
	}
}

// lingering is a machine whose cloud takes its time to stop it.
type lingering struct{ chassis.Bare }

func (*lingering) CutPower() {}

func TestCloudscaleIsChangingUntilItsServerHasStopped(t *testing.T) {
	g, machine := NewWithT(t), &lingering{}
	machine.Set(true)
	m := build(t, exampleFor(t, webdevice.NewCloudscale(machine)))
	g.Expect(m.Cut(t.Context())).Error().NotTo(HaveOccurred())
	g.Expect(m.Observe(t.Context())).To(Equal(power.Changing))
	machine.Set(false)
	g.Expect(m.Observe(t.Context())).To(Equal(power.Off))
}
