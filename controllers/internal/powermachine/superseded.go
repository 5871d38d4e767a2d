package powermachine

import (
	"context"
	"slices"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// superseded has the versions of each PowerMachine and its Machine that the last reconcile wrote over. A write on one
// of them could only conflict or repeat itself, and the event of the newer one is on its way. The zero value has none.
type superseded struct {
	mu             sync.Mutex
	byPowerMachine map[client.ObjectKey]oldVersions
}

type oldVersions struct {
	powerMachine []string
	// hooked is the version of the Machine whose hook has been seen to.
	hooked string
}

func (s *superseded) of(powerMachine client.Object) oldVersions {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.byPowerMachine[client.ObjectKeyFromObject(powerMachine)]
}

// note takes the versions that a PowerMachine has had on its way to the present one.
func (s *superseded) note(powerMachine client.Object, old oldVersions) {
	old.powerMachine = slices.DeleteFunc(old.powerMachine, func(version string) bool { return version == powerMachine.GetResourceVersion() })
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byPowerMachine == nil {
		s.byPowerMachine = map[client.ObjectKey]oldVersions{}
	}
	s.byPowerMachine[client.ObjectKeyFromObject(powerMachine)] = old
}

func (s *superseded) forget(_ context.Context, key client.ObjectKey) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.byPowerMachine, key)
	return nil
}
