package limit

import (
	"cmp"
	"math"
	"slices"

	"k8s.io/utils/ptr"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
)

// Load is what some hosts count for under a limit.
type Load struct {
	Hosts int32
	// Milliwatts add up without rounding.
	Milliwatts int64
}

// account is the load under one limit.
type account struct {
	*Limit
	Load
	// hungriest is the most that any of its hosts is known to draw.
	hungriest int64
}

func (l *Limit) open(hosts []fleet.Host, counts func(fleet.Host) bool) *account {
	a := &account{Limit: l}
	hosts = l.among(hosts)
	for _, host := range hosts {
		if peak := host.PeakWatts(); peak != nil {
			a.hungriest = max(a.hungriest, peak.MilliValue())
		}
	}
	for _, host := range hosts {
		if counts(host) {
			a.add(host, 1)
		}
	}
	return a
}

// among returns the hosts that the limit selects. A duplicate is no machine of its own.
func (l *Limit) among(hosts []fleet.Host) (selected []fleet.Host) {
	for _, host := range hosts {
		if l.Selects(host) && obstacleOf(host) != infrav1.DuplicateHostReason {
			selected = append(selected, host)
		}
	}
	return selected
}

func obstacleOf(host fleet.Host) string {
	return ptr.Deref(host.Availability(), infrav1.Availability{}).Obstacle
}

// draw takes a host whose watts are unknown to be as hungry as any, or as its size
// suggests. With neither to go by, it takes all that the ceiling allows.
func (a *account) draw(host fleet.Host) (milliwatts int64) {
	if peak := host.PeakWatts(); peak != nil {
		return peak.MilliValue()
	}
	guess, _ := host.IdleWatts()
	if assumed := max(a.hungriest, int64(guess*1000)); assumed > 0 || a.Spec.MaxWatts == nil {
		return assumed
	}
	return max(a.Spec.MaxWatts.MilliValue(), 1)
}

func (a *account) add(host fleet.Host, sign int32) {
	a.Hosts, a.Milliwatts = a.Hosts+sign, a.Milliwatts+int64(sign)*a.draw(host)
}

func (a *account) over() bool {
	return a.Hosts > ptr.Deref(a.Spec.MaxAwakeHosts, math.MaxInt32) || (a.Spec.MaxWatts != nil && a.Milliwatts > a.Spec.MaxWatts.MilliValue())
}

func (a *account) overWith(host fleet.Host) bool {
	with := *a
	with.add(host, 1)
	return with.over()
}

// powered reports whether a host has power, or may have. One that was asleep until its device failed is taken to be so still.
func powered(host fleet.Host) bool {
	state := host.State()
	return state != infrav1.StateAsleep && (state != infrav1.StateUnknown || host.Record == nil || host.Record.Spec.AsleepSince.IsZero())
}

// claimed reports whether a Machine has a host, or waits for it.
func claimed(host fleet.Host) bool {
	claim := host.Claim()
	return claim != nil && claim.Stage != infrav1.ClaimReturning && claim.Stage != infrav1.ClaimReturned
}

// AgainstWake returns the ceiling that forbids a wake signal to a host, or nil. A host without a Machine leaves
// room for those that have one. On battery none is woken: whatever has gone off may have been shut down for that.
func (s Set) AgainstWake(host fleet.Host, all []fleet.Host) *Limit {
	return s.Over(host).Ceilings().first(func(l *Limit) bool {
		return l.Spec.When.UPS != nil || l.open(all, func(other fleet.Host) bool {
			return other.Name != host.Name && (powered(other) || (claimed(other) && !claimed(host)))
		}).overWith(host)
	})
}

// Room is what the ceilings that hold leave for more Machines. The zero value has no bounds.
type Room []*account

// Room takes all hosts of the namespace.
func (s Set) Room(all []fleet.Host) (room Room) {
	for _, l := range s.Ceilings() {
		room = append(room, l.open(all, func(host fleet.Host) bool { return powered(host) || claimed(host) }))
	}
	return room
}

// Against returns the ceiling under which a Machine could not have a host, or nil.
func (r Room) Against(host fleet.Host) *Limit {
	state := host.State()
	runs := state == infrav1.StateAwake || state == infrav1.StateDraining || state == infrav1.StateWaking
	for _, a := range r {
		switch counted := powered(host) || claimed(host); {
		case !a.Selects(host):
		case host.IsShed() && host.Shed().Limit == a.Name:
			return a.Limit
		case runs:
		case a.Spec.When.UPS != nil, a.over(), !counted && a.overWith(host):
			return a.Limit
		}
	}
	return nil
}

// Explain is Against as a sentence, or nothing.
func (r Room) Explain(host fleet.Host) string {
	if against := r.Against(host); against != nil {
		return against.String()
	}
	return ""
}

// Fit returns how many of these hosts Machines could have together, and a ceiling that leaves any out, or nil.
func (r Room) Fit(hosts []fleet.Host) (count int32, binding *Limit) {
	left := make(Room, len(r))
	for i, a := range r {
		left[i] = new(*a)
	}
	for _, host := range slices.SortedStableFunc(slices.Values(hosts), func(a, b fleet.Host) int { return cmp.Compare(appetite(a), appetite(b)) }) {
		if against := left.Against(host); against != nil {
			binding = cmp.Or(binding, against)
			continue
		}
		count++
		for _, a := range left {
			if a.Selects(host) && !powered(host) && !claimed(host) {
				a.add(host, 1)
			}
		}
	}
	return count, binding
}

// appetite orders hosts by their watts, and has those last whose watts are unknown.
func appetite(host fleet.Host) int64 {
	if peak := host.PeakWatts(); peak != nil {
		return peak.MilliValue()
	}
	return math.MaxInt64
}
