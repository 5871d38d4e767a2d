package scenarios

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/hardware"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

// marksLeftOnADeadNode are what keeps a dead Node that the provider has let go of from halting the autoscaler.
var marksLeftOnADeadNode = []string{"ToBeDeletedByClusterAutoscaler", "node.kubernetes.io/exclude-disruption", "Suspended"}

// sleepAll scales the pool to zero, and waits until no Machine has these hosts and they sleep.
func sleepAll(s *simulation.Site, hosts ...*simulation.Host) {
	s.T.Helper()
	s.Scale(0)
	s.WaitRunning(0)
	for _, h := range hosts {
		h.WaitAsleep()
		s.Eventually(h.MachineName).Should(BeEmpty())
	}
}

func TestNodeIsKeptForAsLongAsSomethingHangsOnIt(t *testing.T) {
	simulation.Run(t, simulation.Options{}, func(s *simulation.Site) {
		withVolume, withFinalizer, plain := s.RunningHost("a"), s.RunningHost("b"), s.RunningHost("c")
		s.AddPool(3)
		s.WaitRunning(3)

		const key, finalizer = "example.com/chassis", "example.com/volumes"
		withVolume.EditNode(func(n *corev1.Node) { n.Labels[key] = simulation.Namespace })
		volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: simulation.Namespace}, Spec: corev1.PersistentVolumeSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}, StorageClassName: simulation.Namespace,
			Capacity:               corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")},
			PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: "lvm.example.com", VolumeHandle: "1"}},
			NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
				MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{simulation.Namespace}}},
			}}}},
		}}
		s.Create(volume)
		withFinalizer.EditNode(func(n *corev1.Node) { n.Finalizers = []string{finalizer} })
		before := map[*simulation.Host]*corev1.Node{withVolume: withVolume.Node(), withFinalizer: withFinalizer.Node()}

		sleepAll(s, withVolume, withFinalizer, plain)
		s.Eventually(plain.Node).Should(BeNil())
		s.Eventually(plain.Condition).WithArguments(infrav1.NodeKeptCondition).Should(BeEmpty())
		s.Expect(withVolume.Condition(infrav1.NodeKeptCondition)).To(simulation.Says("True/LocalVolume", volume.Name))
		s.Expect(withFinalizer.Condition(infrav1.NodeKeptCondition)).To(simulation.Says("True/Finalizer", finalizer))
		for h := range before {
			// Only then could the provider delete it.
			s.Eventually(h.Marks).Should(ConsistOf(append([]string{infrav1.UnclaimedTaint}, marksLeftOnADeadNode...)))
			s.Expect(h.Ready()).To(simulation.Says("True/Asleep"))
		}
		s.Scale(3)
		s.WaitRunning(3)
		for h, node := range before {
			s.Expect(h.Node()).To(And(HaveField("UID", node.UID), HaveField("DeletionTimestamp", BeNil())))
			s.Eventually(h.Condition).WithArguments(infrav1.NodeKeptCondition).Should(BeEmpty())
		}

		s.Delete(volume)
		s.WaitGone(volume)
		withFinalizer.EditNode(func(n *corev1.Node) { n.Finalizers = nil })
		sleepAll(s, withVolume, withFinalizer)
		s.Eventually(withVolume.Node).Should(BeNil())
		s.Eventually(withFinalizer.Node).Should(BeNil())
	})
}

func TestNodeComesBackWithWhatWasSetByHandAndItsPoolStaysAsItServed(t *testing.T) {
	simulation.Run(t, simulation.Options{}, func(s *simulation.Site) {
		h := s.ClaimedHost()
		const label = "kubevirt.io/schedulable"
		permanent := corev1.Taint{Key: "node.kubernetes.io/instance-type", Value: "storage", Effect: corev1.TaintEffectNoSchedule}
		h.EditNode(func(n *corev1.Node) { n.Labels[label], n.Spec.Taints = "true", append(n.Spec.Taints, permanent) })
		podRange := h.Node().Spec.PodCIDR
		s.Expect(podRange).NotTo(BeEmpty())
		poolSite{s}.addPowerPool("pool", "MachineDeployment", infrav1.PowerPoolSpec{Scaling: infrav1.ScalingAutoscaler})
		described := func() map[string]string {
			return simulation.Get[clusterv1.MachineDeployment](s, simulation.Namespace, simulation.PoolName).Annotations
		}
		asItServed := And(HaveKeyWithValue(labelsKey, ContainSubstring(label+"=true")), HaveKeyWithValue(taintsKey, permanent.ToString()))
		s.Eventually(described).Should(asItServed)

		// The budget holds the drain while other controllers do their work.
		_, budget := h.RunGuardedPod()
		s.Scale(0)
		s.Eventually(h.Marks).Should(ContainElements("cordon", infrav1.UnclaimedTaint))
		opened := false
		stopWatching := s.Store.Subscribe(func(change kube.Change) {
			if node, isNode := change.New.(*corev1.Node); isNode && !kube.HasTaint(node, infrav1.UnclaimedTaint, corev1.TaintEffectNoSchedule) {
				opened = true
			}
		})
		h.EditNode(func(n *corev1.Node) {
			n.Labels[label], n.Spec.Unschedulable = "false", false
			n.Spec.Taints = append(n.Spec.Taints, corev1.Taint{Key: "operator", Effect: corev1.TaintEffectNoSchedule})
		})
		s.Eventually(h.Record).Should(HaveField("Node.Labels", HaveKeyWithValue(label, "false")))
		s.Delete(budget)
		sleepAll(s, h)
		s.Eventually(h.Node).Should(BeNil())
		stopWatching()
		s.Expect(opened).To(BeFalse(), "the Node took pods after its cordon was lifted")
		s.Expect(described()).To(asItServed)

		h.Annotate(infrav1.OverrideAnnotation, string(infrav1.ModeAlwaysOn))
		s.Eventually(h.NodeReady).Should(BeTrue())
		s.Expect(h.Node().Spec).To(And(HaveField("PodCIDR", podRange), HaveField("Taints", ContainElement(permanent))))
		h.EditNode(func(n *corev1.Node) { delete(n.Labels, label) })
		s.Eventually(h.Record).ShouldNot(HaveField("Node.Labels", HaveKey(label)))
		s.Consistently(described).Should(asItServed)
	})
}

func TestNodeOfASleepingHostIsPutBackBeforeTheHostIsLetGoOf(t *testing.T) {
	for name, victim := range map[string]func(*simulation.Site, *simulation.Host) client.Object{
		"PowerHost": func(_ *simulation.Site, h *simulation.Host) client.Object { return h.Ref() },
		"Cluster": func(s *simulation.Site, _ *simulation.Host) client.Object {
			return &clusterv1.Cluster{ObjectMeta: s.Meta(simulation.ClusterName)}
		},
		"namespace": func(_ *simulation.Site, _ *simulation.Host) client.Object {
			return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: simulation.Namespace}}
		},
	} {
		t.Run(name, func(t *testing.T) {
			simulation.Run(t, simulation.Options{}, func(s *simulation.Site) {
				h := s.ClaimedHost()
				taint := corev1.Taint{Key: "gpu", Effect: corev1.TaintEffectNoSchedule}
				h.EditNode(func(n *corev1.Node) { n.Labels["shelf"], n.Spec.Taints = "top", append(n.Spec.Taints, taint) })
				sleepAll(s, h)
				s.Eventually(h.Node).Should(BeNil())

				s.Delete(victim(s, h))
				s.Eventually(h.Marks).Should(Equal(marksLeftOnADeadNode))
				whole := And(HaveField("Labels", HaveKeyWithValue("shelf", "top")), HaveField("Spec.Taints", ContainElement(taint)))
				s.Expect(h.Node()).To(whole)
				s.Eventually(s.Events).WithArguments(h.Name()).Should(ContainElement("NodeLeftBehind"))
				advice := s.EventsOf(h.Name())[slices.Index(s.Events(h.Name()), "NodeLeftBehind")].Note
				s.Expect(advice).To(ContainSubstring("kubectl delete node " + h.Name()))
				s.Expect(h.Stats()).To(HaveField("Boots", 1))
				s.Expect(h.State()).To(Equal(hardware.Off))

				// Nothing of ours keeps pods off it, and the Event names each mark that a provider that is gone cannot remove.
				s.KillManager()
				h.Boot()
				s.Expect(h.Node()).To(whole)
				s.Expect(h.Node().Spec.Taints).To(ContainElement(And(HaveField("Key", marksLeftOnADeadNode[0]), HaveField("Effect", corev1.TaintEffectPreferNoSchedule))))
				for _, mark := range h.Marks() {
					s.Expect(advice).To(ContainSubstring(mark))
				}
				s.Delete(h.Node())
			})
		})
	}
}

func TestHostIsLetGoOfInTimeAlthoughItsClusterRefusesItsNode(t *testing.T) {
	simulation.Run(t, simulation.Options{}, func(s *simulation.Site) {
		h := s.UsedHost()
		s.Eventually(h.Node).Should(BeNil())
		// So it is with a webhook whose pods all sleep.
		s.Store.Webhook = func(object client.Object) error {
			if _, isNode := object.(*corev1.Node); isNode {
				return apierrors.NewInternalError(errors.New(`failed calling webhook "nodes.example.com": connection refused`))
			}
			return nil
		}

		deleted := time.Now()
		s.Delete(h.Ref())
		s.WaitGone(h.Ref())
		s.Expect(time.Since(deleted)).To(BeNumerically("<", 2*time.Minute))
		s.Eventually(s.EventsOf).WithArguments(h.Name()).Should(ContainElement(HaveField("Note", MatchRegexp("was not put back.*nodes.example.com"))))
	})
}

func TestHostThatHasJustGoneToSleepKeepsItsMarksOnceItsRecordIsGone(t *testing.T) {
	simulation.Run(t, simulation.Options{}, func(s *simulation.Site) {
		h := s.UsedHost()
		s.Eventually(h.Node).Should(BeNil())
		s.Delete(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: simulation.Namespace}})
		s.Eventually(h.Ready).Should(simulation.Says("False/Released"))
		// A namespace's objects are deleted in any order. The kubelet's last heartbeat is still within its lease.
		s.Delete(&infrav1.PowerHostRecord{ObjectMeta: s.Meta(h.Name())})
		s.WaitGone(h.Ref())
		s.Expect(h.Marks()).To(Equal(marksLeftOnADeadNode))
		events := s.Events(h.Name())
		s.Expect(events[slices.Index(events, "Stopping"):]).NotTo(ContainElement(BeElementOf("Awake", "Unknown", "HostKeyLearned")))
	})
}

func TestNewNodesThatGetNoPodRangeHoldUpAWakeOnlyBriefly(t *testing.T) {
	simulation.Run(t, simulation.Options{NoPodRanges: true}, func(s *simulation.Site) {
		const byHand = "10.7.0.0/24"
		h := s.ClaimedHost()
		h.EditNode(func(n *corev1.Node) { n.Spec.PodCIDR, n.Spec.PodCIDRs = byHand, []string{byHand} })
		sleepAll(s, h)
		s.Eventually(h.Node).Should(BeNil())
		boots := h.Boots()

		arrive := func(number int) {
			s.Create(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("new-", number)}})
			time.Sleep(5 * time.Second)
		}
		arrive(0)
		s.Scale(1)
		arrive(1)
		s.Expect(h.Node()).To(BeNil())
		s.Expect(h.Ready()).To(simulation.Says("True/Waking", "Node new-1", "pod range"))
		arrive(2)
		arrive(3)
		s.Expect(h.Node()).To(HaveField("Spec.PodCIDR", byHand))
		s.Expect(h.Boots()).To(Equal(boots + 1))
		s.WaitRunning(1)
	})
}
