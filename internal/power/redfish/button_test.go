package redfish_test

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/redfish"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/chassis"
	sim "github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/redfishbmc"
)

const press = "PushPowerButton"

func iLO4(listing sim.Listing) sim.Options {
	return sim.Options{Listing: listing, ResetTypes: []string{"On", "ForceOff", "ForceRestart", "Nmi", press}}
}

func (r *rig) sleep(bootID string) error {
	return second(r.method.Sleep(r.t.Context(), power.SleepRequest{BootID: bootID}))
}

func TestButtonShutsDownWhereNothingBetterIsListed(t *testing.T) {
	for _, listing := range []sim.Listing{sim.Inline, sim.ActionInfo} {
		r := newRig(t, on, iLO4(listing))
		for _, call := range []string{"Sleep", "Sleep", "Wake", "Wake", "Sleep", "Sleep"} {
			r.Expect(r.do(call)).To(Succeed())
		}
		r.Expect(r.sent()).To(Equal([]string{press, "On", press}))
		r.Expect(r.machine.Actions()).To(Equal([]chassis.Action{chassis.SoftOff, chassis.PowerOn, chassis.SoftOff}))
	}
}

func TestPressThatMayHaveArrivedIsNotRepeated(t *testing.T) {
	for name, faults := range map[string]func(cancel func()) sim.Faults{
		"taken": func(func()) sim.Faults { return sim.Faults{IgnoreSoftOff: true} },
		"server error": func(func()) sim.Faults {
			return sim.Faults{IgnoreSoftOff: true, FailAfterReset: http.StatusInternalServerError}
		},
		"no answer": func(cancel func()) sim.Faults {
			return sim.Faults{BeforeReset: func() { cancel(); <-t.Context().Done() }}
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, on, iLO4(sim.Inline))
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			r.bmc.SetFaults(faults(cancel))
			_, err := r.method.Sleep(ctx, power.SleepRequest{BootID: "a"})
			r.Expect(err).To(Or(Succeed(), HaveField("MaybeDelivered", true)))

			// The shutdown would end just as a second press arrives.
			r.bmc.SetFaults(sim.Faults{BeforeReset: func() { r.machine.Set(off) }})
			for _, bootID := range []string{"a", ""} {
				fault := expectFault(r.WithT, r.sleep(bootID), infrav1.ShutdownFailedReason, "pressed already", "30 minutes", "ssh")
				r.Expect(fault.MaybeDelivered).To(BeFalse())
			}
			r.Expect(r.sent()).To(ConsistOf(press))
			r.Expect(r.machine.Actions()).To(BeEmpty())
		})
	}
}

func TestPressThatWasRefusedIsTriedAgain(t *testing.T) {
	r := newRig(t, on, iLO4(sim.Inline))
	r.bmc.SetFaults(sim.Faults{RefuseResets: http.StatusConflict})
	expectFault(r.WithT, r.sleep("a"), infrav1.DeviceFailedReason)
	r.bmc.SetFaults(sim.Faults{RequireIfMatch: true})
	r.Expect(r.sleep("a")).To(Succeed())
	r.Expect(r.machine.Actions()).To(ConsistOf(chassis.SoftOff))
}

func TestNextBootGetsAPressOfItsOwn(t *testing.T) {
	r := newRig(t, on, iLO4(sim.Inline))
	r.Expect(r.sleep("a")).To(Succeed())
	r.machine.Set(on)
	r.Expect(r.sleep("b")).To(Succeed())
	r.Expect(r.machine.Actions()).To(Equal([]chassis.Action{chassis.SoftOff, chassis.SoftOff}))
}

func TestIgnoredPressIsRepeatedOnlyLongAfterAnyShutdown(t *testing.T) {
	for shutdown, hold := range map[time.Duration]time.Duration{3 * time.Minute: 30 * time.Minute, time.Hour: 2 * time.Hour} {
		t.Run(shutdown.String(), func(t *testing.T) {
			r := newRig(t, on, iLO4(sim.Inline), func(c *redfish.Config) { c.ShutdownTimeout = shutdown })
			r.bmc.SetFaults(sim.Faults{IgnoreSoftOff: true})
			r.inVirtualTime(0, func() {
				r.Expect(r.sleep("a")).To(Succeed())
				r.bmc.SetFaults(sim.Faults{})
				time.Sleep(hold - time.Second)
				expectFault(r.WithT, r.sleep("a"), infrav1.ShutdownFailedReason)
				time.Sleep(time.Second)
				r.Expect(r.sleep("a")).To(Succeed())
				r.Expect(r.machine.Actions()).To(ConsistOf(chassis.SoftOff))
			})
		})
	}
}

func TestButtonIsPressedOnlyRightAfterReadingOn(t *testing.T) {
	for state, outcome := range map[string]OmegaMatcher{
		"Off": Succeed(), "PoweringOff": Succeed(), "PoweringOn": HaveOccurred(), "Paused": HaveOccurred(), "Unknown": HaveOccurred(),
	} {
		t.Run(state, func(t *testing.T) {
			r := newRig(t, on, iLO4(sim.ActionInfo))
			r.bmc.SetFaults(sim.Faults{AfterRead: func(path string) {
				if strings.HasSuffix(path, "ActionInfo") {
					r.bmc.SetFaults(sim.Faults{PowerState: state})
				}
			}})
			r.Expect(r.sleep("a")).To(outcome)
			r.Expect(r.sent()).To(BeEmpty())
		})
	}
}

func TestOverlappingCallsPressOnce(t *testing.T) {
	r := newRig(t, on, iLO4(sim.Inline))
	r.bmc.SetFaults(sim.Faults{IgnoreSoftOff: true})
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() { _ = r.sleep("a") })
	}
	group.Wait()
	r.Expect(r.sent()).To(ConsistOf(press))
}
