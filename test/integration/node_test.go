package integration

import (
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

// marksOfSleep are what keeps a dead Node that the provider has let go of from halting the autoscaler.
var marksOfSleep = []string{"ToBeDeletedByClusterAutoscaler", "node.kubernetes.io/exclude-disruption", "Suspended"}

func (h *host) whyNodeIsKept() string {
	return describe(h.status().Conditions, infrav1.NodeKeptCondition)
}

// sleepAll scales the pool to zero, and waits until no Machine has these hosts and they sleep.
func (s *site) sleepAll(hosts ...*host) {
	s.t.Helper()
	s.scale(0)
	s.waitRunning(0)
	for _, h := range hosts {
		h.waitAsleep()
		s.Eventually(h.machineName).Should(BeEmpty())
	}
}

func TestNodeIsKeptForAsLongAsSomethingHangsOnIt(t *testing.T) {
	startEarly(t)
	s := newSite(t)
	withVolume, withFinalizer, plain := s.runningHost("a"), s.runningHost("b"), s.runningHost("c")
	s.addPool(3)
	s.waitRunning(3)

	const key, finalizer = "example.com/chassis", "example.com/volumes"
	withVolume.editNode(func(n *corev1.Node) { n.Labels[key] = s.name })
	volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: s.name}, Spec: corev1.PersistentVolumeSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}, StorageClassName: s.name,
		Capacity:               corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")},
		PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: "lvm.example.com", VolumeHandle: "1"}},
		NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{s.name}}},
		}}}},
	}}
	s.create(volume)
	withFinalizer.editNode(func(n *corev1.Node) { n.Finalizers = []string{finalizer} })
	before := map[*host]*corev1.Node{withVolume: withVolume.node(), withFinalizer: withFinalizer.node()}

	s.sleepAll(withVolume, withFinalizer, plain)
	s.Eventually(plain.node).Should(BeNil())
	s.Eventually(plain.whyNodeIsKept).Should(BeEmpty())
	s.Expect(withVolume.whyNodeIsKept()).To(says("True/LocalVolume", volume.Name))
	s.Expect(withFinalizer.whyNodeIsKept()).To(says("True/Finalizer", finalizer))
	for h := range before {
		// Only then could the provider delete it.
		s.Eventually(h.marks).Should(ConsistOf(append([]string{infrav1.UnclaimedTaint}, marksOfSleep...)))
		s.Expect(h.ready()).To(says("True/Asleep"))
	}
	s.scale(3)
	s.waitRunning(3)
	for h, node := range before {
		s.Expect(h.node()).To(And(HaveField("UID", node.UID), HaveField("DeletionTimestamp", BeNil())))
		s.Eventually(h.whyNodeIsKept).Should(BeEmpty())
	}

	s.delete(volume)
	s.waitGone(volume)
	withFinalizer.editNode(func(n *corev1.Node) { n.Finalizers = nil })
	s.sleepAll(withVolume, withFinalizer)
	s.Eventually(withVolume.node).Should(BeNil())
	s.Eventually(withFinalizer.node).Should(BeNil())
}

func TestNodeComesBackWithWhatWasSetByHandAndItsPoolStaysAsItServed(t *testing.T) {
	startEarly(t)
	s := newSite(t)
	h := s.claimedHost()
	const label, podRange = "kubevirt.io/schedulable", "10.250.7.0/24"
	permanent := corev1.Taint{Key: "node.kubernetes.io/instance-type", Value: "storage", Effect: corev1.TaintEffectNoSchedule}
	h.editNode(func(n *corev1.Node) {
		n.Labels[label], n.Spec.Taints = "true", append(n.Spec.Taints, permanent)
		n.Spec.PodCIDR, n.Spec.PodCIDRs = podRange, []string{podRange}
	})
	s.addPowerPool("pool", "MachineDeployment", infrav1.PowerPoolSpec{Scaling: infrav1.ScalingAutoscaler})
	described := func() map[string]string { return get[clusterv1.MachineDeployment](s, s.name, poolName).Annotations }
	asItServed := And(HaveKeyWithValue(labelsKey, ContainSubstring(label+"=true")), HaveKeyWithValue(taintsKey, permanent.ToString()))
	s.Eventually(described).Should(asItServed)

	// The budget holds the drain while other controllers do their work.
	_, budget := h.runGuardedPod()
	s.scale(0)
	s.Eventually(h.marks).Should(ContainElements("cordon", infrav1.UnclaimedTaint))
	var opened atomic.Bool
	stopWatching := s.watch(&corev1.Node{}, toolscache.ResourceEventHandlerFuncs{UpdateFunc: func(_, object any) {
		if node, _ := object.(*corev1.Node); node.Name == h.Name() && !hasTaint(node, infrav1.UnclaimedTaint) {
			opened.Store(true)
		}
	}})
	h.editNode(func(n *corev1.Node) {
		n.Labels[label], n.Spec.Unschedulable = "false", false
		n.Spec.Taints = append(n.Spec.Taints, corev1.Taint{Key: "operator", Effect: corev1.TaintEffectNoSchedule})
	})
	s.Eventually(h.record).Should(HaveField("Node.Labels", HaveKeyWithValue(label, "false")))
	s.delete(budget)
	s.sleepAll(h)
	s.Eventually(h.node).Should(BeNil())
	stopWatching()
	s.Expect(opened.Load()).To(BeFalse(), "the Node took pods after its cordon was lifted")
	s.Expect(described()).To(asItServed)

	h.annotate(infrav1.OverrideAnnotation, string(infrav1.ModeAlwaysOn))
	s.Eventually(h.nodeReady).Should(BeTrue())
	s.Expect(h.node().Spec).To(And(HaveField("PodCIDR", podRange), HaveField("Taints", ContainElement(permanent))))
	h.editNode(func(n *corev1.Node) { delete(n.Labels, label) })
	s.Eventually(h.record).ShouldNot(HaveField("Node.Labels", HaveKey(label)))
	s.Consistently(described).WithTimeout(3 * time.Second).Should(asItServed)
}

func hasTaint(node *corev1.Node, key string) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == key })
}

func TestNodeOfASleepingHostIsPutBackBeforeTheHostIsLetGoOf(t *testing.T) {
	for name, victim := range map[string]func(*site, *host) client.Object{
		"PowerHost": func(_ *site, h *host) client.Object { return h.ref() },
		"Cluster":   func(s *site, _ *host) client.Object { return &clusterv1.Cluster{ObjectMeta: s.meta(clusterName)} },
		"namespace": func(s *site, _ *host) client.Object {
			return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.name}}
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			h := s.claimedHost()
			taint := corev1.Taint{Key: "gpu", Effect: corev1.TaintEffectNoSchedule}
			h.editNode(func(n *corev1.Node) { n.Labels["shelf"], n.Spec.Taints = "top", append(n.Spec.Taints, taint) })
			s.sleepAll(h)
			s.Eventually(h.node).Should(BeNil())

			s.delete(victim(s, h))
			s.Eventually(h.marks).Should(Equal(marksOfSleep))
			whole := And(HaveField("Labels", HaveKeyWithValue("shelf", "top")), HaveField("Spec.Taints", ContainElement(taint)))
			s.Expect(h.node()).To(whole)
			var advice string
			s.Eventually(func() string {
				events := &eventsv1.EventList{}
				s.Expect(admin.List(s.ctx, events, client.MatchingFields{"reason": "NodeLeftBehind", "regarding.name": h.Name()})).To(Succeed())
				for _, event := range events.Items {
					advice = event.Note
				}
				return advice
			}).Should(ContainSubstring("kubectl delete node " + h.Name()))
			s.Expect(h.Stats()).To(HaveField("Boots", 1))
			s.Expect(h.State()).To(Equal(sim.Off))

			// Nothing of ours keeps pods off it, and the Event's commands remove what a provider that is gone cannot.
			s.manager.Kill()
			defer s.startManager()
			h.boot()
			s.Expect(h.node()).To(whole)
			s.Expect(h.node().Spec.Taints).To(ContainElement(And(HaveField("Key", marksOfSleep[0]), HaveField("Effect", corev1.TaintEffectPreferNoSchedule))))
			_, commands, _ := strings.Cut(advice, "sleep: kubectl ")
			for command := range strings.SplitSeq(commands, "; kubectl ") {
				s.Eventually(func() error {
					_, err := theLab.Kubectl(s.ctx, "", strings.Fields(strings.ReplaceAll(command, "'", ""))...)
					return err
				}).Should(Succeed())
			}
			s.Eventually(h.marks).Should(BeEmpty())
		})
	}
}

func TestHostIsLetGoOfInTimeAlthoughItsClusterRefusesItsNode(t *testing.T) {
	startEarly(t)
	s := newSite(t)
	h := s.usedHost()
	s.Eventually(h.node).Should(BeNil())
	// Nothing listens there, as with a webhook whose pods all sleep.
	webhook := &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: s.name}, Webhooks: []admissionv1.ValidatingWebhook{{
		Name: "nodes.example.com", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(admissionv1.SideEffectClassNone),
		ClientConfig:   admissionv1.WebhookClientConfig{URL: new("https://127.0.0.1:1")},
		ObjectSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"site": s.name}},
		Rules: []admissionv1.RuleWithOperations{{
			Operations: []admissionv1.OperationType{admissionv1.Create},
			Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"nodes"}},
		}},
	}}}
	s.create(webhook)
	defer s.delete(webhook)
	s.Eventually(func() error {
		return admin.Create(s.ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: h.Name(), Labels: map[string]string{"site": s.name}}}, client.DryRunAll)
	}).ShouldNot(Succeed())

	s.delete(h.ref())
	s.waitGone(h.ref())
	s.Eventually(s.eventsOf).WithArguments(h.Name()).Should(ContainElement(HaveField("Note", MatchRegexp("was not put back.*nodes.example.com"))))
}
