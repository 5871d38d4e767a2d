package redfish_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	sim "github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/redfishbmc"
)

var recorded = map[string]struct {
	system string
	state  power.State
	watts  *float64
}{
	"dell-idrac9":     {"System.Embedded.1", power.On, new(614.0)},
	"dmtf-rackmount1": {"437XR1138R2", power.On, new(344.0)},
	"gigabyte":        {"Self", power.On, new(100.0)},
	"hpe-gen12":       {"1", power.On, new(217.0)},
	"hpe-ilo":         {"1", power.On, new(531.0)},
	"lenovo-xcc":      {"1", power.On, new(708.0)},
	"nvidia-dgx":      {"DGX", power.On, nil},
	"openbmc":         {"system", power.Off, nil},
	"supermicro":      {"1", power.On, new(2161.0)},
	"supermicro-x10":  {"1", power.On, nil},
}

func TestRecordedBMCs(t *testing.T) {
	corpus := os.Getenv("REDFISH_CORPUS")
	if corpus == "" {
		t.Skip("NOT TESTED against recorded BMCs: set REDFISH_CORPUS to the folder that holds them.")
	}
	g := NewWithT(t)
	folders, err := filepath.Glob(filepath.Join(corpus, "*", "redfish"))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(folders).To(HaveLen(len(recorded)), "each recording needs its expectations")

	for name, want := range recorded {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, want.state == power.On, sim.Options{SystemID: want.system, Recording: os.DirFS(filepath.Join(corpus, name))})
			r.Expect(r.observe()).To(Equal(want.state))
			r.Expect(r.method.Watts(t.Context())).To(Equal(want.watts))

			// A recording has one state, and every reset needs to be sent from the opposite one.
			body, err := os.ReadFile(filepath.Join(corpus, name, systems, want.system, "index.json"))
			r.Expect(err).NotTo(HaveOccurred())
			var resource map[string]json.RawMessage
			r.Expect(json.Unmarshal(body, &resource)).To(Succeed())
			for _, step := range []struct {
				from, call string
			}{{"Off", "Wake"}, {"On", "Sleep"}, {"On", "Cut"}} {
				resource["PowerState"] = json.RawMessage(`"` + step.from + `"`)
				body, err = json.Marshal(resource)
				r.Expect(err).NotTo(HaveOccurred())
				r.answer(systems+"/"+want.system, 0, string(body))
				r.machine.Set(step.from == "On")
				r.Expect(r.do(step.call)).To(Succeed())
				r.Expect(r.machine.HasPower()).To(Equal(step.from == "Off"))
			}
			r.Expect(r.bmc.Resets()).To(Equal([]sim.Reset{
				{System: want.system, Type: "On"}, {System: want.system, Type: "GracefulShutdown"}, {System: want.system, Type: "ForceOff"},
			}))
		})
	}
}
