package sim_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

type cluster struct {
	*fake.Clientset
	t *testing.T
}

func newCluster(t *testing.T, objects ...runtime.Object) cluster {
	t.Helper()
	t.Parallel()
	return cluster{fake.NewClientset(objects...), t}
}

func (c cluster) options() sim.Options {
	return sim.Options{
		Client:        c.Clientset,
		LeaseDuration: time.Second,
		Labels:        map[string]string{"pool": "gpu"},
		Taints:        []corev1.Taint{{Key: "gpu", Effect: corev1.TaintEffectNoSchedule}},
		ProviderID:    "k3s://host-1",
	}
}

func (c cluster) node() (*corev1.Node, error) {
	return c.CoreV1().Nodes().Get(c.t.Context(), "host-1", metav1.GetOptions{})
}

func (c cluster) lease() (*coordinationv1.Lease, error) {
	return c.CoordinationV1().Leases(corev1.NamespaceNodeLease).Get(c.t.Context(), "host-1", metav1.GetOptions{})
}

func (c cluster) pod(name string) (*corev1.Pod, error) {
	return c.CoreV1().Pods("default").Get(c.t.Context(), name, metav1.GetOptions{})
}

func haveCondition(kind string, status corev1.ConditionStatus) types.GomegaMatcher {
	return HaveField("Status.Conditions", ContainElement(And(HaveField("Type", BeEquivalentTo(kind)), HaveField("Status", status))))
}

func beReady() types.GomegaMatcher { return haveCondition("Ready", corev1.ConditionTrue) }

func bareNode() *corev1.Node { return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "host-1"}} }

func TestKubeletRegistersItsNodeAndRenewsItsLease(t *testing.T) {
	c := newCluster(t)
	g, host := newHost(t, c.options())
	start(g, host)

	g.Eventually(c.node).Should(And(beReady(),
		HaveField("Labels", HaveKey("pool")),
		HaveField("Spec.Taints", HaveLen(1)),
		HaveField("Spec.ProviderID", "k3s://host-1"),
		HaveField("Status.Allocatable", HaveKey(corev1.ResourcePods)),
		HaveField("Status.NodeInfo.BootID", host.BootID())))
	g.Eventually(c.lease).Should(HaveField("OwnerReferences", ConsistOf(HaveField("Kind", "Node"))))
	g.Eventually(c.lease).Should(HaveField("Spec.RenewTime.Time", BeTemporally(">", time.Now())))

	host.PullPlug()
	g.Consistently(c.lease, "600ms").Should(HaveField("Spec.RenewTime.Time", BeTemporally("<", time.Now())))
}

func TestExistingNodeGetsNoRegistrationSettingsAndKeepsForeignConditions(t *testing.T) {
	node := bareNode()
	node.Status.Conditions = []corev1.NodeCondition{{Type: "Suspended", Status: corev1.ConditionTrue}}
	c := newCluster(t, node)
	g, host := newHost(t, c.options())
	start(g, host)

	g.Eventually(c.node).Should(And(beReady(),
		haveCondition("Suspended", corev1.ConditionTrue),
		HaveField("Labels", And(HaveLen(3), HaveKey(corev1.LabelHostname))),
		HaveField("Spec", BeZero())))
}

func TestRunningKubeletNeverRegistersTwice(t *testing.T) {
	c := newCluster(t)
	g, host := newHost(t, c.options())
	start(g, host)
	g.Eventually(c.lease).ShouldNot(BeNil())

	g.Expect(c.CoreV1().Nodes().Delete(t.Context(), "host-1", metav1.DeleteOptions{})).To(Succeed())
	g.Expect(c.CoordinationV1().Leases(corev1.NamespaceNodeLease).Delete(t.Context(), "host-1", metav1.DeleteOptions{})).To(Succeed())
	g.Consistently(func(g Gomega) {
		_, nodeErr := c.node()
		_, leaseErr := c.lease()
		g.Expect([]error{nodeErr, leaseErr}).To(HaveEach(Satisfy(apierrors.IsNotFound)))
	}, "1200ms").Should(Succeed())

	g.Expect(c.CoreV1().Nodes().Create(t.Context(), bareNode(), metav1.CreateOptions{})).NotTo(BeNil())
	g.Eventually(c.node).Should(beReady())
	g.Eventually(c.lease).ShouldNot(BeNil())
}

func TestKubeletFaultsApplyToARunningHost(t *testing.T) {
	c := newCluster(t)
	g, host := newHost(t, c.options())
	start(g, host)
	g.Eventually(c.node).Should(beReady())

	host.SetFaults(sim.Faults{NodeNotReady: true})
	g.Eventually(c.node).Should(haveCondition("Ready", corev1.ConditionFalse))

	host.SetFaults(sim.Faults{NoKubelet: true})
	g.Expect(host.KubeletRunning()).To(BeFalse())
	g.Expect(c.CoreV1().Nodes().Delete(t.Context(), "host-1", metav1.DeleteOptions{})).To(Succeed())

	host.SetFaults(sim.Faults{})
	g.Eventually(c.node).Should(beReady())
}

func TestHungShutdownStopsOnlyTheKubelet(t *testing.T) {
	var host *sim.Host
	runningInHook := make(chan bool, 2)
	options := newCluster(t).options()
	options.OnShutdown = func() { runningInHook <- host.KubeletRunning() }
	g, host := newHost(t, options)
	host.SetFaults(sim.Faults{HangOnShutdown: true})
	start(g, host)

	g.Expect(run(host, "root", "poweroff")).To(BeEmpty())
	g.Expect(runningInHook).To(Receive(BeTrue()))
	g.Expect(host.KubeletRunning()).To(BeFalse())
	g.Consistently(host.State).Should(Equal(sim.ShuttingDown))

	host.SetFaults(sim.Faults{})
	host.SetShutdownTime(500 * time.Millisecond)
	g.Expect(run(host, "root", "poweroff")).To(BeEmpty())
	g.Eventually(host.State).Should(Equal(sim.Off))
}

func TestKubeletRunsRestartsAndEndsOnlyItsOwnPods(t *testing.T) {
	podOn := func(name, node string) *corev1.Pod {
		return &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: "default"},
			Spec:       corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "app"}}},
		}
	}
	restarts := func(n int32) types.GomegaMatcher {
		return HaveField("Status.ContainerStatuses", ConsistOf(HaveField("RestartCount", n)))
	}
	c := newCluster(t, podOn("own", "host-1"), podOn("foreign", "host-2"))
	g, host := newHost(t, c.options())
	start(g, host)
	g.Eventually(c.pod).WithArguments("own").Should(And(beReady(), restarts(0), HaveField("Status.Phase", corev1.PodRunning)))

	host.Reboot()
	g.Eventually(c.pod).WithArguments("own").Should(restarts(1))

	pod, err := c.pod("own")
	g.Expect(err).NotTo(HaveOccurred())
	pod.DeletionTimestamp = &metav1.Time{Time: time.Now()}
	g.Expect(c.CoreV1().Pods("default").Update(t.Context(), pod, metav1.UpdateOptions{})).NotTo(BeNil())
	g.Eventually(func() error { _, err := c.pod("own"); return err }).Should(Satisfy(apierrors.IsNotFound))
	g.Expect(c.pod("foreign")).To(HaveField("Status", BeZero()))
}
