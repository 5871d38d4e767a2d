package chaos

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	. "github.com/onsi/gomega"
)

const (
	// These allow for a probe that is under way, and for the nine goroutines that start with a manager's first Event.
	spareGoroutines, spareSockets = 18, 2
	// sessionTimeout is a little more than ipmi_sim takes to forget a session whose end it was not told of.
	sessionTimeout = 35 * time.Second
)

// footprint is what a manager holds.
type footprint struct {
	goroutines, sockets int
	stacks              string
}

func (f footprint) String() string {
	return fmt.Sprintf("%d goroutines and %d sockets", f.goroutines, f.sockets)
}

// leaksBeside returns an error if f is more than a fresh manager needs for the same hosts.
func (f footprint) leaksBeside(fresh footprint) error {
	if f.goroutines > fresh.goroutines+spareGoroutines || f.sockets > fresh.sockets+spareSockets {
		return fmt.Errorf("seed %d: the manager holds %s, and a fresh one %s; their stacks are with the logs", *seed, f, fresh)
	}
	return nil
}

// footprint returns the least of several looks, since a leak is what never goes.
func (m *manager) footprint(ctx context.Context, looks int) (footprint, error) {
	var least footprint
	for i := range looks {
		now, err := m.look(ctx)
		if err != nil {
			return least, err
		}
		if i == 0 || now.goroutines < least.goroutines {
			least.goroutines, least.stacks = now.goroutines, now.stacks
		}
		if i == 0 || now.sockets < least.sockets {
			least.sockets = now.sockets
		}
		pause(ctx, poll)
	}
	return least, nil
}

func (m *manager) look(ctx context.Context) (f footprint, err error) {
	if f.sockets, err = m.Sockets(); err != nil {
		return f, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+m.profiler+"/debug/pprof/goroutine?debug=1", http.NoBody)
	if err != nil {
		return f, err
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return f, err
	}
	defer response.Body.Close()
	stacks, err := io.ReadAll(response.Body)
	if err != nil {
		return f, err
	}
	f.stacks = string(stacks)
	_, err = fmt.Sscanf(f.stacks, "goroutine profile: total %d", &f.goroutines)
	return f, err
}

// heldAtDevices names the hosts whose BMC has a session or a connection open.
func heldAtDevices(hosts []*host) (held []string, err error) {
	for _, h := range hosts {
		var open int
		switch {
		case h.redfish:
			open = h.redfishBMC.OpenSessions() + h.redfishBMC.OpenConnections()
		case h.ipmi:
			if open, err = h.ipmiBMC.OpenSessions(); err != nil {
				return nil, err
			}
		}
		if open > 0 {
			held = append(held, fmt.Sprintf("%s has %d", h.Name(), open))
		}
	}
	return held, nil
}

// checkLeaks needs the hosts to be at rest. It compares the leader with its successor.
func (s *storm) checkLeaks(faultsEnded time.Time) {
	ctx := s.t.Context()
	// A BMC ends a leaked session too in time, so only those that a fault may have left are waited for.
	s.Eventually(heldAtDevices).WithArguments(s.hosts).WithTimeout(max(aMoment, sessionTimeout-time.Since(faultsEnded))).
		Should(BeEmpty(), "seed %d: a BMC has sessions or connections open", *seed)

	veteran := s.managers.leader()
	s.Expect(veteran).NotTo(BeNil())
	held, err := veteran.footprint(ctx, 6)
	s.Expect(err).NotTo(HaveOccurred())
	lived := s.checker.Counts().Cycles - veteran.cyclesAtElection
	s.Expect(lived).To(BeNumerically(">=", *cycles/10), "the last manager has not lived long enough to show a leak")

	s.Expect(s.managers.depose(ctx, (*manager).Stop)).To(Succeed())
	successor := s.managers.leader()
	// It connects, and then calls on every host.
	s.Eventually(successor.Log).Should(ContainSubstring("powerhost-leases"))
	pause(ctx, 2*time.Second)
	fresh, err := successor.footprint(ctx, 6)
	s.Expect(err).NotTo(HaveOccurred())
	s.t.Logf("After %d cycles a manager holds %s, and a fresh one %s.", lived, held, fresh)
	for name, f := range map[string]footprint{veteran.name: held, successor.name: fresh} {
		s.Expect(os.WriteFile(filepath.Join(theLab.Dir, name+".goroutines"), []byte(f.stacks), 0o600)).To(Succeed())
	}
	s.Expect(held.leaksBeside(fresh)).To(Succeed())

	// Connections that the test leaves open show that a leak would be seen.
	for range 2 * spareGoroutines {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", successor.profiler)
		s.Expect(err).NotTo(HaveOccurred())
		s.t.Cleanup(func() { _ = conn.Close() })
	}
	s.Eventually(successor.look).WithArguments(ctx).Should(Satisfy(func(f footprint) bool {
		return footprint{goroutines: f.goroutines}.leaksBeside(fresh) != nil && footprint{sockets: f.sockets}.leaksBeside(fresh) != nil
	}))
}
