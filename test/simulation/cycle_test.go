package simulation

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

var methods = map[string][]HostOption{
	"wakeOnLAN and ssh": nil,
	"kept Node":         {KeepNode},
	"suspend":           {SleepState(infrav1.SleepSuspend)},
	"hibernate":         {SleepState(infrav1.SleepHibernate)},
	"redfish":           {Redfish, NoSSH, NoWakeOnLAN},
	"ipmi and ssh":      {IPMI, NoWakeOnLAN},
	"plug":              {Plug, NoWakeOnLAN},
	"metered plug":      {MeteredPlug, NoWakeOnLAN},
	"nodePod":           {NodePod, NoSSH},
	"job":               {Job, NoSSH, NoWakeOnLAN},
	"relay":             {Relayed("attic")},
}

func addRelay(s *Site) { s.NewHost("relay", OnLAN("attic")).Boot() }

func TestHostCyclesByEachMethod(t *testing.T) {
	for name, options := range methods {
		t.Run(name, func(t *testing.T) {
			Run(t, Options{}, func(s *Site) {
				addRelay(s)
				h := s.UsedHost(options...)
				s.Scale(1)
				s.WaitRunning(1)
				pod := h.RunPod("app", nil)
				s.Eventually(h.Ready).Should(Says("True/Awake"))
				s.Scale(0)
				s.WaitRunning(0)
				h.WaitAsleep()

				stats := h.Stats()
				s.Expect([]int{stats.Boots + stats.Resumes, stats.Shutdowns + stats.Suspends, stats.PowerCuts}).To(Equal([]int{2, 2, 0}))
				s.Expect(Get[corev1.Pod](s, Apps, pod.Name)).To(BeNil())
				s.Expect(h.Node() != nil).To(Equal(name == "kept Node" || h.Object.Spec.SleepState.KeepsSystem()))
				s.Expect(s.Manager.Events()).NotTo(ContainElement(HaveField("Type", corev1.EventTypeWarning)))
			})
		})
	}
}
