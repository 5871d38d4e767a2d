package fleet

import (
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// MaintenanceAtOnce is how many hosts of a cluster may be awake for maintenance.
const MaintenanceAtOnce = 2

// MaintenanceSlots keeps hosts that went to sleep together from waking together.
// The zero value has all slots free.
type MaintenanceSlots struct {
	mu      sync.Mutex
	holders map[types.NamespacedName]string
}

// Take gives host a slot in its cluster, if one is free. The hosts in recorded
// hold one too: they are in maintenance by their records, which outlive the
// manager but lag behind it.
func (s *MaintenanceSlots) Take(host types.NamespacedName, cluster string, recorded []string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	others := sets.New(recorded...)
	for holder, in := range s.holders {
		if holder.Namespace == host.Namespace && in == cluster {
			others.Insert(holder.Name)
		}
	}
	if others.Delete(host.Name).Len() >= MaintenanceAtOnce {
		return false
	}
	if s.holders == nil {
		s.holders = map[types.NamespacedName]string{}
	}
	s.holders[host] = cluster
	return true
}

// Free takes host's slot back, if it has one.
func (s *MaintenanceSlots) Free(host types.NamespacedName) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.holders, host)
}
