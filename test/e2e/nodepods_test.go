//go:build e2e && linux

package e2e

import (
	"sync"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/agent"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/e2e/rack"
)

const nodePodNamespace = "powerhost-node-pods"

// nodePods remembers the provider's one-off pods, which live for seconds.
type nodePods struct {
	site *site

	mu sync.Mutex
	// last has the newest pod of each Node.
	last map[string]*corev1.Pod
}

// allowNodePods applies the released manifest that nodePod and relays need.
func (s *site) allowNodePods() *nodePods {
	s.t.Helper()
	s.shell().Run(`kubectl apply -f "$RELEASE/node-pods.yaml"`)

	events := s.listAndWatch(&corev1.PodList{}, nodePodNamespace)
	p := &nodePods{site: s, last: map[string]*corev1.Pod{}}
	go func() {
		for event := range events {
			if pod, ok := event.Object.(*corev1.Pod); ok && event.Type == watch.Added {
				p.mu.Lock()
				p.last[pod.Spec.NodeName] = pod
				p.mu.Unlock()
			}
		}
	}()
	return p
}

// lastOn returns the newest pod that was made for a host's Node, or nil.
func (p *nodePods) lastOn(host *rack.Host) *corev1.Pod {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.last[host.Name]
}

// present names the pods that exist now.
func (p *nodePods) present(g Gomega) []string {
	list := &corev1.PodList{}
	g.Expect(p.site.home.Client.List(p.site.t.Context(), list, client.InNamespace(nodePodNamespace))).To(Succeed())
	var result []string
	for _, pod := range list.Items {
		result = append(result, pod.Name)
	}
	return result
}

// runAgain puts a host's last pod back, as a restored backup would, and returns what the agent says.
// It leaves out the labels, by which the provider might delete the pod before it has run.
func (p *nodePods) runAgain(host *rack.Host) agent.Result {
	s := p.site
	s.t.Helper()
	old := p.lastOn(host)
	s.Expect(old).NotTo(BeNil(), "%s has had no pod", host.Name)
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: old.Namespace, Name: old.Name}, Spec: *old.Spec.DeepCopy()}
	s.Expect(s.home.Client.Create(s.t.Context(), pod)).To(Succeed())
	s.Eventually(func(g Gomega) {
		g.Expect(s.home.Client.Get(s.t.Context(), client.ObjectKeyFromObject(pod), pod)).To(Succeed())
		g.Expect(pod.Status.ContainerStatuses).To(ConsistOf(HaveField("State.Terminated", Not(BeNil()))))
	}).Should(Succeed())

	message := pod.Status.ContainerStatuses[0].State.Terminated.Message
	result, ok := agent.ParseResult(message)
	s.Expect(ok).To(BeTrue(), "The agent did not run: %s", message)
	return result
}
