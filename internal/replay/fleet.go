// Package replay runs the planner alone, among a model of hosts and of Cluster API that costs microseconds a step.
package replay

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/placement"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/planner"
)

const (
	// WakeTime is from a host's claim to a Ready Node.
	WakeTime = 120 * time.Second
	// StopTime is from its release to power-off.
	StopTime = 40 * time.Second

	gpu corev1.ResourceName = "nvidia.com/gpu"
)

// Amounts is what a host has, or what pods want.
type Amounts struct {
	placement.Size
	GPUs int64
}

// Resources returns them as those of a Node or a pod.
func (a Amounts) Resources() corev1.ResourceList {
	list := corev1.ResourceList{
		corev1.ResourceCPU: *resource.NewMilliQuantity(a.CPU, resource.DecimalSI), corev1.ResourceMemory: *resource.NewQuantity(a.Memory, resource.BinarySI),
	}
	if a.GPUs > 0 {
		list[gpu] = *resource.NewQuantity(a.GPUs, resource.DecimalSI)
	}
	return list
}

// Host is one of a Fleet.
type Host struct {
	Name string
	Pool int
	Amounts
	// Watts is its idle draw.
	Watts  float64
	Cycles infrav1.Cycles

	claimed, marked  bool
	readyAt, stopsAt time.Time
}

// Node returns the host's, as it is while that serves.
func (h *Host) Node() corev1.Node {
	node := corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: h.Name, Labels: map[string]string{corev1.LabelHostname: h.Name}}}
	node.Status.Allocatable = h.Resources()
	node.Status.Allocatable[corev1.ResourcePods] = *resource.NewQuantity(250, resource.DecimalSI)
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	return node
}

// Pods is what runs on a Fleet.
type Pods interface {
	// Pending counts those without a host.
	Pending() int
	// Read returns them as the manager would read them now.
	Read() *planner.Placement
	// Evict moves those of a host that has just been released.
	Evict(*Host)
}

// Fleet is the hosts of one cluster.
type Fleet struct {
	Now           time.Time
	Pools         []planner.Pool
	MinAwakeHosts int32
	Hosts         []*Host
	// Plan is the latest, and Wakes counts those so far.
	Plan   planner.Plan
	Memory planner.Memory
	Wakes  int

	placement *planner.Placement
	waiting   *planner.Waiting
}

// NewFleet returns one whose hosts all serve, in pools with scaling Policy and nothing else.
func NewFleet(hosts []*Host) *Fleet {
	f := &Fleet{Now: time.Date(2030, 1, 7, 0, 0, 0, 0, time.UTC), Hosts: hosts}
	for _, h := range hosts {
		for len(f.Pools) <= h.Pool {
			f.Pools = append(f.Pools, planner.Pool{Name: fmt.Sprint("pool ", len(f.Pools)), Spec: infrav1.PowerPoolSpec{Scaling: infrav1.ScalingPolicy}})
		}
		h.claimed = true
		f.Pools[h.Pool].Replicas++
	}
	return f
}

// IsReady reports whether a host takes pods.
func (f *Fleet) IsReady(h *Host) bool { return h.claimed && !f.Now.Before(h.readyAt) }

// HasPower reports whether it draws any.
func (f *Fleet) HasPower(h *Host) bool { return h.claimed || f.Now.Before(h.stopsAt) }

// Restart leaves the planner only its notes.
func (f *Fleet) Restart() { f.Memory, f.placement, f.waiting = planner.Memory{}, nil, nil }

// Observed returns the pools as the planner is given them. It is good until the next call.
func (f *Fleet) Observed(pods Pods) planner.Cluster {
	for i := range f.Pools {
		p := &f.Pools[i]
		p.Members, p.Free, p.Leaving = p.Members[:0], p.Free[:0], map[string]time.Time{}
	}
	for _, h := range f.Hosts {
		p := &f.Pools[h.Pool]
		host := planner.Host{Name: h.Name, Node: h.Name, CPU: float64(h.CPU) / 1000, Memory: float64(h.Memory), Watts: h.Watts, Wake: WakeTime, Cycles: h.Cycles}
		member := planner.Member{Host: host, Machine: h.Name, Stage: planner.Waking}
		if h.marked {
			member.Mark = planner.OurMark
		}
		if f.IsReady(h) {
			member.Stage, member.Since, member.Running = planner.Serving, h.readyAt, true
		}
		if h.claimed {
			p.Members = append(p.Members, member)
		} else if p.Free = append(p.Free, host); f.HasPower(h) {
			p.Leaving[h.Name] = h.stopsAt.Add(-StopTime)
		}
	}
	return planner.Cluster{Pools: f.Pools, MinAwakeHosts: f.MinAwakeHosts, PodsWait: pods.Pending() > 0, Waiting: f.waiting, Placement: f.placement}
}

// Decide plans until the planner has nothing more to read or mark, and carries that out.
func (f *Fleet) Decide(pods Pods) {
	f.waiting = nil
	for f.plan(pods) {
		continue
	}
	for i := range f.Pools {
		f.follow(i, pods)
	}
}

// plan is one reconcile. It reports whether another follows at once.
func (f *Fleet) plan(pods Pods) (again bool) {
	f.Plan, f.Memory = planner.Next(f.Observed(pods), f.Memory, f.Now)
	for i := range f.Plan.Pools {
		f.Pools[i].Replicas, f.Pools[i].Steps = f.Plan.Pools[i].Replicas, f.Plan.Pools[i].Steps
	}
	for _, h := range f.Hosts {
		marked := slices.Contains(f.Plan.Pools[h.Pool].Marks, h.Name)
		again, h.marked = again || marked != h.marked, marked
	}
	if f.Plan.NeedsPlacement && (f.placement == nil || f.placement.Time.Before(f.Now)) {
		f.placement, again = pods.Read(), true
	}
	if f.Plan.NeedsWaiting && f.waiting == nil {
		f.waiting, again = &planner.Waiting{Read: planner.Read{Time: f.Now}, Layout: pods.Read().Layout, Nodes: f.Plan.Fresh}, true
	}
	return again
}

// follow gives a pool's replicas their hosts, as Cluster API and the other reconcilers do.
func (f *Fleet) follow(pool int, pods Pods) {
	p := &f.Pools[pool]
	// A MachineSet counts the Machines that are being deleted.
	surplus, lacking := len(p.Members)-int(p.Replicas), int(p.Replicas)-len(p.Members)-len(p.Leaving)
	for _, h := range f.Hosts {
		if surplus > 0 && h.Pool == pool && h.marked {
			h.claimed, h.marked, h.stopsAt = false, false, f.Now.Add(StopTime)
			h.Cycles = h.Cycles.With(h.stopsAt)
			if pods.Evict(h); f.placement != nil {
				f.placement.Outdated = true
			}
		}
	}
	for _, wanted := range []bool{true, false} {
		for _, h := range f.Hosts {
			if lacking > 0 && h.Pool == pool && !f.HasPower(h) && wanted == slices.ContainsFunc(p.Steps.Wakes, func(wake planner.Wake) bool { return wake.Host == h.Name }) {
				h.claimed, h.readyAt, lacking, f.Wakes = true, f.Now.Add(WakeTime), lacking-1, f.Wakes+1
			}
		}
	}
}
