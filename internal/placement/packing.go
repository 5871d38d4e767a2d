package placement

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// causesNamed is how many causes a message gives for one pod.
const causesNamed = 3

// fill is what is in a room. Its slices and its map are never changed, so copies may share them.
type fill struct {
	requested Amounts
	counted   Size
	ports     []corev1.ContainerPort
	apart     []types.UID
	guests    *guest
}

// guest is a pod that a Packing has put into a room, and those before it.
type guest struct {
	*Pod
	earlier *guest
}

func (g *guest) includeFrom(room int) bool {
	for ; g != nil; g = g.earlier {
		if g.home == room {
			return true
		}
	}
	return false
}

func (f fill) with(other *footprint) fill {
	f.requested, f.counted = f.requested.plus(other.requests), f.counted.plus(other.size)
	if len(other.ports) > 0 {
		f.ports = slices.Concat(f.ports, other.ports)
	}
	if other.apart != "" {
		f.apart = append(slices.Clip(f.apart), other.apart)
	}
	return f
}

func (f *fill) takenPort(pod *Pod) int {
	return slices.IndexFunc(pod.ports, func(port corev1.ContainerPort) bool {
		return slices.ContainsFunc(f.ports, func(taken corev1.ContainerPort) bool { return clash(port, taken) })
	})
}

// Headroom says whether a room that takes a pod must stay under CPULimit and MemoryLimit.
type Headroom bool

// Packing tries out where pods could go. It does not know where the scheduler would put them.
type Packing struct {
	layout *Layout
	// order is that in which rooms are filled.
	order []int
	open  []bool
	fills []fill
}

// Packing returns one with every room as it is. Rooms are filled in the order of their names, but those that are named come last, as they are given.
func (l *Layout) Packing(last ...int) *Packing {
	p := &Packing{layout: l, open: make([]bool, len(l.Rooms)), fills: make([]fill, len(l.Rooms))}
	named := make([]bool, len(l.Rooms))
	for _, room := range last {
		named[room] = true
	}
	for i := range l.Rooms {
		if p.open[i], p.fills[i] = l.Rooms[i].Open, l.Rooms[i].own; !named[i] {
			p.order = append(p.order, i)
		}
	}
	p.order = append(p.order, last...)
	return p
}

// Clone returns one that can be changed on its own.
func (p *Packing) Clone() *Packing {
	return &Packing{layout: p.layout, order: p.order, open: slices.Clone(p.open), fills: slices.Clone(p.fills)}
}

// IsOpen reports whether a room takes pods.
func (p *Packing) IsOpen(room int) bool { return p.open[room] }

// Close has a room take no more pods.
func (p *Packing) Close(room int) { p.open[room] = false }

// Open has a room take pods. If it was emptied, it gets its own back.
func (p *Packing) Open(room int) {
	p.open[room], p.fills[room] = true, p.layout.Rooms[room].own
	if len(p.layout.Rooms[room].Pods) == 0 {
		return
	}
	for other := range p.fills {
		if p.fills[other].guests.includeFrom(room) {
			guests := p.Guests(other)
			p.fills[other] = p.layout.Rooms[other].own
			for _, pod := range guests {
				if pod.home != room {
					p.put(pod, other)
				}
			}
		}
	}
}

// Guests returns the pods that have been put into a room, the latest first.
func (p *Packing) Guests(room int) (pods []*Pod) {
	for g := p.fills[room].guests; g != nil; g = g.earlier {
		pods = append(pods, g.Pod)
	}
	return pods
}

// Fits reports whether a room, open or not, has a place for a pod.
func (p *Packing) Fits(pod *Pod, room int, headroom Headroom) bool {
	r, f := &p.layout.Rooms[room], &p.fills[room]
	if bool(headroom) && (over(pod.size.CPU, f.counted.CPU, r.limit.CPU) || over(pod.size.Memory, f.counted.Memory, r.limit.Memory)) {
		return false
	}
	return pod.Reach.rooms.has(room) && r.Capacity.holds(&pod.requests, &f.requested) && f.takenPort(pod) < 0 && (pod.apart == "" || !slices.Contains(f.apart, pod.apart))
}

func (p *Packing) put(pod *Pod, room int) {
	f := p.fills[room].with(&pod.footprint)
	f.guests = &guest{pod, f.guests}
	p.fills[room] = f
}

func (p *Packing) firstFit(pod *Pod, headroom Headroom) int {
	for _, room := range p.order {
		if p.open[room] && p.Fits(pod, room, headroom) {
			return room
		}
	}
	return -1
}

// Place puts each pod into the first open room that has a place for it, and returns those that are left.
func (p *Packing) Place(pods []*Pod) (left []*Pod) {
	for _, pod := range pods {
		if room := p.firstFit(pod, false); room >= 0 {
			p.put(pod, room)
		} else {
			left = append(left, pod)
		}
	}
	return left
}

// Fill opens a room, puts into it as many of the pods as it takes, and returns those that are left.
func (p *Packing) Fill(room int, pods []*Pod) (left []*Pod) {
	p.open[room] = true
	for _, pod := range pods {
		if p.Fits(pod, room, false) {
			p.put(pod, room)
		} else {
			left = append(left, pod)
		}
	}
	return left
}

// WouldTake returns the pods that Fill would put into a room.
func (p *Packing) WouldTake(room int, pods []*Pod) []*Pod {
	wasOpen, before := p.open[room], p.fills[room]
	p.Fill(room, pods)
	taken := p.Guests(room)
	p.open[room], p.fills[room] = wasOpen, before
	return taken
}

// Empty closes a room, and moves its pods and its guests into others. It returns the first that has
// no place, if there is one. Either way, undo puts all back, if it is called before any other change.
func (p *Packing) Empty(room int, headroom Headroom) (stuck *Pod, undo func()) {
	pods := p.layout.Rooms[room].Pods
	if guests := p.Guests(room); len(guests) > 0 {
		pods = append(guests, pods...)
		slices.SortFunc(pods, hardestFirst)
	}
	type change struct {
		room   int
		before fill
	}
	wasOpen, changes := p.open[room], []change{{room, p.fills[room]}}
	undo = func() {
		for _, c := range slices.Backward(changes) {
			p.fills[c.room] = c.before
		}
		p.open[room] = wasOpen
	}
	p.open[room], p.fills[room] = false, p.layout.Rooms[room].own
	for _, pod := range pods {
		if pod.lost {
			continue
		}
		// A pod that has no Node yet may fill one, as the scheduler would let it.
		to := p.firstFit(pod, headroom && pod.home >= 0)
		if to < 0 {
			return pod, undo
		}
		changes = append(changes, change{to, p.fills[to]})
		p.put(pod, to)
	}
	return nil, undo
}

// Refusals groups the open rooms by why they do not take a pod, the commonest cause first. It is empty if there are none.
func (p *Packing) Refusals(pod *Pod) string {
	nodes := map[string][]string{}
	for room, open := range p.open {
		if open {
			cause := p.refusal(pod, room)
			nodes[cause] = append(nodes[cause], p.layout.Rooms[room].Name)
		}
	}
	causes := slices.SortedFunc(maps.Keys(nodes), func(a, b string) int {
		return cmp.Or(cmp.Compare(len(nodes[b]), len(nodes[a])), strings.Compare(a, b))
	})
	var parts []string
	for _, cause := range causes[:min(len(causes), causesNamed)] {
		where := "Node " + nodes[cause][0]
		if more := len(nodes[cause]) - 1; more > 0 {
			where += fmt.Sprintf(" and %d more", more)
		}
		parts = append(parts, fmt.Sprintf("on %s, %s", where, cause))
	}
	if len(causes) > causesNamed {
		parts = append(parts, "the rest have other causes")
	}
	return strings.Join(parts, "; ")
}

func (p *Packing) refusal(pod *Pod, room int) string {
	r, f := &p.layout.Rooms[room], &p.fills[room]
	if why := pod.rules.refusal(r.node); why != "" {
		return why
	}
	if i := f.takenPort(pod); i >= 0 {
		return fmt.Sprintf("host port %d is taken", pod.ports[i].HostPort)
	}
	if pod.apart != "" && slices.Contains(f.apart, pod.apart) {
		return "its anti-affinity keeps it from its like"
	}
	for name, request := range pod.requests.All() {
		switch {
		case !over(request, f.requested.Of(name), r.Capacity.Of(name)):
		case name == corev1.ResourcePods:
			return "no more pods are allowed"
		default:
			return fmt.Sprintf("its request for %s of %s does not fit", quantity(name, request), name)
		}
	}
	return fmt.Sprintf("it would take the CPU above %d%% or the memory above %d%%", CPULimit, MemoryLimit)
}

// NoRoom says in a sentence that none of the open rooms takes a pod, and why.
func (p *Packing) NoRoom(pod *Pod) string {
	return fmt.Sprintf("Pod %s has nowhere to go: %s.", pod.Name, cmp.Or(p.Refusals(pod), "no other Node is Ready and schedulable"))
}
