package planner

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/schedule"
)

const (
	// machineLatency is for Cluster API's steps before a wake and after it, which take about 5 s at rest.
	machineLatency = 15 * time.Second

	windowTime = "Mon 15:04 MST"
)

// followSchedules raises the replicas for the windows that are open, or that
// will be when the hosts that they need are Ready.
func (d *decider) followSchedules() {
	if len(d.Spec.Schedules) == 0 {
		return
	}
	promised, free := d.splitFree()
	for _, entry := range d.Spec.Schedules {
		needed := free[:min(max(int(entry.Replicas-d.Replicas), 0), len(free))]
		if window, due := d.windowWithin(d.lead(needed, len(promised))); due && window.Replicas >= entry.Replicas {
			d.secure(entry.Replicas, d.describe(window))
		}
	}
	if window, open := d.windowWithin(0); open {
		d.out.Scheduled = min(window.Replicas, d.ceiling())
	}
	if window, due := d.windowAhead(); due {
		d.out.Scheduled = max(d.out.Scheduled, min(window.Replicas, d.out.Replicas))
	}
}

// windowAhead returns the window for which hosts that are awake stay so. It looks
// as far as any wake could have begun: the lead of the hosts that are still asleep
// shrinks with each that is woken, which would then be put back to sleep.
func (d *decider) windowAhead() (schedule.Window, bool) {
	if len(d.Spec.Schedules) == 0 {
		return schedule.Window{}, false
	}
	hosts := d.hosts()
	slices.SortFunc(hosts, func(a, b Host) int { return cmp.Compare(a.Wake, b.Wake) })
	return d.windowWithin(d.lead(hosts, 0))
}

// lead is how long it takes until these hosts are Ready, behind so many of the pool's own, and those that the schedules of others may queue.
func (d *decider) lead(hosts []Host, ahead int) time.Duration {
	for _, other := range d.pools {
		// Not less those that are awake: a lead that shrank as they woke would let this pool's hosts go again.
		var scheduled int32
		for _, entry := range other.Spec.Schedules {
			scheduled = max(scheduled, min(entry.Replicas, other.usable))
		}
		if other != d {
			ahead += int(max(scheduled-ptr.Deref(other.Spec.MinReplicas, 0), 0))
		}
	}
	var lead time.Duration
	for i, host := range hosts {
		turn := time.Duration(ahead+i) * d.WakeGap
		lead = max(lead, machineLatency+turn+host.Wake)
	}
	return lead
}

func (d *decider) windowWithin(lead time.Duration) (schedule.Window, bool) {
	if next := d.Schedules.NextChange(d.now.Add(lead)); !next.IsZero() {
		d.againAt(next.Add(-lead))
	}
	return d.Schedules.Floor(d.now, d.now.Add(lead))
}

func (d *decider) describe(window schedule.Window) string {
	if window.From.After(d.now) {
		return fmt.Sprintf("spec.schedules[%d] asks for %d from %s", window.Index, window.Replicas, window.From.Format(windowTime))
	}
	return fmt.Sprintf("spec.schedules[%d] asks for %d until %s", window.Index, window.Replicas, window.Until.Format(windowTime))
}

// shortOfHosts says that an open window cannot have what it asks for.
func (d *decider) shortOfHosts() string {
	window, open := d.windowWithin(0)
	if !open || d.Hold != "" || max(d.Replicas, d.ceiling()) >= window.Replicas {
		return ""
	}
	d.out.Concern = ScaleUpLimited
	return fmt.Sprintf("%s, but %s", d.describe(window), d.noOtherHost())
}

func (d *decider) leftToAutoscaler() string {
	if why := d.shortOfHosts(); why != "" {
		return why
	}
	if window, due := d.windowAhead(); due && d.out.Scheduled > 0 {
		return fmt.Sprintf("The autoscaler keeps at least %d, because %s.", d.out.Scheduled, d.describe(window))
	}
	return "No window is open, so the replicas are the autoscaler's."
}
