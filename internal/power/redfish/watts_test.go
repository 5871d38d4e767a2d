package redfish_test

import (
	"net/http"
	"testing"

	. "github.com/onsi/gomega"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	sim "github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/redfishbmc"
)

const frame = "/redfish/v1/Chassis/Frame"

func TestWattsAreUnknownUnlessPlausible(t *testing.T) {
	for name, test := range map[string]struct {
		powered        bool
		reported, want *float64
	}{
		"running":        {on, new(212.5), new(212.5)},
		"standby":        {off, new(9.0), new(9.0)},
		"zero while off": {off, new(0.0), new(0.0)},
		"zero while on":  {on, new(0.0), nil},
		"null while on":  {on, nil, nil},
		"null while off": {off, nil, nil},
		"negative":       {on, new(-1.0), nil},
		"all bits set":   {on, new(65535.0), nil},
	} {
		t.Run(name, func(t *testing.T) {
			for _, metrics := range []bool{false, true} {
				r := newRig(t, test.powered, sim.Options{EnvironmentMetrics: metrics})
				if test.reported != nil {
					r.bmc.SetWatts(*test.reported)
				}
				r.Expect(r.method.Watts(t.Context())).To(Equal(test.want))
			}
		})
	}
}

func TestChassisWithoutAReadingOfItsOwnGivesNone(t *testing.T) {
	for name, answers := range map[string]map[string]sim.Answer{
		"no links":      {frame: {Body: "{}"}},
		"dangling link": {frame + "/Power": {Status: http.StatusNotFound}},
		"no controls":   {frame + "/Power": {Body: `{"PowerControl":[]}`}},
		"only a part":   {frame + "/Power": {Body: `{"PowerControl":[{"PhysicalContext":"CPU","PowerConsumedWatts":40}]}`}},
		"shared":        {frame: {Body: `{"Power":{"@odata.id":"` + frame + `/Power"},"Links":{"ComputerSystems":[{"@odata.id":"/a"},{"@odata.id":"/b"}]}}`}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, on, sim.Options{})
			r.bmc.SetWatts(200)
			r.bmc.SetFaults(sim.Faults{Answers: answers})
			r.Expect(r.method.Watts(t.Context())).To(BeNil())
		})
	}
}

func TestUnreadableReadingIsAnError(t *testing.T) {
	r := newRig(t, on, sim.Options{})
	r.answer(frame+"/Power", 0, `{"PowerControl":"none"}`)
	expectFault(r.WithT, r.do("Watts"), infrav1.DeviceFailedReason, "power reading")
}
