package parity

import (
	"context"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

func scaleUpAndDown(ctx context.Context, site Site) {
	p := provision(ctx, site, "plain", infrav1.NodePolicyDelete)
	p.runPod(ctx)
	p.scale(ctx, 0)
	p.expectNext(machineDeleting, nodeCordoned, podGone, powerMachineDeleting, powerMachineGone, nodeGone, machineGone)
}

func holdDeletion(ctx context.Context, site Site) {
	p := provision(ctx, site, "held", infrav1.NodePolicyDelete)
	pod := p.runGuardedPod(ctx)
	const hook = clusterv1.PreDrainDeleteHookAnnotationPrefix + "/backup"
	p.patch(ctx, p.machine, `{"metadata": {"annotations": {"`+hook+`": ""}}}`)

	p.Expect(p.Client().Delete(ctx, p.machine)).To(gomega.Succeed())
	p.waitUntilHeldBy(ctx, clusterv1.MachineDeletingWaitingForPreDrainHookReason)
	p.expectNext(machineDeleting)

	p.patch(ctx, p.machine, `{"metadata": {"annotations": {"`+hook+`": null}}}`)
	p.expectNext(nodeCordoned)

	p.Expect(p.Client().Delete(ctx, pod)).To(gomega.Succeed())
	p.expectNext(podGone, powerMachineDeleting, powerMachineGone, nodeGone, machineGone, machineReplaced)
}

func keepNode(ctx context.Context, site Site) {
	p := provision(ctx, site, "kept", infrav1.NodePolicyKeep)
	p.scale(ctx, 0)
	p.expectNext(machineDeleting, nodeCordoned, powerMachineDeleting, powerMachineGone, machineGone, nodeLeftProtected)
}

func remediate(ctx context.Context, site Site) {
	p := provision(ctx, site, "checked", infrav1.NodePolicyDelete)
	check := &clusterv1.MachineHealthCheck{ObjectMeta: p.meta()}
	check.Spec.ClusterName, check.Spec.Selector.MatchLabels = p.Cluster().Name, map[string]string{clusterv1.MachineDeploymentNameLabel: p.name}
	check.Spec.Checks = clusterv1.MachineHealthCheckChecks{NodeStartupTimeoutSeconds: new(int32(0)), UnhealthyNodeConditions: []clusterv1.UnhealthyNodeCondition{
		{Type: corev1.NodeReady, Status: corev1.ConditionFalse, TimeoutSeconds: new(int32(1))},
	}}
	p.Expect(p.Client().Create(ctx, check)).To(gomega.Succeed())
	p.host.FailNode()
	p.expectNext(machineUnhealthy, machineDeleting, nodeCordoned, powerMachineDeleting, powerMachineGone, nodeGone, machineGone, machineReplaced)
}

func deleteCluster(ctx context.Context, site Site) {
	p := provision(ctx, site, "abandoned", infrav1.NodePolicyDelete)
	p.runPod(ctx)
	p.Expect(p.Client().Delete(ctx, &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: p.Cluster().Namespace, Name: p.Cluster().Name}})).To(gomega.Succeed())
	p.expectNext(machineDeleting, powerMachineDeleting, powerMachineGone, machineGone, clusterGone)
}
