package lifecycle

import (
	"time"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

const (
	// plugRest lets a power supply run empty, so that the host notices when mains returns.
	plugRest = 5 * time.Second
	// shutdownCountsFor is how long past its time our shutdown explains a silence. Later, someone may have started the host.
	shutdownCountsFor = time.Hour
	// newsFor is how old the evidence may be on which a plug is cut.
	newsFor = 10 * time.Second
)

// mayCutPlug reports whether the host sleeps, and can do so without mains.
func (d *decision) mayCutPlug() bool {
	return d.Methods.Plug && d.inCharge() && d.managed() && d.in(infrav1.StateAsleep) && !d.maySuspend() && !d.alive() && !d.underRepair()
}

// shutDownByUs reports whether the host's silence follows our request, and no wake since.
// That of a port which never answered says nothing.
func (d *decision) shutDownByUs() bool {
	shutdown := d.record.Shutdown
	return shutdown != nil && !shutdown.SentTime.IsZero() && shutdown.WakeTime.IsZero() &&
		(shutdown.Answered || shutdown.Method == infrav1.MethodSSH || d.reading(time.Time{}) == power.Off) &&
		d.now.Sub(d.record.StateSince.Time) < d.Timeouts.Shutdown()+shutdownCountsFor
}

// plugDue reports whether the plug is to be cut, now or once the host has had its time.
func (d *decision) plugDue() bool {
	return d.mayCutPlug() && d.record.PlugCutTime.IsZero() && (d.shutDownByUs() || d.plugSaysOff())
}

// plugSaysOff does not count a BMC, which is only known to be this host's just before our shutdown.
func (d *decision) plugSaysOff() bool {
	return d.reading(time.Time{}) == power.Off && d.Calls.Reading.Method == infrav1.MethodHTTP
}

// needsAnotherCycle reports whether a wake that is never given up can get no further with the plug on.
func (d *decision) needsAnotherCycle() bool {
	return d.Methods.Plug && d.Methods.Wakers == 0 && d.off() && d.plugSaysOff() && d.overdue(d.record.StateSince.Time, d.Timeouts.Wake())
}

// plugOverdue reports whether a host that only its plug can start has waited for that in vain.
func (d *decision) plugOverdue() bool {
	return d.plugDue() && d.Methods.Wakers == 0 && d.wantAwake() && d.overdue(d.record.StateSince.Time, 2*d.Timeouts.Shutdown()+probeGoodFor)
}

// cutPlug takes the mains from a host that is known to be down. Silence alone
// is not enough: the network goes before the disks are written.
func (d *decision) cutPlug() {
	last := d.Calls.CutPlug
	if d.mayCutPlug() && d.record.PlugCutTime.IsZero() && last.Succeeded.After(d.record.StateSince.Time) {
		d.record.PlugCutTime = d.stamp()
	}
	if !d.plugDue() || last.Running || d.Calls.Wake.Running || !d.off() || (d.wantAwake() && d.Methods.Wakers > 0) {
		return
	}
	if d.plugFault() != nil && !d.reached(retryTime(last)) {
		return
	}
	// Evidence from before the last wake signal says nothing of a host that may be booting.
	lately := latest(d.now.Add(-newsFor), d.Calls.Wake.Finished)
	known := d.reading(lately) == power.Off
	if d.reading(time.Time{}) != power.Off {
		if !d.overdue(latest(d.record.StateSince.Time, d.Calls.Heard), d.Timeouts.Shutdown()) || d.answer(time.Time{}) != power.Silent {
			return
		}
		known = d.answer(lately) == power.Silent && d.reading(lately) == power.Untold
	}
	d.wantsNews = !known
	d.step.CutPlug = known && d.confirmed()
}

func (d *decision) plugFault() *power.Fault {
	if last := d.Calls.CutPlug; d.plugDue() && !last.Started.Before(d.record.StateSince.Time) {
		return last.Fault
	}
	return nil
}

// awaitsPlug reports whether a wake must wait for the plug to have been off.
func (d *decision) awaitsPlug() bool {
	if cut := d.record.PlugCutTime; !cut.IsZero() {
		return !d.reached(cut.Add(plugRest))
	}
	return d.Calls.CutPlug.Running || (d.plugDue() && d.Methods.Wakers == 0 && d.reachable())
}
