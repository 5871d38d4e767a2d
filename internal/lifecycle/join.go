package lifecycle

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/join"
)

const (
	// runPoll is how often a host is asked how its join or reset is going.
	runPoll = 2 * time.Second
	// loginPatience is how long a Machine waits for a host that answers to let the provider in.
	loginPatience = 30 * time.Second
	// inspectAtRest is how often a host that stays without its kubelet is looked into.
	inspectAtRest = 10 * time.Minute
	// inspectRunning is how often a running kubelet's certificate is read, since it rotates.
	inspectRunning = 24 * time.Hour
)

func (d *decision) at(stage infrav1.JoinStage) bool {
	return d.record.Membership != nil && d.record.Membership.Stage == stage
}

func (d *decision) advanceMembership(stage infrav1.JoinStage) {
	d.record.Membership.Stage, d.record.Membership.Since = stage, d.stamp()
}

// joined reports whether the host is a member of a cluster that exists.
func (d *decision) joined() bool {
	return d.Join == nil || (d.at(infrav1.JoinDone) && !d.Join.Orphaned)
}

// claimJoins reports whether the membership is the work of the claim's Machine.
func (d *decision) claimJoins() bool {
	membership, claim := d.record.Membership, d.record.Claim
	return membership != nil && claim != nil && !d.Join.Orphaned &&
		membership.MachineName == claim.MachineName && membership.ClusterName == claim.ClusterName &&
		(!d.claimAt(infrav1.ClaimPending) || !membership.Since.Before(&claim.Since))
}

// needsJoin reports whether a Machine waits for the host to be joined, or joined again.
func (d *decision) needsJoin() bool {
	if d.Join == nil || !d.wanted() || !d.claimAt(infrav1.ClaimPending) || d.record.Claim.Bootstrap == nil {
		return false
	}
	membership := d.record.Membership
	return !d.joined() || membership.Expired || membership.Bootstrap != *d.record.Claim.Bootstrap
}

func (d *decision) expired() bool { return d.at(infrav1.JoinDone) && d.record.Membership.Expired }

// needsNewMachine reports whether the kubelet of a running Machine is gone for
// good. Only a new Machine has bootstrap data whose token is still valid.
func (d *decision) needsNewMachine() bool {
	return d.expired() && d.dead() && d.answers() && d.overdue(latest(d.record.StateSince.Time, d.Kubelet.LastBeat), d.Timeouts.Wake())
}

// holdsControlPlane reports whether the host may be an etcd member. Only the
// deletion of its Machine, or a person, says otherwise.
func (d *decision) holdsControlPlane() bool {
	return d.Join != nil && d.joined() && d.record.Membership.Bootstrap.ControlPlane
}

// entersControlPlane reports whether the claim's Machine may have made the host
// an etcd member. Only that Machine's deletion takes the member out again.
func (d *decision) entersControlPlane() bool {
	return d.claimJoins() && d.record.Membership.Bootstrap.ControlPlane && (d.at(infrav1.JoinRunning) || d.at(infrav1.JoinDone))
}

// atWork reports whether a join or a reset is under way, or waits its turn.
func (d *decision) atWork() bool {
	return d.inCharge() && (d.needsJoin() || d.needsReset() || d.at(infrav1.JoinRunning) || d.at(infrav1.JoinReset))
}

// explained reports whether we know why the host has power and no kubelet.
func (d *decision) explained() bool {
	return d.atWork() || d.vacant() || (d.claimAt(infrav1.ClaimPending) && d.claimJoins())
}

// vacant reports whether the host is known to run nothing but its system.
func (d *decision) vacant() bool { return d.record.Vacancy != nil && d.record.Vacancy.BootID != "" }

// followMembership takes a host with join one step towards what its claim needs.
func (d *decision) followMembership() {
	if d.Join == nil {
		return
	}
	d.inspect()
	if d.claimAt(infrav1.ClaimPending) && d.wanted() && !d.mayServeClaim() {
		d.release()
	}
	switch {
	case d.at(infrav1.JoinRunning):
		d.followJoin()
	case d.record.Membership != nil:
		d.followReset()
	}
	if d.record.Membership == nil {
		d.record.ResetRequest = cmp.Or(d.ResetRequest, d.record.ResetRequest)
		d.beginJoin()
	}
}

// mayServeClaim checks, against the record, what the Machine chose by the host's status.
func (d *decision) mayServeClaim() bool {
	membership, claim := d.record.Membership, d.record.Claim
	switch {
	case d.entersControlPlane():
		return true
	case d.resetRequested():
		return false
	case membership == nil || d.Join.Orphaned:
		return claim.Bootstrap != nil
	case membership.ClusterName != claim.ClusterName:
		return false
	case d.holdsControlPlane():
		return claim.ProviderID != ""
	}
	return claim.Bootstrap != nil || (d.joined() && !membership.Expired)
}

// inspection returns what the host has shown of itself in its present state, if it has.
func (d *decision) inspection() (join.Inspection, bool) {
	last := d.JoinCalls.Inspect
	return d.JoinCalls.Inspection, last.Fault == nil && last.Started.After(d.record.StateSince.Time)
}

// inspect looks into a host that answers: once for each boot or claim, and again now and then.
func (d *decision) inspect() {
	seen, current := d.inspection()
	if current {
		d.learnFrom(seen)
	}
	last := d.JoinCalls.Inspect
	stuck := d.shutdownTimedOut() && d.dead()
	if last.Running || (!d.in(infrav1.StateAwake) && !d.in(infrav1.StateWaking) && !stuck) || (!d.answers() && !d.alive()) {
		return
	}
	if d.record.Membership != nil && !d.at(infrav1.JoinDone) && !d.at(infrav1.JoinSpoiled) {
		return
	}
	switch {
	case !last.Started.After(d.inspectFrom()):
		d.step.Inspect = d.in(infrav1.StateAwake) || !d.alive()
	case last.Fault != nil:
		d.step.Inspect = d.reached(retryTime(last))
	case d.dead() && d.record.Membership != nil:
		d.step.Inspect = d.reached(last.Finished.Add(inspectAtRest))
	case d.alive():
		d.step.Inspect = d.reached(last.Finished.Add(inspectRunning))
	}
}

// showsOtherBoot reports whether the host has booted since its shutdown, though no kubelet says so.
func (d *decision) showsOtherBoot() bool {
	seen, current := d.inspection()
	return current && seen.BootID != "" && seen.BootID != d.record.Shutdown.BootID && d.answers()
}

// justInspected reports whether the host has been looked into within the last
// seconds, and sees to that if not.
func (d *decision) justInspected() bool {
	last := d.JoinCalls.Inspect
	_, current := d.inspection()
	if current && last.Started.After(d.inspectFrom()) && d.now.Sub(last.Finished) < newsFor {
		return true
	}
	d.step.Inspect = !last.Running && (last.Fault == nil || d.reached(retryTime(last)))
	return false
}

// inspectFrom is when the last thing happened that an inspection must come after.
func (d *decision) inspectFrom() time.Time {
	from := latest(d.record.StateSince.Time, d.JoinCalls.Run.Finished)
	if membership := d.record.Membership; membership != nil {
		from = latest(from, membership.Since.Time)
	}
	if d.claimAt(infrav1.ClaimPending) && d.record.Membership == nil {
		from = latest(from, d.record.Claim.Since.Time)
	}
	return from
}

func (d *decision) learnFrom(seen join.Inspection) {
	if !d.JoinCalls.Inspect.Started.After(d.inspectFrom()) {
		return
	}
	switch vacancy := d.record.Vacancy; {
	case d.at(infrav1.JoinDone):
		d.record.CertificateExpiry = metav1.NewTime(seen.CertificateExpiry)
		// A kubelet that lives has renewed its certificate, or needs none.
		ranOut := !seen.CertificateExpiry.IsZero() && seen.CertificateExpiry.Before(d.JoinCalls.Inspect.Started)
		d.record.Membership.Expired = ranOut && !d.alive() && (d.dead() || d.record.Membership.Expired)
	case vacancy == nil:
	case seen.Member || (vacancy.BootID != "" && vacancy.BootID != seen.BootID):
		d.record.Vacancy = nil
	default:
		vacancy.BootID = seen.BootID
	}
}

// beginJoin starts the bootstrap data on a host that has shown to be in no cluster.
func (d *decision) beginJoin() {
	if !d.needsJoin() {
		return
	}
	if d.Node.Exists && !d.Node.Abandoned {
		d.giveUp(infrav1.AlreadyJoinedReason, "A kubelet already reports under the host's Node name, so it was not joined. "+
			"If that is this host, enrol it with clusterName in place of join. If not, correct spec.nodeName.")
		return
	}
	seen, _ := d.inspection()
	last := d.JoinCalls.Inspect
	switch {
	case !d.in(infrav1.StateAwake) || !d.reachable() || !last.Started.After(d.inspectFrom()):
	case last.Fault != nil:
		if d.overdue(d.wakeStart(), loginPatience) {
			d.giveUp(last.Fault.Reason, last.Fault.Message)
		}
	case seen.Member:
		d.giveUp(infrav1.AlreadyJoinedReason, "The host has a kubelet's credentials that the provider did not give it, so it was left as it is. "+
			"Reset it by hand, or enrol it with clusterName in place of join.")
	case d.confirmed():
		claim := d.record.Claim
		d.record.Vacancy, d.record.CertificateExpiry = nil, metav1.Time{}
		d.record.Membership = &infrav1.Membership{
			ClusterName: claim.ClusterName, MachineName: claim.MachineName, Bootstrap: *claim.Bootstrap,
			Stage: infrav1.JoinRunning, Since: d.stamp(),
		}
	}
}

// followJoin waits for the bootstrap data to end. A join that its Machine has
// left cannot be told from one that never began, so it is undone.
func (d *decision) followJoin() {
	progress := d.progress()
	switch limit := d.Join.Timeout; {
	case progress.Phase == join.Succeeded && (!d.record.Membership.Bootstrap.ControlPlane || (d.wanted() && d.claimJoins())):
		d.advanceMembership(infrav1.JoinDone)
	case progress.Phase == join.Refused:
		d.record.Membership = nil
		d.giveUp(infrav1.AlreadyJoinedReason, progress.Message)
	case progress.Phase == join.Failed:
		d.advanceMembership(infrav1.JoinSpoiled)
		d.giveUp(infrav1.JoinFailedReason, progress.Message)
	case !d.wanted() || !d.claimJoins():
		if d.confirmed() {
			d.advanceMembership(infrav1.JoinSpoiled)
		}
	case d.overdue(d.record.Membership.Since.Time, limit):
		d.giveUp(infrav1.JoinFailedReason, d.describeOverdueRun("join"))
		d.advanceMembership(infrav1.JoinSpoiled)
	default:
		d.pollRun(join.Bootstrap)
	}
}

func (d *decision) runID() string {
	return strconv.FormatInt(d.record.Membership.Since.UnixMicro(), 10)
}

// progress returns what the host has said of the present run.
func (d *decision) progress() join.Progress {
	if d.JoinCalls.Progress.ID != d.runID() {
		return join.Progress{}
	}
	return d.JoinCalls.Progress
}

// pollRun starts the present run, or asks after it: the host knows which.
func (d *decision) pollRun(kind join.Kind) {
	last := d.JoinCalls.Run
	next := last.Finished.Add(runPoll)
	switch {
	case last.Running || (!d.answers() && !d.alive()):
		return
	case last.Started.Before(d.record.Membership.Since.Time):
		next = d.now
	case last.Fault != nil:
		next = retryTime(last)
	}
	// Until the host has confirmed the run, this call may be the one that starts it.
	if d.reached(next) && (d.progress().Phase == join.Running || d.confirmed()) {
		d.step.Run = &join.Run{Kind: kind, ID: d.runID(), Timeout: d.Join.Timeout}
	}
}

func (d *decision) describeOverdueRun(what string) string {
	message := fmt.Sprintf("The %s did not end within %s. ", what, span(d.Join.Timeout))
	if fault := d.JoinCalls.Run.Fault; fault != nil {
		return message + fault.Message
	}
	return message + "Look for a command that hangs on the host, or raise spec.join.timeoutSeconds."
}
