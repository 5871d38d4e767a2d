package kube

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"slices"
	"strconv"
	"sync"

	"k8s.io/apimachinery/pkg/watch"
)

// replayed is how many changes a watch can catch up on, between its list and its start.
const replayed = 1024

// restWatches are those of one process. They can resume from a list of pods or Secrets, and never break.
type restWatches struct {
	process *Process
	recent  []Change
	streams []*stream
}

func newRESTWatches(p *Process) *restWatches {
	w := &restWatches{process: p}
	p.subscribe(w.hear)
	return w
}

func (w *restWatches) hear(change Change) {
	if change.Kind.Kind == "Pod" || change.Kind.Kind == "Secret" {
		if len(w.recent) >= 2*replayed {
			w.recent = slices.Delete(w.recent, 0, replayed)
		}
		w.recent = append(w.recent, change)
	}
	w.streams = slices.DeleteFunc(w.streams, (*stream).ended)
	for _, s := range w.streams {
		s.offer(change)
	}
}

func (w *restWatches) open(ctx context.Context, link *Link, q *restRequest) *stream {
	s := &stream{request: q, news: make(chan struct{}, 1), process: w.process}
	s.ctx, s.cancel = context.WithCancel(ctx)
	s.feed = feed{link: link, kind: q.kind, deliver: s.write, stopped: s.ended}
	w.streams = append(w.streams, s)
	from, _ := strconv.ParseUint(q.query.Get("resourceVersion"), 10, 64)
	if from == 0 {
		for _, object := range w.process.host.Store.All(q.kind, q.key.Namespace) {
			s.offer(Change{Kind: q.kind, New: object})
		}
		return s
	}
	for _, change := range w.recent {
		if change.version > from {
			s.offer(change)
		}
	}
	return s
}

// stream is the body of a watch.
type stream struct {
	process *Process
	request *restRequest
	feed    feed
	ctx     context.Context //nolint:containedctx // It ends the body, as that of a real request does.
	cancel  context.CancelFunc
	news    chan struct{}

	mu     sync.Mutex
	unread bytes.Buffer
}

func (s *stream) ended() bool { return s.ctx.Err() != nil || s.process.Dead() }

func (s *stream) offer(change Change) {
	if change.Kind == s.request.kind && selects(s.request.selection, change.Object()) {
		s.feed.push(change)
	}
}

func (s *stream) write(change Change) {
	eventType := watch.Modified
	if change.Old == nil {
		eventType = watch.Added
	} else if change.New == nil {
		eventType = watch.Deleted
	}
	object, err := s.request.onWire(change.Object(), nil)
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := cmp.Or(err, json.NewEncoder(&s.unread).Encode(map[string]any{"type": eventType, "object": object})); err != nil {
		panic(err)
	}
	select {
	case s.news <- struct{}{}:
	default:
	}
}

func (s *stream) Read(into []byte) (int, error) {
	for {
		s.mu.Lock()
		n, _ := s.unread.Read(into)
		s.mu.Unlock()
		if n > 0 || len(into) == 0 {
			return n, nil
		}
		select {
		case <-s.news:
		case <-s.ctx.Done():
			return 0, io.EOF
		}
	}
}

func (s *stream) Close() error {
	s.cancel()
	return nil
}
