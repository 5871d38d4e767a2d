package host

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// Messages hold times and not countdowns, so that a host at rest writes nothing.

// Verdict is the content of a condition.
type Verdict struct {
	Status          metav1.ConditionStatus
	Reason, Message string
}

func yes(reason, message string) *Verdict { return &Verdict{metav1.ConditionTrue, reason, message} }
func no(reason, message string) *Verdict  { return &Verdict{metav1.ConditionFalse, reason, message} }

// Fault is one thing that is wrong with a host. Its condition is true.
type Fault struct {
	Type, Reason, Message string
}

// Conditions are what the status of a host says.
type Conditions struct {
	// Ready is the first of the Faults, or else what the host is doing.
	Ready, Claimable Verdict
	Faults           []Fault
	// KubeletValid is nil when there is nothing to judge by, and NodeKept unless the host is down and its Node stays.
	KubeletValid, NodeKept *Verdict
}

func conditions(f *facts, g goal, o orders) Conditions {
	c := Conditions{KubeletValid: kubeletValid(f), NodeKept: nodeKept(f)}
	for _, kind := range faults {
		if found := kind.find(f, g); found != nil {
			c.Faults = append(c.Faults, Fault{kind.condition, found.Reason, found.Message})
		}
	}
	if len(c.Faults) > 0 {
		c.Ready = *no(c.Faults[0].Reason, c.Faults[0].Message+f.howToFreePods())
	} else {
		c.Ready = *activity(f, g, o)
	}
	c.Ready = *f.explainShed(&c.Ready)
	c.Claimable = *claimable(f, g, c.Ready)
	return c
}

var observing = Verdict{metav1.ConditionUnknown, infrav1.ObservingReason, "Waiting for a heartbeat of the kubelet, or for its lease to run out."}

// activity says what a healthy host is doing, or waiting for.
func activity(f *facts, g goal, o orders) *Verdict {
	switch {
	case f.record.Veto != nil:
		return yes(f.record.Veto.Reason, f.record.Veto.Message)
	case g == limited, f.Limits.NoWake != "" && f.passed(f.maintenanceTime()):
		return yes(infrav1.PowerLimitedReason, "The host is not woken. "+f.Limits.NoWake)
	case f.in(infrav1.StateUnknown):
		return &observing
	case f.Mode == infrav1.ModeUnmanaged:
		return yes(infrav1.UnmanagedReason, "The mode is Unmanaged, so the host is only observed.")
	case o.queued:
		return yes(infrav1.WakeQueuedReason, "Waiting for its turn to wake, under wakesPerMinute of the PowerCluster.")
	case f.in(infrav1.StateAsleep):
		return f.describeAsleep(g)
	case f.in(infrav1.StateWaking):
		return f.describeWaking(g)
	case f.in(infrav1.StateDraining):
		return f.describeDraining()
	case f.in(infrav1.StateStopping):
		return awaitingShutdown
	}
	return f.describeAwake()
}

func claimable(f *facts, g goal, ready Verdict) *Verdict {
	if refusal := outOfScope(f, g); refusal != nil {
		return refusal
	}
	elsewhere := f.in(infrav1.StateAwake) && f.usedElsewhere && f.member.Member && !f.member.Expired
	switch {
	case f.scope.Kind == Paused:
		return no(clusterv1.PausedReason, f.scope.Message)
	case f.claimAt(infrav1.ClaimReturned) && f.protectsNode(g):
		return no(infrav1.ClaimedReason, fmt.Sprintf("Machine %s goes once Cluster API has stopped trying to delete the Node, "+
			"after its nodeDeletionTimeoutSeconds. That must not be 0.", f.record.Claim.MachineName))
	case f.record.Claim != nil:
		return no(infrav1.ClaimedReason, fmt.Sprintf("Machine %s has the host.", f.record.Claim.MachineName))
	case f.Mode == infrav1.ModeUnmanaged:
		return no(infrav1.UnmanagedReason, "The mode is Unmanaged.")
	case f.Mode == infrav1.ModeAlwaysOff:
		return cmp.Or(f.retirement(), no(infrav1.AlwaysOffReason, "The mode is AlwaysOff."))
	case f.shed:
		return no(infrav1.PowerLimitedReason, "The host is being shed. "+f.Limits.Shed)
	case f.member.ResetRequested:
		return no(infrav1.ResettingReason, "The annotation "+infrav1.ResetAnnotation+" asks for a reset.")
	case f.member.EtcdMember:
		return &strayControlPlane
	case f.cordonedByOthers() && f.seesCluster && !f.Node.Exists:
		return no(infrav1.CordonedReason, fmt.Sprintf("The Node was cordoned when the host went to sleep. "+
			"Wake the host with the annotation %s=AlwaysOn, uncordon the Node, and remove the annotation.", infrav1.OverrideAnnotation))
	case f.cordonedByOthers():
		return no(infrav1.CordonedReason, "Someone has cordoned the Node. Uncordon it to let Machines claim the host.")
	case elsewhere && !f.mayBeDisplaced():
		return f.describeElsewhere()
	case f.backingOff:
		return no(infrav1.RestingReason, fmt.Sprintf("After %s, the host is passed over until %s, or until its spec or Secrets change.",
			f.record.Failure.Reason, timestamp(f.backOffEnd())))
	case elsewhere:
		return yes(infrav1.InUseElsewhereReason, fmt.Sprintf("Another machine may have the address %s, so a Machine that finds no other host tries to wake this one.", f.Address))
	case f.down():
		// A wake is harmless, and by another method it may work.
	case f.in(infrav1.StateUnknown) && ready.Status == metav1.ConditionFalse:
		return &ready
	case f.in(infrav1.StateUnknown):
		return no(observing.Reason, observing.Message)
	case f.in(infrav1.StateAwake) && f.alive && !f.Node.Ready && f.member.Member:
		return notReady
	}
	return yes(infrav1.ClaimableReason, "")
}

// downReasons are the faults of a host that its Machine's pods suffer from. A
// wrong SSH password, say, is none: it must not stall a rollout.
var downReasons = []string{
	infrav1.WentDarkReason, infrav1.WakeTimedOutReason, infrav1.KubeletDidNotReturnReason, infrav1.WakeFailedReason,
	infrav1.InUseElsewhereReason, infrav1.NodeNotReadyReason,
}

// availability tells other controllers what Claimable tells people. A claim speaks for itself.
func (f *facts) availability(ready, claimable Verdict) *infrav1.Availability {
	told := &infrav1.Availability{}
	if f.record.Membership != nil && !f.Join.Orphaned {
		told.ClusterName = f.record.Membership.ClusterName
	}
	// A host that went dark fails its Machine's pods whichever method's fault it reports.
	failsPods := slices.Contains(downReasons, ready.Reason) || f.in(infrav1.StateWaking) || f.in(infrav1.StateAsleep)
	if f.claimAt(infrav1.ClaimProvisioned) && ready.Status == metav1.ConditionFalse && failsPods {
		told.Fault = ready.Reason
	}
	switch {
	case claimable.Status == metav1.ConditionTrue:
		told.WithoutKubelet = claimable.Reason == infrav1.InUseElsewhereReason
	case claimable.Reason != infrav1.ClaimedReason:
		told.Obstacle = claimable.Reason
	}
	return told
}

// supportedSkew is how many minor versions Kubernetes lets a kubelet be behind.
const supportedSkew = 3

// outlivedCertificate reports whether the kubelet runs after the end of its certificate, and so has renewed it.
func (f *facts) outlivedCertificate() bool {
	expiry := f.record.CertificateExpiry.Time
	return f.passed(expiry) && f.in(infrav1.StateAwake) && f.aliveSince(expiry)
}

// kubeletValid warns of what a long sleep does to a kubelet.
func kubeletValid(f *facts) *Verdict {
	if expiry := f.record.CertificateExpiry.Time; f.passed(expiry) && !f.outlivedCertificate() {
		remedy := "Give the kubelet new credentials, or it will not come back."
		if f.Join != nil {
			remedy = "The next Machine joins the host again."
		}
		return no(infrav1.CertificateExpiredReason, fmt.Sprintf("The kubelet's certificate, as last read, expired at %s. %s", timestamp(expiry), remedy))
	}
	if f.record.Node == nil || f.ControlPlaneVersion == nil {
		return nil
	}
	kubelet, err := version.ParseGeneric(f.record.Node.KubeletVersion)
	if err != nil {
		return nil
	}
	if ahead := f.ControlPlaneVersion; ahead.Major() > kubelet.Major() || ahead.Minor() > kubelet.Minor()+supportedSkew {
		return no(infrav1.KubeletTooOldReason, fmt.Sprintf("The kubelet is %s and the control plane v%d.%d, more than the %d minor versions ahead that Kubernetes supports. "+
			"Wake the host with the override AlwaysOn, and upgrade it.", f.record.Node.KubeletVersion, ahead.Major(), ahead.Minor(), supportedSkew))
	}
	return yes(infrav1.KubeletValidReason, "")
}

func timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
