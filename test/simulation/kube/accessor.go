package kube

import (
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/controllers/clustercache"
)

// These are the constants of Cluster API's ClusterCache.
const (
	probeInterval     = 10 * time.Second
	probeLimit        = 5 * time.Second
	probeFailures     = 5
	reconnectInterval = 30 * time.Second
)

// accessor connects to one Cluster and probes it.
type accessor struct {
	owner      *clusterCache
	link       *Link
	cluster    *clusterv1.Cluster
	connection *connection
	health     clustercache.HealthCheckingState
	// next is nil while all is well: the probes are then worked out, and not run.
	next      *Timer
	lastEvent map[*clusterSource]time.Time
	ended     bool
}

type connection struct {
	config           *rest.Config
	cached, uncached *Client
	watches          sync.Map
	unsubscribe      func()
}

func newAccessor(owner *clusterCache, cluster *clusterv1.Cluster) *accessor {
	p := owner.process
	a := &accessor{owner: owner, link: p.host.Workload, cluster: cluster, lastEvent: map[*clusterSource]time.Time{}}
	p.atExit = append(p.atExit, a.end)
	a.link.onChange = append(a.link.onChange, func() bool {
		if !a.ended && a.next == nil && a.link.IsCut() {
			a.health = a.healthNow()
			a.after(time.Until(a.health.LastProbeTime.Add(probeInterval)), a.probe)
		}
		return !a.ended
	})
	a.after(a.link.loop.Between(20*time.Millisecond, 80*time.Millisecond), a.connect)
	return a
}

func (a *accessor) after(wait time.Duration, step func()) { a.next = a.link.loop.After(wait, step) }

func (a *accessor) healthNow() clustercache.HealthCheckingState {
	if a.next != nil {
		return a.health
	}
	last := a.health.LastProbeTime.Add(time.Since(a.health.LastProbeTime).Truncate(probeInterval))
	return clustercache.HealthCheckingState{LastProbeTime: last, LastProbeSuccessTime: last}
}

func (a *accessor) connect() {
	p := a.owner.process
	failed := func() {
		a.noteFailure()
		a.after(reconnectInterval, a.connect)
		a.announce(false)
	}
	switch {
	case a.link.IsCut(), p.host.Management.IsCut():
		a.after(probeLimit, failed)
	case Get[corev1.Secret](p.host.Store, a.cluster.Namespace, a.cluster.Name+"-kubeconfig") == nil:
		failed()
	default:
		cache := newInformerCache(p, a.link)
		a.connection = &connection{
			config: p.restConfig(a.link), cached: p.client(a.link, cache), uncached: p.client(a.link, nil), unsubscribe: p.host.Store.Subscribe(cache.hear),
		}
		a.noteSuccess()
		a.announce(true)
	}
}

func (a *accessor) probe() {
	if !a.link.IsCut() {
		a.noteSuccess()
		return
	}
	a.after(probeLimit, func() {
		if a.noteFailure(); a.health.ConsecutiveFailures < probeFailures {
			a.after(probeInterval, a.probe)
		} else {
			a.disconnect()
			a.after(reconnectInterval, a.connect)
		}
		a.announce(a.connection == nil)
	})
}

func (a *accessor) noteSuccess() {
	a.health, a.next = clustercache.HealthCheckingState{LastProbeTime: time.Now(), LastProbeSuccessTime: time.Now()}, nil
}

func (a *accessor) noteFailure() {
	a.health.LastProbeTime = time.Now()
	a.health.ConsecutiveFailures++
}

func (a *accessor) disconnect() {
	if a.connection != nil {
		a.connection.cached.cache.ended.Store(true)
		a.connection.unsubscribe()
		// The goroutines of a process that is being killed may still be reading it.
		if !a.owner.process.Dead() {
			a.connection = nil
		}
	}
}

func (a *accessor) end() {
	a.ended = true
	a.next.Stop()
	a.disconnect()
}

func (a *accessor) announce(connectionChanged bool) {
	a.owner.mu.Lock()
	sources := a.owner.sources
	a.owner.mu.Unlock()
	for _, source := range sources {
		if connectionChanged || slices.ContainsFunc(source.afterFailing, func(failing time.Duration) bool {
			due := a.health.LastProbeSuccessTime.Add(failing)
			return a.lastEvent[source].Before(due) && due.Before(time.Now())
		}) {
			a.lastEvent[source] = time.Now()
			source.send(a.cluster)
		}
	}
}
