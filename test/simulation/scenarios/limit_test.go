package scenarios

import (
	"fmt"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/hardware"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

func mostHosts(n int32) infrav1.PowerLimitSpec { return infrav1.PowerLimitSpec{MaxAwakeHosts: &n} }

func mostWatts(watts string) infrav1.PowerLimitSpec {
	return infrav1.PowerLimitSpec{MaxWatts: new(resource.MustParse(watts))}
}

func onBattery(hosts int32) infrav1.PowerLimitSpec {
	return infrav1.PowerLimitSpec{MaxAwakeHosts: &hosts, When: simulation.OnUPS()}
}

func peak(watts string) simulation.HostOption {
	return simulation.Spec(func(spec *infrav1.PowerHostSpec) { spec.Watts.Peak = new(resource.MustParse(watts)) })
}

func (s poolSite) limitStatus(name string) infrav1.PowerLimitStatus {
	return simulation.Get[infrav1.PowerLimit](s.Site, simulation.Namespace, name).Status
}

func (s poolSite) limitSays(name, condition string) func() string {
	return func() string { return simulation.Condition(s.limitStatus(name).Conditions, condition) }
}

func (s poolSite) target() *clusterv1.MachineDeployment {
	return simulation.Get[clusterv1.MachineDeployment](s.Site, simulation.Namespace, simulation.PoolName)
}

func (s poolSite) packets() (sum int) {
	for _, h := range s.Hosts() {
		sum += h.Packets()
	}
	return sum
}

func TestCeilingShedsUnclaimedThenLowestPriorityThenHungriestAndAllReturns(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		s.SleepingHost("idle", simulation.InPool("none"), simulation.Mode(infrav1.ModeAlwaysOn), simulation.Priority(9), peak("10"))
		s.SleepingHost("low", simulation.Priority(-1), peak("10"))
		s.SleepingHost("hungry", peak("300"))
		s.SleepingHost("frugal", peak("50"))
		s.SleepingHost("high", simulation.Priority(5), peak("900"))
		s.AddPool(4)
		s.WaitRunning(4)
		limit := s.AddLimit("heat", mostHosts(5))
		left := []string{"high", "frugal", "hungry", "low", "idle"}
		for most := int32(4); most > 0; most-- {
			s.Change(limit, func() { limit.Spec.MaxAwakeHosts = &most })
			s.Eventually(s.Powered).Should(ConsistOf(left[:most]))
			s.Eventually(s.limitSays("heat", infrav1.MetCondition)).Should(simulation.Says("True/Met"))
		}
		s.Consistently(s.boots).Should(Equal(5))
		s.Expect(*s.target().Spec.Replicas).To(BeEquivalentTo(4))
		s.Expect(s.MachineReadiness()).To(ConsistOf(simulation.Says("True/Ready"), simulation.Says("False/PowerLimited", "PowerLimit heat allows 1 host."),
			simulation.Says("False/PowerLimited"), simulation.Says("False/PowerLimited")))
		s.Expect(s.Hosts()[0].Ready()).To(simulation.Says("True/PowerLimited", "PowerLimit heat"))
		s.Expect(s.limitStatus("heat")).To(And(HaveField("AwakeHosts", BeEquivalentTo(1)), HaveField("ShedHosts", ConsistOf(left[1:]))))

		power := &infrav1.PowerCluster{ObjectMeta: s.Meta(simulation.ClusterName)}
		s.Change(power, func() { power.Spec.WakesPerMinute = 1 })
		s.Delete(limit)
		s.Consistently(func() int { return len(s.Powered()) }).WithTimeout(170 * time.Second).Should(BeNumerically("<", 5))
		s.WaitRunning(4)
		s.Eventually(s.Powered).Should(ConsistOf(left))
	})
}

func TestHostsAreShedInParallelWhereverTheManagerDies(t *testing.T) {
	for write := range 16 {
		t.Run(fmt.Sprint("killed at write ", write), func(t *testing.T) {
			runPoolSite(t, func(s poolSite) {
				s.fullPool(5)
				s.KillManagerAtWrite(write, kube.AfterEffect)
				s.AddLimit("heat", mostHosts(2))
				time.Sleep(2 * time.Second)
				s.StartManager()
				s.Eventually(s.Powered).WithTimeout(40 * time.Second).Should(HaveLen(2))
				s.Consistently(s.Powered).WithPolling(10 * time.Second).Should(HaveLen(2))
				s.Expect(s.boots()).To(Equal(5))
			})
		})
	}
}

func TestWattsCeilingWakesOnlyWhatFitsAndNamesAHostOfUnknownDraw(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		s.SleepingHost("a", peak("200"), simulation.Priority(3))
		s.SleepingHost("big", peak("500"), simulation.Priority(2))
		s.SleepingHost("unknown", simulation.Priority(1))
		s.SleepingHost("idle-only", simulation.Spec(func(spec *infrav1.PowerHostSpec) { spec.Watts.Idle = new(resource.MustParse("100")) }))
		s.AddLimit("breaker", mostWatts("600"))
		s.AddPool(4)
		s.Eventually(s.Powered).Should(ConsistOf("a", "idle-only"))
		s.Consistently(s.boots).WithTimeout(time.Hour).WithPolling(time.Minute).Should(Equal(2))
		s.Expect(s.limitStatus("breaker").Watts.Value()).To(BeEquivalentTo(300))
		s.Expect(s.limitSays("breaker", clusterv1.ReadyCondition)()).To(simulation.Says("False/WattsUnknown", "unknown (counted at 500 W)"))
	})
}

func TestCeilingHoldsForEveryCauseOfAWake(t *testing.T) {
	for name, cause := range map[string]func(poolSite, *simulation.Host){
		"a Machine": func(s poolSite, _ *simulation.Host) { s.Scale(1) },
		"AlwaysOn":  func(_ poolSite, h *simulation.Host) { requestWake(h) },
		"maintenance": func(_ poolSite, h *simulation.Host) {
			h.Edit(func(o *infrav1.PowerHost) { o.Spec.Maintenance.AfterSeconds = new(int32(600)) })
		},
		"a spare":     withPowerPool(infrav1.PowerPoolSpec{SpareHosts: new(int32(1))}),
		"minReplicas": withPowerPool(infrav1.PowerPoolSpec{Scaling: infrav1.ScalingAutoscaler, MinReplicas: new(int32(1))}),
		"AllHosts":    withPowerPool(infrav1.PowerPoolSpec{Scaling: infrav1.ScalingAllHosts}),
		"a schedule": withPowerPool(infrav1.PowerPoolSpec{
			Scaling: infrav1.ScalingPolicy, Schedules: []infrav1.Schedule{{Start: "0 0 1 1 *", End: "0 0 1 6 *", Replicas: 1}},
		}),
		"a pod": func(s poolSite, h *simulation.Host) {
			withPowerPool(plainPolicy)(s, h)
			s.AddApp("web", 1, "1")
			s.Eventually(s.plan).Should(HaveField("PendingPods", ConsistOf(And(
				HaveField("Outlook", infrav1.OutlookBlocked), HaveField("Message", "Host a could run it, but PowerLimit night allows 0 hosts.")))))
		},
	} {
		t.Run(name, func(t *testing.T) {
			runPoolSite(t, func(s poolSite) {
				h := s.UsedHost()
				spec, packets := mostHosts(0), h.Packets()
				spec.When.Until = metav1.NewTime(time.Now().Add(30 * time.Minute)).Rfc3339Copy()
				s.AddLimit("night", spec)
				cause(s, h)
				s.Consistently(h.Packets).WithTimeout(time.Until(spec.When.Until.Time) - time.Second).WithPolling(time.Second).Should(Equal(packets))
				s.Eventually(h.Boots).WithTimeout(20 * time.Second).Should(Equal(2))
				s.Expect(s.limitSays("night", infrav1.ActiveCondition)()).To(simulation.Says("False/Ended"))
			})
		})
	}
}

func withPowerPool(spec infrav1.PowerPoolSpec) func(poolSite, *simulation.Host) {
	return func(s poolSite, _ *simulation.Host) { s.addPowerPool("pool", infrav1.MachineDeploymentKind, spec) }
}

func TestWakesThatRaceTakeTheLastRoomOnce(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		s.AddLimit("rack", mostHosts(2))
		for i := range 6 {
			s.SleepingHost(fmt.Sprint("host-", i)).WaitAsleep()
		}
		s.Manager.Management.SetLag("PowerHostRecord", 3*time.Second)
		for _, h := range s.Hosts() {
			requestWake(h)
		}
		time.Sleep(10 * time.Minute)
		s.Expect(s.boots()).To(Equal(2))
	})
}

func TestReplicasOfScaledPoolsFallToWhatFits(t *testing.T) {
	for _, scaling := range []infrav1.Scaling{infrav1.ScalingAutoscaler, infrav1.ScalingPolicy} {
		t.Run(string(scaling), func(t *testing.T) {
			runPoolSite(t, func(s poolSite) {
				for i := range 3 {
					s.sized(fmt.Sprint("host-", i), "4", "10", simulation.Priority(int32(i)))
				}
				s.AddApp("web", 3, "3")
				s.planned(infrav1.PowerPoolSpec{Scaling: scaling, MinReplicas: new(int32(2))})
				limit := s.AddLimit("heat", mostHosts(1))
				s.WaitRunning(1)
				s.Eventually(s.Powered).Should(ConsistOf("host-2"))
				s.Consistently(func() int32 { return *s.target().Spec.Replicas }).Should(BeEquivalentTo(1))
				if scaling == infrav1.ScalingAutoscaler {
					s.Expect(s.target().Annotations).To(And(
						HaveKeyWithValue(clusterv1.AutoscalerMinSizeAnnotation, "1"), HaveKeyWithValue(clusterv1.AutoscalerMaxSizeAnnotation, "1")))
				}
				s.Expect(s.plan().PendingPods).To(And(HaveLen(2), HaveEach(HaveField("Message", HaveSuffix("PowerLimit heat allows 1 host.")))))

				s.Delete(limit)
				if scaling == infrav1.ScalingPolicy {
					s.WaitRunning(3)
					return
				}
				s.Eventually(s.target).WithTimeout(5 * time.Second).Should(HaveField("Annotations", HaveKeyWithValue(clusterv1.AutoscalerMaxSizeAnnotation, "3")))
				s.WaitRunning(2)
			})
		})
	}
}

func TestWorkMovesOutOfARackThatIsLimitedAndOverlappingLimitsShedNoMoreThanEither(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		for _, name := range []string{"a1", "a2", "b1", "b2"} {
			h := s.NewHost(name, simulation.Priority(-int32(name[0])))
			h.Object.Labels["rack"] = name[:1]
			h.Enrol()
		}
		s.AddPool(3)
		s.WaitRunning(3)
		rack := mostHosts(0)
		rack.HostSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"rack": "a"}}
		s.AddLimit("feed", rack)
		s.Eventually(s.Powered).Should(ConsistOf("b1", "b2"))
		s.AddLimit("heat", mostHosts(2))
		s.Consistently(s.Powered).Should(ConsistOf("b1", "b2"))
	})
}

func TestOnlyTheLimitsOwnTimeoutOverrulesABudgetAJobOrALogin(t *testing.T) {
	for name, test := range map[string]struct {
		hold    func(poolSite, *simulation.Host)
		says    string
		options []simulation.HostOption
	}{
		"a budget":              {hold: func(_ poolSite, h *simulation.Host) { h.RunGuardedPod() }, says: "PodDisruptionBudget"},
		"a Job":                 {hold: func(s poolSite, h *simulation.Host) { h.RunBarePod("job", s.OfJob) }, says: "apps/job"},
		"a login":               {hold: logIn, says: "alice is logged in"},
		"a login under nodePod": {hold: logIn, says: "alice is logged in", options: []simulation.HostOption{simulation.NoSSH, simulation.NodePod}},
	} {
		t.Run(name, func(t *testing.T) {
			runPoolSite(t, func(s poolSite) {
				h := s.ClaimedHost(test.options...)
				test.hold(s, h)
				s.AddLimit("patient", mostHosts(0))
				time.Sleep(time.Hour)
				s.Expect(h.Shutdowns()).To(BeZero())
				s.Expect(s.limitSays("patient", infrav1.MetCondition)()).To(simulation.Says("False/Shedding", "a: ", test.says))

				urgent := mostHosts(0)
				urgent.DrainTimeoutSeconds = 60
				s.AddLimit("urgent", urgent)
				s.Consistently(h.Shutdowns).WithTimeout(58 * time.Second).Should(BeZero())
				s.Eventually(h.Shutdowns).WithTimeout(15 * time.Second).Should(Equal(1))
				h.WaitAsleep()
			})
		})
	}
}

func logIn(_ poolSite, h *simulation.Host) { h.SetFaults(hardware.Faults{LoggedIn: true}) }

func TestShedHostThatStillWaitsForItsJobReturnsWithIt(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		hosts := s.fullPool(1)
		job := hosts[0].RunBarePod("job", s.OfJob)
		limit := s.AddLimit("heat", mostHosts(0))
		s.Eventually(hosts[0].Ready).Should(simulation.Says("True/Draining", "apps/job", "PowerLimit heat"))
		time.Sleep(10 * time.Minute)
		s.Delete(limit)
		s.expectServing(hosts, job)
	})
}

func TestHostsThatCannotGoArePassedOverAndNamed(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		hosts := s.fullPool(3)
		s.RunningHost("stranger", simulation.InPool("none"))
		for i := range int32(3) {
			hosts[i].Edit(func(object *infrav1.PowerHost) { object.Spec.Priority = new(i) })
		}
		s.ManagerOptions.BootID = hosts[0].BootID()
		s.RestartManager()
		pod := hosts[0].RunPod("web", nil)
		limit := s.AddLimit("heat", mostHosts(3))
		s.Eventually(s.Powered).Should(ConsistOf("stranger", hosts[0].Name(), hosts[2].Name()))
		s.Consistently(s.Powered).Should(HaveLen(3))

		s.Change(limit, func() { limit.Spec.MaxAwakeHosts = new(int32(1)) })
		s.Eventually(s.Powered).Should(ConsistOf("stranger", hosts[0].Name()))
		s.Eventually(s.limitSays("heat", infrav1.MetCondition)).Should(simulation.Says("False/Obstructed",
			"stranger: No Machine has ever claimed it", hosts[0].Name()+": The host stays awake because the provider's manager runs on it"))
		s.Expect(s.PodRuns(pod)).To(BeTrue())
	})
}

func TestFirstDrainBeginsWithinFiveSecondsOfTheMainsFailing(t *testing.T) {
	// The mains fail at any time between two reads of the UPS.
	for offset := time.Duration(0); offset < 5*time.Second; offset += 700 * time.Millisecond {
		t.Run(offset.String(), func(t *testing.T) {
			runPoolSite(t, func(s poolSite) {
				h := s.fullPool(1)[0]
				h.RunGuardedPod()
				s.AddLimit("ups", onBattery(0))
				time.Sleep(time.Minute + offset)
				s.Expect(h.Node().Spec.Unschedulable).To(BeFalse())
				s.SetOnBattery(true)
				s.Expect(s.Await(5*time.Second, func() bool { return h.Node().Spec.Unschedulable })).To(BeTrue())
			})
		})
	}
}

func TestHostThatAUPSDaemonShutsDownIsNotWokenOnBattery(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		hosts := s.fullPool(2)
		s.AddLimit("ups", onBattery(2))
		s.Eventually(s.limitSays("ups", infrav1.ActiveCondition)).Should(simulation.Says("False/Inactive", "is on mains"))
		packets := s.packets()

		// The mains fail, and the host goes, while no manager runs.
		s.KillManager()
		s.SetOnBattery(true)
		hosts[0].ShutDownByHand()
		time.Sleep(2 * time.Minute)
		s.StartManager()
		s.Eventually(hosts[0].Ready).Should(simulation.Says("False/PowerLimited", "PowerLimit ups allows"))

		s.SetUPSLost(true)
		s.RestartManager()
		s.SetOnBattery(false)
		s.Eventually(s.limitSays("ups", clusterv1.ReadyCondition)).Should(simulation.Says("False/SignalLost", "is on battery"))
		time.Sleep(time.Hour)
		s.SetUPSLost(false)
		s.Consistently(s.packets).WithTimeout(295 * time.Second).Should(Equal(packets))
		s.Eventually(hosts[0].Boots).WithTimeout(20 * time.Second).Should(Equal(2))
		s.WaitRunning(2)
	})
}

func TestSignalThatFlapsDoesNotCycleHosts(t *testing.T) {
	for name, test := range map[string]struct {
		battery, mains time.Duration
		boots          int
	}{
		"flickers":       {battery: 900 * time.Millisecond, mains: 20 * time.Second, boots: 1},
		"by the minute":  {battery: time.Minute, mains: 2 * time.Minute, boots: 1},
		"past its delay": {battery: time.Minute, mains: 8 * time.Minute, boots: 2},
	} {
		t.Run(name, func(t *testing.T) {
			runPoolSite(t, func(s poolSite) {
				h := s.ClaimedHost()
				s.AddLimit("ups", onBattery(0))
				for end := time.Now().Add(time.Hour); time.Now().Before(end); {
					time.Sleep(test.mains)
					s.SetOnBattery(true)
					time.Sleep(test.battery)
					s.SetOnBattery(false)
				}
				s.Expect(h.Boots()).To(Equal(test.boots))
				s.Expect(h.HasPower()).To(Equal(test.battery < time.Second))
				s.WaitRunning(1)
			})
		})
	}
}

func TestQuietHoursComeAndGoEachNight(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		h := s.ClaimedHost()
		spec := mostHosts(0)
		spec.When.Windows = []infrav1.Window{{Start: "0 22 * * *", End: "0 6 * * *", TimeZone: "Europe/Warsaw"}}
		s.AddLimit("night", spec)
		warsaw, err := time.LoadLocation("Europe/Warsaw")
		s.Expect(err).NotTo(HaveOccurred())
		for time.Sleep(10 * time.Minute); h.Boots() < 3; time.Sleep(time.Hour) {
			hour := time.Now().In(warsaw).Hour()
			s.Expect(h.HasPower()).To(Equal(hour >= 6 && hour < 22), "at %d", hour)
			s.Expect(time.Now().YearDay()).To(BeNumerically("<=", 2))
		}
		s.Expect(h.Node()).To(HaveField("Spec.Taints", Not(ContainElement(HaveField("Effect", corev1.TaintEffectNoSchedule)))))
	})
}

func TestLastOfTwoRelaysThatAreShedTogetherKeepsItsPods(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		first, last := s.RunningHost("r1", simulation.Relayed("far")), s.RunningHost("r2", simulation.Relayed("far"))
		s.RunningHost("c", simulation.Priority(1))
		s.AddPool(3)
		s.WaitRunning(3)
		pod := last.RunPod("web", nil)
		s.AddLimit("heat", mostHosts(1))
		s.Eventually(s.Powered).Should(ConsistOf("r2"))
		s.Expect(s.PodRuns(pod)).To(BeTrue())
		s.Expect(first.Shutdowns()).To(Equal(1))
	})
}

func TestHostWhoseKubeletIsRestartingKeepsItsMachine(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		h := s.ClaimedHost()
		machine := h.MachineName()
		h.SetFaults(hardware.Faults{NoKubelet: true})
		s.Eventually(h.Ready).Should(simulation.Says("False/InUseElsewhere"))
		s.AddLimit("heat", mostHosts(0))
		s.Eventually(s.limitSays("heat", infrav1.MetCondition)).Should(simulation.Says("False/Obstructed", "power and no kubelet"))
		s.Consistently(s.Machines).Should(ConsistOf(And(HaveField("Name", machine), HaveField("DeletionTimestamp", BeNil()))))
		h.SetFaults(hardware.Faults{})
		h.WaitAsleep()
	})
}

func TestCeilingOnSomeHostsLeavesMaintenanceAndPrejoinsToTheOthers(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		spec := mostHosts(0)
		spec.HostSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"rack": "a"}}
		s.AddLimit("feed", spec)
		after := func(seconds int32) simulation.HostOption {
			return simulation.Spec(func(spec *infrav1.PowerHostSpec) { spec.Maintenance.AfterSeconds = &seconds })
		}
		limited := []*simulation.Host{s.NewHost("a1", after(600)), s.NewHost("a2", after(600)), s.NewHost("a3", simulation.Unjoined)}
		for _, h := range limited {
			h.Object.Labels["rack"] = "a"
			h.Enrol()
		}
		member, newcomer := s.SleepingHost("b1", after(1200)), s.SleepingHost("b2", simulation.Unjoined)
		s.SetBootstrap("token", "join")
		s.AddPool(0, simulation.WithData)
		s.addPrejoinPool(infrav1.ScalingManual)
		s.waitPrejoined(newcomer)
		s.Eventually(member.Boots).Should(Equal(1))
		s.Expect(limited).To(HaveEach(HaveField("Boots()", 0)))
		s.Expect(limited[0].Ready()).To(simulation.Says("True/PowerLimited", "PowerLimit feed"))
		s.Expect(s.poolReady("pool")).To(simulation.Says("True/Ready", "Pre-join waits, because PowerLimit feed allows 0 hosts."))
	})
}

func TestDrainTimeoutDoesNotRunWhileTheClusterIsCutOff(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		h := s.ClaimedHost()
		h.RunBarePod("job", s.OfJob)
		s.CutOff()
		spec := mostHosts(0)
		spec.DrainTimeoutSeconds = 120
		s.AddLimit("heat", spec)
		time.Sleep(10 * time.Minute)
		s.Reconnect()
		s.Consistently(h.Shutdowns).WithTimeout(2 * time.Minute).Should(BeZero())
		h.WaitAsleep()
	})
}

func TestJoinUnderWayIsUndoneForAHostThatMustSleepAndRunsAgainAfterwards(t *testing.T) {
	for name, order := range map[string]func(*simulation.Site, *simulation.Host) (end func()){
		"a ceiling": func(s *simulation.Site, _ *simulation.Host) func() {
			limit := s.AddLimit("dark", mostHosts(0))
			return func() { s.Delete(limit) }
		},
		"AlwaysOff": func(_ *simulation.Site, h *simulation.Host) func() {
			h.Edit(func(object *infrav1.PowerHost) { object.Spec.Mode = infrav1.ModeAlwaysOff })
			return func() { h.Edit(func(object *infrav1.PowerHost) { object.Spec.Mode = infrav1.ModeAuto }) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			simulation.Run(t, simulation.Options{}, func(s *simulation.Site) {
				s.SetBootstrap(secretToken, "join")
				h := s.SleepingHost("a", simulation.Unjoined)
				h.SetJoinTime(5 * time.Minute)
				s.AddPool(1, simulation.WithData)
				s.Eventually(h.Ready).Should(simulation.Says("True/Joining", "bootstrap data"))
				end := order(s, h)
				s.Eventually(s.Powered).WithTimeout(time.Minute).Should(BeEmpty())
				s.Expect(h.Stats().Resets).To(Equal(1))
				h.SetJoinTime(time.Second)
				end()
				s.WaitRunning(1)
			})
		})
	}
}

func TestCeilingThatComesWhileANodeIsSlowlyPutBackStopsTheWake(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		hosts := s.fullPool(2)
		s.Scale(0)
		s.WaitRunning(0)
		for _, h := range hosts {
			h.WaitAsleep()
		}
		packets := s.packets()

		// The first host's look at the pod ranges is lost, and the second waits behind it.
		var once sync.Once
		s.Manager.OnCall = append(s.Manager.OnCall, func(call kube.Call) {
			if call.Verb == "list" && call.Kind == "Node" {
				once.Do(s.Manager.Workload.Cut)
			}
		})
		s.Scale(2)
		s.Eventually(s.Manager.Workload.IsCut).Should(BeTrue())
		time.Sleep(time.Second)
		s.Manager.Workload.Restore()
		s.AddLimit("dark", mostHosts(0))
		s.Consistently(s.packets).Should(Equal(packets))
	})
}

func TestCeilingStopsTheSignalsToAHostWhoseDecisionHangs(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		h := s.fullPool(1)[0]
		h.RunBarePod("keeps-it")
		s.Scale(0)
		s.Eventually(h.ReportedState).Should(Equal(infrav1.StateDraining))
		h.SetFaults(hardware.Faults{IgnoreWake: true})
		h.PullPlug()
		s.Eventually(h.ReportedState).Should(Equal(infrav1.StateWaking))
		time.Sleep(5 * time.Second)

		// Each decision for a deleted Machine reads its cluster.
		s.CutOff()
		s.AddLimit("dark", mostHosts(0))
		time.Sleep(time.Second)
		s.Consistently(s.packets).Should(Equal(s.packets()))
	})
}
