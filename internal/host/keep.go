package host

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// This file says when a Node, or its pods, may be given up. Silence alone proves nothing, and doubt keeps the Node.

// tiesRetry is how soon what could not be read of a Node is tried again.
const tiesRetry = 2 * time.Minute

// whyKeepNode returns why the Node stays even while the host is known to be off, or nil.
func (f *facts) whyKeepNode() *Verdict {
	switch ties := f.record.Ties; {
	case f.retiring() && f.record.Shutdown != nil && f.record.Shutdown.SleepState == infrav1.SleepSuspend:
		return yes(infrav1.SleepStateReason, "The host is only suspended. Wake it, and retire it again.")
	case f.Retirement != InService && (ties == nil || ties.Reason == "" || ties.Reason == infrav1.PodNetworkReason):
		// It will not be back.
	case f.Retirement != InService:
		return yes(ties.Reason, ties.Message)
	case f.SleepState.KeepsSystem(), f.record.Shutdown != nil && f.record.Shutdown.SleepState.KeepsSystem():
		return yes(infrav1.SleepStateReason, "The Node is kept while the host sleeps, because a kubelet that resumes registers neither it nor its CSI drivers again.")
	case f.NodePolicy == infrav1.NodePolicyKeep && !f.member.LeftControlPlane:
		return yes(infrav1.NodePolicyReason, "The Node is kept while the host sleeps, because nodePolicy is Keep.")
	case f.underRepair():
		return yes(infrav1.UnderRepairReason, "The Node is kept while the host is under repair, so that it can be uncordoned.")
	case ties != nil && ties.Reason != "":
		return yes(ties.Reason, ties.Message)
	}
	return nil
}

func (f *facts) keepsNode() bool { return f.whyKeepNode() != nil }

// mayLoseNode reports whether the Node may be deleted, by us or by Cluster API, once its ties have been read.
func (f *facts) mayLoseNode() bool { return f.inCharge && f.knownOff() && !f.keepsNode() }

// knownOff reports whether more than silence shows that the host is off. It may be running behind a cut cable.
func (f *facts) knownOff() bool {
	shutDown := f.askedToSleep() && !f.record.Shutdown.Unheard && f.record.Shutdown.WakeTime.IsZero()
	return f.in(infrav1.StateAsleep) && (shutDown || f.saidOff(f.Calls.Wake.Finished))
}

// saidOff reports whether a device has said after t that the host is off. One that also said so of the running host is another machine's.
func (f *facts) saidOff(t time.Time) bool {
	return f.off && f.readingSince(power.Latest(t, f.WatchedSince)) == power.Off && f.record.ForeignDevice == nil
}

// sleepUnproven reports whether nothing but silence says that the host sleeps: it has confirmed no request, and has no device.
func (f *facts) sleepUnproven() bool {
	return f.managed() && (!f.requestSent() || f.record.Shutdown.Unheard) && !f.Methods.Observes
}

// podsAreDead reports whether no pod of the Node can be running. A host that is
// wanted gets one wake signal first: if that works, its pods start again where they are.
func (f *facts) podsAreDead() bool {
	switch {
	case f.askedToSleep() && f.record.Shutdown.SleepState.KeepsSystem():
		// They would resume with the host.
		return false
	case f.wanted:
		return f.saidOff(f.since())
	}
	return f.knownOff() || f.saidOff(time.Time{})
}

// wantsTies reports whether what hangs on the Node is to be read: once for each time that the host goes off, and before the Node is deleted.
func (f *facts) wantsTies() bool {
	if !f.Node.Exists || !f.inCharge || !f.managed() || !f.ownsNode() {
		return false
	}
	unread := f.record.Ties == nil || f.passed(f.record.Ties.RetryTime.Time)
	// A Node that has been put back for a wake has no pods to free.
	putBack := f.in(infrav1.StateWaking) && f.Node.BootID == ""
	return (unread && !putBack && f.podsAreDead()) || f.nodeMayGo()
}

// noteTies keeps a tie that has been found for the whole sleep.
func noteTies(r *record, in *Snapshot, now time.Time) {
	switch {
	case in.WatchedSince.IsZero():
	case !in.Node.Exists:
		r.Ties = nil
	case in.Ties == nil, r.Ties != nil && r.Ties.Reason != "" && r.Ties.Reason != infrav1.TiesUnknownReason:
	default:
		if r.Ties = in.Ties.DeepCopy(); r.Ties.Reason == infrav1.TiesUnknownReason {
			r.Ties.RetryTime = metav1.NewTime(now.Add(tiesRetry).Truncate(time.Second))
		}
	}
}

// outOfService reports whether Kubernetes is to give up the Node's pods, which
// a StatefulSet waits for. A person who knows that the host is off may say so too.
func (f *facts) outOfService() bool {
	stranded := f.record.Ties != nil && f.record.Ties.Stranded && f.podsAreDead()
	return !f.alive && (f.Node.Marks.OutOfService || stranded)
}

// howToFreePods is for a person who can see what no device tells. It is empty where no pod waits for that.
func (f *facts) howToFreePods() string {
	silent := (f.off || f.in(infrav1.StateAsleep)) && f.reading == power.Untold
	switch {
	case !f.inCharge, !f.managed(), !f.ownsNode(), !f.dead, f.Node.Marks.OutOfService, !f.dark && !silent:
		return ""
	case f.Node.BootID == "", f.askedToSleep():
		// A Node that was put back, or whose host was drained, has no pods.
		return ""
	}
	return fmt.Sprintf(" It may be running behind a broken link, so its Node stays, and its StatefulSet pods start nowhere else. Once you are sure that it is off, "+
		"free them with: kubectl taint node %s %s=powerhost:NoExecute. The provider takes that off when the host is back.", f.NodeName, corev1.TaintNodeOutOfService)
}

func nodeKept(f *facts) *Verdict {
	switch {
	case !f.Node.Exists, !f.managed(), !f.ownsNode(), !f.down():
	case f.keepsNode():
		return f.whyKeepNode()
	case !f.knownOff():
		return yes(infrav1.NotKnownOffReason, "The Node is kept, because the host's silence does not follow a shutdown that is known to have reached it, and no device says that it is off.")
	}
	return nil
}
