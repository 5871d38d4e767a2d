package lifecycle

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// tiesRetry is how soon what could not be read of a Node is tried again.
const tiesRetry = 2 * time.Minute

// whyKeepNode returns why the Node stays even while the host is known to be off, or no reason.
func (d *decision) whyKeepNode() Verdict {
	switch ties := d.record.Ties; {
	case d.SleepState.KeepsSystem() || (d.record.Shutdown != nil && d.record.Shutdown.SleepState.KeepsSystem()):
		return yes(infrav1.SleepStateReason, "The Node is kept while the host sleeps, because a kubelet that resumes registers neither it nor its CSI drivers again.")
	case d.NodePolicy == infrav1.NodePolicyKeep && !d.leftControlPlane():
		return yes(infrav1.NodePolicyReason, "The Node is kept while the host sleeps, because nodePolicy is Keep.")
	case d.underRepair():
		return yes(infrav1.UnderRepairReason, "The Node is kept while the host is under repair, so that it can be uncordoned.")
	case ties != nil:
		return yes(ties.Reason, ties.Message)
	}
	return Verdict{}
}

func (d *decision) keepsNode() bool { return d.whyKeepNode().Reason != "" }

// mayLoseNode reports whether the Node may be deleted, by us or by Cluster API, if tiesConfirmed agrees.
func (d *decision) mayLoseNode() bool { return d.inCharge() && d.knownOff() && !d.keepsNode() }

// knownOff reports whether more than silence shows that the host is off. It may be running behind a cut cable.
func (d *decision) knownOff() bool {
	return d.in(infrav1.StateAsleep) && ((d.askedToSleep() && !d.record.Shutdown.Unheard && d.record.Shutdown.WakeTime.IsZero()) || d.saidOff(d.Calls.Wake.Finished))
}

// askedToSleep reports whether our request to sleep went out to the last boot that the Node knows.
func (d *decision) askedToSleep() bool {
	return d.record.Shutdown != nil && !d.record.Shutdown.SentTime.IsZero() && !d.rebooted()
}

// saidOff reports whether a device has said after t that the host is off. One that also said so of the running host is another machine's.
func (d *decision) saidOff(t time.Time) bool {
	return d.off() && d.reading(latest(t, d.WatchedSince)) == power.Off && d.record.ForeignDevice == nil
}

// followDevice remembers a device that has called the running host off, until the next check or a change of the spec.
func (d *decision) followDevice() {
	switch last, known := d.Calls.Check, d.record.ForeignDevice; {
	case last.Fault != nil && last.Fault.Reason == infrav1.WrongHostReason:
		d.record.ForeignDevice = new(d.Configuration)
	case !last.Finished.IsZero() && last.Fault == nil, known != nil && *known != d.Configuration:
		d.record.ForeignDevice = nil
	}
}

// podsAreDead reports whether no pod of the Node can be running. A host that is
// wanted gets one wake signal first: if that works, its pods start again where they are.
func (d *decision) podsAreDead() bool {
	switch {
	case d.askedToSleep() && d.record.Shutdown.SleepState.KeepsSystem():
		// They would resume with the host.
		return false
	case d.wanted():
		return d.saidOff(d.record.StateSince.Time)
	}
	return d.knownOff() || d.saidOff(time.Time{})
}

// followTies notes, once for each time that the host goes off, what hangs on its Node.
func (d *decision) followTies() {
	ties := d.record.Ties
	unknown := ties != nil && ties.Reason == infrav1.TiesUnknownReason
	switch {
	case !d.reachable():
	case !d.Node.Exists:
		d.record.Ties = nil
	case d.Ties != nil && (ties == nil || ties.Reason == "" || unknown):
		if d.record.Ties = d.Ties.DeepCopy(); d.Ties.Reason == infrav1.TiesUnknownReason {
			d.record.Ties.RetryTime = metav1.NewTime(d.now.Add(tiesRetry).Truncate(time.Second))
			d.reached(d.record.Ties.RetryTime.Time)
		}
	case (ties == nil || (unknown && d.reached(ties.RetryTime.Time))) && d.inCharge() && d.managed() && d.ownsNode() && d.podsAreDead():
		d.tiesConfirmed()
	}
}

// tiesConfirmed reports whether the record's ties are those of a live view, and asks for one if not.
func (d *decision) tiesConfirmed() bool {
	if d.Ties == nil {
		d.step.LookLive, d.step.FindTies = true, true
	}
	return d.Ties != nil
}

// outOfService reports whether Kubernetes is to give up the Node's pods, which
// a StatefulSet waits for. A person who knows that the host is off may say so too.
func (d *decision) outOfService() bool {
	stranded := d.record.Ties != nil && d.record.Ties.Stranded && d.podsAreDead()
	return !d.alive() && (d.Node.Marks.OutOfService || (stranded && d.confirmed()))
}

// fellSilent reports whether the host stopped answering by itself, and nothing can tell whether it is off.
func (d *decision) fellSilent() bool {
	return d.in(infrav1.StateAsleep) && d.inCharge() && d.managed() && d.ownsNode() && d.Node.Exists &&
		!d.askedToSleep() && d.reading(time.Time{}) == power.Untold
}

// awaitsDevice reports whether the host has long been silent, and its device has yet to answer. A BMC has minutes for that.
func (d *decision) awaitsDevice() bool {
	return d.in(infrav1.StateAwake) && d.inCharge() && d.managed() && d.dead() && d.stoppedAnswering(time.Time{}) &&
		d.reading(time.Time{}) == "" && d.quietFor(d.Kubelet.LeaseDuration+newsFor)
}

// howToFreePods is for a person who can see what no device tells. It is empty where no pod waits for that.
func (d *decision) howToFreePods() string {
	// A Node that was put back, or whose host was drained, has none.
	undrained := d.Node.BootID != "" && !d.askedToSleep()
	if !undrained || !d.inCharge() || !d.managed() || !d.ownsNode() || !d.dead() || d.Node.Marks.OutOfService ||
		(!d.dark() && (!d.off() || d.reading(time.Time{}) == power.Off)) {
		return ""
	}
	return fmt.Sprintf(" It may be running behind a broken link, so its Node stays, and its StatefulSet pods start nowhere else. Once you are sure that it is off, "+
		"free them with: kubectl taint node %s %s=powerhost:NoExecute. The provider takes that off when the host is back.", d.NodeName, corev1.TaintNodeOutOfService)
}

func (d *decision) nodeKept() Verdict {
	switch {
	case !d.Node.Exists || !d.managed() || !d.ownsNode() || !d.down():
	case d.keepsNode():
		return d.whyKeepNode()
	case !d.knownOff():
		return yes(infrav1.NotKnownOffReason, "The Node is kept, because the host's silence does not follow a shutdown that is known to have reached it, and no device says that it is off.")
	}
	return Verdict{}
}
