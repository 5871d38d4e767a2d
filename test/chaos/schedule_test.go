package chaos

import (
	"cmp"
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
// once, in quick succession. Any other, and the demand for hosts, never end.
func schedule(seed uint64, size int, brief bool) (faults, demand []lane) {
	var stream uint64
	newLane := func(serial bool, deal func(*rand.Rand) iter.Seq[event]) lane {
		stream++
		return lane{deal(rand.New(rand.NewPCG(seed, stream))), serial}
	}
	for _, d := range decks {
		faults = append(faults, newLane(d.serial, func(random *rand.Rand) iter.Seq[event] { return d.deal(random, size, brief) }))
	}
	for _, m := range models {
		demand = append(demand, newLane(true, func(random *rand.Rand) iter.Seq[event] { return swing(random, m, size, brief) }))
		for i := range size {
			demand = append(demand, newLane(true, func(random *rand.Rand) iter.Seq[event] { return calls(random, m, i) }))
		}
	}
	return faults, demand
}

// deck is faults that are shuffled and dealt, again and again, so that none is left out for long.
type deck struct {
	faults []*fault
	serial bool
	// gap is the mean time between two.
	gap time.Duration
}

// briefGap is the gap of a brief schedule, between faults that have no time of their own in it.
const briefGap = 400 * time.Millisecond

func hasLoner(m model) bool {
	return slices.ContainsFunc(decks, func(d deck) bool {
		return slices.ContainsFunc(d.faults, func(f *fault) bool { return f.alone == m.name })
	})
}

func (d deck) deal(random *rand.Rand, size int, brief bool) iter.Seq[event] {
	gap := d.gap
	if brief {
		gap = briefGap
	}
	return func(yield func(event) bool) {
		for at := time.Duration(0); ; {
			for _, f := range d.shuffle(random, brief) {
				at += between(random, gap/2, gap*3/2)
				e := event{at: at, fault: f, index: random.IntN(size), lasts: between(random, f.lasts/4, f.lasts), number: random.IntN(1 << 30)}
				if brief {
					e.at, e.lasts = max(at, f.briefAt), e.lasts/2
				}
				if f.fits != nil {
					fitting := slices.DeleteFunc(slices.Clone(models), func(m model) bool { return !f.fits(m) })
					e.model = fitting[random.IntN(len(fitting))]
				}
				if brief && f.alone != "" {
					e.model, e.index = models[slices.IndexFunc(models, func(m model) bool { return m.name == f.alone })], 0
				} else if brief && hasLoner(e.model) {
					e.index = max(e.index, min(1, size-1))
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

func (d deck) shuffle(random *rand.Rand, brief bool) []*fault {
	faults := slices.Clone(d.faults)
	random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
	if brief {
		faults = slices.DeleteFunc(faults, func(f *fault) bool { return f.slow })
		slices.SortStableFunc(faults, func(a, b *fault) int { return cmp.Compare(a.briefAt, b.briefAt) })
	}
	return faults
}

// swing takes a pool down and up, and sometimes changes its mind before the hosts can follow.
func swing(random *rand.Rand, m model, size int, brief bool) iter.Seq[event] {
	// A Machine costs Cluster API and the API server about a second of processor time.
	low, high := 50*time.Second, 16*time.Second
	if brief {
		low, high = low/5, high/2
	}
	return func(yield func(event) bool) {
		at := between(random, 0, high)
		for up := random.IntN(2) == 0; ; up = !up {
			replicas, stays := 0, between(random, low/2, low)
			switch {
			case random.IntN(6) == 0:
				replicas, stays = random.IntN(size+2), between(random, 0, 4*time.Second)
			case up:
				replicas, stays = 1+random.IntN(size), between(random, high/4, high)
			}
			if !yield(event{at: at, fault: scaling, model: m, number: replicas}) {
				return
			}
			at += stays
		}
	}
}

// calls keeps a host cycling while it has no Machine.
func calls(random *rand.Rand, m model, index int) iter.Seq[event] {
	return func(yield func(event) bool) {
		for at := between(random, 0, 4*time.Second); yield(event{at: at, fault: calling, model: m, index: index, number: random.Int()}); {
			at += between(random, 3*time.Second, 11*time.Second)
		}
	}
}

func between(random *rand.Rand, least, most time.Duration) time.Duration {
	return (least + time.Duration(random.Int64N(int64(most-least)+1))).Round(10 * time.Millisecond)
}

func TestScheduleFollowsFromItsSeedAlone(t *testing.T) {
	g := NewWithT(t)
	opening := func(seed uint64) (lines []string) {
		faults, demand := schedule(seed, 4, false)
		for _, l := range slices.Concat(faults, demand) {
			for e := range l.events {
				if e.at > 20*time.Minute {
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

func TestFaultsThatMustBeAloneShareNoHostInABriefSchedule(t *testing.T) {
	for seed := range uint64(20) {
		var struck []string
		faults, _ := schedule(seed, 2, true)
		for _, l := range faults {
			for e := range l.events {
				if e.host() != "" && e.index == 0 && hasLoner(e.model) {
					struck = append(struck, e.fault.name)
				}
			}
		}
		NewWithT(t).Expect(struck).To(ConsistOf("a host with a BMC dies until its pod is freed", "a PowerHost is deleted"), "seed %d", seed)
	}
}
