package simulation

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/hardware"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

type history struct {
	trace kube.Trace
	lines []string
}

func (h *history) note(words ...any) {
	h.lines = append(h.lines, time.Now().Format("15:04:05.000000")+fmt.Sprintf("%v", words))
}

// expectSame shows where two histories part.
func expectSame(g Gomega, a, b history) {
	same := 0
	for same < min(len(a.lines), len(b.lines)) && a.lines[same] == b.lines[same] {
		same++
	}
	around := func(h history) []string { return h.lines[max(same-8, 0):min(same+4, len(h.lines))] }
	g.Expect(around(a)).To(Equal(around(b)))
	g.Expect(a.trace).To(Equal(b.trace))
}

// storm runs hosts of every method through scaling, faults and kills that the seed chooses.
func storm(t *testing.T, options Options) (h history) {
	t.Helper()
	Run(t, options, func(s *Site) {
		s.Store.Subscribe(func(change kube.Change) { h.note(change.Author, change.Kind.Kind, change.Object().GetUID()) })
		s.Manager.OnCall = append(s.Manager.OnCall, func(call kube.Call) { h.note(call.Verb, call.Kind) })
		addRelay(s)
		for i, name := range slices.Sorted(maps.Keys(methods)) {
			s.SleepingHost(fmt.Sprint("host-", i), methods[name]...)
		}
		s.SleepingHost("unjoined", Unjoined, Priority(1))
		s.SetBootstrap("a1b2c3.0123456789abcdef", "join")
		s.AddPool(0, WithData)
		s.AddHealthCheck(PoolName, 60)
		s.AddDaemonSet("network")
		s.AddApp("web", 4, "1")
		random := s.Store.Loop.Rand
		for range 8 {
			s.StartManager()
			s.Scale(random.Int32N(13))
			time.Sleep(s.Store.Loop.Between(time.Second, 90*time.Second))
			switch host := s.Hosts()[1+random.IntN(12)]; random.IntN(9) {
			case 0:
				s.RestartManager()
			case 1:
				host.PullPlug()
			case 2:
				host.SetFaults(hardware.Faults{CableCut: !host.Faults().CableCut})
			case 3:
				s.CutOff()
				time.Sleep(s.Store.Loop.Between(time.Second, 2*time.Minute))
				s.Reconnect()
			case 4:
				s.Manager.Management.Cut()
				time.Sleep(s.Store.Loop.Between(time.Second, 30*time.Second))
				s.Manager.Management.Restore()
			case 5:
				s.KillManagerAtWrite(1+random.IntN(20), kube.Moment(random.IntN(2)))
			case 6:
				s.Manager.Workload.SetLag("Node", s.Store.Loop.Between(0, 3*time.Second))
			}
		}
		h.trace = s.Trace()
	})
	return h
}

func TestSeedDecidesTheHistory(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	seen := map[kube.Trace]bool{}
	for seed := range uint64(2) {
		options := Options{Seed: seed, FastPatches: seed > 0}
		first := storm(t, options)
		expectSame(g, first, storm(t, options))
		g.Expect(seen).NotTo(HaveKey(first.trace))
		seen[first.trace] = true
	}
}

func TestFastPatchesChangeNothing(t *testing.T) {
	expectSame(NewWithT(t), storm(t, Options{FastPatches: true}), storm(t, Options{}))
}
