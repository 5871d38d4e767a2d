package planner

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/placement"
)

// detailed is for how many hosts a message says what each other Node has against their pods.
const detailed = 20

// outlook finds the hosts that the pools with scaling Policy should end up with.
type outlook struct {
	*planner
	layout *placement.Layout
	// slots are in the order in which they should go, and filled is that in which rooms take pods.
	slots  []*slot
	filled []int
	peaks  []sharedPeak
	// holds are from when each pool's peaks count.
	holds map[*decider]time.Time
	// details counts the messages that have had them, and effort the rooms that a search has looked through.
	details, effort int
}

// slot is a host of such a pool.
type slot struct {
	candidate
	index int
	// member is nil unless it serves.
	member     *Member
	lastNeeded time.Time
	// needed says why it stays in any case, and obstacle why it could not go even if it could be spared.
	needed, obstacle string
	// load is how near it is to an upper threshold.
	load float64
	// shares are what it offers to each peak that counts on it.
	shares []share
	// verdict is why it stays, if it does.
	verdict verdict
}

// sharedPeak is a peak, and the rooms that carry it.
type sharedPeak struct {
	history
	resource corev1.ResourceName
	rooms    []int
}

type share struct {
	peak   int
	amount float64
}

// verdict is why a host stays. Its text is empty for one that does not.
type verdict struct {
	text string
	kind verdictKind
}

type verdictKind int

const (
	// byPods and byLoad are hosts that are needed.
	byPods verdictKind = iota
	byLoad
	// byPeak, byObstacle and byFloor are hosts that are not.
	byPeak
	byObstacle
	byFloor
)

// trial is one set of hosts that could be awake.
type trial struct {
	*placement.Packing
	on []bool
	// sizes are of the pools, total is their sum, and offered is for each peak.
	sizes   map[*decider]int32
	total   int32
	offered []float64
	watts   float64
}

func (t *trial) clone() *trial {
	other := *t
	other.Packing, other.on, other.sizes, other.offered = t.Clone(), slices.Clone(t.on), maps.Clone(t.sizes), slices.Clone(t.offered)
	return &other
}

func (p *planner) newOutlook() *outlook {
	o := &outlook{planner: p, layout: p.Placement.Layout, holds: map[*decider]time.Time{}}
	byRoom := make([]slot, len(o.layout.Rooms))
	add := func(d *decider, host *Host, member *Member) {
		if room, found := o.layout.Find(host.Node); found && byRoom[room].pool == nil {
			byRoom[room] = slot{candidate: candidate{*host, d, room}, member: member, lastNeeded: d.memory.needed[host.Name]}
			o.slots = append(o.slots, &byRoom[room])
		}
	}
	for _, d := range p.pools {
		if !d.planned() {
			continue
		}
		o.holds[d] = p.now.Add(-d.hold())
		for _, member := range d.members(Serving) {
			add(d, &member.Host, member)
		}
		for _, member := range d.members(Waking) {
			add(d, &member.Host, nil)
		}
		for i := range d.Free {
			add(d, &d.Free[i], nil)
		}
	}
	for _, d := range p.pools {
		o.assess(d)
	}
	slices.SortFunc(o.slots, o.firstToGo)
	for i, s := range o.slots {
		s.index, o.filled = i, append(o.filled, s.room)
	}
	// Pods are put where they are likeliest to stay. The hosts that cannot go are judged first, and filled first.
	stayers := slices.IndexFunc(o.slots, func(s *slot) bool { return !s.stuck() })
	slices.Reverse(o.filled[max(stayers, 0):])

	o.shareOut(byRoom)
	return o
}

// shareOut finds what each room offers to each peak.
func (o *outlook) shareOut(byRoom []slot) {
	keys := slices.SortedFunc(maps.Keys(o.memory.peaks), func(a, b peakKey) int {
		return cmp.Or(cmp.Compare(a.resource, b.resource), cmp.Compare(a.demand, b.demand))
	})
	roomsOf := map[string][]int{}
	for i, key := range keys {
		rooms, known := roomsOf[key.demand]
		if !known {
			for _, node := range o.memory.peaks[key].nodes {
				if room, found := o.layout.Find(node); found {
					rooms = append(rooms, room)
				}
			}
			roomsOf[key.demand] = rooms
		}
		o.peaks = append(o.peaks, sharedPeak{o.memory.peaks[key].history, key.resource, rooms})
		for _, room := range rooms {
			if s := &byRoom[room]; s.pool != nil {
				s.shares = append(s.shares, share{i, float64(o.layout.Rooms[room].Usable().Of(key.resource))})
			}
		}
	}
}

func (s *slot) stuck() bool { return s.needed != "" || s.obstacle != "" }

// assess finds what keeps the hosts of a pool, whichever others are awake.
func (o *outlook) assess(d *decider) {
	marked, byLoad := d.marked(TheirMark), d.loadNeeds()
	for _, s := range o.slots {
		if s.pool != d || s.member == nil {
			continue
		}
		room := &o.layout.Rooms[s.room]
		for _, g := range d.gauges {
			if g.Pool == nil {
				s.load = max(s.load, g.of(s.member)/g.up)
			}
		}
		switch {
		case len(room.Pods) > 0 && room.Pods[0].Reach.Count <= 1 && !room.Pods[0].Lost():
			s.needed = fmt.Sprintf("Pod %s has nowhere to go: it fits on no other Node.", room.Pods[0].Name)
		case d.wokenForPods(s.member):
			s.needed = "It was woken for pods that still wait."
		default:
			s.needed = cmp.Or(byLoad, o.replacing(s.Name))
		}
		s.obstacle = cmp.Or(s.Stays, room.Obstacle, d.unsized(room), d.restsUntil(s.Host))
		if len(marked) > 0 && s.member.Mark != TheirMark {
			// Cluster API takes a Machine that someone else has marked, whichever is chosen here.
			s.obstacle = fmt.Sprintf("No other is considered while Machine %s has the annotation cluster.x-k8s.io/delete-machine.", marked[0].Machine)
		}
	}
}

// unsized names a pod of which nothing is known. Thresholds and schedules say themselves when hosts are needed.
func (d *decider) unsized(room *placement.Room) string {
	i := slices.IndexFunc(room.Pods, func(pod *placement.Pod) bool { return pod.Unsized })
	if i < 0 || !d.plain() || len(d.Spec.Schedules) > 0 {
		return ""
	}
	return fmt.Sprintf("Pod %s is not moved, because nothing tells its size: that takes a request for CPU or memory, or its measured use. %s",
		room.Pods[i].Name, cmp.Or(d.Placement.NoUsage, "It has not been measured yet."))
}

// restsUntil says that a host has had its cycles for the day.
func (d *decider) restsUntil(host Host) string {
	most, recent := int(d.Spec.MaxCyclesPerDay), host.Cycles.InDayBefore(d.now)
	if most == 0 || len(recent) < most {
		return ""
	}
	free := recent[len(recent)-most].Add(24 * time.Hour)
	d.againAt(free)
	return fmt.Sprintf("Host %s has had its maxCyclesPerDay, and stays on until %s.", host.Name, free.UTC().Format(windowTime))
}

// firstToGo has a host that has just been marked keep its place, so that noise does not move the mark around.
func (o *outlook) firstToGo(a, b *slot) int {
	mark := func(s *slot) Mark {
		if s.member == nil {
			return Unmarked
		}
		return s.member.Mark
	}
	if order := cmp.Or(compareBool(b.stuck(), a.stuck()), cmp.Compare(a.Priority, b.Priority), cmp.Compare(b.Watts, a.Watts), cmp.Compare(mark(b), mark(a))); order != 0 {
		return order
	}
	if a.pool.plain() && b.pool.plain() {
		if order := a.lastNeeded.Compare(b.lastNeeded); order != 0 {
			return order
		}
	}
	if order := cmp.Or(cmp.Compare(a.load, b.load), cmp.Compare(len(o.layout.Rooms[a.room].Pods), len(o.layout.Rooms[b.room].Pods))); order != 0 {
		return order
	}
	return strings.Compare(a.Name, b.Name)
}

// present returns the hosts that serve now, and with them those that are coming, if any are given.
func (o *outlook) present(coming []Host) *trial {
	t := &trial{Packing: o.layout.Packing(o.filled...), on: make([]bool, len(o.slots)), sizes: map[*decider]int32{}, offered: make([]float64, len(o.peaks))}
	isComing := map[string]bool{}
	for _, host := range coming {
		if room, found := o.layout.Find(host.Node); found {
			isComing[host.Name] = true
			t.Open(room)
		}
	}
	for _, s := range o.slots {
		if t.on[s.index] = s.member != nil || isComing[s.Name]; t.on[s.index] {
			t.sizes[s.pool], t.total, t.watts = t.sizes[s.pool]+1, t.total+1, t.watts+s.Watts
		} else {
			// An idle host that nobody has claimed goes by itself.
			t.Close(s.room)
		}
	}
	for _, d := range o.pools {
		if surplus := t.sizes[d] - d.out.Replicas; d.planned() && surplus > 0 {
			t.sizes[d], t.total = d.out.Replicas, t.total-surplus
		}
	}
	for i, peak := range o.peaks {
		for _, room := range peak.rooms {
			if t.IsOpen(room) {
				t.offered[i] += float64(o.layout.Rooms[room].Usable().Of(peak.resource))
			}
		}
	}
	t.Place(o.layout.Ahead)
	return t
}

func (t *trial) count(s *slot, sign int32, open bool) {
	t.on[s.index], t.sizes[s.pool], t.total, t.watts = sign > 0, t.sizes[s.pool]+sign, t.total+sign, t.watts+float64(sign)*s.Watts
	for _, share := range s.shares {
		if open {
			t.offered[share.peak] += float64(sign) * share.amount
		}
	}
}

// add switches a host on.
func (t *trial) add(s *slot) {
	t.Open(s.room)
	t.count(s, 1, true)
}

// drop switches a host off, or else changes nothing and says why not.
func (o *outlook) drop(t *trial, s *slot) verdict {
	if s.needed != "" {
		return verdict{s.needed, byPods}
	}
	d, wasOpen := s.pool, t.IsOpen(s.room)
	obstacle := cmp.Or(s.obstacle, d.strandedBefore(s, t.sizes[d], &o.layout.Rooms[s.room]))
	if why := o.overSignals(t, s); why != "" {
		return verdict{cmp.Or(obstacle, why), byLoad}
	}
	if v := o.overPeak(t, s); v.text != "" {
		return verdict{cmp.Or(obstacle, v.text), v.kind}
	}
	o.effort += len(o.layout.Rooms)
	// Thresholds say how full the hosts of their pool may be, but not those of others.
	stuck, undo := t.Empty(s.room, placement.Headroom(d.plain() || t.sizes[d] == 1))
	var v verdict
	switch floor := o.atFloor(t, d); {
	case stuck != nil && obstacle == "" && o.details < detailed:
		v, o.details = verdict{t.NoRoom(stuck), byPods}, o.details+1
	case stuck != nil:
		v = verdict{cmp.Or(obstacle, "Pod "+stuck.Name+" has nowhere to go."), byPods}
	case floor != "":
		v = verdict{floor, byFloor}
	case obstacle != "":
		v = verdict{obstacle, byObstacle}
	default:
		t.count(s, -1, wasOpen)
		return v
	}
	undo()
	return v
}

func (o *outlook) atFloor(t *trial, d *decider) string {
	if floor, why := d.floor(); t.sizes[d] <= floor {
		return why
	}
	if t.total <= o.MinAwakeHosts {
		return atMinAwake
	}
	return ""
}

// overPeak says that the others would not carry the pods, as they are or as they were not long ago.
func (o *outlook) overPeak(t *trial, s *slot) (lately verdict) {
	if !s.pool.plain() || !t.IsOpen(s.room) {
		return lately
	}
	for _, share := range s.shares {
		switch peak, left := &o.peaks[share.peak], t.offered[share.peak]-share.amount; {
		case share.amount == 0:
		case left < peak.latest():
			return verdict{o.describeDemand(s, peak.resource), byLoad}
		case left < peak.highest(o.holds[s.pool]) && lately.text == "":
			lately = verdict{"It is kept for a recent peak in the demand for " + string(peak.resource) + ".", byPeak}
		}
	}
	return lately
}

func (o *outlook) describeDemand(s *slot, resource corev1.ResourceName) string {
	short := cmp.Or(overLimit[resource], "too few of "+string(resource))
	if pods := o.layout.Rooms[s.room].Pods; len(pods) > 0 {
		return "It runs pod " + pods[0].Name + ", and without it the other Nodes would have " + short + "."
	}
	return "Without it the other Nodes would have " + short + "."
}

var overLimit = map[corev1.ResourceName]string{
	corev1.ResourceCPU:    fmt.Sprintf("over %d%% of their cpu in use", placement.CPULimit),
	corev1.ResourceMemory: fmt.Sprintf("over %d%% of their memory in use", placement.MemoryLimit),
}

// overSignals says which of the pool's signals would not let this host go after the others that do.
func (o *outlook) overSignals(t *trial, s *slot) string {
	d := s.pool
	if len(d.gauges) == 0 {
		return ""
	}
	leaving := map[string]bool{}
	var joining []Host
	for _, other := range o.slots {
		switch {
		case other.pool != d:
		case other.member != nil && !t.on[other.index]:
			leaving[other.Name] = true
		case other.member == nil && t.on[other.index] && other != s:
			joining = append(joining, other.Host)
		}
	}
	for _, g := range d.gauges {
		if len(g.working) == 1 && g.working[0] == s.member && len(d.members(Serving)) > 1 {
			return fmt.Sprintf("Host %s is the only one whose Node is not cordoned.", s.Name)
		}
		if len(leaving) > 0 && g.down > 0 && g.without(leaving, joining) >= g.down {
			return fmt.Sprintf("Once others have gone, %s will not be below %s.", g.name, g.show(g.down))
		}
	}
	leaving[s.Name] = true
	for i, g := range d.gauges {
		if g.without(leaving, joining) >= g.up {
			return fmt.Sprintf("With one host fewer, %s would not stay under %s.", g.name, g.show(g.up))
		}
		if g.down == 0 && i < len(d.memory.demands) && g.spread(d.memory.demands[i].highest(o.holds[d]), leaving, joining) >= g.up {
			return fmt.Sprintf("With one host fewer, %s would not have stayed under %s at its recent peak.", g.name, g.show(g.up))
		}
	}
	return ""
}

// settle drops the hosts of some pools that can be spared, the hungriest first, and then looks for swaps.
func (o *outlook) settle(t *trial, of func(*decider) bool) *trial {
	for _, s := range o.slots {
		if s.member != nil && of(s.pool) {
			s.verdict = o.drop(t, s)
		}
	}
	o.details, o.effort = math.MaxInt, 0
	defer func() { o.details = 0 }()
	return o.improve(t, of)
}

// watts returns the draw now and in the end, unless any of it is a guess.
func (o *outlook) watts(end *trial) *Watts {
	var w Watts
	for _, s := range o.slots {
		if (s.member != nil || end.on[s.index]) && s.Guessed {
			return nil
		}
		if s.member != nil {
			w.Now += s.Watts
		}
		if end.on[s.index] {
			w.Planned += s.Watts
		}
	}
	return &w
}

// tell says of each host what the end state has for it.
func (o *outlook) tell(end *trial, coming *trial) {
	for _, s := range o.slots {
		switch on := end.on[s.index]; {
		case s.member == nil && on && !coming.on[s.index]:
			o.intend(s.Name, infrav1.IntentWake, "It draws less than the hosts that it would let sleep.")
		case s.member == nil:
		case on:
			o.intend(s.Name, infrav1.IntentStay, cmp.Or(s.verdict.text, "It draws less than the hosts that it lets sleep."))
		default:
			o.intend(s.Name, infrav1.IntentSleep, cmp.Or(s.pool.delay(s), "It can be spared."))
		}
	}
}
