//go:build e2e && linux

package sandbox

import (
	"flag"
	"sync"
	"testing"

	"golang.org/x/sync/semaphore"
)

// The sandboxes take turns here and not by -parallel, which starts tests in any order.
var (
	atOnce       = flag.Int64("sandboxes", 3, "How many sandboxes run at once.")
	turns        = sync.OnceValue(func() *semaphore.Weighted { return semaphore.NewWeighted(max(*atOnce, 1)) })
	early, heavy sync.Map
)

// StartEarly has a long test start with the first, so that it does not run alone at the end. Call it before Run.
func StartEarly(t *testing.T) {
	t.Helper()
	if turns().TryAcquire(weight(t)) {
		early.Store(t, true)
	}
}

// Emulates has a test count as three, since it keeps a processor busy by itself. Call it first.
func Emulates(t *testing.T) {
	t.Helper()
	heavy.Store(t, true)
}

func weight(t *testing.T) int64 {
	t.Helper()
	if _, is := heavy.Load(t); is {
		return min(max(*atOnce, 1), 3)
	}
	return 1
}

func takeTurn(t *testing.T) (giveBack func()) {
	t.Helper()
	if _, has := early.Load(t); !has {
		if err := turns().Acquire(t.Context(), weight(t)); err != nil {
			t.Fatal(err)
		}
	}
	return func() { turns().Release(weight(t)) }
}
