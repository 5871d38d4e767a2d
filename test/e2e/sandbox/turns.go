//go:build e2e && linux

package sandbox

import (
	"flag"
	"sync"
	"testing"
)

// The sandboxes take turns here and not by -parallel, which starts tests in any order.
var (
	atOnce = flag.Int("sandboxes", 3, "How many sandboxes run at once.")
	turns  = sync.OnceValue(func() chan struct{} { return make(chan struct{}, max(*atOnce, 1)) })
	early  sync.Map
)

// StartEarly has a long test start with the first, so that it does not run alone at the end. Call it before Run.
func StartEarly(t *testing.T) {
	t.Helper()
	select {
	case turns() <- struct{}{}:
		early.Store(t, true)
	default:
	}
}

func takeTurn(t *testing.T) (giveBack func()) {
	t.Helper()
	if _, has := early.Load(t); !has {
		turns() <- struct{}{}
	}
	return func() { <-turns() }
}
