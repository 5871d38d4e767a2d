package simulation

import (
	"fmt"
	"slices"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

// awaitLag lets a burst of changes share one look at the condition.
const awaitLag = 100 * time.Millisecond

type waiter struct {
	holds func() bool
	check *kube.Timer
	done  chan struct{}
}

// Await lets time pass until a condition holds, and reports whether it did within the limit. It does not
// poll: the condition is tried, on the loop, after a change of the store or the hardware, or a kill.
func (s *Site) Await(limit time.Duration, holds func() bool) bool {
	if holds() {
		return true
	}
	w := &waiter{holds: holds, done: make(chan struct{})}
	s.waiter = w
	deadline := s.Store.Loop.After(limit, s.endWait)
	<-w.done
	deadline.Stop()
	return holds()
}

func (s *Site) changed() {
	if w := s.waiter; w != nil && w.check == nil {
		w.check = s.Store.Loop.After(awaitLag, func() {
			if w.check = nil; w.holds() {
				s.endWait()
			}
		})
	}
}

func (s *Site) endWait() {
	w := s.waiter
	s.waiter = nil
	w.check.Stop()
	close(w.done)
}

// WaitFor fails the test unless a condition comes to hold.
func (s *Site) WaitFor(what string, holds func() bool) {
	s.T.Helper()
	if !s.Await(Patience, holds) {
		s.T.Fatalf("Waited %s for %s.", Patience, what)
	}
}

// WaitGone waits until an object no longer exists.
func (s *Site) WaitGone(object client.Object) {
	s.T.Helper()
	kind, err := kube.KindOf(object)
	s.must(err)
	s.WaitFor(kind.Kind+" "+object.GetName()+" to go", func() bool { return s.Store.Find(kind, object.GetNamespace(), object.GetName()) == nil })
}

// Running reports whether there are exactly n Machines, all Running.
func (s *Site) Running(n int) bool {
	machines := kube.List[clusterv1.Machine](s.Store, Namespace)
	return len(machines) == n && !slices.ContainsFunc(machines, func(machine *clusterv1.Machine) bool {
		return machine.Status.Phase != string(clusterv1.MachinePhaseRunning) || machine.DeletionTimestamp != nil
	})
}

// WaitRunning waits until Running.
func (s *Site) WaitRunning(n int) {
	s.T.Helper()
	s.WaitFor(fmt.Sprint(n, " Machines, all Running"), func() bool { return s.Running(n) })
}
