package kube

import (
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
)

// queueLatency lets the events of one instant share a reconcile.
const queueLatency = 50 * time.Microsecond

// queue hands out requests from the loop. Like controller-runtime's priority
// queue, it holds each request once, at the earliest time that was asked for.
type queue struct {
	process *Process
	name    string
	limiter workqueue.TypedRateLimiter[ctrl.Request]
	ready   chan ctrl.Request

	mu    sync.Mutex
	items map[ctrl.Request]*queued
	// backlog are due, and wait for a worker.
	backlog   []ctrl.Request
	handedOut time.Time
	offered   bool
}

type queued struct {
	key string
	// timer is set while the request waits for its time. Then it is due, until a worker has it.
	timer        *Timer
	due, working bool
}

func (p *Process) newQueue(name string, limiter workqueue.TypedRateLimiter[ctrl.Request]) workqueue.TypedRateLimitingInterface[ctrl.Request] {
	return &queue{process: p, name: name, limiter: limiter, ready: make(chan ctrl.Request), items: map[ctrl.Request]*queued{}}
}

func (q *queue) Add(request ctrl.Request)             { q.AddAfter(request, 0) }
func (q *queue) AddRateLimited(request ctrl.Request)  { q.AddAfter(request, q.limiter.When(request)) }
func (q *queue) Forget(request ctrl.Request)          { q.limiter.Forget(request) }
func (q *queue) NumRequeues(request ctrl.Request) int { return q.limiter.NumRequeues(request) }
func (q *queue) ShuttingDown() bool                   { return q.process.Dead() }

// The queue ends with its process.
func (*queue) ShutDown()          {}
func (*queue) ShutDownWithDrain() {}

func (q *queue) Len() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.backlog)
}

func (q *queue) AddAfter(request ctrl.Request, wait time.Duration) {
	q.mu.Lock()
	defer q.mu.Unlock()
	item := q.items[request]
	if item == nil {
		item = &queued{key: q.name + request.Namespace + request.Name}
		q.items[request] = item
	}
	wait = max(wait, 0).Truncate(time.Microsecond) + queueLatency
	if q.process.Dead() || item.due || (item.timer != nil && item.timer.at <= time.Now().Add(wait).UnixNano()) {
		return
	}
	item.timer.Stop()
	item.timer = q.process.host.Store.Loop.afterKeyed(wait, item.key, func() {
		q.mu.Lock()
		item.timer, item.due = nil, true
		if !item.working {
			q.backlog = append(q.backlog, request)
		}
		q.mu.Unlock()
		q.handOut()
	})
}

// handOut starts at most one reconcile.
func (q *queue) handOut() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.backlog) == 0 || q.process.Dead() {
		return
	}
	// Reconciles that began at one instant would stay in step, and race whenever their own timers fired.
	if time.Now().Equal(q.handedOut) {
		q.offer()
		return
	}
	select {
	case q.ready <- q.backlog[0]:
		q.handedOut = time.Now()
		item := q.items[q.backlog[0]]
		item.due, item.working, q.backlog = false, true, slices.Delete(q.backlog, 0, 1)
		q.offer()
	default:
	}
}

// offer needs q.mu.
func (q *queue) offer() {
	if len(q.backlog) == 0 || q.offered || q.process.Dead() {
		return
	}
	q.offered = true
	q.process.host.Store.Loop.afterKeyed(queueLatency, q.name, func() {
		q.offered = false
		q.handOut()
	})
}

func (q *queue) Get() (_ ctrl.Request, shutDown bool) {
	q.mu.Lock()
	q.offer()
	q.mu.Unlock()
	select {
	case request := <-q.ready:
		return request, false
	case <-q.process.ctx.Done():
		return ctrl.Request{}, true
	}
}

func (q *queue) Done(request ctrl.Request) {
	q.mu.Lock()
	defer q.mu.Unlock()
	item := q.items[request]
	switch item.working = false; {
	case item.due:
		q.backlog = append(q.backlog, request)
	case item.timer == nil:
		delete(q.items, request)
	}
}
