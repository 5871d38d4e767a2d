package lifecycle

import (
	"time"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// rebootGrace is how long past its stay a host waits for a reboot daemon.
const rebootGrace = time.Hour

func (d *decision) staying(reason infrav1.StayReason) bool {
	return d.record.Stay != nil && d.record.Stay.Reason == reason
}

// followStay keeps track of why, and since when, a host is awake without a Machine.
func (d *decision) followStay() {
	switch {
	case d.Mode != infrav1.ModeAuto, d.claimAt(infrav1.ClaimPending), d.claimAt(infrav1.ClaimProvisioned):
		d.record.Stay = nil
	case d.in(infrav1.StateAsleep):
		// A host that goes dark during its maintenance is rebooting.
		if !d.staying(infrav1.StayMaintenance) || d.record.Shutdown != nil || d.stayEnded() {
			d.record.Stay = nil
		}
		if d.record.Stay == nil && d.maintenanceDue() {
			d.record.Stay = &infrav1.Stay{Reason: infrav1.StayMaintenance}
		}
	case !d.managed():
	case d.record.Stay == nil:
		d.record.Stay = &infrav1.Stay{Reason: infrav1.StayIdle}
	case d.in(infrav1.StateAwake) && d.inUseElsewhere() && !d.hung() && (!d.staying(infrav1.StayMaintenance) || d.stayEnded()):
		// Whoever is using it gets the full idle time once the kubelet is back.
		d.record.Stay = &infrav1.Stay{Reason: infrav1.StayIdle}
	}

	stay := d.record.Stay
	if stay == nil || stay.Reason == infrav1.StayOver {
		return
	}
	if stay.Since.IsZero() && d.in(infrav1.StateAwake) && d.vouched() {
		stay.Since = d.stamp()
	}
	if d.in(infrav1.StateStopping) && stay.Reason == infrav1.StayMaintenance {
		// A shutdown that fails must not keep other hosts from their maintenance.
		d.record.Stay = &infrav1.Stay{Reason: infrav1.StayOver}
	}
}

func (d *decision) maintenanceDue() bool {
	after := d.Maintenance.After()
	if after == 0 || !d.joined() || d.record.Claim != nil || !d.reachable() || !d.reached(d.record.AsleepSince.Add(after)) || d.resting() {
		return false
	}
	if !d.MaintenanceSlot {
		d.reached(d.now.Add(probeAtRest))
	}
	return d.MaintenanceSlot
}

// stayEnd returns when the stay ends, and false if it has no end yet.
func (d *decision) stayEnd() (time.Time, bool) {
	stay := d.record.Stay
	length := d.Timeouts.Idle()
	if d.staying(infrav1.StayMaintenance) {
		length = d.Maintenance.Awake()
	}
	if stay == nil || stay.Since.IsZero() || length == 0 {
		return time.Time{}, false
	}
	if d.rebootPending() {
		length += rebootGrace
	}
	return stay.Since.Add(length), true
}

func (d *decision) stayEnded() bool {
	if d.staying(infrav1.StayOver) {
		return true
	}
	end, ends := d.stayEnd()
	return ends && d.reached(end)
}

// rebootPending reports whether a reboot daemon may be at work. Unless it is
// told to annotate Nodes, all that shows of kured is its cordon.
func (d *decision) rebootPending() bool {
	if d.in(infrav1.StateDraining) || d.in(infrav1.StateStopping) {
		return false
	}
	return d.Node.Rebooting || (d.staying(infrav1.StayMaintenance) && d.cordonedByOthers())
}
