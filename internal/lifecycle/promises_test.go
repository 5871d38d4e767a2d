package lifecycle

import (
	"flag"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

var histories = flag.Uint64("histories", 1000, "how many generated histories to check")

// checkPromises holds one step against the truth.
func (w *world) checkPromises(host Observed, step Step) {
	truth := w.intent
	inCharge := truth.scope.Kind == Active && truth.mode != infrav1.ModeUnmanaged
	mayForce := w.forceOff == infrav1.ForceOffAfterTimeout
	// A host in no cluster has nothing to drain, and a reset needs no kubelet.
	bare, resets := w.joinable && w.joinedWith == "" && step.Record.Membership == nil, w.joinable && step.Sleep == nil
	if step.Run != nil || (step.Evict && resets) || (step.Sleep != nil && bare) {
		w.must(inCharge || step.Run != nil && !host.Live, "promise 6: a host that is not ours to switch was joined, reset or put to sleep")
	}
	if (step.Sleep != nil && !bare) || (step.Evict && !resets) {
		w.must(inCharge && truth.mode != infrav1.ModeAlwaysOn, "promise 6: a host that is not ours to switch was drained or put to sleep")
		w.must(w.reachable && w.node.Unschedulable && !w.runsManager && w.lastRelayOf == "", "promise 1: the gate was passed over")
		w.must(truth.machine != machineRuns || step.Record.Claim == nil, "promise 1: the host of a running Machine was drained or put to sleep")
		w.must(w.now.Sub(w.trueBeat) <= testLease || mayForce, "promise 1: a host without a kubelet was drained or put to sleep")
		w.must(truth.mode == infrav1.ModeAlwaysOff || !w.record.ManagedSince.IsZero(), "a host that was only enrolled was drained or put to sleep")
	}
	if repair := w.record.Repair; repair != nil && w.personCordon && !w.kubeletRuns() {
		w.must(step.Wake == 0 && step.Sleep == nil && !step.CutPlug, "a host under repair was switched")
	}
	if step.Sleep != nil {
		w.must(w.record.Veto == nil || (w.calls.Preflight.Fault == nil && !w.calls.Preflight.Started.IsZero()), "promise 1: a veto was passed over")
	}
	if step.CutPlug {
		w.must(inCharge && w.sleepState != infrav1.SleepSuspend, "promise 6: a plug was cut that is not ours to cut")
	}
	if step.Record.State == infrav1.StateWaking && w.record.State != infrav1.StateWaking {
		w.must(!w.now.Before(w.wakeTurn), "a host was woken out of turn")
	}
	if step.Record.State == infrav1.StateAsleep && w.record.State != infrav1.StateAsleep && w.methods.Observes {
		w.must(w.calls.Observe.Fault == nil, "a state that cannot be read passed for Asleep")
	}
	if step.Sleep != nil {
		w.must(w.pods == 0 || (mayForce && w.evicted && step.Sleep.NoKubelet), "promise 1: a host was put to sleep before it was drained")
		w.must(step.Record.State == infrav1.StateStopping && !step.Record.Shutdown.AttemptTime.IsZero(), "promise 7: a shutdown was sent before it was written down")
	}
	if step.Node.Action == DeleteNode {
		w.must(inCharge && (!w.keepsNode() || !w.hasKubelet()), "a Node was deleted that was to stay")
		w.must(!w.kubeletRuns() || w.hiddenAfterShutdown(), "promise 10: a Node was deleted under its kubelet")
		w.must(!w.tied || !w.hasKubelet(), "promise 9: a Node was deleted that a volume is tied to")
	}
	if step.Node.Marks.OutOfService && !w.node.Marks.OutOfService {
		w.must(!w.kubeletRuns() || w.hiddenAfterShutdown(), "promise 10: the pods of a running host were given up")
	}
	if host.Scope.Kind == Paused {
		w.must(step.Wake == 0 && !step.Check && step.Node.Action == LeaveNode && step.Machine == LeaveMachine, "a paused host was touched")
	} else {
		w.checkClaim(w.record.Claim, step.Record.Claim)
	}
	w.must(!w.personCordon || !w.node.Exists || w.node.Unschedulable, "promise 4: a person's cordon was lifted")
	for _, verdict := range []Verdict{step.Ready, step.Claimable} {
		w.must(verdict.Reason != "" && (verdict.Status == metav1.ConditionTrue || verdict.Message != ""), "promise 8: a condition does not say why")
	}
}

func (w *world) checkClaim(before, after *infrav1.Claim) {
	switch {
	case before == nil:
		w.must(after == nil, "promise 2: a claim came from nowhere")
	case after == nil:
		w.must(before.ProviderID == "" || w.intent.machine == noMachine, "promise 2: a claim ended before its Machine")
	case before.Stage == after.Stage:
	case after.Stage == infrav1.ClaimProvisioned:
		w.must(w.trueBeat.After(w.claimedAt), "promise 3: provisioned without a heartbeat since the claim")
		w.must(!w.stopping, "promise 3: provisioned while shutting down")
		w.must(!w.node.Marks.Held && w.node.ProviderID == after.ProviderID && after.ProviderID != "", "provisioned before the Node was open for pods")
		w.must(!w.joinable || w.joinedWith == after.Bootstrap.Configuration, "provisioned with another Machine's configuration")
		w.provisions++
	case after.Stage == infrav1.ClaimReturned:
		w.offWhenReturned = !w.kubeletRuns() || w.now.Sub(w.upAt) <= 2*tick || w.hiddenAfterShutdown()
		w.tiedWhenReturned = w.tied
	}
}

// hiddenAfterShutdown is a host that runs behind a cut cable, and has got no pod since it was
// drained and told to shut down, or was off. Nothing can tell it from one that stayed off.
func (w *world) hiddenAfterShutdown() bool {
	told := w.record.Shutdown != nil && !w.record.Shutdown.SentTime.IsZero()
	return (w.cutOff || w.trueBeat.IsZero()) && ((told && w.pods == 0) || (w.tellsPower || w.methods.Plug) && w.trueBeat.Before(w.upAt))
}

func (w *world) run(span time.Duration, each func()) {
	for end := w.now.Add(span); w.now.Before(end); {
		w.advance()
		each()
		w.reconcile()
	}
}

// mend ends every fault.
func (w *world) mend() {
	w.deaf, w.stubborn, w.badKey, w.podsStuck, w.runsManager, w.noKubelet = false, false, false, false, false, false
	w.joinsFail, w.resetsFail, w.inUse = false, false, false
	w.deviceDown, w.hangs, w.cutOff, w.lastRelayOf = false, false, false, ""
	w.intent.mode, w.dirty = infrav1.ModeAuto, true
	w.setScope(Scope{})
	w.setReachable(true)
	if w.personCordon {
		w.setPersonCordon(false)
	}
}

func TestPromisesHoldInGeneratedHistoriesAndNoFailureIsFinal(t *testing.T) {
	var shutdowns, provisions, forced, plugCuts, resumes, joins, resets int
	for seed := range *histories {
		w := newWorld(t, seed)
		calm := pick(w, 3, 10, 40)
		w.run(time.Hour, func() {
			if w.chance(calm) {
				w.disturb()
			}
		})
		shutdowns, provisions = shutdowns+w.shutdowns, provisions+w.provisions
		forced, plugCuts, resumes = forced+w.forced, plugCuts+w.plugCuts, resumes+w.resumes
		joins, resets = joins+w.joins, resets+w.resets

		w.mend()
		w.calmed = true
		w.run(45*time.Minute, w.scaleUp)
		w.must(w.record.Claim != nil && w.record.Claim.Stage == infrav1.ClaimProvisioned && w.kubeletRuns(), "promise 8: the host never came up")
		w.must(w.node.Marks == Marks{Labelled: true} && !w.node.Unschedulable, "promise 8: the Node kept a mark")
		w.must(w.step.Ready.Status == metav1.ConditionTrue, "promise 8: a fault never cleared")

		w.setMachine(machineDrains)
		w.run(5*time.Minute, func() {})
		w.must((!w.powered || w.suspended) && w.record.State == infrav1.StateAsleep && w.record.Claim == nil, "promise 8: the host never went to sleep")
		w.must(w.node.Exists == (w.keepsNode() || w.tied), "the Node did not follow its policy")
		w.must(w.plugOff == (w.methods.Plug && !w.powered), "the plug did not follow its host")
		w.must(w.step.Claimable.Status == metav1.ConditionTrue, "promise 8: the host cannot be claimed again")
	}
	t.Logf("amid faults: %d shutdowns, %d provisions, %d forced off, %d plugs cut, %d resumes, %d joins, %d resets",
		shutdowns, provisions, forced, plugCuts, resumes, joins, resets)
	if minimum := int(*histories); shutdowns < minimum || provisions < minimum || min(forced, plugCuts, resumes, joins, resets) < minimum/20 { //nolint:gosec // It is small.
		t.Error("the histories hardly exercise the decision")
	}
}
