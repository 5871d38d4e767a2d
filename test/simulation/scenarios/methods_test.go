package scenarios

import (
	"slices"
	"strconv"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	. "github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/hardware"
)

func TestSuspendedHostsKeepTheirNodesAndResumeOnce(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		hosts := []*Host{s.SleepingHost("ssh", SleepState(infrav1.SleepSuspend)), s.SleepingHost("pod", SleepState(infrav1.SleepHibernate), NoSSH, NodePod)}
		cannot := s.SleepingHost("cannot", SleepState(infrav1.SleepSuspend))
		cannot.SetFaults(hardware.Faults{CannotSuspend: true})
		s.AddPool(3)
		s.WaitRunning(3)
		nodes := []*corev1.Node{hosts[0].Node(), hosts[1].Node()}

		s.Scale(0)
		s.WaitRunning(0)
		for i, state := range []hardware.State{hardware.Suspended, hardware.Hibernated} {
			s.Expect(hosts[i].State()).To(Equal(state))
			s.Expect(hosts[i].ReportedState()).To(Equal(infrav1.StateAsleep))
		}
		s.Expect(cannot.Ready()).To(Says("False/ShutdownTimedOut", "suspend"))
		s.Expect(cannot.Stats()).To(And(HaveField("Shutdowns", 0), HaveField("Suspends", 0)))

		s.RestartManager()
		s.Scale(3)
		s.WaitRunning(3)
		for i, h := range hosts {
			s.Expect(h.Node().UID).To(Equal(nodes[i].UID))
			h.RunPod("after-"+h.Name(), nil)
		}
		time.Sleep(AWhile)
		for _, h := range hosts {
			s.Expect(h.Stats()).To(And(HaveField("Boots", 1), HaveField("Suspends", 1), HaveField("Resumes", 1)))
		}
	})
}

func TestPlugIsCutOnlyWhenItsHostIsDownAndCycledToWakeIt(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		// Both are silent long before they are off. Only one has a meter to tell that.
		metered := s.RunningHost("metered", NoWakeOnLAN, MeteredPlug, ShutdownTime(2*time.Minute))
		timed := s.RunningHost("timed", NoWakeOnLAN, Plug, ShutdownTime(2*time.Minute))
		s.AddPool(2)
		s.WaitRunning(2)

		s.Scale(0)
		s.Eventually(timed.State).Should(Equal(hardware.ShuttingDown))
		s.Eventually(metered.State).Should(Equal(hardware.ShuttingDown))
		s.Scale(2)
		s.Eventually(metered.Boots).Should(Equal(2))
		s.Eventually(timed.Boots).Should(Equal(2))
		s.WaitRunning(2)
		for _, h := range s.Hosts() {
			s.Expect(s.Events(h.Name())).To(ContainElement("PlugCut"))
			s.Expect(h.Stats().PowerCuts).To(BeZero(), "%s was cut while it had power", h.Name())
			s.Expect(h.Status().Power.WakeMethod).To(Equal(infrav1.MethodHTTP))
		}

		// Silence that we did not cause may be a cable.
		timed.PullPlug()
		s.Eventually(timed.Ready).Should(Says("False/WentDark"))
		s.Consistently(timed.Plug.HasMains).WithTimeout(Patience).Should(BeTrue())
		s.Expect(timed.Boots()).To(Equal(2))
	})
}

func TestDeviceWakesAServerAndLeavesItsCloudControllersWorkAlone(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		const providerID, location = "hrobot://4711", "fsn1-dc14"
		h := s.RunningHost("a", Redfish, NoWakeOnLAN, Spec(func(s *infrav1.PowerHostSpec) { s.FailureDomain = "ours" }), Hardware(func(o *hardware.Options) {
			o.ProviderID, o.Labels[corev1.LabelTopologyZone] = providerID, location
		}))
		addresses := h.Node().Status.Addresses
		s.AddPool(1)
		s.WaitRunning(1)
		s.Scale(0)
		s.WaitRunning(0)
		h.WaitAsleep()

		s.Scale(1)
		s.WaitRunning(1)
		s.Expect(s.Machines()[0].Spec.ProviderID).To(Equal(providerID))
		s.Expect(h.Node()).To(And(HaveField("Labels", HaveKeyWithValue(corev1.LabelTopologyZone, location)), HaveField("Status.Addresses", addresses)))
	})
}

func TestRelayWakesItsLANAndTheLastOneStaysAwake(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		for _, name := range []string{"a", "b", "c"} {
			s.RunningHost(name, Relayed("cellar"))
		}
		s.AddPool(3)
		s.WaitRunning(3)

		s.Scale(0)
		s.WaitRunning(0)
		s.Eventually(s.Powered).Should(HaveLen(1))
		hosts := s.Hosts()
		last := hosts[slices.IndexFunc(hosts, (*Host).HasPower)]
		s.Eventually(last.Ready).Should(Says("True/LastRelay"))
		last.StaysUp()

		// Once another is awake for good, the last one may go.
		next := hosts[slices.IndexFunc(hosts, func(h *Host) bool { return h != last })]
		next.Annotate(infrav1.OverrideAnnotation, "AlwaysOn")
		last.WaitAsleep()
		s.Expect(s.Powered()).To(ConsistOf(next.Name()))
	})
}

func TestJobSwitchesAHostAndItsPodNeverOutlivesAKilledManager(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		h := s.ClaimedHost(Job, NoSSH, NoWakeOnLAN)
		s.Expect(h.Status().Power.WakeMethod).To(Equal(infrav1.MethodJob))
		jobs := func() []corev1.Pod { return List[corev1.Pod](s, Namespace) }
		s.Eventually(jobs).Should(BeEmpty())

		s.Fleet.JobTime = 20 * time.Second
		s.Scale(0)
		s.Eventually(jobs).Should(HaveLen(1))
		s.KillManager()
		h.Annotate(infrav1.OverrideAnnotation, "AlwaysOn")
		s.StartManager()
		s.Eventually(jobs).Should(BeEmpty())
		s.Consistently(h.Shutdowns).Should(BeZero())

		h.Annotate(infrav1.OverrideAnnotation, "AlwaysOff")
		h.WaitAsleep()
		s.Expect(h.Status().Power.SleepMethod).To(Equal(infrav1.MethodJob))
	})
}

func TestWakesPerMinuteHoldsAcrossARestartAfterAQuickWake(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		settings := &infrav1.PowerCluster{ObjectMeta: s.Meta(ClusterName)}
		s.Change(settings, func() { settings.Spec.WakesPerMinute = 1 })
		quick := Hardware(func(o *hardware.Options) { o.BootTime = time.Second })
		s.SleepingHost("a", quick)
		s.SleepingHost("b", quick)
		s.AddPool(2)
		s.Eventually(s.MachineReadiness).Should(ContainElement(Says("True/Ready")))
		s.RestartManager()
		s.Consistently(s.Powered).WithTimeout(40 * time.Second).Should(HaveLen(1))
		s.WaitRunning(2)
	})
}

func TestWakesPerMinuteSpacesHostsOutWithoutTimingThemOut(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		settings := &infrav1.PowerCluster{ObjectMeta: s.Meta(ClusterName)}
		s.Change(settings, func() { settings.Spec.WakesPerMinute = 1 })
		// The last one waits for longer than a wake may take.
		for i := range 12 {
			s.SleepingHost(strconv.Itoa(i))
		}
		var starts []time.Time
		s.Fleet.OnEvent = append(s.Fleet.OnEvent, func(event hardware.Event) {
			if event.Kind == hardware.Changed && event.State == hardware.Booting {
				starts = append(starts, time.Now())
			}
		})
		s.AddPool(12)

		s.Eventually(s.Powered).ShouldNot(BeEmpty())
		s.Eventually(s.MachineReadiness).Should(ContainElement(Says("False/Waking", "wakesPerMinute")))
		s.WaitRunning(12)
		s.Expect(s.Manager.Events()).NotTo(ContainElement(HaveField("Reason", infrav1.WakeTimedOutReason)))
		s.Expect(starts).To(HaveLen(12))
		for i := range starts[1:] {
			s.Expect(starts[i+1].Sub(starts[i])).To(BeNumerically("~", time.Minute, time.Second))
		}
	})
}

func TestLastRelayIsNotDrainedWheneverTheOtherIsAskedToSleep(t *testing.T) {
	for gap := time.Duration(0); gap < 250*time.Millisecond; gap += 25 * time.Millisecond {
		Run(t, Options{}, func(s *Site) {
			first, second := s.RunningHost("r1", Relayed("far")), s.RunningHost("r2", Relayed("far"))
			time.Sleep(time.Minute)
			first.Annotate(infrav1.OverrideAnnotation, "AlwaysOff")
			time.Sleep(gap)
			second.Annotate(infrav1.OverrideAnnotation, "AlwaysOff")
			s.Eventually(s.Powered).Should(HaveLen(1))
			s.Consistently(s.Powered).Should(HaveLen(1))
		})
	}
}
