package powerhost

import (
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

const (
	// echoTimeout is how long a decision waits for the cache to show our own write of a Node or a Machine.
	echoTimeout = time.Second
	// copiesKeptFor is when a host is reconciled only to drop its copies. At rest it would keep them for minutes.
	copiesKeptFor = 15 * time.Second
)

// written is what a host's reconciles have written, and the caches may not show yet.
// A decision without it would make the same write again, only to meet a conflict.
type written struct {
	record *infrav1.PowerHostRecord
	// recordGeneration is what the record gets by our last write. The watch reads it.
	recordGeneration atomic.Int64

	// host has a newer status than its hostVersions.
	host         *infrav1.PowerHost
	hostVersions []string

	// nodeVersion was written over at nodeTime. It is empty for a Node that did not exist.
	nodeVersion string
	nodeTime    time.Time
	// unhooked is the Machine whose hook was taken off at unhookTime.
	unhooked   types.UID
	unhookTime time.Time
}

func (w *written) latestRecord(cached *infrav1.PowerHostRecord) *infrav1.PowerHostRecord {
	if w.record == nil || w.record.UID != cached.UID || w.record.Generation <= cached.Generation {
		w.record = nil
		return cached
	}
	return w.record
}

func (w *written) latestHost(cached *infrav1.PowerHost) *infrav1.PowerHost {
	if !slices.Contains(w.hostVersions, cached.ResourceVersion) {
		w.host, w.hostVersions = nil, nil
		return cached
	}
	return w.host.DeepCopy()
}

// dropTime is when to look whether the caches have caught up, or zero if no copy is kept.
func (w *written) dropTime(now time.Time) time.Time {
	if w.record == nil && w.host == nil {
		return time.Time{}
	}
	return now.Add(copiesKeptFor)
}

func (w *written) noteStatus(before, after *infrav1.PowerHost) {
	// The cache drops these too. They are as large as the rest.
	after.ManagedFields = nil
	w.host, w.hostVersions = after, append(w.hostVersions, before.ResourceVersion)
}

func (w *written) noteNode(before *corev1.Node, now time.Time) {
	w.nodeVersion, w.nodeTime = versionOf(before), now
}

// awaitsEcho reports whether the view lacks a write whose event is on its way.
func (w *written) awaitsEcho(v *view) bool {
	ofNode := v.workload != nil && versionOf(v.node) == w.nodeVersion && v.now.Before(w.nodeTime.Add(echoTimeout))
	ofMachine := v.snapshot.Hooked && v.machine.UID == w.unhooked && v.now.Before(w.unhookTime.Add(echoTimeout))
	return !v.snapshot.Uncached && (ofNode || ofMachine)
}

func versionOf(node *corev1.Node) string {
	if node == nil {
		return ""
	}
	return node.ResourceVersion
}
