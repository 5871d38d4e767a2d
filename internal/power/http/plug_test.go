package http

import (
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/resource"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/chassis"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/webdevice"
)

func metered(config Config) Config {
	config.Spec.Watts.OffBelow = new(resource.MustParse("10500m"))
	return config
}

func running() *chassis.Bare {
	machine := &chassis.Bare{}
	machine.Set(true)
	return machine
}

func TestALowDrawIsOffOnlyAfterTheMeterHasShownTheHostRunning(t *testing.T) {
	for _, withState := range []bool{true, false} {
		g, ctx, machine := NewWithT(t), t.Context(), running()
		plug := webdevice.NewShelly(machine)
		config := metered(exampleFor(t, plug))
		if !withState {
			config.Spec.State = nil
		}
		m := build(t, config)
		plug.SetDraw(10.4, 1)
		g.Expect(m.Observe(ctx)).To(Equal(power.Untold), "offBelow is above the idle draw")
		plug.SetDraw(10.5, 1)
		g.Expect(m.Observe(ctx)).To(Equal(power.On))
		machine.Set(false)
		g.Expect(m.Observe(ctx)).To(Equal(power.Off))
		g.Expect(build(t, config).Observe(ctx)).To(Equal(power.Untold), "a new Method has seen nothing")
		g.Expect(m.Wake(ctx)).Error().NotTo(HaveOccurred())
		g.Expect(m.Observe(ctx)).To(Equal(power.Off), "the relay was on already")

		g.Expect(m.Cut(ctx)).Error().NotTo(HaveOccurred())
		g.Expect(m.Observe(ctx)).To(Equal(power.Off))
		plug.SetDraw(0, 0)
		g.Expect(m.Wake(ctx)).Error().NotTo(HaveOccurred())
		g.Expect(m.Observe(ctx)).To(Equal(power.Untold), "the host boots, and the meter trails")
		plug.SetDraw(40, 1)
		g.Expect(m.Observe(ctx)).To(Equal(power.On))
	}
}

func TestAGlitchOrGapInTheMeterIsNeverOff(t *testing.T) {
	g := NewWithT(t)
	samples := []string{"40", "0", "40", "unavailable", "-3", "0", "unknown", "1", "1", "1"}
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, samples[0])
		samples = samples[1:]
	}).URL()
	config := bareMachine(url)
	config.Spec.Device, config.Spec.Watts = infrav1.DevicePlug, &infrav1.HTTPWatts{HTTPReading: readingAt(url, "")}
	m := build(t, metered(config))
	for i, want := range []power.State{power.On, power.On, power.Untold, power.Untold, power.Untold, power.Off, power.Off} {
		g.Expect(m.Observe(t.Context())).To(Equal(want), "call %d", i)
	}
}

func TestZeroWattsWhileOnIsUnknown(t *testing.T) {
	g, plug := NewWithT(t), webdevice.NewShelly(running())
	m := build(t, exampleFor(t, plug))
	plug.SetDraw(0, 0)
	g.Expect(m.Watts(t.Context())).To(BeNil())
	plug.SetRelay(false)
	g.Expect(m.Watts(t.Context())).To(HaveValue(BeZero()))
}

func TestATasmotaStripIsNeverSummed(t *testing.T) {
	g, strip := NewWithT(t), webdevice.NewTasmota(&chassis.Bare{})
	strip.SetOtherOutlets(300)
	config := exampleFor(t, strip)
	m := build(t, config)
	g.Expect(m.Observe(t.Context())).To(Equal(power.Off))
	g.Expect(m.Wake(t.Context())).Error().NotTo(HaveOccurred())
	g.Expect(m.Watts(t.Context())).Error().To(MatchError(ContainSubstring("needs an index")))
	config.Spec.Watts.JSONPath += "[0]"
	g.Expect(build(t, config).Watts(t.Context())).To(HaveValue(Equal(webdevice.IdleWatts)))
}

func TestAPlugThatAnswers200AndDoesNothingHasFailed(t *testing.T) {
	g, machine := NewWithT(t), running()
	tasmota := exampleFor(t, webdevice.NewTasmota(machine))
	tasmota.Spec.PowerOff.URL = strings.Replace(tasmota.Spec.PowerOff.URL, "Power1", "Powr", 1)
	g.Expect(build(t, tasmota).Cut(t.Context())).Error().To(MatchError(ContainSubstring("did not switch off")))

	hub := webdevice.NewHomeAssistant(&chassis.Bare{})
	config := exampleFor(t, hub)
	config.Spec.PowerOn.Body = `{"entity_id":"switch.typo"}`
	m := build(t, config)
	g.Expect(m.Wake(t.Context())).Error().To(MatchError(ContainSubstring("did not switch on")))
	hub.SetUnavailable(true)
	g.Expect(m.Cut(t.Context())).Error().To(MatchError(ContainSubstring(`"unavailable"`)))
	g.Expect(m.Observe(t.Context())).Error().To(failWith(infrav1.DeviceFailedReason))
	g.Expect(m.Watts(t.Context())).To(BeNil())
}

func TestAPlugsStateMayTrailItsRelay(t *testing.T) {
	g, hub := NewWithT(t), webdevice.NewHomeAssistant(&chassis.Bare{})
	hub.SetLag(300 * time.Millisecond)
	m, err := New(exampleFor(t, hub))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(m.Wake(t.Context())).Error().NotTo(HaveOccurred())
	g.Expect(m.Observe(t.Context())).To(Equal(power.Untold))
}

func TestAShellysNonceIsUsedAgainInOrderAndRenewedWhenStale(t *testing.T) {
	g, plug := NewWithT(t), webdevice.NewShelly(&chassis.Bare{})
	m := build(t, exampleFor(t, plug))
	var calls sync.WaitGroup
	for range 10 {
		calls.Go(func() { g.Expect(m.Observe(t.Context())).To(Equal(power.Off)) })
	}
	calls.Wait()
	g.Expect(plug.Requests()).To(Equal(11))
	plug.ExpireNonces()
	g.Expect(m.Observe(t.Context())).To(Equal(power.Off))
	g.Expect(plug.FailedLogins()).To(BeZero())
}

func TestAForgottenNonceIsNotTakenForAWrongPassword(t *testing.T) {
	g, plug := NewWithT(t), webdevice.NewShelly(&chassis.Bare{})
	m := build(t, exampleFor(t, plug))
	g.Expect(m.Observe(t.Context())).To(Equal(power.Off))
	plug.Reboot()
	g.Expect(m.Observe(t.Context())).Error().To(failWith(infrav1.DeviceFailedReason))
	for range 2 {
		g.Expect(m.Observe(t.Context())).To(Equal(power.Off))
		plug.Reboot()
	}
	g.Expect(plug.FailedLogins()).To(Equal(1))
}

func TestRelayIsToldApartFromTheMeter(t *testing.T) {
	g, ctx := NewWithT(t), t.Context()
	config := metered(exampleFor(t, webdevice.NewShelly(&chassis.Bare{})))
	m := build(t, config)
	g.Expect(m.Wake(ctx)).Error().NotTo(HaveOccurred())
	g.Expect(m.Relay(ctx)).To(Equal(power.On))
	g.Expect(m.Cut(ctx)).Error().NotTo(HaveOccurred())
	g.Expect(m.Relay(ctx)).To(Equal(power.Off))
	config.Spec.State = nil
	g.Expect(build(t, config).Relay(ctx)).To(Equal(power.Untold))
}
