package replay

import (
	"cmp"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/placement"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/planner"
)

// podsPerHost fill the median host as far as the planner would.
const podsPerHost = 4

func (a Amounts) plus(b Amounts) Amounts {
	return Amounts{placement.Size{CPU: a.CPU + b.CPU, Memory: a.Memory + b.Memory}, a.GPUs + b.GPUs}
}

func (a Amounts) atLeast(b Amounts) Amounts {
	return Amounts{placement.Size{CPU: max(a.CPU, b.CPU), Memory: max(a.Memory, b.Memory)}, max(a.GPUs, b.GPUs)}
}

func (a Amounts) covers(b Amounts) bool { return a.atLeast(b) == a }

// Usable is as far as the planner fills a host.
func (a Amounts) Usable() Amounts {
	return Amounts{placement.Size{CPU: a.CPU * placement.CPULimit / 100, Memory: a.Memory * placement.MemoryLimit / 100}, a.GPUs}
}

// demand is Pods that are alike, and spread evenly at once. Each GPU is wanted by one more.
type demand struct {
	*Fleet
	model *placement.Model
	// rooms are those of the Fleet's hosts.
	rooms []int
	pod   placement.Size
	// layout is nil once the hosts have changed.
	wanted Amounts
	layout *placement.Layout
	nodes  int
}

func newDemand(fleet *Fleet, alwaysOn []*Host) *demand {
	var nodes []corev1.Node
	for _, h := range slices.Concat(fleet.Hosts, alwaysOn) {
		nodes = append(nodes, h.Node())
	}
	d := &demand{Fleet: fleet, model: placement.NewModel(nodes), nodes: len(nodes)}
	for _, h := range fleet.Hosts {
		room, _ := d.model.Find(h.Name)
		d.rooms = append(d.rooms, room)
	}
	median := slices.SortedFunc(slices.Values(fleet.Hosts), func(a, b *Host) int { return cmp.Compare(a.CPU, b.CPU) })[(len(fleet.Hosts)-1)/2].Usable()
	d.pod = placement.Size{CPU: max(median.CPU/podsPerHost, 1), Memory: max(median.Memory/podsPerHost, 1)}
	return d
}

func (d *demand) Pending() int { return len(d.Read().Waiting) }

func (d *demand) Evict(*Host) { d.layout = nil }

func (d *demand) Read() *planner.Placement {
	if d.layout == nil {
		open := slices.Repeat([]bool{true}, d.nodes)
		for i, h := range d.Hosts {
			open[d.rooms[i]] = d.IsReady(h)
		}
		batches := []placement.Batch{{Pods: int(d.wanted.GPUs), Each: placement.Amounts{Other: map[corev1.ResourceName]int64{gpu: 1}}}}
		if pods := max(divideUp(d.wanted.CPU, d.pod.CPU), divideUp(d.wanted.Memory, d.pod.Memory)); pods > 0 {
			each := placement.Size{CPU: divideUp(d.wanted.CPU, pods), Memory: divideUp(d.wanted.Memory, pods)}
			batches = append(batches, placement.Batch{Pods: int(pods), Each: placement.Amounts{Size: each}})
		}
		d.layout = d.model.Layout(open, slices.DeleteFunc(batches, func(batch placement.Batch) bool { return batch.Pods == 0 })...)
	}
	return &planner.Placement{Read: planner.Read{Time: d.Now}, Layout: d.layout}
}

func divideUp(a, b int64) int64 { return (a + b - 1) / b }

// scale measures a demand in hosts.
type scale struct {
	// sums has for each resource what no host offers beside the Nodes that stay on, then the largest, then the two largest, and so on.
	sums [3][]int64
}

func (a Amounts) each() [3]int64 { return [3]int64{a.CPU, a.Memory, a.GPUs} }

func newScale(hosts []*Host, alwaysOn Amounts) (s scale) {
	for resource := range s.sums {
		var offers []int64
		for _, h := range hosts {
			offers = append(offers, h.Usable().each()[resource])
		}
		slices.Sort(offers)
		s.sums[resource] = []int64{alwaysOn.each()[resource]}
		for _, offer := range slices.Backward(offers) {
			if sums := s.sums[resource]; offer > 0 {
				s.sums[resource] = append(sums, sums[len(sums)-1]+offer)
			}
		}
	}
	return s
}

// hosts returns how many of the largest a demand fills, as far as there are any.
func (s scale) hosts(wanted Amounts) (hosts float64) {
	for resource, amount := range wanted.each() {
		sums := s.sums[resource]
		if i, _ := slices.BinarySearch(sums, amount); i == len(sums) {
			hosts = math.Max(hosts, float64(i-1))
		} else if i > 0 {
			hosts = math.Max(hosts, float64(i)-float64(sums[i]-amount)/float64(sums[i]-sums[i-1]))
		}
	}
	return hosts
}
