package report

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/ledger"
)

const (
	// earlier stands for the time before the months that are kept. It sorts before them.
	earlier = "(earlier)"

	joulesPerKilowattHour = 3.6e6
)

// Report is what the command shows, and with -o json or yaml what it prints.
type Report struct {
	// Month is absent if the report is of all time.
	Month  string `json:"month,omitempty"`
	Total  Row    `json:"total"`
	Months []Row  `json:"months"`
	Pools  []Row  `json:"pools"`
	Hosts  []Row  `json:"hosts"`
	// Notes say what the figures lack.
	Notes []string `json:"notes"`

	// entries are of one host and month each.
	entries []Row
}

// Key is what a Row sums up. A field that is absent stands for all.
type Key struct {
	Month     string `json:"month,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Cluster   string `json:"cluster,omitempty"`
	Pool      string `json:"pool,omitempty"`
	Host      string `json:"host,omitempty"`
	Deleted   bool   `json:"deleted,omitempty"`
}

// Row is what some hosts have saved. What is unknown is absent.
type Row struct {
	Key
	HoursAsleep   float64  `json:"hoursAsleep"`
	Cycles        int64    `json:"cycles"`
	KilowattHours *float64 `json:"kilowattHours,omitempty"`
	// Source is Measured, Declared or Mixed.
	Source   string   `json:"source,omitempty"`
	Money    *float64 `json:"money,omitempty"`
	Currency string   `json:"currency,omitempty"`
}

// entry is what one host saved in one month. Its price is nil if there is none.
type entry struct {
	Key
	infrav1.Saved
	price *infrav1.Price
}

// newReport is of one month, or with "" of all. Prices are by the Clusters.
func newReport(accounts []ledger.Account, prices map[types.NamespacedName]*infrav1.Price, month string) Report {
	r := Report{Month: month}
	var entries []entry
	unmetered, unpriced, currencies := sets.New[string](), sets.New[string](), sets.New[string]()
	var uncounted bool
	for i := range accounts {
		a := &accounts[i]
		key := Key{Month: month, Namespace: a.Namespace, Cluster: a.ClusterName, Pool: a.Pool, Host: a.HostName, Deleted: a.Deleted}
		price, before := prices[types.NamespacedName{Namespace: a.Namespace, Name: a.ClusterName}], len(entries)
		uncounted = uncounted || (a.Earlier().AsleepSeconds > 0 && (len(a.Months) == 0 || month <= a.Months[0].Month))
		for _, m := range append([]infrav1.MonthSaved{{Month: earlier, Saved: a.Earlier()}}, a.Months...) {
			if (month != "" && m.Month != month) || m.Saved == (infrav1.Saved{}) {
				continue
			}
			key.Month = m.Month
			entries = append(entries, entry{key, m.Saved, price})
			switch joules := m.MeasuredJoules + m.DeclaredJoules; {
			case joules == 0 && m.AsleepSeconds > 0:
				unmetered.Insert(a.HostName)
			case joules > 0 && price == nil:
				unpriced.Insert(a.HostName)
			case joules > 0:
				currencies.Insert(price.Currency)
			}
		}
		if len(entries) == before && !a.Deleted {
			entries = append(entries, entry{Key: key, price: price})
		}
	}
	r.Total = sum(Key{}, entries)
	r.entries = group(entries, func(k Key) Key { return k })
	r.Hosts = group(entries, func(k Key) Key { k.Month = ""; return k })
	r.Pools = group(entries, func(k Key) Key { return Key{Namespace: k.Namespace, Cluster: k.Cluster, Pool: k.Pool} })
	r.Months = slices.DeleteFunc(group(entries, func(k Key) Key { return Key{Month: k.Month} }), func(row Row) bool { return row.Month == "" })

	r.Notes = []string{}
	note := func(applies bool, format string, names sets.Set[string]) {
		if applies {
			r.Notes = append(r.Notes, fmt.Sprintf(format, plugin.Some(sets.List(names), 8)))
		}
	}
	note(unmetered.Len() > 0, "No energy is counted for some of the sleep of %s. Set spec.watts where no device measures it.", unmetered)
	note(unpriced.Len() > 0, `No money is counted for %s. Give the PowerCluster a price, such as spec.price: {perKilowattHour: "0.30", currency: EUR}, or pass --price.`, unpriced)
	note(currencies.Len() > 1, "Amounts in different currencies are not added up: %s.", currencies)
	if uncounted && month != "" {
		r.Notes = append(r.Notes, fmt.Sprintf("Some sleep, which may have been in %s, is in no month: it is from before months were counted or kept. Only the report without --month has it.", month))
	}
	return r
}

func group(entries []entry, keyOf func(Key) Key) []Row {
	groups := map[Key][]entry{}
	for _, e := range entries {
		groups[keyOf(e.Key)] = append(groups[keyOf(e.Key)], e)
	}
	rows := make([]Row, 0, len(groups))
	for _, key := range slices.SortedFunc(maps.Keys(groups), func(a, b Key) int { return slices.Compare(a.order(), b.order()) }) {
		rows = append(rows, sum(key, groups[key]))
	}
	return rows
}

func (k Key) order() []string {
	return []string{k.Month, k.Namespace, k.Pool, k.Host, k.Cluster, strconv.FormatBool(k.Deleted)}
}

func sum(key Key, entries []entry) Row {
	var (
		saved      infrav1.Saved
		money      float64
		currencies = sets.New[string]()
	)
	for _, e := range entries {
		saved = ledger.Sum(saved, e.Saved)
		if joules := e.MeasuredJoules + e.DeclaredJoules; e.price != nil && joules > 0 {
			money += float64(joules) / joulesPerKilowattHour * e.price.PerKilowattHour.AsApproximateFloat64()
			currencies.Insert(e.price.Currency)
		}
	}
	row := Row{Key: key, HoursAsleep: round(float64(saved.AsleepSeconds) / 3600), Cycles: saved.Cycles}
	switch measured, declared := saved.MeasuredJoules > 0, saved.DeclaredJoules > 0; {
	case measured && declared:
		row.Source = "Mixed"
	case measured:
		row.Source = string(infrav1.WattsMeasured)
	case declared:
		row.Source = string(infrav1.WattsDeclared)
	}
	if row.Source != "" || saved.AsleepSeconds == 0 {
		row.KilowattHours = new(round(float64(saved.MeasuredJoules+saved.DeclaredJoules) / joulesPerKilowattHour))
	}
	if currencies.Len() == 1 {
		row.Money, row.Currency = new(round(money)), sets.List(currencies)[0]
	}
	return row
}

func round(value float64) float64 { return math.Round(value*1e6) / 1e6 }
