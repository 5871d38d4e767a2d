package chaos

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/lab"
)

// elections are the flags of the two managers. The first is soon replaced when
// it dies, and the second outlasts a restart of the API server.
var elections = [2][]string{
	{"--leader-elect-lease-duration=4s", "--leader-elect-renew-deadline=3s", "--leader-elect-retry-period=500ms"},
	{"--leader-elect-lease-duration=12s", "--leader-elect-renew-deadline=11s", "--leader-elect-retry-period=500ms"},
}

var (
	elected = regexp.MustCompile(`(?i)successfully acquired lease`)
	crash   = regexp.MustCompile(`(?m)^(panic: |fatal error: |.*DATA RACE|.*Observed a panic).*`)
)

// manager is one process.
type manager struct {
	*lab.Process
	name, profiler string
	// cyclesAtElection is how many power cycles came before it led.
	cyclesAtElection int
	doomed           bool
}

// managers keeps two running, as a Deployment would.
type managers struct {
	t    *testing.T
	site *site

	mu      sync.Mutex
	current [2]*manager
	all     []*manager
	leading *manager
}

// startManagers returns when the first leads.
func (s *site) startManagers() *managers {
	ms := &managers{t: s.t, site: s}
	ctx := s.t.Context()
	var running sync.WaitGroup
	s.t.Cleanup(func() {
		running.Wait()
		ms.checkLogs()
	})
	running.Go(func() { ms.supervise(ctx, 0) })
	s.Eventually(ms.leader).ShouldNot(BeNil(), "no manager came to lead")
	running.Go(func() { ms.supervise(ctx, 1) })
	return ms
}

func (ms *managers) supervise(ctx context.Context, slot int) {
	for n := 1; ctx.Err() == nil; n++ {
		m := &manager{name: fmt.Sprintf("manager-%c%d", 'a'+slot, n)}
		err := insist(ctx, func() (err error) {
			if m.profiler, err = theLab.ReserveAddress(ctx); err != nil {
				return err
			}
			m.Process, err = theLab.StartManager(ctx, lab.ManagerOptions{Name: m.name, Program: *program, Args: append([]string{
				"--namespace", ms.site.name, "--agent-image", "example.com/powerhost:test", "--profiler-address", m.profiler, "--leader-elect",
				// With timeouts of seconds, no host can wait for a worker.
				"--concurrency=50",
			}, elections[slot]...)})
			return err
		})
		if err != nil {
			ms.t.Logf("%s did not start: %v", m.name, err)
			return
		}
		ms.mu.Lock()
		ms.current[slot], ms.all = m, append(ms.all, m)
		ms.mu.Unlock()

		if await(ctx, func() bool { return m.Exited() || elected.MatchString(m.Log()) }) && !m.Exited() {
			ms.mu.Lock()
			ms.leading, m.cyclesAtElection = m, ms.site.checker.Counts().Cycles
			ms.mu.Unlock()
			ms.site.checker.Note("", m.name+" is elected")
		}
		ended := await(ctx, m.Exited)
		m.Kill()
		ms.mu.Lock()
		if ended && !m.doomed && !strings.Contains(m.Log(), "leader election lost") {
			ms.t.Errorf("seed %d: %s ended by itself", *seed, m.name)
		}
		ms.mu.Unlock()
	}
}

// leader returns nil between two.
func (ms *managers) leader() *manager {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	if ms.leading == nil || ms.leading.Exited() {
		return nil
	}
	return ms.leading
}

// depose ends the leader once the other is ready to take over, and returns when a successor leads.
func (ms *managers) depose(ctx context.Context, end func(*manager)) error {
	var old *manager
	ready := await(ctx, func() bool {
		old = ms.leader()
		ms.mu.Lock()
		defer ms.mu.Unlock()
		for _, m := range ms.current {
			if old == nil || m == nil || m.Exited() {
				return false
			}
		}
		old.doomed = true
		return true
	})
	if ready {
		end(old)
	}
	if !ready || !await(ctx, func() bool { return ms.leader() != nil }) {
		return fmt.Errorf("waiting for a manager to lead: %w", ctx.Err())
	}
	return nil
}

func (ms *managers) checkLogs() {
	for _, m := range ms.all {
		log := m.Log()
		if line := crash.FindString(log); line != "" {
			ms.t.Errorf("seed %d: %s logged: %s", *seed, m.name, line)
		}
		if strings.Contains(log, password) {
			ms.t.Errorf("seed %d: %s logged a password", *seed, m.name)
		}
	}
}
