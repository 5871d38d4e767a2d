package redfish_test

import (
	"fmt"
	"net/http"
	"testing"

	. "github.com/onsi/gomega"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/redfish"
	sim "github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/redfishbmc"
)

var (
	withBoard     = sim.Options{SystemID: "Host", Siblings: []sim.Sibling{{ID: "Board"}}}
	withNeighbour = sim.Options{SystemID: "Host", Siblings: []sim.Sibling{{ID: "Blade", Resets: true}}}
	hostWoken     = sim.Reset{System: "Host", Type: "On"}
)

func only(id string) sim.Answer {
	return sim.Answer{Body: fmt.Sprintf(`{"Members":[{"@odata.id":"%s/%s"}]}`, systems, id)}
}

func TestOnlySystemThatResetsIsTakenAndThenPolledWithOneRequest(t *testing.T) {
	r := newRig(t, off, withBoard)
	r.Expect(r.method.Wake(t.Context())).To(Equal(power.Report{Detail: "system Host of the BMC at " + r.bmc.Address()}))
	r.Expect(r.bmc.Resets()).To(ConsistOf(hostWoken))
	before := r.bmc.Requests()
	r.Expect(r.observe()).To(Equal(power.On))
	r.Expect(r.bmc.Requests()).To(Equal(before + 1))
}

func TestSeveralSystemsThatResetNeedAnID(t *testing.T) {
	r := newRig(t, on, withNeighbour)
	for call := range calls {
		expectFault(r.WithT, r.do(call), infrav1.MethodInvalidReason, "Blade, Host", "systemID")
	}
	r.Expect(r.sent()).To(BeEmpty())

	inPath := func(c *redfish.Config) { c.Spec.Address = "redfish://" + c.Spec.Address + systems + "/Host/" }
	for _, edit := range []func(*redfish.Config){systemID("Host"), inPath} {
		r = newRig(t, off, withNeighbour, edit)
		r.bmc.SetFaults(sim.Faults{Unavailable: []string{"Blade"}})
		r.Expect(r.do("Wake")).To(Succeed())
		r.Expect(r.bmc.Resets()).To(ConsistOf(hostWoken))
	}
}

func TestSystemThatCannotBeReadMightBeTheHost(t *testing.T) {
	for name, answer := range map[string]sim.Answer{
		"503":            {Status: http.StatusServiceUnavailable},
		"404":            {Status: http.StatusNotFound},
		"garbage":        {Body: "<html>"},
		"error with 200": {Body: `{"error":{}}`},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, on, withNeighbour)
			r.answer(systems+"/Host", answer.Status, answer.Body)
			for call := range calls {
				expectFault(r.WithT, r.do(call), infrav1.DeviceFailedReason, "cannot be read (Host)", "systemID")
			}
			r.Expect(r.sent()).To(BeEmpty())
		})
	}
}

func TestGPUBaseboardThatAnswers503DoesNotStopAWake(t *testing.T) {
	r := newRig(t, off, sim.Options{SystemID: "Host", Siblings: []sim.Sibling{{ID: "HGX_Baseboard_0"}}})
	r.bmc.SetFaults(sim.Faults{Unavailable: []string{"HGX_Baseboard_0"}})
	r.Expect(r.do("Wake")).To(Succeed())
	r.Expect(r.bmc.Resets()).To(ConsistOf(hostWoken))
}

func TestChoiceOutlivesA503(t *testing.T) {
	r := newRig(t, off, withBoard)
	r.Expect(r.observe()).To(Equal(power.Off))
	r.bmc.SetFaults(sim.Faults{Unavailable: []string{"Board", "Host"}})
	expectFault(r.WithT, r.do("Observe"), infrav1.DeviceFailedReason, "503")
	r.bmc.SetFaults(sim.Faults{Unavailable: []string{"Board"}})
	r.Expect(r.do("Wake")).To(Succeed())
	r.Expect(r.bmc.Resets()).To(ConsistOf(hostWoken))
}

func TestChoiceFromAnIncompleteListIsNotActedOn(t *testing.T) {
	r := newRig(t, on, withNeighbour)
	r.answer(systems, 0, only("Blade").Body)
	r.Expect(r.observe()).To(Equal(power.On))
	r.bmc.SetFaults(sim.Faults{})
	expectFault(r.WithT, r.do("Cut"), infrav1.MethodInvalidReason, "systemID")
	expectFault(r.WithT, r.do("Observe"), infrav1.MethodInvalidReason, "systemID")
	r.Expect(r.sent()).To(BeEmpty())
}

func TestRenamedSystemIsDiscoveredAgain(t *testing.T) {
	r := newRig(t, off, sim.Options{SystemID: "Host"})
	r.bmc.SetFaults(sim.Faults{Answers: map[string]sim.Answer{systems: only("Old"), systems + "/Old": {Body: systemWith("On", "")}}})
	r.Expect(r.observe()).To(Equal(power.On))
	r.bmc.SetFaults(sim.Faults{})
	r.Expect(r.observe()).To(Equal(power.Off))
}

func TestAnotherMachineIsNotTakenForTheOneThatWentAway(t *testing.T) {
	r := newRig(t, on, withNeighbour)
	r.answer(systems, 0, only("Host").Body)
	r.Expect(r.observe()).To(Equal(power.On))
	r.bmc.SetFaults(sim.Faults{Answers: map[string]sim.Answer{systems: only("Blade"), systems + "/Host": {Status: http.StatusNotFound}}})
	for call := range calls {
		expectFault(r.WithT, r.do(call), infrav1.DeviceFailedReason, "another machine, Blade")
	}
	r.Expect(r.sent()).To(BeEmpty())
}

func TestListThatGoesOnNeedsAnID(t *testing.T) {
	for _, more := range []string{`"Members@odata.nextLink":"/redfish/v1/Systems?$skip=1"`, `"Members@odata.count":2`} {
		r := newRig(t, on, sim.Options{})
		r.answer(systems, 0, `{"Members":[{"@odata.id":"/redfish/v1/Systems/1"}],`+more+`}`)
		expectFault(r.WithT, r.do("Cut"), infrav1.MethodInvalidReason, "systemID")
	}
	var many sim.Options
	for i := range 100 {
		many.Siblings = append(many.Siblings, sim.Sibling{ID: fmt.Sprint("Blade", i)})
	}
	r := newRig(t, on, many)
	expectFault(r.WithT, r.do("Cut"), infrav1.MethodInvalidReason, "and more")
	r.Expect(r.bmc.Requests()).To(Equal(1))
}

func TestSystemWithoutAResetActionIsObservedOnly(t *testing.T) {
	r := newRig(t, off, withBoard, systemID("Board"))
	r.Expect(r.observe()).To(Equal(power.On))
	expectFault(r.WithT, r.do("Sleep"), infrav1.NotSupportedReason, "no Reset action")
}

func TestResetActionOfAnotherSystemIsNotUsed(t *testing.T) {
	r := newRig(t, on, withNeighbour, systemID("Host"))
	r.answer(systems+"/Host", 0, systemWith("On", `"target":"/redfish/v1/Systems/Blade/Actions/ComputerSystem.Reset"`))
	expectFault(r.WithT, r.do("Cut"), infrav1.DeviceFailedReason, "leads to system Blade")
	r.Expect(r.sent()).To(BeEmpty())
}
