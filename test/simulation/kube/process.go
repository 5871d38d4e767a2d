package kube

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/cluster-api/controllers/clustercache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/controller"
)

// ManagerHost is where the manager runs: what outlasts each of its processes.
type ManagerHost struct {
	Store *Store
	// Management and Workload both lead to Store.
	Management, Workload *Link
	// FastPatches takes a patch with an optimistic lock as an update, and so spares its JSON.
	FastPatches bool
	// NodeUsage is what the metrics API serves. While it is nil, there is no such API.
	NodeUsage map[string]corev1.ResourceList
	// PodUsage is what it serves of a pod that runs. While it is nil, it knows of none.
	PodUsage func(*corev1.Pod) corev1.ResourceList
	// Version is that of the API servers.
	Version string
	// OnCall are called just before each call has its effect.
	OnCall []func(Call)
	// OnKill are called when a process has been killed.
	OnKill []func()
	Journal

	requests map[Request]int
}

// Request is a class of requests to an API server.
type Request struct{ Verb, Kind string }

// NewManagerHost returns one on which nothing runs yet.
func NewManagerHost(store *Store) *ManagerHost {
	return &ManagerHost{Store: store, Management: newLink(store.Loop), Workload: newLink(store.Loop), Version: "v1.34.3", requests: map[Request]int{}}
}

// Requests counts those that have reached an API server, Events included.
func (h *ManagerHost) Requests() map[Request]int {
	h.mu.Lock()
	defer h.mu.Unlock()
	counts := maps.Clone(h.requests)
	counts[Request{"create", "Event"}] = h.eventCount
	return counts
}

func (h *ManagerHost) count(call Call) {
	if !call.Device {
		h.requests[Request{call.Verb, call.Kind}]++
	}
	for _, hear := range h.OnCall {
		hear(call)
	}
}

// Moment is when a process dies in a call.
type Moment int

// The moments.
const (
	BeforeEffect Moment = iota
	AfterEffect
)

// Process is one run of the manager.
type Process struct {
	host   *ManagerHost
	ctx    context.Context //nolint:containedctx // It is the life of the process.
	cancel context.CancelFunc
	dead   atomic.Bool
	// killAt counts down the writes until it is killed.
	killAt     int
	killMoment Moment
	atExit     []func()

	manager  *manager
	clusters *clusterCache
	watches  *restWatches
	jitters  jitters
}

// Start starts a process as soon as it can reach the management cluster. setup adds its controllers to
// Manager, and returns the context for them. An error of either goes to the journal's failures.
func (h *ManagerHost) Start(setup func(ctx context.Context, p *Process) (context.Context, error)) *Process {
	p := &Process{host: h}
	logger := h.logger(p)
	p.ctx, p.cancel = context.WithCancel(ctrl.LoggerInto(context.Background(), logger))
	p.watches = newRESTWatches(p)
	p.manager, p.clusters = newManager(p, logger), newClusterCache(p)
	fail := func(err error) {
		if err != nil && !p.Dead() {
			h.fail("the manager ended: " + err.Error())
		}
	}
	run := func() {
		ctx, err := setup(p.ctx, p)
		if err != nil {
			fail(err)
			return
		}
		for _, runnable := range p.manager.runnables {
			p.Go(func() { fail(runnable.Start(ctx)) })
		}
		h.Store.Loop.afterKeyed(time.Millisecond, "clusters", p.clusters.start)
	}
	// An odd start keeps the manager's timers apart from the test's.
	h.Store.Loop.After(h.Store.Loop.Between(time.Millisecond, 50*time.Millisecond), func() { h.Management.whenUp(func() { p.Go(run) }) })
	return p
}

// Manager returns what controllers are added to.
func (p *Process) Manager() ctrl.Manager { return p.manager }

// Clusters returns the connections to the workload clusters.
func (p *Process) Clusters() clustercache.ClusterCache { return p.clusters }

// ControllerOptions returns those that put a controller's queue on the loop.
func (p *Process) ControllerOptions() controller.Options {
	return controller.Options{MaxConcurrentReconciles: 10, SkipNameValidation: new(true), NewQueue: p.newQueue}
}

// Dead reports whether the process has been killed.
func (p *Process) Dead() bool { return p.dead.Load() }

// Kill ends the process. Nothing that it has sent and that has not arrived has any effect.
func (p *Process) Kill() {
	if p.dead.Swap(true) {
		return
	}
	p.cancel()
	for _, end := range slices.Concat(p.atExit, p.host.OnKill) {
		end()
	}
}

// KillAtWrite kills the process in its nth next write to an API server, or call that can change a host.
func (p *Process) KillAtWrite(n int, moment Moment) { p.killAt, p.killMoment = n, moment }

func (p *Process) subscribe(hear func(Change)) {
	p.atExit = append(p.atExit, p.host.Store.Subscribe(hear))
}
