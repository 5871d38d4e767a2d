package scenarios

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	. "github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/hardware"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

var savesHundredWatts = Spec(func(s *infrav1.PowerHostSpec) {
	s.Watts, s.Maintenance.AfterSeconds = infrav1.HostWatts{Idle: new(resource.MustParse("104")), Asleep: new(resource.MustParse("4"))}, new(int32)
})

func retire(h *Host, how string) {
	h.Edit(func(object *infrav1.PowerHost) {
		metav1.SetMetaDataAnnotation(&object.ObjectMeta, infrav1.OverrideAnnotation, string(infrav1.ModeAlwaysOff))
		metav1.SetMetaDataAnnotation(&object.ObjectMeta, infrav1.RetireAnnotation, how)
	})
}

func expectNoNodeAfterDeletion(s *Site, h *Host) {
	s.T.Helper()
	s.Eventually(h.Claimable).Should(Says("False/Retired"))
	s.Delete(h.Ref())
	s.WaitGone(h.Ref())
	s.Consistently(h.Node).Should(BeNil())
}

func TestSavingsOutliveTheirHostMonthByMonth(t *testing.T) {
	for name, remove := range map[string]func(*Site, *Host){
		"deleted": func(s *Site, h *Host) { s.Delete(h.Ref()) },
		"its record goes first": func(s *Site, h *Host) {
			s.Delete(Get[infrav1.PowerHostRecord](s, Namespace, h.Name()))
			s.Delete(h.Ref())
		},
		"the manager dies in the middle": func(s *Site, h *Host) {
			s.KillManagerAtWrite(4, kube.AfterEffect)
			s.Delete(h.Ref())
			time.Sleep(time.Second)
			s.RestartManager()
		},
	} {
		t.Run(name, func(t *testing.T) {
			Run(t, Options{}, func(s *Site) {
				h := s.UsedHost(savesHundredWatts)
				since := h.Record().Savings.Since
				s.KillManager()
				february := time.Date(2000, 2, 1, 0, 0, 0, 0, time.UTC)
				time.Sleep(time.Until(february.Add(48 * time.Hour)))
				s.StartManager()
				time.Sleep(time.Minute)
				before := h.Record().Savings.At(time.Now())

				remove(s, h)
				s.WaitGone(h.Ref())
				archives := List[infrav1.PowerHostArchive](s, Namespace)
				s.Expect(archives).To(HaveLen(1))
				kept := archives[0].Spec
				s.Expect(kept).To(And(HaveField("HostName", h.Name()), HaveField("Pool", PoolName), HaveField("ClusterName", ClusterName)))
				s.Expect(kept.Total.AsleepSeconds).To(BeNumerically("~", before.AsleepSeconds+60, 60))
				january := february.Unix() - since.Unix() + h.Object.Status.Savings.AsleepSeconds
				s.Expect(kept.Months).To(HaveExactElements(
					And(HaveField("Month", "2000-01"), HaveField("Saved.Cycles", int64(1)), HaveField("Saved.AsleepSeconds", BeNumerically("~", january+60, 60))),
					And(HaveField("Month", "2000-02"), HaveField("Saved.DeclaredJoules", BeNumerically("~", 100*(48*3600+120), 100*60))),
				))
			})
		})
	}
}

func TestRetiredHostIsDrainedAndOffAndLeavesNoNode(t *testing.T) {
	for name, options := range map[string][]HostOption{
		"plain": nil, "that keeps its Node": {KeepNode}, "that suspends": {SleepState(infrav1.SleepSuspend)}, "with a BMC": {Redfish}, "behind a plug": {Plug},
	} {
		t.Run(name, func(t *testing.T) {
			Run(t, Options{}, func(s *Site) {
				h := s.ClaimedHost(options...)
				h.RunPod("web", nil)
				retire(h, "true")
				expectNoNodeAfterDeletion(s, h)
				s.Expect(h.State()).To(Equal(hardware.Off))
				s.Expect(h.Shutdowns()).To(Equal(1))
			})
		})
	}
}

func TestHostThatWasNeverClaimedOrSleepsIsRetiredToo(t *testing.T) {
	for name, prepare := range map[string]func(*Site) *Host{
		"never claimed":     func(s *Site) *Host { return s.RunningHost("a") },
		"asleep":            func(s *Site) *Host { return s.UsedHost() },
		"asleep, with Node": func(s *Site) *Host { return s.UsedHost(KeepNode) },
	} {
		t.Run(name, func(t *testing.T) {
			Run(t, Options{}, func(s *Site) {
				h := prepare(s)
				retire(h, "true")
				expectNoNodeAfterDeletion(s, h)
				s.Expect(h.State()).To(Equal(hardware.Off))
			})
		})
	}
}

func TestRetirementGivesUpNoDataAndTrustsNoSilenceUnlessForced(t *testing.T) {
	for says, prepare := range map[string]func(*Site, *Host){
		"Only its silence": func(_ *Site, h *Host) { failPowerSupply(h) },
		"volume": func(s *Site, h *Host) {
			s.Create(&corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "disk"}, Spec: corev1.PersistentVolumeSpec{
				NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
					MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{h.Name()}}},
				}}}},
			}})
		},
	} {
		t.Run(says, func(t *testing.T) {
			Run(t, Options{}, func(s *Site) {
				h := s.ClaimedHost()
				prepare(s, h)
				time.Sleep(time.Minute)
				retire(h, "true")
				s.Eventually(h.Claimable).Should(Says("False/RetirementBlocked", says, "--force"))
				s.Consistently(h.Node).WithTimeout(time.Hour).ShouldNot(BeNil())

				retire(h, infrav1.RetireByForce)
				expectNoNodeAfterDeletion(s, h)
			})
		})
	}
}

func TestSuspendedHostIsNotTakenForOffByItsRetirement(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		h := s.UsedHost(SleepState(infrav1.SleepSuspend))
		retire(h, "true")
		s.Eventually(h.Claimable).Should(Says("False/RetirementBlocked", "only suspended"))
		s.Consistently(h.Node).ShouldNot(BeNil())

		h.Annotate(infrav1.OverrideAnnotation, string(infrav1.ModeAlwaysOn))
		s.Eventually(h.NodeReady).Should(BeTrue())
		retire(h, "true")
		expectNoNodeAfterDeletion(s, h)
		s.Expect(h.State()).To(Equal(hardware.Off))
	})
}

func TestRetirementThatWasCalledOffDoesNotComeBackWithTheNextSleep(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		h := s.ClaimedHost(KeepNode)
		s.KillManager()
		retire(h, infrav1.RetireByForce)
		h.Annotate(infrav1.OverrideAnnotation, string(infrav1.ModeAlwaysOn))
		s.StartManager()
		time.Sleep(time.Minute)
		h.Annotate(infrav1.OverrideAnnotation, string(infrav1.ModeAlwaysOff))
		h.WaitAsleep()
		s.Consistently(h.Node).ShouldNot(BeNil())
	})
}

func TestPlugThatCalledTheRunningHostOffIsNotCutOnItsWord(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		h := s.UsedHost(MeteredPlug)
		s.Scale(1)
		s.WaitFor("its boot", func() bool { return h.State() == hardware.Booting })
		h.Plug.Faults.Says = power.Off
		s.Eventually(h.Ready).Should(Says("False/WrongHost"))
		h.SetFaults(hardware.Faults{CableCut: true})
		s.Scale(0)
		s.Consistently(h.Plug.HasMains).WithTimeout(time.Hour).Should(BeTrue())
	})
}
