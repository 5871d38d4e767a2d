package metrics

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

// trail is how far the counters of a sleep stay behind the clock. The cache
// learns late that a sleep has ended, and a counter that had run past that end
// would fall, which Prometheus takes for a reset: it would count the whole total
// again. Unlike totals, this also holds across a restart of the manager.
const trail = 10 * time.Second

func (s scrape) reportSavings(host survey.Host, now time.Time, totals *totals) {
	if host.Record == nil {
		return
	}
	savings := host.Record.Spec.Savings.At(now.Add(-trail))
	s.report(hostAsleep, totals.raise(totalKey{record: host.Record.UID}, savings.AsleepSeconds), host.Namespace, host.Name)
	s.report(hostCycles, float64(host.Record.Spec.Cycles.Total), host.Namespace, host.Name)
	reportEnergy := func(source infrav1.WattsSource, joules *int64) {
		if joules != nil {
			s.report(hostEnergySaved, totals.raise(totalKey{host.Record.UID, source}, *joules), host.Namespace, host.Name, string(source))
		}
	}
	reportEnergy(infrav1.WattsMeasured, savings.MeasuredJoules)
	reportEnergy(infrav1.WattsDeclared, savings.DeclaredJoules)
	if savings.Watts != nil {
		s.report(hostPowerSaved, savings.Watts.AsApproximateFloat64()*oneIf(!savings.Since.IsZero()), host.Namespace, host.Name, string(savings.Source))
	}
}

// totalKey names a counter: the energy of a source, or with none the time asleep.
// A new record starts a new account, whatever its name.
type totalKey struct {
	record types.UID
	source infrav1.WattsSource
}

// totals keeps counters from falling when the cache is further behind than trail,
// or the clock is set back. It forgets those that a scrape did not report.
type totals struct {
	last, current map[totalKey]int64
}

// begin starts a scrape.
func (t *totals) begin() {
	t.last, t.current = t.current, make(map[totalKey]int64, len(t.current))
}

// raise returns a value, or that of the last scrape if it was higher.
func (t *totals) raise(key totalKey, value int64) float64 {
	t.current[key] = max(value, t.last[key])
	return float64(t.current[key])
}
