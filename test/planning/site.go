// Package planning runs the planner alone, among a model of hosts, Cluster API and a
// scheduler that costs microseconds a step. The simulation runs it inside the real reconcilers.
package planning

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/placement"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/planner"
)

// A host takes wakeTime from its claim to a Ready Node, and stopTime from its release to power-off.
const wakeTime, stopTime = 120 * time.Second, 40 * time.Second

// Host is one of a Site.
type Host struct {
	Name string
	Pool int
	placement.Size
	Watts float64

	claimed, marked  bool
	readyAt, stopsAt time.Time
	cycles           infrav1.Cycles
	node             corev1.Node
}

// Pod belongs to a controller of its own, and uses what it requests.
type Pod struct {
	placement.Size
	// Only names the one host that it can run on, if it is pinned.
	Only string

	host *Host
}

// Site is a cluster whose every Node is a host.
type Site struct {
	Now           time.Time
	Pools         []planner.Pool
	MinAwakeHosts int32
	Hosts         []*Host
	Pods          []Pod
	// Plan is the latest, and Wakes counts those so far.
	Plan  planner.Plan
	Wakes int

	memory    planner.Memory
	placement *planner.Placement
	waiting   *planner.Waiting
	// waited counts the pods that were pending at the last plan.
	waited int
}

// NewSite returns one whose hosts all serve, in pools with scaling Policy and nothing else.
func NewSite(hosts []*Host) *Site {
	s := &Site{Now: time.Date(2030, 1, 7, 0, 0, 0, 0, time.UTC), Hosts: hosts}
	for _, h := range hosts {
		for len(s.Pools) <= h.Pool {
			s.Pools = append(s.Pools, planner.Pool{Name: fmt.Sprint("pool ", len(s.Pools)), Spec: infrav1.PowerPoolSpec{Scaling: infrav1.ScalingPolicy}})
		}
		h.claimed = true
		s.Pools[h.Pool].Replicas++
		h.node = corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: h.Name, Labels: map[string]string{corev1.LabelHostname: h.Name}}}
		h.node.Status.Allocatable = resources(h.Size)
		h.node.Status.Allocatable[corev1.ResourcePods] = *resource.NewQuantity(250, resource.DecimalSI)
		h.node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	}
	return s
}

func resources(size placement.Size) corev1.ResourceList {
	return corev1.ResourceList{
		corev1.ResourceCPU: *resource.NewMilliQuantity(size.CPU, resource.DecimalSI), corev1.ResourceMemory: *resource.NewQuantity(size.Memory, resource.BinarySI),
	}
}

// Ready returns the hosts that take pods.
func (s *Site) Ready() []*Host {
	return slices.DeleteFunc(slices.Clone(s.Hosts), func(h *Host) bool { return !h.claimed || s.Now.Before(h.readyAt) })
}

// Powered returns those that draw power, and their watts.
func (s *Site) Powered() (hosts int, watts float64) {
	for _, h := range s.Hosts {
		if h.claimed || s.Now.Before(h.stopsAt) {
			hosts, watts = hosts+1, watts+h.Watts
		}
	}
	return hosts, watts
}

// Pending counts the pods without a host.
func (s *Site) Pending() int {
	return len(slices.DeleteFunc(slices.Clone(s.Pods), func(pod Pod) bool { return pod.host != nil }))
}

// Restart leaves the planner only its notes.
func (s *Site) Restart() { s.memory, s.placement, s.waiting = planner.Memory{}, nil, nil }

// Step lets time pass, schedules, and plans until the planner has nothing more to read or mark.
func (s *Site) Step(length time.Duration) {
	s.Now = s.Now.Add(length)
	s.schedule()
	s.waiting, s.waited = nil, s.Pending()
	for s.decide() {
		continue
	}
	s.follow()
}

// schedule gives each pod without one the host that has the largest share free, as Kubernetes does.
func (s *Site) schedule() {
	ready, taken := s.Ready(), map[*Host]placement.Size{}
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
	for _, h := range s.Hosts {
		if expected = append(expected, h.node); h.claimed && !s.Now.Before(h.readyAt) {
			cluster.Nodes = append(cluster.Nodes, h.node)
		}
	}
	for i, pod := range s.Pods {
		p, name := &cluster.Pods[i], fmt.Sprint("pod-", i)
		p.Name, p.OwnerReferences = name, []metav1.OwnerReference{{Kind: "ReplicaSet", UID: types.UID(name), Controller: new(true)}}
		p.Spec.Containers = []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: resources(pod.Size)}}}
		if pod.Only != "" {
			p.Spec.NodeSelector = map[string]string{corev1.LabelHostname: pod.Only}
		}
		if pod.host == nil {
			p.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable}}
		} else {
			p.Spec.NodeName, cluster.Usage[types.NamespacedName{Name: name}] = pod.host.Name, pod.Size
		}
	}
	return cluster, expected
}

// Observed returns the pools as the planner is given them.
func (s *Site) Observed() planner.Cluster {
	for i := range s.Pools {
		p := &s.Pools[i]
		p.Members, p.Free, p.Leaving = nil, nil, map[string]time.Time{}
	}
	for _, h := range s.Hosts {
		p := &s.Pools[h.Pool]
		host := planner.Host{Name: h.Name, Node: h.Name, CPU: float64(h.CPU) / 1000, Memory: float64(h.Memory), Watts: h.Watts, Wake: wakeTime, Cycles: h.cycles}
		member := planner.Member{Host: host, Machine: h.Name, Stage: planner.Waking}
		if h.marked {
			member.Mark = planner.OurMark
		}
		if !s.Now.Before(h.readyAt) {
			member.Stage, member.Since, member.Running = planner.Serving, h.readyAt, true
		}
		if h.claimed {
			p.Members = append(p.Members, member)
		} else if p.Free = append(p.Free, host); s.Now.Before(h.stopsAt) {
			p.Leaving[h.Name] = h.stopsAt.Add(-stopTime)
		}
	}
	return planner.Cluster{Pools: s.Pools, MinAwakeHosts: s.MinAwakeHosts, PodsWait: s.Pending() > 0, Waiting: s.waiting, Placement: s.placement}
}

// decide is one reconcile. It reports whether another follows at once.
func (s *Site) decide() (again bool) {
	s.Plan, s.memory = planner.Next(s.Observed(), s.memory, s.Now)
	for i, decision := range s.Plan.Pools {
		s.Pools[i].Replicas, s.Pools[i].Steps = decision.Replicas, decision.Steps
	}
	for _, h := range s.Hosts {
		marked := slices.Contains(s.Plan.Pools[h.Pool].Marks, h.Name)
		again, h.marked = again || marked != h.marked, marked
	}
	if s.Plan.NeedsPlacement && (s.placement == nil || s.placement.Time.Before(s.Now)) {
		cluster, expected := s.Cluster()
		s.placement, again = planner.NewPlacement(cluster, expected, nil, s.Now), true
	}
	if s.Plan.NeedsWaiting && s.waiting == nil {
		cluster, expected := s.Cluster()
		s.waiting, again = &planner.Waiting{Read: planner.Read{Time: s.Now}, Layout: cluster.Layout(expected, nil), Nodes: s.Plan.Fresh}, true
	}
	return again
}

// follow gives the replicas their hosts, as Cluster API and the other reconcilers do.
func (s *Site) follow() {
	s.Observed()
	for i := range s.Pools {
		p := &s.Pools[i]
		// A MachineSet counts the Machines that are being deleted.
		surplus, lacking := len(p.Members)-int(p.Replicas), int(p.Replicas)-len(p.Members)-len(p.Leaving)
		for _, h := range s.Hosts {
			if surplus > 0 && h.Pool == i && h.marked {
				s.release(h)
			}
		}
		for _, wanted := range []bool{true, false} {
			for _, h := range s.Hosts {
				if lacking > 0 && h.Pool == i && !h.claimed && !s.Now.Before(h.stopsAt) &&
					wanted == slices.ContainsFunc(p.Steps.Wakes, func(wake planner.Wake) bool { return wake.Host == h.Name }) {
					h.claimed, h.readyAt, lacking, s.Wakes = true, s.Now.Add(wakeTime), lacking-1, s.Wakes+1
				}
			}
		}
	}
}

func (s *Site) release(h *Host) {
	h.claimed, h.marked, h.stopsAt = false, false, s.Now.Add(stopTime)
	h.cycles = h.cycles.With(h.stopsAt)
	for i := range s.Pods {
		if s.Pods[i].host == h {
			s.Pods[i].host = nil
		}
	}
	s.schedule()
	if s.placement != nil {
		s.placement.Outdated = true
	}
}
