package integration

import (
	"regexp"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/redfishbmc"
)

const (
	// outagePatience adds the 50 s in which Kubernetes gives a Node up, and the 20 s of a round of a drain or of the pod collector.
	outagePatience = patience + 70*time.Second
	// aCollection outlasts both the protection of a Node whose Machine has gone, and a round of the pod collector.
	aCollection = 25 * time.Second
)

// ledger is a StatefulSet of one pod, which begins on the first of two hosts that both have a Machine.
type ledger struct {
	*site
	home, other *host
	first       *corev1.Pod
}

// appTemplate is that of pods that run only on the site's hosts.
func (s *site) appTemplate(app string) (*metav1.LabelSelector, corev1.PodTemplateSpec) {
	labels := map[string]string{"app": app}
	return &metav1.LabelSelector{MatchLabels: labels}, corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: labels},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app"}}, NodeSelector: map[string]string{"site": s.name}},
	}
}

// runLedger enrols home, and fails the test if a second copy of the pod is ever made while a host runs the first.
func (s *site) runLedger(home *host) *ledger {
	s.t.Helper()
	l := &ledger{site: s, home: home.enrol()}
	s.addPool(1)
	s.waitRunning(1)
	selector, template := s.appTemplate("ledger")
	s.create(&appsv1.StatefulSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.apps(), Name: "ledger"},
		Spec:       appsv1.StatefulSetSpec{Selector: selector, Template: template},
	})
	s.Eventually(l.pod).Should(And(Not(BeNil()), Satisfy(home.Runs), Satisfy(s.podRuns)))
	l.first = l.pod()
	s.t.Cleanup(s.watch(&corev1.Pod{}, toolscache.ResourceEventHandlerFuncs{AddFunc: func(object any) {
		if pod, _ := object.(*corev1.Pod); pod.Namespace == l.first.Namespace && pod.Name == l.first.Name && pod.UID != l.first.UID && home.Runs(l.first) {
			s.t.Errorf("broken promise: there is a second copy of pod %s, and %s still runs the first", pod.Name, home.Name())
		}
	}}))
	l.other = s.sleepingHost("other")
	s.scale(2)
	s.waitRunning(2)
	return l
}

func (l *ledger) pod() *corev1.Pod { return get[corev1.Pod](l.site, l.apps(), "ledger-0") }

// runsAnewOn reports whether a host runs a later copy than the first.
func (l *ledger) runsAnewOn(h *host) bool {
	pod := l.pod()
	return pod != nil && pod.UID != l.first.UID && h.Runs(pod)
}

func (l *ledger) waitMoved() {
	l.t.Helper()
	l.Eventually(l.runsAnewOn).WithArguments(l.other).WithTimeout(outagePatience).Should(BeTrue(), "the pod was not freed")
}

// loseMachine scales the pool down by the host's Machine, and waits until that has gone.
func (h *host) loseMachine() {
	s := h.site
	s.t.Helper()
	left := len(s.machines()) - 1
	machine := &clusterv1.Machine{ObjectMeta: s.meta(h.record().Claim.MachineName)}
	s.change(machine, func() { metav1.SetMetaDataAnnotation(&machine.ObjectMeta, clusterv1.DeleteMachineAnnotation, "yes") })
	s.scale(int32(left)) //nolint:gosec // It is small.
	s.Eventually(s.machines).WithTimeout(outagePatience).Should(And(HaveLen(left), Not(ContainElement(HaveField("Name", machine.Name)))))
}

// die is a power supply that fails.
func (h *host) die() {
	h.SetFaults(sim.Faults{IgnoreWake: true})
	h.PullPlug()
}

func isOutOfService(node *corev1.Node) bool {
	return node != nil && hasTaint(node, corev1.TaintNodeOutOfService)
}

// holdsOn returns a check that the host's present Node is there and in service, and that this very pod is there and runs.
func (h *host) holdsOn(pod *corev1.Pod) func(Gomega) {
	uid := h.node().UID
	return func(g Gomega) {
		g.Expect(h.node()).To(And(Not(BeNil()), HaveField("UID", uid), Not(Satisfy(isOutOfService))))
		g.Expect(get[corev1.Pod](h.site, pod.Namespace, pod.Name)).To(And(Not(BeNil()), HaveField("UID", pod.UID)))
		g.Expect(h.Runs(pod)).To(BeTrue())
	}
}

func TestPodBehindACutCableGetsNoSecondCopyWhenItsMachineIsDeleted(t *testing.T) {
	t.Parallel()
	// Each attaches its device, and returns what cuts or mends that device's own cable.
	for name, attach := range map[string]func(*host) (setCut func(bool)){
		"without a device": func(*host) func(bool) { return func(bool) {} },
		"with a BMC that says on": func(h *host) func(bool) {
			h.addRedfish(h.Host)
			return func(bool) {}
		},
		"with a BMC on the same cable": func(h *host) func(bool) {
			bmc := h.addRedfish(h.Host)
			return func(cut bool) { bmc.SetFaults(redfishbmc.Faults{Hang: cut}) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			startEarly(t)
			s := newSite(t)
			h := s.newHost("home")
			setCut := attach(h)
			l := s.runLedger(h)
			holdsOn := h.holdsOn(l.first)

			setCut(true)
			h.SetFaults(sim.Faults{CableCut: true})
			s.Eventually(h.ready).Should(HavePrefix("False/"))
			h.loseMachine()
			s.Consistently(holdsOn).WithTimeout(aCollection).Should(Succeed())
			s.Expect(h.ready()).To(HavePrefix("False/"))
			s.Expect(h.Stats()).To(And(HaveField("Boots", 1), HaveField("Shutdowns", 0)))

			t.Log("Only the kubelet can end the evicted pod, once it hears of that.")
			setCut(false)
			h.SetFaults(sim.Faults{})
			l.waitMoved()
			s.Eventually(h.ready).Should(HavePrefix("True/"))
			s.scale(2)
			s.waitRunning(2)
		})
	}
}

func TestIdleHostThatFallsSilentBehindAFirewallKeepsItsNodeAndItsPods(t *testing.T) {
	s := newSite(t)
	// The provider tries the port of sshd, and that of the kubelet where it has no login.
	hosts := []*host{s.sleepingHost("ssh"), s.sleepingHost("kubelet", only(infrav1.MethodWakeOnLAN), nodePod)}
	var checks []func(Gomega)
	for _, h := range hosts {
		h.SetFaults(sim.Faults{Firewalled: true})
		h.annotate(infrav1.OverrideAnnotation, "AlwaysOn")
		s.Eventually(h.state).Should(Equal(infrav1.StateAwake))
		h.annotate(infrav1.OverrideAnnotation, "")
		checks = append(checks, h.holdsOn(h.runPod(h.Name(), nil)))
		h.SetFaults(sim.Faults{Firewalled: true, NoKubelet: true})
	}
	for _, h := range hosts {
		s.Eventually(h.ready).Should(says("False/WentDark", "kubectl taint node "+h.Name()))
		s.Eventually(h.whyNodeIsKept).Should(says("True/NotKnownOff"))
	}
	s.Consistently(func(g Gomega) {
		for _, holdsOn := range checks {
			holdsOn(g)
		}
	}).Should(Succeed())

	for _, h := range hosts {
		h.SetFaults(sim.Faults{})
		s.Eventually(h.ready).Should(says("True/Idle"))
		s.Eventually(h.whyNodeIsKept).Should(BeEmpty())
		s.Expect(h.Stats()).To(And(HaveField("Boots", 1), HaveField("Shutdowns", 0)))
	}
}

func TestDeviceThatSaysOffFreesThePodsOfAHostWhoseMachineIsDeleted(t *testing.T) {
	t.Parallel()
	for policy, beLeft := range map[infrav1.NodePolicy]OmegaMatcher{infrav1.NodePolicyDelete: BeNil(), infrav1.NodePolicyKeep: Satisfy(isOutOfService)} {
		t.Run(string(policy), func(t *testing.T) {
			startEarly(t)
			s := newSite(t)
			h, _ := s.withRedfish("home", spec(func(s *infrav1.PowerHostSpec) { s.NodePolicy = policy }))
			l := s.runLedger(h)

			h.die()
			h.loseMachine()
			l.waitMoved()
			s.Eventually(h.node).Should(beLeft)

			h.SetFaults(sim.Faults{})
			// An edit ends its rest.
			h.edit(func(object *infrav1.PowerHost) { object.Spec.Priority = new(int32(1)) })
			s.scale(2)
			s.waitRunning(2)
			node := &corev1.Node{}
			s.Expect(admin.Get(s.ctx, client.ObjectKey{Name: h.Name()}, node)).To(Succeed())
			s.Expect(node).NotTo(Satisfy(isOutOfService), "it serves a Machine, and is out of service")
			s.Expect(h.Runs(h.runPod("app", nil))).To(BeTrue())
		})
	}
}

func TestDeviceThatSaysOffFreesThePodsOfAHostThatKeepsItsMachine(t *testing.T) {
	startEarly(t)
	s := newSite(t)
	h, _ := s.withRedfish("home")
	l := s.runLedger(h)
	machine, uid := h.machineName(), h.node().UID

	h.die()
	l.waitMoved()
	s.Expect(h.node()).To(And(HaveField("UID", uid), Satisfy(isOutOfService)))

	h.SetFaults(sim.Faults{})
	s.Eventually(h.ready).Should(says("True/Awake", machine))
	s.Eventually(h.node).Should(And(HaveField("UID", uid), HaveField("Spec.Taints", BeEmpty())))
	s.Expect(h.Runs(h.runPod("app", nil))).To(BeTrue())
}

func TestCommandInTheConditionFreesThePodsOfAHostThatNoDeviceCanVouchFor(t *testing.T) {
	startEarly(t)
	s := newSite(t)
	h := s.newHost("home")
	l := s.runLedger(h)

	h.die()
	s.Eventually(h.ready).Should(says("False/WentDark", "kubectl taint"))
	s.Expect(h.node()).NotTo(Satisfy(isOutOfService))
	command := regexp.MustCompile(`kubectl (taint .*?:NoExecute)`).FindStringSubmatch(h.ready())
	s.Expect(command).NotTo(BeNil(), h.ready())
	s.kubectl(strings.Fields(command[1])...)
	l.waitMoved()

	t.Log("Nobody has to remember to take the taint off.")
	h.SetFaults(sim.Faults{})
	s.Eventually(h.ready).Should(says("True/Awake"))
	s.Eventually(h.node).Should(HaveField("Spec.Taints", BeEmpty()))
	s.Expect(h.Runs(h.runPod("app", nil))).To(BeTrue())
}
