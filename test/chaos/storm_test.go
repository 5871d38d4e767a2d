package chaos

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/checker"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/lab"
)

const (
	// strikeLimit bounds one fault, with its waits for an occasion and for the API server.
	strikeLimit = 3 * time.Minute
	// stallLimit is how long a long run may go without a cycle.
	stallLimit = 4 * time.Minute
)

// storm is a site with managers, hosts and faults.
type storm struct {
	*site
	managers *managers
	link     *lab.Link
	// hosts are those of the pools.
	hosts []*host
	// witnesses are in no pool, and only a cut of the link strikes them. The first is awake.
	witnesses [2]*host
	cutting   sync.Mutex
	// patient has the operator leave resting hosts to recover by themselves.
	patient atomic.Bool
	log     *os.File

	mu     sync.Mutex
	counts map[string]int
}

// newStorm returns one whose pools are getting their first Machines. Half of the hosts ran when they were enrolled.
func newStorm(t *testing.T) *storm {
	t.Helper()
	ctx, s := t.Context(), &storm{counts: map[string]int{}}
	s.site = newSite(t, providerNamespace, checker.Options{
		Namespace: "storm", Patience: 25 * time.Second,
		Report: func(v checker.Violation) { t.Errorf("seed %d: %s", *seed, s.checker.Explain(v)) },
	})
	var err error
	s.log, err = os.Create(filepath.Join(theLab.Dir, "faults.log"))
	s.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = s.log.Close() })

	for _, m := range models {
		for i := range *poolSize {
			s.hosts = append(s.hosts, s.newHost(hostName(m, i), m))
		}
	}
	s.witnesses = [2]*host{
		s.newHost("witness-redfish", model{name: "none", redfish: true}), s.newHost("witness-lan", model{name: "none", wakeOnLAN: true, ssh: true}),
	}
	s.witnesses[0].object.Spec.Mode, s.witnesses[1].object.Spec.Mode = infrav1.ModeAlwaysOn, infrav1.ModeAlwaysOff
	s.check()
	s.link = s.adopt()
	all := slices.Concat(s.hosts, s.witnesses[:])
	for i, h := range all {
		if i%2 == 0 {
			h.start()
		} else {
			s.create(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: h.Name()}})
		}
	}
	s.managers = s.startManagers()
	for _, h := range all {
		for _, secret := range h.secrets {
			s.create(secret.DeepCopy())
		}
		s.Expect(h.editNode(ctx, always(checker.Mark))).To(Succeed())
		s.Expect(h.enrol(ctx)).To(Succeed())
	}
	for _, m := range models {
		s.addPool(m, (*poolSize+3)/4)
	}
	s.Eventually(func() int { return s.checker.Counts().Provisions }).Should(BeNumerically(">", 0))
	return s
}

// rage follows the schedule until there have been enough cycles, or to its end, and returns when every fault is mended.
func (s *storm) rage() {
	ctx, stop := context.WithCancel(s.t.Context())
	defer stop()
	began := time.Now()
	faults, demand := schedule(*seed, *poolSize, *cycles == 0)
	var striking, demanding sync.WaitGroup
	for _, l := range demand {
		demanding.Go(func() { s.follow(ctx, began, l) })
	}
	for _, l := range faults {
		striking.Go(func() { s.follow(ctx, began, l) })
	}
	if *cycles > 0 {
		s.awaitCycles(began)
		stop()
	}
	striking.Wait()
	stop()
	demanding.Wait()
}

func (s *storm) awaitCycles(began time.Time) {
	for done, moved, told := 0, began, began; !s.enough(done) && !s.t.Failed() && pause(s.t.Context(), poll); {
		if now := s.checker.Counts().Cycles; now > done {
			done, moved = now, time.Now()
		}
		if time.Since(moved) > stallLimit {
			s.t.Errorf("seed %d: no host has cycled for %s", *seed, stallLimit)
		}
		if time.Since(told) > 30*time.Second {
			told = time.Now()
			s.t.Logf("%4.0fs: %d cycles", time.Since(began).Seconds(), done)
		}
	}
}

// enough reports whether there have been the cycles, each fault has struck, and the leader could show a leak.
func (s *storm) enough(done int) bool {
	leader := s.managers.leader()
	return done >= *cycles && len(s.neverStruck()) == 0 && leader != nil && done-leader.cyclesAtElection >= *cycles/10
}

// neverStruck names the faults of this run's schedule that have yet to strike.
func (s *storm) neverStruck() (names []string) {
	tally := s.tally()
	for _, d := range decks {
		for _, f := range d.faults {
			if tally[f.name] == 0 && (*cycles > 0 || !f.slow) {
				names = append(names, f.name)
			}
		}
	}
	return names
}

func (s *storm) follow(ctx context.Context, began time.Time, l lane) {
	var striking sync.WaitGroup
	defer striking.Wait()
	for e := range l.events {
		if ctx.Err() != nil || !pause(ctx, time.Until(began.Add(e.at))) {
			return
		}
		striking.Go(func() { s.strike(e) })
		if l.serial {
			striking.Wait()
		}
	}
}

func (s *storm) strike(e event) {
	tell := func(what string) {
		fmt.Fprintf(s.log, "%s %-7s %s\n", time.Now().Format("15:04:05.000"), what, e)
		if e.fault != scaling && (e.fault != calling || what == "ends") {
			s.checker.Note(e.host(), fmt.Sprintf("fault %s: %s", what, e.fault.name))
		}
	}
	// Only a manager that lives through many cycles can show a leak.
	if e.fault.endsManager && *cycles > 0 && s.checker.Counts().Cycles > *cycles*3/4 && s.tally()[e.fault.name] > 0 {
		tell("skipped")
		return
	}
	ctx, cancel := context.WithTimeout(s.t.Context(), strikeLimit)
	defer cancel()
	one := strike{event: e, storm: s}
	if i := slices.IndexFunc(s.hosts, func(h *host) bool { return h.Name() == e.host() }); i >= 0 {
		one.target = s.hosts[i]
	}
	tell("begins")
	switch err := e.fault.strike(ctx, one); {
	case errors.Is(err, errNotNow):
		tell("missed")
	case err != nil:
		s.t.Errorf("seed %d: %s: %v", *seed, e, err)
	default:
		tell("ends")
		s.count(e.fault.name)
	}
}

func (s *storm) count(what string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.counts[what]++
}

func (s *storm) tally() map[string]int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.counts)
}

func (s *storm) describeTally() string {
	var text strings.Builder
	tally := s.tally()
	for _, what := range slices.Sorted(maps.Keys(tally)) {
		fmt.Fprintf(&text, "\n%5d  %s", tally[what], what)
	}
	return text.String()
}
