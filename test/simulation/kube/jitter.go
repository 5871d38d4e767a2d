package kube

import (
	"context"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// longestJitter is the most that Cluster API's patch helper sleeps after a conflict.
const longestJitter = 200 * time.Millisecond

// jitters take the chance out of that sleep, which no seed reaches: the helper's next read waits for the rest of longestJitter.
type jitters struct {
	count atomic.Int32
	// ends holds a channel for each context whose helper sleeps.
	ends sync.Map
}

func (p *Process) noteConflict(ctx context.Context) {
	if p.Dead() || !calledByPatchHelper() {
		return
	}
	end := make(chan struct{})
	p.jitters.ends.Store(ctx, end)
	p.jitters.count.Add(1)
	p.host.Store.Loop.afterKeyed(longestJitter, "jitter", func() {
		p.jitters.ends.Delete(ctx)
		p.jitters.count.Add(-1)
		close(end)
	})
}

func (p *Process) outwaitJitter(ctx context.Context) {
	if p.jitters.count.Load() == 0 {
		return
	}
	stored, _ := p.jitters.ends.Load(ctx)
	if end, sleeps := stored.(chan struct{}); sleeps {
		_ = p.await(ctx, "jitter", end) // The read that follows notices the end of ctx.
	}
}

func calledByPatchHelper() bool {
	var callers [8]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(2, callers[:])])
	for more := true; more; {
		var frame runtime.Frame
		if frame, more = frames.Next(); strings.HasPrefix(frame.Function, "sigs.k8s.io/cluster-api/util/patch.") {
			return true
		}
	}
	return false
}
