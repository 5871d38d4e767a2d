package lifecycle

import (
	"cmp"
	"strconv"
	"time"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// equipment is how a world's host is switched.
type equipment struct {
	sleepState infrav1.SleepState
	forceOff   infrav1.ForceOffPolicy
	methods    power.Abilities
	// tellsPower is a BMC, or a plug with a meter.
	tellsPower bool
}

func (w *world) equip() {
	w.methods = power.Abilities{Wakers: 1, Sleepers: pick(w, 1, 2), Revokes: w.chance(3)}
	w.sleepState = pick(w, infrav1.SleepPowerOff, infrav1.SleepPowerOff, infrav1.SleepPowerOff, infrav1.SleepSuspend, infrav1.SleepHibernate)
	switch pick(w, "none", "BMC", "plug") {
	case "none":
		return
	case "BMC":
		w.methods.Observes, w.methods.Meters, w.tellsPower = true, true, true
	case "plug":
		w.methods.Plug, w.methods.Observes = true, w.chance(2)
		w.tellsPower = w.methods.Observes && w.chance(2)
		// Without a meter, nothing may cycle the plug of a host that went dark by itself.
		if w.tellsPower && w.sleepState != infrav1.SleepSuspend {
			w.methods.Wakers = pick(w, 0, 1)
		}
	}
	w.forceOff = pick(w, infrav1.ForceOffNever, infrav1.ForceOffAfterTimeout)
}

func (w *world) keepsNode() bool {
	return w.policy == infrav1.NodePolicyKeep || w.sleepState.KeepsSystem()
}

func (w *world) systemRuns() bool {
	return w.powered && !w.stopping && !w.suspended && !w.now.Before(w.upAt)
}
func (w *world) answers() bool     { return w.systemRuns() && !w.cutOff }
func (w *world) kubeletRuns() bool { return w.systemRuns() && !w.noKubelet && w.hasKubelet() }

func (w *world) powerOn() {
	switch {
	case w.plugOff, w.stopping:
	case w.suspended:
		w.powered, w.suspended, w.upAt = true, false, w.now.Add(tick)
		w.resumes++
		w.note("resume")
	case !w.powered:
		w.powered, w.registered, w.boot = true, false, w.boot+1
		w.upAt = w.now.Add(time.Duration(4+w.rand.IntN(120)) * time.Second)
		w.note("power on")
	}
}

// pressButton is a person. Nothing could tell their press from silence in the
// minutes before an unmetered plug is cut, nor a boot from a hang under forceOff.
func (w *world) pressButton() {
	w.plugOff = false
	w.powerOn()
	w.pressedAt = w.now
}

func (w *world) losePower(why string) {
	w.suspended = w.suspended && w.sleepState == infrav1.SleepHibernate
	w.powered, w.stopping = false, false
	w.note("%s", why)
}

func (w *world) runHardware() {
	if w.stopping && !w.hangs && !w.now.Before(w.offAt) {
		w.stopping, w.suspended, w.powered = false, w.sleepsTo.KeepsSystem(), w.sleepsTo == infrav1.SleepSuspend
	}
	if len(w.lateRequests) > 0 && w.chance(20) {
		w.lateRequests[0]()
		w.lateRequests = w.lateRequests[1:]
	}
}

// ask makes the calls that change nothing that runs.
func (w *world) ask(step Step) {
	if step.Probe {
		w.call(&w.calls.Probe, func() *power.Fault {
			if w.calls.Answer = power.Silent; w.answers() {
				w.calls.Answer, w.calls.Answered = power.Open, true
			}
			return nil
		})
	}
	if step.Observe {
		w.call(&w.calls.Observe, func() *power.Fault {
			w.calls.Reading = power.Reading{State: w.trueReading(), Method: infrav1.MethodHTTP}
			return w.device()
		})
	}
	if step.Meter {
		w.call(&w.calls.Meter, w.device)
	}
	if step.Revoke {
		w.call(&w.calls.Revoke, func() *power.Fault {
			w.lateRequests = nil
			return nil
		})
	}
}

func (w *world) trueReading() power.State {
	switch {
	case w.deviceDown:
		return ""
	case w.plugOff, w.tellsPower && !w.powered:
		return power.Off
	case w.tellsPower:
		return power.On
	}
	return power.Untold
}

// command makes the other calls.
func (w *world) command(step Step) {
	if step.Check {
		w.call(&w.calls.Check, func() *power.Fault {
			w.calls.Answered = w.calls.Answered || w.answers()
			return w.login()
		})
	}
	if step.Wake > 0 {
		w.call(&w.calls.Wake, w.wake)
	}
	if order := step.Sleep; order != nil {
		w.call(&w.calls.Sleep, func() *power.Fault { return w.sleep(*order) })
	}
	if step.Preflight != nil {
		w.call(&w.calls.Preflight, func() *power.Fault { return cmp.Or(w.login(), w.veto()) })
	}
	if step.CutPlug {
		w.call(&w.calls.CutPlug, w.cutPlug)
	}
}

// call starts a device call, which ends with the next tick.
func (w *world) call(call *power.Call, run func() *power.Fault) {
	w.must(!call.Running, "a call was started twice")
	call.Running = true
	started := w.now.Add(time.Microsecond)
	w.pending = append(w.pending, func() {
		call.Running, call.Started, call.Finished = false, started, w.now
		if call.Fault = run(); call.Fault != nil {
			call.Failures++
		} else {
			call.Failures, call.Succeeded = 0, w.now
		}
	})
}

func (w *world) device() *power.Fault {
	if w.deviceDown {
		return power.Faultf(infrav1.DeviceUnreachableReason, "No answer.")
	}
	return nil
}

func (w *world) login() *power.Fault {
	switch {
	case !w.answers():
		return power.Faultf(infrav1.HostUnreachableReason, "No answer.")
	case w.badKey:
		return power.Faultf(infrav1.AuthenticationFailedReason, "Wrong key.")
	}
	return nil
}

func (w *world) wake() *power.Fault {
	mainsReturn := w.plugOff && !w.deviceDown
	w.plugOff = w.plugOff && !mainsReturn
	if !w.deaf && (mainsReturn || (w.methods.Wakers > 0 && !w.cutOff)) {
		w.powerOn()
	}
	if w.methods.Wakers == 0 {
		return w.device()
	}
	return nil
}

func (w *world) cutPlug() *power.Fault {
	if fault := w.device(); fault != nil {
		return fault
	}
	// Without a meter, time is all that tells a shutdown that has ended from one that hangs.
	undetectable := (w.stopping && !w.tellsPower && w.now.Sub(w.stoppedAt) >= time.Minute) || w.pressedAt.After(w.stoppedAt) && w.now.Sub(w.upAt) <= newsFor+tick
	undetectable = undetectable || (!w.tellsPower && w.hiddenAfterShutdown())
	w.must(!w.powered || undetectable, "promise 5: the plug of a host with power was cut")
	w.plugOff = true
	w.plugCuts++
	w.losePower("plug cut")
	return nil
}

func (w *world) veto() *power.Fault {
	if w.inUse && w.login() == nil {
		return power.Vetof(infrav1.InUseReason, "A backup.")
	}
	return nil
}

func (w *world) sleep(order power.SleepOrder) *power.Fault {
	if veto := w.veto(); veto != nil {
		return veto
	}
	w.calls.Answered = w.calls.Answered || w.login() == nil
	if order.Force && !w.deviceDown {
		w.must(w.forceOff == infrav1.ForceOffAfterTimeout, "promise 5: a host was forced off without leave")
		w.must(!w.stopping || w.now.Sub(w.stoppedAt) >= time.Minute, "promise 5: a shutdown was cut short")
		w.must(!w.suspended || w.sleepState != infrav1.SleepSuspend || w.now.Sub(w.trueBeat) <= testLease+probeGoodFor, "promise 5: a suspended host was forced off")
		w.checkNothingRuns()
		w.plugOff = w.methods.Plug
		w.forced++
		w.losePower("forced off")
		return nil
	}
	if fault := w.login(); fault != nil {
		return fault
	}
	if order.BootID != strconv.Itoa(w.boot) {
		return power.Faultf(infrav1.WrongHostReason, "Another boot.")
	}
	if w.methods.Revokes && !w.calmed && w.chance(4) {
		// Like the pod of a job, it does not look at the boot ID.
		w.lateRequests = append(w.lateRequests, func() { w.shutDown(order.State) })
		return &power.Fault{Reason: infrav1.PodFailedReason, Message: "No word.", MaybeDelivered: true}
	}
	w.shutDown(order.State)
	return nil
}

func (w *world) shutDown(state infrav1.SleepState) {
	w.checkNothingRuns()
	if !w.stubborn && w.systemRuns() {
		w.stopping, w.sleepsTo, w.stoppedAt = true, state, w.now
		w.offAt = w.now.Add(time.Duration(w.rand.IntN(50)) * time.Second)
		w.shutdowns++
		w.note("going to %s", state)
	}
}

func (w *world) checkNothingRuns() {
	w.must(w.pods == 0 || (w.evicted && w.forceOff == infrav1.ForceOffAfterTimeout), "promise 1: the host was shut down under its pods")
	w.must(w.record.Claim == nil || w.record.Claim.Stage != infrav1.ClaimProvisioned, "promise 1: a shutdown reached a host that had been provisioned")
}
