package powermachine

import (
	"context"
	"slices"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// superseded has the versions of each PowerMachine that the last reconcile wrote over. A write on one
// of them could only conflict, and the event of the newer one is on its way. The zero value has none.
type superseded struct {
	mu       sync.Mutex
	versions map[client.ObjectKey][]string
}

// note takes the versions that an object has had on its way to the present one.
func (s *superseded) note(object client.Object, versions []string) {
	versions = slices.DeleteFunc(versions, func(version string) bool { return version == object.GetResourceVersion() })
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.versions == nil {
		s.versions = map[client.ObjectKey][]string{}
	}
	s.versions[client.ObjectKeyFromObject(object)] = versions
}

func (s *superseded) has(object client.Object) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Contains(s.versions[client.ObjectKeyFromObject(object)], object.GetResourceVersion())
}

func (s *superseded) forget(_ context.Context, key client.ObjectKey) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.versions, key)
	return nil
}
