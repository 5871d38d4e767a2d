package placement

import (
	"crypto/sha256"
	"fmt"
	"math/bits"
)

// roomSet has a bit for each room of a Layout.
type roomSet []byte

func newRoomSet(rooms []Room, has func(int) bool) roomSet {
	set := make(roomSet, (len(rooms)+7)/8)
	for i := range rooms {
		if has(i) {
			set[i/8] |= 1 << (i % 8)
		}
	}
	return set
}

func (s roomSet) has(room int) bool { return s[room/8]&(1<<(room%8)) != 0 }

func (s roomSet) within(other roomSet) bool {
	for i := range s {
		if s[i]&^other[i] != 0 {
			return false
		}
	}
	return true
}

// Reach is the Nodes, awake or asleep, on which some pods could run.
type Reach struct {
	Count int
	rooms roomSet
	// counted and used are of the pods that run and have just this reach.
	counted Amounts
	used    Size
}

func newReach(rooms roomSet) *Reach {
	r := &Reach{rooms: rooms}
	for _, b := range rooms {
		r.Count += bits.OnesCount8(b)
	}
	return r
}

// Demand is what the running pods need that have a choice of Nodes, and no other choice than these.
type Demand struct {
	// Key is the same in another Layout if the Nodes are.
	Key   string
	Nodes []string
	// Counted takes each pod at the greater of its request and its measured use.
	Counted Amounts
	Used    Size
}

// addDemand counts a room's pods. One pod cannot be split, and requests alone do no harm
// on a Node that has taken them, so only the use of several pods counts beyond the room's headroom.
func (r *Room) addDemand() {
	usable, unused := r.Usable().Size, r.Unused()
	capped := func(pod *Pod) Size { return Size{min(pod.use.CPU, unused.CPU), min(pod.use.Memory, unused.Memory)} }
	var counted, used Size
	for _, pod := range r.Pods {
		if pod.Reach.Count > 1 {
			counted, used = counted.plus(pod.size), used.plus(capped(pod))
		}
	}
	share := func(amount, sum, most int64) int64 {
		if sum <= most {
			return amount
		}
		return int64(float64(amount) * float64(most) / float64(sum))
	}
	for _, pod := range r.Pods {
		if reach := pod.Reach; reach.Count > 1 {
			amounts := pod.requests
			amounts.CPU = share(pod.size.CPU, counted.CPU, usable.CPU+max(used.CPU-unused.CPU, 0))
			amounts.Memory = share(pod.size.Memory, counted.Memory, usable.Memory+max(used.Memory-unused.Memory, 0))
			reach.counted, reach.used = reach.counted.plus(amounts), reach.used.plus(capped(pod))
		}
	}
}

func (l *Layout) sumDemands(reaches []*Reach) {
	for _, reach := range reaches {
		if reach.counted.Pods == 0 {
			continue
		}
		var demand Demand
		for _, other := range reaches {
			if other.counted.Pods > 0 && other.rooms.within(reach.rooms) {
				demand.Counted, demand.Used = demand.Counted.plus(other.counted), demand.Used.plus(other.used)
			}
		}
		var names []byte
		for i := range l.Rooms {
			if reach.rooms.has(i) {
				demand.Nodes, names = append(demand.Nodes, l.Rooms[i].Name), append(append(names, l.Rooms[i].Name...), 0)
			}
		}
		demand.Key = fmt.Sprintf("%.8x", sha256.Sum256(names))
		l.Demands = append(l.Demands, demand)
	}
}
