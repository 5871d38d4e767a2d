//go:build e2e && linux

package e2e

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/e2e/rack"
)

const peerPort = "8080"

// withShell adds the container that exec runs in, which also serves the pod's name at /hostname.
// Its host needs rack.BusyboxImage.
func withShell(pod *corev1.PodSpec) {
	pod.Containers = append(pod.Containers, corev1.Container{
		Name: "shell", Image: rack.BusyboxImageName, ImagePullPolicy: corev1.PullNever,
		// As the first process, httpd would ignore the signal to end.
		Args: []string{"-c", "trap exit TERM; httpd -f -p " + peerPort + " -h /etc & wait"},
	})
}

// exec runs a script in a pod that was made withShell.
func (s *site) exec(pod corev1.Pod, script string) (string, error) {
	return s.home.Workstation.With("POD="+pod.Name, "SCRIPT="+script).Try(`kubectl exec "$POD" --container=shell -- sh -c "$SCRIPT"`)
}

// awaitTraffic waits until the pod of each workload has opened a connection to that of the other, and got its answer.
func (s *site) awaitTraffic(a, b workload) {
	s.t.Helper()
	for _, way := range [][2]workload{{a, b}, {b, a}} {
		s.Eventually(func(g Gomega) {
			from, to := way[0].onlyPod(g), way[1].onlyPod(g)
			g.Expect(from.Spec.NodeName).NotTo(Equal(to.Spec.NodeName))
			g.Expect(s.exec(from, "timeout 3 wget -q -O - http://"+net.JoinHostPort(to.Status.PodIP, peerPort)+"/hostname")).To(Equal(to.Name + "\n"))
		}).Should(Succeed(), "The pod of %s does not reach that of %s.", way[0].name, way[1].name)
	}
}

// expectInRangeOf holds if the workload's pod has its address from the range that the host's Node has now.
func (w workload) expectInRangeOf(host *rack.Host) {
	s := w.site
	s.t.Helper()
	podRange, address := s.node(s, host).Spec.PodCIDR, w.onlyPod(s).Status.PodIP
	s.Expect(netip.MustParsePrefix(podRange).Contains(netip.MustParseAddr(address))).To(BeTrue(), "%s is not in %s of %s", address, podRange, host.Name)
}

// watchPodRanges follows every write to a Node. What it returns names each time that two had one range.
func (s *site) watchPodRanges() (clashes func() []string) {
	s.t.Helper()
	nodes := &corev1.NodeList{}
	events := s.listAndWatch(nodes, "")
	ranges := map[string]string{}
	for _, node := range nodes.Items {
		ranges[node.Name] = node.Spec.PodCIDR
	}

	var (
		mu    sync.Mutex
		found []string
	)
	go func() {
		for event := range events {
			mu.Lock()
			if node, ok := event.Object.(*corev1.Node); ok {
				delete(ranges, node.Name)
				if event.Type != watch.Deleted && node.Spec.PodCIDR != "" {
					for other, taken := range ranges {
						if taken == node.Spec.PodCIDR {
							found = append(found, fmt.Sprintf("%s and %s have %s", node.Name, other, taken))
						}
					}
					ranges[node.Name] = node.Spec.PodCIDR
				}
			} else {
				found = append(found, fmt.Sprintf("the watch failed: %v", event.Object))
			}
			mu.Unlock()
		}
	}()
	return func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(found)
	}
}
