package placement

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Batch is pods that are alike. They use what they request, and ask nothing else of a Node.
type Batch struct {
	Pods int
	Each Amounts
}

// Model lays out pods that exist only as numbers, far faster than a Cluster could.
type Model struct {
	empty Layout
	rules *rules
}

// NewModel returns that of some Nodes.
func NewModel(nodes []corev1.Node) *Model {
	b := (&Cluster{}).build(nodes)
	return &Model{empty: b.Layout, rules: b.rulesOf(&corev1.Pod{}, nil)}
}

// Find returns the number of a room.
func (m *Model) Find(node string) (room int, found bool) { return m.empty.Find(node) }

// Layout spreads the pods over the open rooms by their CPU, as the scheduler would. Those that fit none wait.
func (m *Model) Layout(open []bool, batches ...Batch) *Layout {
	l := &Layout{Rooms: slices.Clone(m.empty.Rooms), byName: m.empty.byName}
	for i := range l.Rooms {
		l.Rooms[i].Open, l.Rooms[i].Obstacle = open[i], ""
	}
	var reaches []*Reach
	for n, batch := range batches {
		batch.Each.Pods = 1
		rooms := newRoomSet(l.Rooms, func(room int) bool { return l.Rooms[room].Capacity.holds(&batch.Each, &Amounts{}) })
		i := slices.IndexFunc(reaches, func(other *Reach) bool { return slices.Equal(other.rooms, rooms) })
		if i < 0 {
			i, reaches = len(reaches), append(reaches, newReach(rooms))
		}
		name := "batch-" + strconv.Itoa(n)
		l.spread(batch.Pods, Pod{
			Name: name, Workload: types.UID(name), Reach: reaches[i], rules: m.rules, home: -1,
			footprint: footprint{requests: batch.Each, use: batch.Each.Size, size: batch.Each.Size},
		})
	}
	for i := range l.Rooms {
		l.Rooms[i].addDemand()
	}
	l.sumDemands(reaches)
	return l
}

func (l *Layout) spread(count int, like Pod) {
	var cpu int64
	takes := func(room int) bool { return l.Rooms[room].Open && like.Reach.rooms.has(room) }
	for i := range l.Rooms {
		if takes(i) {
			cpu += l.Rooms[i].Capacity.CPU
		}
	}
	// The pods of one room are one and the same.
	left, residents := count, make([]Pod, len(l.Rooms))
	put := func(room, most int) {
		r := &l.Rooms[room]
		residents[room], r.Pods = like, slices.Grow(r.Pods, most+1)
		residents[room].home = room
		for ; most > 0 && left > 0 && r.Capacity.holds(&like.requests, &r.own.requested); most, left = most-1, left-1 {
			if r.Pods = append(r.Pods, &residents[room]); like.Reach.Count > 1 {
				r.own = r.own.with(&like.footprint)
			} else {
				r.fix(&like.footprint)
			}
		}
	}
	for i := range l.Rooms {
		if takes(i) && cpu > 0 {
			put(i, int(int64(count)*l.Rooms[i].Capacity.CPU/cpu))
		}
	}
	for before := 0; left > 0 && left != before; {
		before = left
		for i := range l.Rooms {
			if left > 0 && takes(i) {
				put(i, 1)
			}
		}
	}
	for range left {
		l.Waiting = append(l.Waiting, new(like))
	}
}
