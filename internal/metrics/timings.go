package metrics

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

// timingsKept bounds the memory of a manager that nobody scrapes.
const timingsKept = 10_000

// timings wait for the next scrape, whose survey knows the pool of each host.
// A reconcile does not, for a host without a Machine.
type timings struct {
	mu      sync.Mutex
	waiting []timing
}

type timing struct {
	histogram *prometheus.HistogramVec
	host      types.NamespacedName
	took      time.Duration
}

func (ts *timings) add(t timing) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if len(ts.waiting) < timingsKept {
		ts.waiting = append(ts.waiting, t)
	}
}

func (ts *timings) take() []timing {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	taken := ts.waiting
	ts.waiting = nil
	return taken
}

// Woke notes how long a host took to wake.
func (c *Collector) Woke(host types.NamespacedName, took time.Duration) {
	c.timings.add(timing{c.wakeDuration, host, took})
}

// Slept notes how long a host took to go to sleep.
func (c *Collector) Slept(host types.NamespacedName, took time.Duration) {
	c.timings.add(timing{c.sleepDuration, host, took})
}

// followPools gives each pool its histograms before its first wake, which rate()
// would miss in a series that is born at 1, and ends those of pools that have gone.
func (c *Collector) followPools(pools map[poolKey]*poolFigures) {
	for _, histogram := range []*prometheus.HistogramVec{c.wakeDuration, c.sleepDuration} {
		for key := range pools {
			histogram.WithLabelValues(key.namespace, key.name)
		}
		for key := range c.pools {
			if pools[key] == nil {
				histogram.DeleteLabelValues(key.namespace, key.name)
			}
		}
	}
	c.pools = pools
}

func (c *Collector) observeTimings(hosts []survey.Host) {
	pools := make(map[types.NamespacedName]poolKey, len(hosts))
	for _, host := range hosts {
		pools[client.ObjectKeyFromObject(host.PowerHost)] = poolOf(host)
	}
	for _, t := range c.timings.take() {
		if pool, exists := pools[t.host]; exists {
			t.histogram.WithLabelValues(pool.namespace, pool.name).Observe(t.took.Seconds())
		}
	}
}
