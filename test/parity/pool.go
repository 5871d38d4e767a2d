package parity

import (
	"context"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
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
	p := &pool{Site: site, name: name, host: site.AddPool(name, policy)}
	p.expectNext(powerMachineCreated, machineCreated, powerMachineOwned, powerMachineHasProviderID, machineHasProviderID, machineHasNodeRef)
	machines := &clusterv1.MachineList{}
	p.Expect(p.Client().List(ctx, machines, client.InNamespace(p.Cluster().Namespace), client.MatchingLabels{clusterv1.MachineDeploymentNameLabel: name})).To(gomega.Succeed())
	p.Expect(machines.Items).To(gomega.ConsistOf(gomega.HaveField("Status.NodeRef.Name", p.host.NodeName)))
	p.machine = &machines.Items[0]
	return p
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

func (p *pool) scaleToZero(ctx context.Context) {
	p.patch(ctx, &clusterv1.MachineDeployment{ObjectMeta: p.meta()}, `{"spec": {"replicas": 0}}`)
}

func (p *pool) runPod(ctx context.Context) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: p.podMeta(), Spec: corev1.PodSpec{NodeName: p.host.NodeName, Containers: []corev1.Container{{Name: "app", Image: "app"}}}}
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
