package limit

import (
	"cmp"
	"math"
	"slices"
	"time"

	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
)

// running leaves out a host whose state is unknown, for which no other is to be shed.
func running(host fleet.Host) bool {
	return host.State() != infrav1.StateAsleep && host.State() != infrav1.StateUnknown
}

// Shed returns the hosts that must sleep for the ceilings to be met, each with the name of the limit that needs it to.
func (s Set) Shed(hosts []fleet.Host, now time.Time) map[string]string {
	var ceilings Room
	exceeded := map[string]*Limit{}
	for _, l := range s.Ceilings().where(func(l *Limit) bool { return !annotations.HasPaused(l) }) {
		a := l.open(hosts, running)
		if ceilings = append(ceilings, a); a.over() {
			exceeded[l.Name] = l
		}
	}
	shed := map[string]string{}
	var willing []fleet.Host
	for _, host := range hosts {
		switch note := host.Shed(); {
		case !running(host), unswitched(host, now) != "":
		case note == nil || note.Obstacle == "":
			willing = append(willing, host)
		case exceeded[note.Limit] != nil:
			// Without its note it would be the next to be asked, again and again.
			shed[host.Name] = note.Limit
		}
	}
	for _, c := range ceilings.choose(willing) {
		// A new name starts the timeout anew, so a note keeps its own unless another is shorter.
		if own := exceeded[notedBy(c.host)]; own != nil && own.Selects(c.host) && patience(own) <= patience(c.by) {
			c.by = own
		}
		shed[c.host.Name] = c.by.Name
	}
	return shed
}

type choice struct {
	host fleet.Host
	by   *Limit
}

// choose takes hosts out of the accounts until each is within its ceiling. The most urgent has the first pick.
func (r Room) choose(hosts []fleet.Host) (chosen []choice) {
	count := func(host fleet.Host, sign int32) {
		for _, a := range r {
			if a.Selects(host) {
				a.add(host, sign)
			}
		}
	}
	slices.SortStableFunc(r, func(a, b *account) int { return cmp.Compare(patience(a.Limit), patience(b.Limit)) })
	for i, a := range r {
		slices.SortFunc(hosts, a.firstToGo)
		hosts = slices.DeleteFunc(hosts, func(host fleet.Host) bool {
			goes := a.over() && a.Selects(host)
			if goes {
				chosen = append(chosen, choice{host, a.Limit})
				count(host, -1)
			}
			return goes
		})
		// A small host that went first may fit again once a big one has gone. If a later ceiling needs it, it goes at that one's pace.
		for j, c := range slices.Backward(chosen) {
			if c.host.State() != infrav1.StateStopping && !slices.ContainsFunc(r[:i+1], func(a *account) bool { return a.Selects(c.host) && a.overWith(c.host) }) {
				chosen, hosts = slices.Delete(chosen, j, j+1), append(hosts, c.host)
				count(c.host, 1)
			}
		}
	}
	return chosen
}

func patience(l *Limit) int32 { return cmp.Or(l.Spec.DrainTimeoutSeconds, math.MaxInt32) }

func notedBy(host fleet.Host) string { return ptr.Deref(host.Shed(), infrav1.Shed{}).Limit }

// unswitched says in a sentence why the provider would not put a host to sleep, whatever runs on it.
func unswitched(host fleet.Host, now time.Time) string {
	switch mode, _, _ := host.Mode(now); {
	case mode == infrav1.ModeUnmanaged:
		return "Its mode is Unmanaged."
	case annotations.HasPaused(host), obstacleOf(host) == clusterv1.PausedReason:
		return "It is paused."
	case !host.DeletionTimestamp.IsZero():
		return "It is being deleted."
	case obstacleOf(host) == infrav1.ControlPlaneNodeReason:
		return "It runs the control plane."
	case obstacleOf(host) == infrav1.DuplicateHostReason:
		return "It is a duplicate."
	case host.Record.Spec.ManagedSince.IsZero() && !host.Claimed():
		return "No Machine has ever claimed it, so nothing would wake it again. Scale its pool up, or run kubectl powerhost sleep."
	}
	return ""
}

// firstToGo keeps to the hosts that are on their way already.
func (l *Limit) firstToGo(a, b fleet.Host) int {
	rank := func(host fleet.Host) int {
		return slices.Index([]bool{
			host.State() == infrav1.StateStopping, notedBy(host) == l.Name, host.IsShed(), host.State() == infrav1.StateDraining,
			!claimed(host) && host.HandOver() == nil, true,
		}, true)
	}
	serves := func(host fleet.Host) int {
		if claimed(host) && host.Provisioned() {
			return 1
		}
		return 0
	}
	return cmp.Or(
		cmp.Compare(rank(a), rank(b)), cmp.Compare(ptr.Deref(a.Spec.Priority, 0), ptr.Deref(b.Spec.Priority, 0)),
		cmp.Compare(appetite(b), appetite(a)), cmp.Compare(serves(a), serves(b)), cmp.Compare(a.Name, b.Name),
	)
}
