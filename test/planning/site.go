// Package planning runs the planner alone, on generated sites with pods of many sizes. The simulation runs it inside the real reconcilers.
package planning

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/placement"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/planner"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/replay"
)

// Pod belongs to a controller of its own, and uses what it requests.
type Pod struct {
	placement.Size
	// Only names the one host that it can run on, if it is pinned.
	Only string

	host *replay.Host
}

// Site is a cluster whose every Node is a host.
type Site struct {
	*replay.Fleet
	Pods []Pod

	nodes []corev1.Node
	// waited counts the pods that were pending at the last plan.
	waited int
}

// NewSite returns one whose hosts all serve, in pools with scaling Policy and nothing else.
func NewSite(hosts []*replay.Host) *Site {
	s := &Site{Fleet: replay.NewFleet(hosts)}
	for _, h := range hosts {
		s.nodes = append(s.nodes, h.Node())
	}
	return s
}

// Ready returns the hosts that take pods.
func (s *Site) Ready() []*replay.Host {
	return slices.DeleteFunc(slices.Clone(s.Hosts), func(h *replay.Host) bool { return !s.IsReady(h) })
}

// Powered returns those that draw power, and their watts.
func (s *Site) Powered() (hosts int, watts float64) {
	for _, h := range s.Hosts {
		if s.HasPower(h) {
			hosts, watts = hosts+1, watts+h.Watts
		}
	}
	return hosts, watts
}

// Pending counts the pods without a host.
func (s *Site) Pending() int {
	return len(slices.DeleteFunc(slices.Clone(s.Pods), func(pod Pod) bool { return pod.host != nil }))
}

// Step lets time pass, schedules, and plans.
func (s *Site) Step(length time.Duration) {
	s.Now = s.Now.Add(length)
	s.schedule()
	s.waited = s.Pending()
	s.Decide(s)
}

// schedule gives each pod without one the host that has the largest share free, as Kubernetes does.
func (s *Site) schedule() {
	ready, taken := s.Ready(), map[*replay.Host]placement.Size{}
	take := func(pod *Pod) {
		taken[pod.host] = placement.Size{CPU: taken[pod.host].CPU + pod.CPU, Memory: taken[pod.host].Memory + pod.Memory}
	}
	for i := range s.Pods {
		take(&s.Pods[i])
	}
	for i := range s.Pods {
		pod, most := &s.Pods[i], -1.0
		if pod.host != nil {
			continue
		}
		for _, h := range ready {
			cpu, memory := h.CPU-taken[h].CPU-pod.CPU, h.Memory-taken[h].Memory-pod.Memory
			if free := float64(cpu)/float64(h.CPU) + float64(memory)/float64(h.Memory); cpu >= 0 && memory >= 0 && free > most && (pod.Only == "" || pod.Only == h.Name) {
				pod.host, most = h, free
			}
		}
		take(pod)
	}
}

// Cluster returns the site as the manager would read it, and the Nodes as they are expected to be.
func (s *Site) Cluster() (cluster *placement.Cluster, expected []corev1.Node) {
	cluster = &placement.Cluster{Pods: make([]corev1.Pod, len(s.Pods)), Usage: make(map[types.NamespacedName]placement.Size, len(s.Pods))}
	for i, h := range s.Hosts {
		if s.IsReady(h) {
			cluster.Nodes = append(cluster.Nodes, s.nodes[i])
		}
	}
	for i, pod := range s.Pods {
		p, name := &cluster.Pods[i], fmt.Sprint("pod-", i)
		p.Name, p.OwnerReferences = name, []metav1.OwnerReference{{Kind: "ReplicaSet", UID: types.UID(name), Controller: new(true)}}
		p.Spec.Containers = []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: replay.Amounts{Size: pod.Size}.Resources()}}}
		if pod.Only != "" {
			p.Spec.NodeSelector = map[string]string{corev1.LabelHostname: pod.Only}
		}
		if pod.host == nil {
			p.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable}}
		} else {
			p.Spec.NodeName, cluster.Usage[types.NamespacedName{Name: name}] = pod.host.Name, pod.Size
		}
	}
	return cluster, s.nodes
}

// Read returns the pods as the planner is given them.
func (s *Site) Read() *planner.Placement {
	cluster, expected := s.Cluster()
	return planner.NewPlacement(cluster, expected, nil, s.Now)
}

// Evict moves the pods of a host.
func (s *Site) Evict(h *replay.Host) {
	for i := range s.Pods {
		if s.Pods[i].host == h {
			s.Pods[i].host = nil
		}
	}
	s.schedule()
}
