package integration

import (
	"slices"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/webdevice"
)

func TestSuspendedHostsKeepTheirNodesAndResumeOnce(t *testing.T) {
	s := newSite(t)
	hosts := map[*host]sim.State{
		s.sleepingHost("ssh", sleepState(infrav1.SleepSuspend)):                                           sim.Suspended,
		s.sleepingHost("pod", sleepState(infrav1.SleepHibernate), only(infrav1.MethodWakeOnLAN), nodePod): sim.Hibernated,
	}
	cannot := s.sleepingHost("cannot", sleepState(infrav1.SleepSuspend), shutdownSeconds(5))
	cannot.SetFaults(sim.Faults{CannotSuspend: true})
	s.addPool(3)
	s.waitRunning(3)
	nodes := map[*host]*corev1.Node{}
	for h := range hosts {
		nodes[h] = h.node()
	}

	s.scale(0)
	s.waitRunning(0)
	for h, state := range hosts {
		s.Expect(h.State()).To(Equal(state))
		s.Expect(h.state()).To(Equal(infrav1.StateAsleep))
	}
	s.Expect(cannot.ready()).To(says("False/ShutdownTimedOut", "suspend"))
	s.Expect(cannot.Stats()).To(And(HaveField("Shutdowns", 0), HaveField("Suspends", 0)))

	s.restartManager()
	s.scale(3)
	s.waitRunning(3)
	for h := range hosts {
		s.Expect(h.node().UID).To(Equal(nodes[h].UID))
		h.runPod("after-"+h.Name(), nil)
	}
	s.Consistently(func(g Gomega) {
		for h := range hosts {
			g.Expect(h.Stats()).To(And(HaveField("Boots", 1), HaveField("Suspends", 1), HaveField("Resumes", 1)))
		}
	}).Should(Succeed())
}

func TestPlugIsCutOnlyWhenItsHostIsDownAndCycledToWakeIt(t *testing.T) {
	s := newSite(t)
	// Both are silent long before they are off. Only one has a meter to tell that.
	metered := s.newHost("metered", only(infrav1.MethodSSH), shutdownTime(lease+4*time.Second))
	timed := s.newHost("timed", only(infrav1.MethodSSH), shutdownTime(lease+4*time.Second), shutdownSeconds(20))
	plugs := map[*host]webdevice.Plug{metered: webdevice.NewShelly(metered.Host), timed: webdevice.NewTasmota(timed.Host)}
	for h, plug := range plugs {
		h.addWebDevice(plug)
		plug.SetRelay(true)
	}
	timed.object.Spec.Power.HTTP.Watts = nil
	metered.object.Spec.Power.HTTP.Watts.OffBelow = offBelow
	metered.boot().enrol()
	timed.boot().enrol()
	s.addPool(2)
	s.waitRunning(2)

	s.scale(0)
	s.Eventually(timed.State).Should(Equal(sim.ShuttingDown))
	s.Eventually(metered.State).Should(Equal(sim.ShuttingDown))
	s.scale(2)
	s.Eventually(metered.boots).Should(Equal(2))
	s.Eventually(timed.boots).Should(Equal(2))
	s.waitRunning(2)
	for h := range plugs {
		s.Expect(s.events(h.Name())).To(ContainElement("PlugCut"))
		s.Expect(h.power().WakeMethod).To(Equal(infrav1.MethodHTTP))
	}

	// Silence that we did not cause may be a cable.
	timed.PullPlug()
	s.Eventually(timed.ready).Should(says("False/WentDark"))
	s.Consistently(plugs[timed].Relay).Should(BeTrue())
	s.Expect(timed.boots()).To(Equal(2))
}

func TestRobotWakesAServerAndLeavesItsCloudControllersWorkAlone(t *testing.T) {
	s := newSite(t)
	const providerID, location = "hrobot://4711", "fsn1-dc14"
	h := s.newHost("a", only(infrav1.MethodSSH), spec(func(s *infrav1.PowerHostSpec) { s.FailureDomain = "ours" }), hardware(func(o *sim.Options) {
		o.ProviderID, o.Labels[corev1.LabelTopologyZone] = providerID, location
	}))
	service := h.addRobot(h.Host)
	h.boot().enrol()
	addresses := h.node().Status.Addresses
	s.addPool(1)
	s.waitRunning(1)
	s.scale(0)
	s.waitRunning(0)
	h.waitAsleep()

	s.scale(1)
	s.waitRunning(1)
	s.Expect(h.power().WakeMethod).To(Equal(infrav1.MethodHetznerRobot))
	s.Expect(s.machines()[0].Spec.ProviderID).To(Equal(providerID))
	s.Expect(h.node()).To(And(HaveField("Labels", HaveKeyWithValue(corev1.LabelTopologyZone, location)), HaveField("Status.Addresses", addresses)))
	s.Expect(service.OverLimit()).To(BeZero())
	s.Expect(service.Resets()).To(BeEmpty())
}

func TestRelayWakesItsLANAndTheLastOneStaysAwake(t *testing.T) {
	s := newSite(t)
	lan := map[string]string{"lan": s.name}
	for _, name := range []string{"a", "b", "c"} {
		h := s.newHost(name, relayedBy(lan), hardware(func(o *sim.Options) { o.Labels["lan"] = s.name }))
		h.boot().enrol()
	}
	s.addPool(3)
	s.waitRunning(3)

	s.scale(0)
	s.waitRunning(0)
	s.Eventually(s.powered).Should(HaveLen(1))
	last := s.allHosts()[slices.IndexFunc(s.allHosts(), (*host).HasPower)]
	s.Eventually(last.ready).Should(says("True/LastRelay"))
	last.staysUp()

	// Once another is awake for good, the last one may go.
	next := s.allHosts()[slices.IndexFunc(s.allHosts(), func(h *host) bool { return h != last })]
	next.annotate(infrav1.OverrideAnnotation, "AlwaysOn")
	last.waitAsleep()
	s.Expect(s.powered()).To(ConsistOf(next.Name()))
}

func TestJobSwitchesAHostAndItsPodNeverOutlivesAKilledManager(t *testing.T) {
	s := newSite(t)
	var delay atomic.Int64
	h := s.newHost("a", only(), shutdownSeconds(5))
	h.addJob(s.jobWorker(&delay))
	h.enrol()
	s.addPool(1)
	s.waitRunning(1)
	s.Expect(h.power().WakeMethod).To(Equal(infrav1.MethodJob))
	jobs := func() []corev1.Pod {
		pods := &corev1.PodList{}
		s.Expect(cached.List(s.ctx, pods, client.InNamespace(s.name))).To(Succeed())
		return pods.Items
	}
	s.Eventually(jobs).Should(BeEmpty())

	const slow = 20 * time.Second
	delay.Store(int64(slow))
	s.scale(0)
	s.Eventually(jobs).Should(HaveLen(1))
	s.manager.Kill()
	h.annotate(infrav1.OverrideAnnotation, "AlwaysOn")
	s.startManager()
	s.Eventually(jobs).Should(BeEmpty())
	s.Consistently(h.shutdowns).WithTimeout(slow).Should(BeZero())

	delay.Store(0)
	h.annotate(infrav1.OverrideAnnotation, "AlwaysOff")
	h.waitAsleep()
	s.Expect(h.power().SleepMethod).To(Equal(infrav1.MethodJob))
}

func TestWakesPerMinuteSpacesHostsOutWithoutTimingThemOut(t *testing.T) {
	s := newSite(t)
	settings := &infrav1.PowerCluster{ObjectMeta: s.meta(clusterName)}
	s.change(settings, func() { settings.Spec.WakesPerMinute = 6 })
	for _, name := range []string{"a", "b", "c"} {
		s.sleepingHost(name, wakeSeconds(15))
	}
	s.addPool(3)

	s.Eventually(s.powered).ShouldNot(BeEmpty())
	s.Eventually(s.machineReadiness).Should(ContainElement(says("False/Waking", "wakesPerMinute")))
	s.waitRunning(3)
	var starts []time.Time
	for _, h := range s.allHosts() {
		s.Expect(s.events(h.Name())).NotTo(ContainElement(infrav1.WakeTimedOutReason))
		starts = append(starts, s.eventTime(h.Name(), "Waking"))
	}
	slices.SortFunc(starts, time.Time.Compare)
	for i := range starts[1:] {
		// An Event is recorded a moment after the decision.
		s.Expect(starts[i+1].Sub(starts[i])).To(BeNumerically(">", 8*time.Second))
	}
}
