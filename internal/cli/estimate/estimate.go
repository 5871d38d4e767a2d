package estimate

import (
	"fmt"
	"math"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
)

const (
	guessedPrice = 0.25
	hoursInYear  = 24 * 365
	// Below either of these, it is not worth running Cluster API and cycling hosts.
	leastShare, leastKilowattHours = 0.05, 100
)

// Estimate is what the command shows, and with -o json or yaml what it prints.
type Estimate struct {
	WorthIt bool   `json:"worthIt"`
	Verdict string `json:"verdict"`
	// AsleepShare is of the time of all workers, from 0 to 1.
	AsleepShare float64 `json:"asleepShare"`
	// These are what is saved: on average, and in a year.
	Watts                Figure `json:"watts"`
	KilowattHoursPerYear Figure `json:"kilowattHoursPerYear"`
	MoneyPerYear         Figure `json:"moneyPerYear"`
	// Hosts are absent for a trace, whose hosts are all alike.
	Hosts []Host   `json:"hosts,omitempty"`
	Notes []string `json:"notes"`
	*Replay
}

// Figure is a number, which may rest on a guess.
type Figure struct {
	Value   float64 `json:"value"`
	Guessed bool    `json:"guessed"`
}

// Host is one Node.
type Host struct {
	Name        string  `json:"name"`
	IdleWatts   Figure  `json:"idleWatts"`
	AsleepShare float64 `json:"asleepShare"`
	// Why says what keeps it on, and Remedy how to free it.
	Why    string `json:"why,omitempty"`
	Remedy string `json:"remedy,omitempty"`

	// worker is false for a Node that could never sleep.
	worker bool
}

func (o *options) wattsOf(size corev1.ResourceList) Figure {
	return Figure{ptr.Deref(o.idleWatts, math.Round(fleet.GuessWatts(size))), o.idleWatts == nil}
}

func countWorkers(hosts []Host) (workers int) {
	for _, host := range hosts {
		if host.worker {
			workers++
		}
	}
	return workers
}

// conclude sums the hosts up.
func (o *options) conclude(hosts []Host, notes ...string) *Estimate {
	e := &Estimate{Hosts: hosts, Notes: append([]string{}, notes...), Watts: Figure{Guessed: o.idleWatts == nil}}
	workers := countWorkers(hosts)
	for _, host := range hosts {
		e.AsleepShare += host.AsleepShare / float64(max(workers, 1))
		e.Watts.Value += host.AsleepShare * max(host.IdleWatts.Value-o.asleepWatts, 0)
	}
	e.KilowattHoursPerYear = Figure{e.Watts.Value * hoursInYear / 1000, e.Watts.Guessed}
	e.MoneyPerYear = Figure{e.KilowattHoursPerYear.Value * ptr.Deref(o.price, guessedPrice), e.Watts.Guessed || o.price == nil}

	switch {
	case workers == 0:
		e.Verdict = "Not worth it: the cluster has no worker that could be switched."
	case e.AsleepShare == 0:
		e.Verdict = "Not worth it as it is: no host could sleep."
	case e.AsleepShare < leastShare:
		e.Verdict = fmt.Sprintf("Not worth it as it is: hosts would sleep less than %.0f%% of the time.", 100*leastShare)
	case e.KilowattHoursPerYear.Value < leastKilowattHours:
		e.Verdict = fmt.Sprintf("Not worth it: that is less than %d kWh a year.", leastKilowattHours)
	default:
		e.WorthIt, e.Verdict = true, "Worth it."
	}
	if o.idleWatts == nil {
		e.Notes = append(e.Notes, "The watts are guessed from each host's size, and may be off by half or more. Measure an idle host, and pass --idle-watts.")
	}
	if o.price == nil {
		e.Notes = append(e.Notes, fmt.Sprintf("The price is a guess of %v for a kWh. Pass --price.", guessedPrice))
	}
	if o.asleepWatts == 0 {
		e.Notes = append(e.Notes, "A host that is off is taken to draw nothing. Pass --asleep-watts.")
	}
	return e
}
