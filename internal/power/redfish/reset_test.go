package redfish_test

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"testing"

	. "github.com/onsi/gomega"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/chassis"
	sim "github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/redfishbmc"
)

var listings = map[string]sim.Listing{"inline": sim.Inline, "ActionInfo": sim.ActionInfo, "nowhere": sim.Nowhere}

func TestHostIsSwitchedOnceHoweverOftenItIsAsked(t *testing.T) {
	for name, listing := range listings {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, off, sim.Options{Listing: listing})
			for _, step := range []struct {
				call  string
				state power.State
			}{{"Wake", power.On}, {"Sleep", power.Off}, {"Cut", power.Off}, {"Wake", power.On}, {"Cut", power.Off}, {"Sleep", power.Off}} {
				r.Expect(r.do(step.call)).To(Succeed())
				r.Expect(r.do(step.call)).To(Succeed())
				r.Expect(r.observe()).To(Equal(step.state))
			}
			r.Expect(r.sent()).To(Equal([]string{"On", "GracefulShutdown", "On", "ForceOff"}))
			r.Expect(r.machine.Actions()).To(Equal([]chassis.Action{chassis.PowerOn, chassis.SoftOff, chassis.PowerOn, chassis.CutPower}))
			r.Expect(r.bmc.OpenSessions()).To(BeZero())
			r.Eventually(r.bmc.OpenConnections, "5s").Should(BeZero())
		})
	}
}

func TestChangingStateIsNotAFinishedOne(t *testing.T) {
	for _, test := range []struct {
		state, call string
		waits       bool
		sent        []string
	}{
		{"PoweringOn", "Wake", false, nil},
		{"PoweringOn", "Sleep", true, nil},
		{"PoweringOn", "Cut", false, []string{"ForceOff"}},
		{"PoweringOff", "Wake", true, nil},
		{"PoweringOff", "Sleep", false, nil},
		{"PoweringOff", "Cut", false, []string{"ForceOff"}},
	} {
		t.Run(test.state+" "+test.call, func(t *testing.T) {
			r := newRig(t, on, sim.Options{})
			r.bmc.SetFaults(sim.Faults{PowerState: test.state})
			r.Expect(r.observe()).To(Equal(power.Changing))
			if err := r.do(test.call); test.waits {
				r.Expect(expectFault(r.WithT, err, infrav1.DeviceFailedReason, "still "+test.state).MaybeDelivered).To(BeFalse())
			} else {
				r.Expect(err).NotTo(HaveOccurred())
			}
			r.Expect(r.sent()).To(Equal(test.sent))
		})
	}
}

func TestRefusalToEnterTheStateAlreadyReachedIsSuccess(t *testing.T) {
	for _, status := range []int{http.StatusBadRequest, http.StatusConflict} {
		for call, before := range map[string]bool{"Wake": off, "Sleep": on, "Cut": on} {
			t.Run(fmt.Sprint(call, status), func(t *testing.T) {
				r := newRig(t, before, sim.Options{})
				r.bmc.SetFaults(sim.Faults{RefuseRedundant: status, BeforeReset: func() { r.machine.Set(!before) }})
				r.Expect(r.do(call)).To(Succeed())
				r.Expect(r.sent()).To(HaveLen(1))
				r.Expect(r.machine.Actions()).To(BeEmpty())
			})
		}
	}
}

func TestRefusalJustAfterTheOppositeChangeCanBeRetried(t *testing.T) {
	for _, status := range []int{http.StatusBadRequest, http.StatusConflict} {
		r := newRig(t, off, sim.Options{})
		r.bmc.SetFaults(sim.Faults{RefuseResets: status})
		expectFault(r.WithT, r.do("Wake"), infrav1.DeviceFailedReason, fmt.Sprintf("HTTP %d, ResourceInUse", status))
		r.bmc.SetFaults(sim.Faults{})
		r.Expect(r.do("Wake")).To(Succeed())
		r.Expect(r.machine.HasPower()).To(BeTrue())
	}
}

func TestErrorAfterAnObeyedResetIsSuccess(t *testing.T) {
	r := newRig(t, on, sim.Options{})
	r.bmc.SetFaults(sim.Faults{FailAfterReset: http.StatusInternalServerError})
	r.Expect(r.do("Sleep")).To(Succeed())
	r.Expect(r.machine.Actions()).To(ConsistOf(chassis.SoftOff))
}

func TestSoftOffThatIsNotOfferedIsNotSupported(t *testing.T) {
	for name, listing := range listings {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, on, sim.Options{Listing: listing})
			r.bmc.SetFaults(sim.Faults{NoSoftOff: true})
			fault := expectFault(r.WithT, r.do("Sleep"), infrav1.NotSupportedReason, "GracefulShutdown", "ssh")
			r.Expect(fault.MaybeDelivered).To(BeFalse())
			r.Expect(r.machine.Actions()).To(BeEmpty())
			if listing != sim.Nowhere {
				r.Expect(r.sent()).To(BeEmpty())
			}
		})
	}
}

func TestUnlistedSoftOffThatIsRefusedWithoutAReasonIsNotSupported(t *testing.T) {
	for listing, reason := range map[sim.Listing]string{sim.Nowhere: infrav1.NotSupportedReason, sim.Inline: infrav1.DeviceFailedReason} {
		r := newRig(t, on, sim.Options{Listing: listing})
		r.answer(systems+"/1/Actions/ComputerSystem.Reset", http.StatusBadRequest, "")
		r.Expect(expectFault(r.WithT, r.do("Sleep"), reason).MaybeDelivered).To(BeFalse())
	}
}

func TestSoftOffThatIsIgnoredIsNotForced(t *testing.T) {
	r := newRig(t, on, sim.Options{})
	r.bmc.SetFaults(sim.Faults{IgnoreSoftOff: true})
	r.Expect(r.do("Sleep")).To(Succeed())
	r.Expect(r.observe()).To(Equal(power.On))
	r.Expect(r.sent()).To(ConsistOf("GracefulShutdown"))
}

func TestSuspendIsNotTurnedIntoAShutdown(t *testing.T) {
	r := newRig(t, on, sim.Options{})
	expectFault(r.WithT, second(r.method.Sleep(t.Context(), power.SleepRequest{State: infrav1.SleepSuspend})), infrav1.NotSupportedReason)
	r.Expect(r.bmc.Requests()).To(BeZero())
}

func TestNothingRestartsAndOnlyAShutdownPressesTheButton(t *testing.T) {
	for call, before := range map[string]bool{"Wake": off, "Sleep": on, "Cut": on} {
		types := []string{"PowerCycle", "ForceRestart", "GracefulRestart", "PushPowerButton"}
		if call == "Sleep" {
			types[3] = "ForceOff"
		}
		r := newRig(t, before, sim.Options{ResetTypes: types})
		expectFault(r.WithT, r.do(call), infrav1.NotSupportedReason)
		r.Expect(r.machine.Actions()).To(BeEmpty())
	}
}

func TestForceOnWakesWhereOnIsNotListed(t *testing.T) {
	r := newRig(t, off, sim.Options{Listing: sim.ActionInfo, ResetTypes: []string{"PushPowerButton", "ForceOn"}})
	r.Expect(r.do("Wake")).To(Succeed())
	r.Expect(r.sent()).To(ConsistOf("ForceOn"))
}

func systemWith(state, action string) string {
	return fmt.Sprintf(`{"PowerState":%q,"Actions":{"#ComputerSystem.Reset":{%s}}}`, state, action)
}

func TestIncompleteListOfResetTypesDoesNotStopAReset(t *testing.T) {
	const short = `"target":"/redfish/v1/Systems/1/Actions/ComputerSystem.Reset","ResetType@Redfish.AllowableValues":["Nmi"]`
	r := newRig(t, off, sim.Options{})
	r.answer(systems+"/1", 0, systemWith("Off", short))
	r.Expect(r.do("Wake")).To(Succeed())
	r.answer(systems+"/1", 0, systemWith("On", short+`,"@Redfish.ActionInfo":"/redfish/v1/Systems/1/ResetActionInfo"`))
	r.Expect(r.do("Sleep")).To(Succeed())
	r.Expect(r.machine.Actions()).To(Equal([]chassis.Action{chassis.PowerOn, chassis.SoftOff}))
}

func TestUnreadableListOfResetTypesDelaysOnlySoftOff(t *testing.T) {
	r := newRig(t, off, sim.Options{Listing: sim.ActionInfo})
	r.answer(systems+"/1/ResetActionInfo", http.StatusServiceUnavailable, "")
	r.Expect(r.do("Wake")).To(Succeed())
	r.Expect(expectFault(r.WithT, r.do("Sleep"), infrav1.DeviceFailedReason, "503").MaybeDelivered).To(BeFalse())
	r.answer(systems+"/1/ResetActionInfo", http.StatusNotFound, "")
	r.Expect(r.do("Sleep")).To(Succeed())
	r.Expect(r.sent()).To(Equal([]string{"On", "GracefulShutdown"}))
}

func TestIfMatchIsSentOnlyOnDemand(t *testing.T) {
	for _, faults := range []sim.Faults{{RefuseIfMatch: true}, {RequireIfMatch: true}} {
		r := newRig(t, off, sim.Options{})
		r.bmc.SetFaults(faults)
		r.Expect(r.do("Wake")).To(Succeed())
		r.Expect(r.machine.Actions()).To(ConsistOf(chassis.PowerOn))
	}
}

func TestFailedSleepSaysWhetherItMayHaveArrived(t *testing.T) {
	for name, test := range map[string]struct {
		faults sim.Faults
		reason string
		maybe  bool
	}{
		"state unreadable": {sim.Faults{Unavailable: []string{"1"}}, infrav1.DeviceFailedReason, false},
		"state too large":  {sim.Faults{HugeBody: true}, infrav1.DeviceFailedReason, false},
		"refused":          {sim.Faults{RefuseResets: http.StatusConflict}, infrav1.DeviceFailedReason, false},
		"role too low":     {sim.Faults{ReadOnly: true}, infrav1.DeviceFailedReason, false},
		"rate limited":     {sim.Faults{RefuseResets: http.StatusTooManyRequests}, infrav1.RateLimitedReason, false},
		"server error":     {sim.Faults{RefuseResets: http.StatusInternalServerError}, infrav1.DeviceFailedReason, true},
		"garbage answer":   {sim.Faults{Garbage: true, OnlyResets: true}, infrav1.DeviceFailedReason, true},
		"huge answer":      {sim.Faults{HugeBody: true, OnlyResets: true}, infrav1.DeviceFailedReason, true},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, on, sim.Options{})
			r.bmc.SetFaults(test.faults)
			r.Expect(expectFault(r.WithT, r.do("Sleep"), test.reason).MaybeDelivered).To(Equal(test.maybe))
		})
	}
	t.Run("context ends during the reset", func(t *testing.T) {
		r := newRig(t, on, sim.Options{})
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		r.bmc.SetFaults(sim.Faults{BeforeReset: func() { cancel(); <-t.Context().Done() }})
		r.Expect(expectFault(r.WithT, calls["Sleep"](ctx, r.method), infrav1.DeviceUnreachableReason).MaybeDelivered).To(BeTrue())
	})
}

func TestCallsMayOverlap(t *testing.T) {
	r := newRig(t, off, sim.Options{})
	var group sync.WaitGroup
	errs := make(chan error, 12)
	for range 4 {
		for _, call := range []string{"Wake", "Observe", "Watts"} {
			group.Go(func() { errs <- r.do(call) })
		}
	}
	group.Wait()
	close(errs)
	for err := range errs {
		r.Expect(err).NotTo(HaveOccurred())
	}
	r.Expect(r.machine.HasPower()).To(BeTrue())
}
