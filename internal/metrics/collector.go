package metrics

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/version"
)

// cacheTimeout bounds the wait for a cache that is still filling. It is half of Prometheus's default for a scrape.
const cacheTimeout = 5 * time.Second

// Options say what a Collector reports on.
type Options struct {
	// Cache holds the namespaces that the manager watches.
	Cache client.Reader
	// Mine is the watch filter.
	Mine func(client.Object) bool
	// Elected is closed when the manager begins to lead.
	Elected <-chan struct{}
	Clock   clock.PassiveClock
}

// Collector gives Prometheus every metric of the provider.
type Collector struct {
	options Options
	events
	timings timings

	// mu lets one scrape run at a time, and guards what it leaves for the next.
	mu     sync.Mutex
	totals totals
	pools  map[poolKey]*poolFigures
}

// New returns a Collector that is yet to be registered.
func New(options Options) *Collector {
	c := &Collector{options: options, events: newEvents()}
	c.startOperations()
	return c
}

// Describe implements prometheus.Collector.
func (c *Collector) Describe(out chan<- *prometheus.Desc) {
	for _, m := range stateMetrics {
		out <- m.desc
	}
	for _, collector := range c.all() {
		collector.Describe(out)
	}
}

// Collect implements prometheus.Collector.
func (c *Collector) Collect(out chan<- prometheus.Metric) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s, leads := scrape(out), c.leads()
	s.report(buildInfo, 1, version.Get())
	s.report(leader, oneIf(leads))
	if leads {
		if err := c.reportState(s); err != nil {
			// The scrape fails. One without hosts would say that there are none.
			out <- prometheus.NewInvalidMetric(hostCount.desc, err)
		}
	}
	for _, collector := range c.all() {
		collector.Collect(out)
	}
}

func (c *Collector) leads() bool {
	select {
	case <-c.options.Elected:
		return true
	default:
		return false
	}
}

func (c *Collector) reportState(s scrape) error {
	ctx, cancel := context.WithTimeout(context.Background(), cacheTimeout)
	defer cancel()
	// Taken first, so that the wait for the cache does not count as sleep.
	now := c.options.Clock.Now()
	seen, err := survey.Take(ctx, c.options.Cache, "")
	if err != nil {
		return err
	}
	// A survey leaves out a PowerPool that has no target, or shares it.
	var powerPools infrav1.PowerPoolList
	var limits infrav1.PowerLimitList
	for _, list := range []client.ObjectList{&powerPools, &limits} {
		if err := c.options.Cache.List(ctx, list, client.UnsafeDisableDeepCopy); err != nil {
			return fmt.Errorf("listing PowerPools and PowerLimits: %w", err)
		}
	}
	seen.Hosts = slices.DeleteFunc(seen.Hosts, func(host survey.Host) bool { return !c.options.Mine(host.PowerHost) })

	pools := sumUpPools(seen, c.options.Mine)
	for key, figures := range pools {
		s.reportPool(key, figures)
	}
	for i := range powerPools.Items {
		if powerPool := &powerPools.Items[i]; c.options.Mine(powerPool) {
			s.reportPowerPool(powerPool)
		}
	}
	for i := range limits.Items {
		if limit := &limits.Items[i]; c.options.Mine(limit) {
			s.reportLimit(limit)
		}
	}
	c.totals.begin()
	for _, host := range seen.Hosts {
		s.reportHost(host)
		s.reportSavings(host, now, &c.totals)
	}
	c.followPools(pools)
	c.observeTimings(seen.Hosts)
	return nil
}
