package simulation_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/checker"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation"
)

var (
	firstSeed    = flag.Uint64("seed", 1, "the seed of the first history")
	cyclesWanted = flag.Int("cycles", 3000, "how many power cycles the histories must add up to; 1 runs one history")
	processes    = flag.Int("processes", 0, "how many processes share the histories, each on one core; the default is one for each core")
	verbose      = flag.Bool("manager-log", false, "print the manager's log before a violation")
)

// workerVariable makes a process of the test binary run the seeds that it reads from its standard input.
const workerVariable = "POWERHOST_SIMULATION_WORKER"

// TestPromisesHoldInRandomHistories runs each history in a process with one thread, since
// virtual time advances only when all goroutines wait, and hand-overs between cores cost more than they gain.
func TestPromisesHoldInRandomHistories(t *testing.T) {
	if os.Getenv(workerVariable) != "" {
		serveHistories(t)
		return
	}
	began, total := time.Now(), &tally{next: *firstSeed, faults: map[string]int{}}
	var workers sync.WaitGroup
	for range min(cmp.Or(*processes, runtime.GOMAXPROCS(0)), *cyclesWanted) {
		workers.Go(func() { employWorker(t, total) })
	}
	workers.Wait()
	t.Log(total.describe(time.Since(began)))

	if g := NewWithT(t); !t.Failed() && *cyclesWanted >= 3000 {
		counts := total.counts
		g.Expect([]int{
			counts.PowerCuts, counts.PlugCuts, counts.Joins, counts.Resets, counts.NodesDeleted, counts.NodesOutOfService,
			counts.NodesPutBack, counts.Evictions, counts.MachinesDeleted, counts.Remediations, counts.HandOvers, counts.Swaps,
			counts.Sheds, counts.WakesUnderCeiling, counts.Freezes,
		}).To(HaveEach(BeNumerically(">", 0)), "the histories hardly put the provider to the test")
	}
}

func serveHistories(t *testing.T) {
	t.Helper()
	outcomes := json.NewEncoder(os.NewFile(3, "outcomes"))
	for seeds := json.NewDecoder(os.Stdin); !t.Failed(); {
		var seed uint64
		if seeds.Decode(&seed) != nil {
			return
		}
		NewWithT(t).Expect(outcomes.Encode(simulation.History(t, seed, simulation.HistoryOptions{Verbose: *verbose}))).To(Succeed())
	}
}

func employWorker(t *testing.T, total *tally) {
	t.Helper()
	worker := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-manager-log="+strconv.FormatBool(*verbose))
	worker.Env = append(os.Environ(), workerVariable+"=1", "GOMAXPROCS=1", "GOGC=800")
	var said bytes.Buffer
	answers, answersEnd, pipeErr := os.Pipe()
	worker.Stdout, worker.Stderr, worker.ExtraFiles = &said, &said, []*os.File{answersEnd}
	seeds, err := worker.StdinPipe()
	if err := errors.Join(pipeErr, err, worker.Start(), answersEnd.Close()); err != nil {
		t.Errorf("starting a worker: %v", err)
		return
	}
	defer answers.Close()

	var seed uint64
	for outcomes := json.NewDecoder(answers); !t.Failed(); {
		var more bool
		if seed, more = total.take(seed); !more {
			break
		}
		var outcome simulation.Outcome
		if _, err := fmt.Fprintln(seeds, seed); err != nil || outcomes.Decode(&outcome) != nil {
			break
		}
		total.add(outcome)
		if len(outcome.Violations) > 0 {
			t.Errorf("%s\n%s", reproduce(seed), strings.Join(outcome.Violations, "\n"))
		}
	}
	if err := errors.Join(seeds.Close(), worker.Wait()); err != nil {
		t.Errorf("%s\n%v\n%s", reproduce(seed), err, &said)
	}
}

func reproduce(seed uint64) string {
	return fmt.Sprintf("Seed %d failed. To see it again: make simulate SEED=%d CYCLES=1", seed, seed)
}

// tally hands out the seeds, and adds up what came of them.
type tally struct {
	mu        sync.Mutex
	next      uint64
	histories int
	counts    checker.Counts
	faults    map[string]int
	virtual   time.Duration
}

// take returns the next seed, or the last one and false if there have been enough cycles.
func (t *tally) take(last uint64) (uint64, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts.Cycles >= *cyclesWanted {
		return last, false
	}
	t.next++
	return t.next - 1, true
}

func (t *tally) add(outcome simulation.Outcome) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.histories++
	t.counts.Add(outcome.Counts)
	t.virtual += outcome.Lasted
	for name, n := range outcome.Faults {
		t.faults[name] += n
	}
}

func (t *tally) describe(took time.Duration) string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(t.faults)) {
		fmt.Fprintf(&text, "\n%7d  %s", t.faults[name], name)
	}
	fmt.Fprintf(&text, "\n%+v\n%d power cycles in %d histories from seed %d: %.0f days in %s, %.1f ms a cycle",
		t.counts, t.counts.Cycles, t.histories, *firstSeed, t.virtual.Hours()/24, took.Round(time.Second/10), took.Seconds()*1000/float64(max(t.counts.Cycles, 1)))
	return text.String()
}
