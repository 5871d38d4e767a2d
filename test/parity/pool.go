package parity

import (
	"context"
	"fmt"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// pool is a MachineDeployment with one host. Its pod, budget and health check have its name.
type pool struct {
	Site
	name string
	host Host
	// machine is its first.
	machine  *clusterv1.Machine
	expected []milestone
}

// provision returns a pool whose Machine has its Node.
func provision(ctx context.Context, site Site, name string, policy infrav1.NodePolicy) *pool {
	p := &pool{Site: site, name: name, host: site.AddHost(name, name, policy)}
	site.AddPool(name, 1)
	p.expectNext(powerMachineCreated, machineCreated, powerMachineOwned, powerMachineHasProviderID, machineHasProviderID, machineHasNodeRef)
	machines := p.machines(ctx)
	p.Expect(machines).To(gomega.ConsistOf(gomega.HaveField("Status.NodeRef.Name", p.host.NodeName)))
	p.machine = &machines[0]
	return p
}

// machines are in the order of their names.
func (p *pool) machines(ctx context.Context) []clusterv1.Machine {
	machines := &clusterv1.MachineList{}
	p.Expect(p.Client().List(ctx, machines, client.InNamespace(p.Cluster().Namespace), client.MatchingLabels{clusterv1.MachineDeploymentNameLabel: p.name})).To(gomega.Succeed())
	return machines.Items
}

// servingNodes has the Node of each Machine, or nothing for one that is coming or going.
func (p *pool) servingNodes(ctx context.Context) (nodes []string) {
	for _, machine := range p.machines(ctx) {
		if !machine.DeletionTimestamp.IsZero() {
			machine.Status.NodeRef.Name = ""
		}
		nodes = append(nodes, machine.Status.NodeRef.Name)
	}
	return nodes
}

// expectNext waits until these have followed those that were expected before, with no other.
func (p *pool) expectNext(next ...milestone) {
	p.expected = append(p.expected, next...)
	p.Eventually(p.milestones).WithOffset(1).Should(gomega.Equal(p.expected), "pool %s", p.name)
}

func (p *pool) meta() metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: p.Cluster().Namespace, Name: p.name}
}

func (p *pool) podMeta() metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: p.PodNamespace(), Name: p.name, Labels: map[string]string{"app": p.name}}
}

func (p *pool) patch(ctx context.Context, object client.Object, patch string) {
	p.Expect(p.Client().Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(patch)))).To(gomega.Succeed())
}

func (p *pool) scale(ctx context.Context, replicas int) {
	p.patch(ctx, &clusterv1.MachineDeployment{ObjectMeta: p.meta()}, fmt.Sprintf(`{"spec": {"replicas": %d}}`, replicas))
}

// runPod runs one on the pool's host that may be evicted.
func (p *pool) runPod(ctx context.Context) *corev1.Pod {
	meta := p.podMeta()
	meta.Annotations = map[string]string{"cluster-autoscaler.kubernetes.io/safe-to-evict": "true"}
	return p.runPodOn(ctx, p.host.NodeName, meta)
}

// runGuardedPod gives it a budget that allows no eviction.
func (p *pool) runGuardedPod(ctx context.Context) *corev1.Pod {
	pod := p.runPod(ctx)
	p.Expect(p.Client().Create(ctx, &policyv1.PodDisruptionBudget{ObjectMeta: p.podMeta(), Spec: policyv1.PodDisruptionBudgetSpec{
		MinAvailable: new(intstr.FromInt32(1)), Selector: &metav1.LabelSelector{MatchLabels: pod.Labels},
	}})).To(gomega.Succeed())
	return pod
}

// expectUntouched checks that these very pods still run, on Nodes that take more.
func (p *pool) expectUntouched(ctx context.Context, pods ...*corev1.Pod) {
	for _, pod := range pods {
		now, node := &corev1.Pod{}, &corev1.Node{}
		p.Expect(p.Client().Get(ctx, client.ObjectKeyFromObject(pod), now)).To(gomega.Succeed())
		p.Expect(now).To(gomega.And(gomega.HaveField("UID", pod.UID), gomega.HaveField("DeletionTimestamp", gomega.BeNil()),
			gomega.HaveField("Status.Phase", corev1.PodRunning), gomega.HaveField("Status.ContainerStatuses", gomega.HaveEach(gomega.HaveField("RestartCount", gomega.BeZero())))))
		p.Expect(p.Client().Get(ctx, client.ObjectKey{Name: pod.Spec.NodeName}, node)).To(gomega.Succeed())
		p.Expect(node.Spec).To(gomega.And(gomega.HaveField("Unschedulable", false), gomega.HaveField("Taints", gomega.Not(gomega.ContainElement(gomega.HaveField("Key", infrav1.UnclaimedTaint))))))
	}
}

func podSpec(node string) corev1.PodSpec {
	return corev1.PodSpec{NodeName: node, RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "app", Image: "app"}}}
}

func (p *pool) runPodOn(ctx context.Context, node string, meta metav1.ObjectMeta) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: meta, Spec: podSpec(node)}
	// The namespace's ServiceAccount may not be there yet.
	p.Eventually(func() error { return p.Client().Create(ctx, pod) }).Should(gomega.Succeed())
	p.Eventually(func() (corev1.PodPhase, error) {
		err := p.Client().Get(ctx, client.ObjectKeyFromObject(pod), pod)
		return pod.Status.Phase, err
	}).Should(gomega.Equal(corev1.PodRunning))
	return pod
}

func (p *pool) waitUntilHeldBy(ctx context.Context, reason string) {
	p.Eventually(func() (string, error) {
		err := p.Client().Get(ctx, client.ObjectKeyFromObject(p.machine), p.machine)
		return conditions.GetReason(p.machine, clusterv1.MachineDeletingCondition), err
	}).Should(gomega.Equal(reason))
}
