//go:build e2e && linux

package e2e

import (
	"fmt"
	"slices"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/e2e/rack"
)

// workload is a Deployment in the hosts' cluster.
type workload struct {
	site *site
	name string
}

// deploy creates a Deployment of small pods, which the options may change.
func (s *site) deploy(name string, replicas int32, options ...func(*corev1.PodSpec)) workload {
	s.t.Helper()
	labels := map[string]string{"app": name}
	pod := corev1.PodSpec{Containers: []corev1.Container{{Name: "workload", Image: rack.WorkloadImageName}}}
	for _, option := range options {
		option(&pod)
	}
	s.Expect(s.home.Client.Create(s.t.Context(), &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name},
		Spec: appsv1.DeploymentSpec{
			Replicas: &replicas,
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: pod},
		},
	})).To(Succeed())
	return workload{site: s, name: name}
}

// on leaves the pod to the scheduler, so that it waits while the host takes none.
func on(host *rack.Host) func(*corev1.PodSpec) {
	return func(pod *corev1.PodSpec) { pod.NodeSelector = map[string]string{corev1.LabelHostname: host.Name} }
}

// onePerHost asks for more than half of the processors, which are the real machine's on every host.
func (s *site) onePerHost() func(*corev1.PodSpec) {
	node := &corev1.Node{}
	s.Expect(s.home.Client.Get(s.t.Context(), client.ObjectKey{Name: clusterName + "-control-plane"}, node)).To(Succeed())
	share := resource.NewMilliQuantity(node.Status.Allocatable.Cpu().MilliValue()*2/3, resource.DecimalSI)
	return func(pod *corev1.PodSpec) {
		pod.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: *share}
	}
}

func (w workload) scale(replicas int) {
	w.site.t.Helper()
	w.site.home.Workstation.Run(fmt.Sprintf("kubectl scale deployment/%s --replicas=%d", w.name, replicas))
}

func (w workload) running(g Gomega) []corev1.Pod {
	pods := &corev1.PodList{}
	g.Expect(w.site.home.Client.List(w.site.t.Context(), pods,
		client.InNamespace(metav1.NamespaceDefault), client.MatchingLabels{"app": w.name})).To(Succeed())
	return slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool {
		return pod.Status.Phase != corev1.PodRunning || pod.DeletionTimestamp != nil
	})
}

func (w workload) onlyPod(g Gomega) corev1.Pod {
	pods := w.running(g)
	g.Expect(pods).To(HaveLen(1), "the running pods of %s", w.name)
	return pods[0]
}

// nodes has the Node of each running pod.
func (w workload) nodes(g Gomega) []string {
	var nodes []string
	for _, pod := range w.running(g) {
		nodes = append(nodes, pod.Spec.NodeName)
	}
	return nodes
}

// awaitOn waits until one pod runs on each host, and no other.
func (w workload) awaitOn(hosts []*rack.Host) {
	w.site.t.Helper()
	w.site.Eventually(w.nodes).Should(ConsistOf(names(hosts)), "the Nodes of the pods of %s", w.name)
}
