package chaos

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

// event is one entry of a schedule.
type event struct {
	at    time.Duration
	fault *fault
	// model and index name the host, or model the pool.
	model model
	index int
	lasts time.Duration
	// number is the replicas of a pool, or whatever else the fault leaves to chance.
	number int
}

func (e event) host() string {
	if e.fault.fits == nil {
		return ""
	}
	return hostName(e.model, e.index)
}

func hostName(m model, index int) string { return fmt.Sprintf("%s-%d", m.name, index+1) }

func (e event) String() string {
	text := fmt.Sprintf("%7.2fs %s", e.at.Seconds(), e.fault.name)
	switch {
	case e.fault == scaling:
		return fmt.Sprintf("%s: %s to %d", text, e.model.name, e.number)
	case e.host() != "":
		text += ": " + e.host()
	}
	if e.lasts > 0 {
		text += fmt.Sprintf(", for %s", e.lasts)
	}
	return text
}

// lane is a part of the schedule. Its events are in order.
type lane struct {
	events iter.Seq[event]
	// serial has each event wait for the one before to end.
	serial bool
}

// schedule is a function of its arguments alone. A brief one has each fault
// once, in quick succession. Any other, and the changes of replicas, never end.
func schedule(seed uint64, size int, brief bool) (faults, replicas []lane) {
	var stream uint64
	newLane := func(serial bool, deal func(*rand.Rand) iter.Seq[event]) lane {
		stream++
		return lane{deal(rand.New(rand.NewPCG(seed, stream))), serial}
	}
	for _, d := range decks {
		faults = append(faults, newLane(d.serial, func(random *rand.Rand) iter.Seq[event] { return d.deal(random, size, brief) }))
	}
	for _, m := range models {
		replicas = append(replicas, newLane(true, func(random *rand.Rand) iter.Seq[event] { return swing(random, m, size) }))
	}
	return faults, replicas
}

// deck is faults that are shuffled and dealt, again and again, so that none is left out for long.
type deck struct {
	faults []*fault
	serial bool
	// gap and briefGap are the mean times between two.
	gap, briefGap time.Duration
}

func (d deck) deal(random *rand.Rand, size int, brief bool) iter.Seq[event] {
	gap := d.gap
	if brief {
		gap = d.briefGap
	}
	return func(yield func(event) bool) {
		for at := time.Duration(0); ; {
			for _, i := range random.Perm(len(d.faults)) {
				f := d.faults[i]
				if brief && f.slow {
					continue
				}
				at += between(random, gap/2, gap*3/2)
				e := event{at: at, fault: f, index: random.IntN(size), lasts: between(random, f.lasts/4, f.lasts), number: random.IntN(1 << 30)}
				if brief {
					e.lasts /= 2
				}
				if f.fits != nil {
					fitting := slices.DeleteFunc(slices.Clone(models), func(m model) bool { return !f.fits(m) })
					e.model = fitting[random.IntN(len(fitting))]
				}
				if !yield(e) {
					return
				}
			}
			if brief {
				return
			}
		}
	}
}

// swing takes a pool down and up, mostly as fast as its hosts can follow, and sometimes faster.
func swing(random *rand.Rand, m model, size int) iter.Seq[event] {
	return func(yield func(event) bool) {
		at := between(random, 0, 3*time.Second)
		for up := false; ; up = !up {
			replicas, stays := 0, between(random, 4*time.Second, 7*time.Second)
			switch {
			case random.IntN(6) == 0:
				replicas, stays = random.IntN(size+2), between(random, 0, 4*time.Second)
			case up:
				replicas = size
			case m.keepsNode():
				// Cluster API tries for that long to delete the Node.
				stays += 10 * time.Second
			}
			if !yield(event{at: at, fault: scaling, model: m, number: replicas}) {
				return
			}
			at += stays
		}
	}
}

func between(random *rand.Rand, least, most time.Duration) time.Duration {
	return (least + time.Duration(random.Int64N(int64(most-least)+1))).Round(10 * time.Millisecond)
}

func TestScheduleFollowsFromItsSeedAlone(t *testing.T) {
	g := NewWithT(t)
	opening := func(seed uint64) (lines []string) {
		faults, replicas := schedule(seed, 4, false)
		for _, l := range slices.Concat(faults, replicas) {
			for e := range l.events {
				if e.at > 10*time.Minute {
					break
				}
				lines = append(lines, fmt.Sprint(e, e.number))
			}
		}
		return lines
	}
	first := opening(7)
	g.Expect(opening(7)).To(Equal(first))
	g.Expect(opening(8)).NotTo(Equal(first))
	for _, d := range decks {
		for _, f := range d.faults {
			g.Expect(first).To(ContainElement(ContainSubstring(f.name)))
		}
	}
}
