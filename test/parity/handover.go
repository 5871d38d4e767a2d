package parity

import (
	"context"
	"fmt"

	"github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

func spareBusyHosts(ctx context.Context, site Site) {
	p := &pool{Site: site, name: "busy"}
	for i := range 4 {
		site.AddHost(fmt.Sprint("busy-", i), p.name, infrav1.NodePolicyDelete)
	}
	site.AddPool(p.name, 4)
	p.Eventually(p.servingNodes).WithArguments(ctx).Should(gomega.And(gomega.HaveLen(4), gomega.Not(gomega.ContainElement(""))))

	// Among equals, Cluster API deletes the Machines that come first by name.
	before, nodes := p.machines(ctx), p.servingNodes(ctx)
	job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: p.PodNamespace(), Name: "job"}}
	job.Spec.ManagedBy, job.Spec.Template.Spec = new("example.com/nobody"), podSpec("")
	p.Expect(p.Client().Create(ctx, job)).To(gomega.Succeed())
	pods := []*corev1.Pod{p.runPodOn(ctx, nodes[0], p.podMeta()), p.runPodOn(ctx, nodes[1], metav1.ObjectMeta{
		Namespace: job.Namespace, Name: job.Name, OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(job, batchv1.SchemeGroupVersion.WithKind("Job"))},
	})}

	p.scale(ctx, 2)
	p.Eventually(p.servingNodes).WithArguments(ctx).Should(gomega.ConsistOf(nodes[:2]))
	p.expectUntouched(ctx, pods...)
	p.Expect(p.machines(ctx)).NotTo(gomega.ContainElement(gomega.HaveField("Name", gomega.BeElementOf(before[0].Name, before[1].Name))), "no host was handed over")
	for _, node := range nodes[2:] {
		p.Expect(p.Client().Get(ctx, client.ObjectKey{Name: node}, &corev1.Node{})).To(gomega.MatchError(gomega.ContainSubstring("not found")))
	}
}

func callOff(ctx context.Context, site Site) {
	p := provision(ctx, site, "undone", infrav1.NodePolicyDelete)
	pod := p.runGuardedPod(ctx)
	p.scale(ctx, 0)
	p.expectNext(machineDeleting, nodeCordoned)
	p.scale(ctx, 1)
	p.expectNext(powerMachineDeleting, powerMachineGone, machineGone, nodeLeftProtected, machineReplaced)
	p.Eventually(p.servingNodes).WithArguments(ctx).Should(gomega.ConsistOf(p.host.NodeName))
	p.expectUntouched(ctx, pod)
}
