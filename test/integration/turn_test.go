package integration

import (
	"flag"
	"sync"
	"testing"
)

// These tests mostly wait, so more of them run at once than there are cores.
var sitesAtOnce = flag.Int("sites", 12, "how many sites exist at once, if -parallel allows it")

var (
	turns = sync.OnceValue(func() chan struct{} { return make(chan struct{}, *sitesAtOnce) })
	// early holds the tests that had their turn before the others were let go.
	early sync.Map
)

// startEarly is for a test that takes minutes. Parallel tests start in no order,
// and such a one that starts last leaves the processors idle until it ends.
func startEarly(t *testing.T) {
	t.Helper()
	select {
	case turns() <- struct{}{}:
		early.Store(t, true)
	default:
	}
}

// awaitTurn runs a test in parallel, once there is room for its site.
func awaitTurn(t *testing.T) {
	t.Helper()
	t.Parallel()
	if _, has := early.LoadAndDelete(t); !has {
		turns() <- struct{}{}
	}
	t.Cleanup(func() { <-turns() })
}
