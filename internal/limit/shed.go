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
	var accounts []*account
	for _, l := range s.Ceilings() {
		if !annotations.HasPaused(l) {
			accounts = append(accounts, l.open(hosts, running))
		}
	}
	// A host that two limits need goes under the shorter timeout.
	slices.SortStableFunc(accounts, func(a, b *account) int {
		return cmp.Compare(cmp.Or(a.Spec.DrainTimeoutSeconds, math.MaxInt32), cmp.Or(b.Spec.DrainTimeoutSeconds, math.MaxInt32))
	})
	shed := map[string]string{}
	var willing []fleet.Host
	for _, host := range hosts {
		switch note := host.Shed(); {
		case !running(host), unswitched(host, now) != "":
		case note == nil || note.Obstacle == "":
			willing = append(willing, host)
		case slices.ContainsFunc(accounts, func(a *account) bool { return a.Name == note.Limit && a.over() }):
			// Without its note it would be the next to be asked, again and again.
			shed[host.Name] = note.Limit
		}
	}
	slices.SortFunc(willing, firstToGo)

	count := func(host fleet.Host, sign int32) {
		for _, a := range accounts {
			if a.Selects(host) {
				a.add(host, sign)
			}
		}
	}
	var chosen []fleet.Host
	for _, a := range accounts {
		for _, host := range willing {
			if a.over() && shed[host.Name] == "" && a.Selects(host) {
				shed[host.Name], chosen = a.Name, append(chosen, host)
				count(host, -1)
			}
		}
	}
	// A small host that went first may fit again once a big one has gone.
	for _, host := range slices.Backward(chosen) {
		if host.State() != infrav1.StateStopping && !slices.ContainsFunc(accounts, func(a *account) bool { return a.Selects(host) && a.overWith(host) }) {
			delete(shed, host.Name)
			count(host, 1)
		}
	}
	return shed
}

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
	case host.Record.Spec.ManagedSince.IsZero() && host.Claim() == nil:
		return "No Machine has ever claimed it, so nothing would wake it again. Scale its pool up, or run kubectl powerhost sleep."
	}
	return ""
}

// firstToGo keeps to the hosts that are on their way already.
func firstToGo(a, b fleet.Host) int {
	rank := func(host fleet.Host) int {
		return slices.Index([]bool{
			host.State() == infrav1.StateStopping, host.IsShed(), host.State() == infrav1.StateDraining, !claimed(host) && host.HandOver() == nil, true,
		}, true)
	}
	serves := func(host fleet.Host) int {
		if claimed(host) && host.Claim().Stage == infrav1.ClaimProvisioned {
			return 1
		}
		return 0
	}
	return cmp.Or(
		cmp.Compare(rank(a), rank(b)), cmp.Compare(ptr.Deref(a.Spec.Priority, 0), ptr.Deref(b.Spec.Priority, 0)),
		cmp.Compare(appetite(b), appetite(a)), cmp.Compare(serves(a), serves(b)), cmp.Compare(a.Name, b.Name),
	)
}
