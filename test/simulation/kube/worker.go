package kube

import (
	"maps"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Worker is the queue of a modelled controller.
type Worker struct {
	loop      *Loop
	interval  time.Duration
	reconcile func(key client.ObjectKey)
	due       map[client.ObjectKey]*Timer
	// notBefore holds the keys that were reconciled less than an interval ago, and some older ones.
	notBefore map[client.ObjectKey]time.Time
}

// NewWorker returns a Worker that reconciles each key at most once in an interval.
func NewWorker(loop *Loop, interval time.Duration, reconcile func(key client.ObjectKey)) *Worker {
	return &Worker{loop: loop, interval: interval, reconcile: reconcile, due: map[client.ObjectKey]*Timer{}, notBefore: map[client.ObjectKey]time.Time{}}
}

// Add reconciles an object after the lag of a watch.
func (w *Worker) Add(namespace, name string) {
	w.AddAfter(client.ObjectKey{Namespace: namespace, Name: name}, w.loop.Between(2*time.Millisecond, 20*time.Millisecond))
}

// AddAfter does nothing if the key is due sooner, so a reconcile must ask again for every deadline that it has.
func (w *Worker) AddAfter(key client.ObjectKey, wait time.Duration) {
	if key.Name == "" {
		return
	}
	if notBefore, limited := w.notBefore[key]; limited {
		wait = max(wait, time.Until(notBefore))
	}
	if due := w.due[key]; due != nil && due.at <= time.Now().Add(wait).UnixNano() {
		return
	}
	w.due[key].Stop()
	w.due[key] = w.loop.After(wait, func() {
		delete(w.due, key)
		w.limit(key)
		w.reconcile(key)
	})
}

func (w *Worker) limit(key client.ObjectKey) {
	const pruneAt = 4096
	if w.interval == 0 {
		return
	}
	now := time.Now()
	if len(w.notBefore) >= pruneAt {
		maps.DeleteFunc(w.notBefore, func(_ client.ObjectKey, end time.Time) bool { return end.Before(now) })
	}
	w.notBefore[key] = now.Add(w.interval)
}
