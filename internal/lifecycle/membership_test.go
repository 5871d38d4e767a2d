package lifecycle

import (
	"strconv"
	"time"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/join"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// installation is what is on the disk of a world's host, if it has join.
type installation struct {
	joinable bool
	// joinedWith is the configuration of the kubelet's credentials, and empty without any.
	joinedWith string
	expired    bool
	runs       map[string]*hostRun
	// configuration is what new Machines ask for.
	configuration, resetRequest string
	joinsFail, resetsFail       bool

	joinCalls     join.Calls
	joins, resets int
}

type hostRun struct {
	phase  join.Phase
	boot   int
	endsAt time.Time
	end    func() join.Phase
}

func (w *world) hasKubelet() bool { return !w.joinable || (w.joinedWith != "" && !w.expired) }

func (w *world) disturbMembership() {
	if !w.joinable {
		return
	}
	pick(w,
		func() { w.configuration = pick(w, "a", "b") },
		func() { w.resetRequest = strconv.FormatInt(w.now.Unix(), 10) },
		func() { w.joinsFail = !w.joinsFail && w.chance(2) },
		func() { w.resetsFail = !w.resetsFail && w.chance(3) },
		func() { w.expired = w.expired || (!w.powered && !w.suspended && w.joinedWith != "") },
	)()
	w.note("configuration %s, reset %q, joins fail %t, resets fail %t, expired %t", w.configuration, w.resetRequest, w.joinsFail, w.resetsFail, w.expired)
}

// observeMembership does what the reconciler does for a host with join.
func (w *world) observeMembership(host *Observed) {
	host.Join, host.JoinCalls, host.ResetRequest = &Join{Timeout: 300 * time.Second}, w.joinCalls, w.resetRequest
	switch membership := host.Record.Membership; {
	case membership == nil:
		host.Record.Node, host.Pods = w.record.Node.DeepCopy(), nil
		if host.Record.Claim == nil {
			host.Node, host.Kubelet.LastBeat, host.WatchedSince = Node{}, time.Time{}, w.startedAt
		}
	case membership.Registration == nil && host.Node.Exists && !host.Node.Abandoned:
		membership.Registration = &infrav1.Registration{}
	}
}

func (w *world) runInstallation() {
	for _, run := range w.runs {
		switch {
		case run.phase != join.Running:
		case run.boot != w.boot || !w.powered:
			run.phase = join.Failed
		case w.systemRuns() && !w.now.Before(run.endsAt):
			run.phase = run.end()
		}
	}
}

func (w *world) commandMembership(step Step) {
	if step.Inspect {
		w.call(&w.joinCalls.Inspect, func() *power.Fault {
			w.joinCalls.Inspection = join.Inspection{BootID: strconv.Itoa(w.boot), Member: w.joinedWith != ""}
			if w.expired {
				w.joinCalls.Inspection.CertificateExpiry = w.now.Add(-time.Hour)
			}
			return w.login()
		})
	}
	if run := step.Run; run != nil {
		configuration := step.Record.Membership.Bootstrap.Configuration
		w.call(&w.joinCalls.Run, func() *power.Fault {
			if fault := w.login(); fault != nil {
				return fault
			}
			if w.runs[run.ID] == nil {
				w.startRun(*run, configuration)
			}
			w.joinCalls.Progress = join.Progress{ID: run.ID, Phase: w.runs[run.ID].phase, Message: "It failed.", BootID: strconv.Itoa(w.boot)}
			return nil
		})
	}
}

func (w *world) startRun(run join.Run, configuration string) {
	w.note("%s starts", run.Kind)
	started := &hostRun{phase: join.Running, boot: w.boot, endsAt: w.now.Add(time.Duration(2+w.rand.IntN(30)) * time.Second)}
	for _, other := range w.runs {
		if other.phase == join.Running {
			w.must(run.Kind == join.Reset, "a join began beside another run")
			other.phase = join.Failed
		}
	}
	w.runs[run.ID] = started
	if run.Kind == join.Bootstrap {
		w.must(w.joinedWith == "", "a host was joined twice")
		started.end = func() join.Phase {
			// A command can fail before the kubelet starts, or after.
			if !w.joinsFail || w.chance(2) {
				w.joinedWith, w.registered = configuration, false
			}
			w.joins++
			return outcomeOf(w.joinsFail)
		}
		return
	}
	w.must(w.pods == 0 || (w.evicted && w.now.Sub(w.trueBeat) >= testLease/2), "promise 1: a host was reset under its pods")
	w.must(w.record.Claim == nil || w.record.Claim.Stage != infrav1.ClaimProvisioned, "promise 1: the host of a running Machine was reset")
	started.end = func() join.Phase {
		if !w.resetsFail {
			w.joinedWith, w.expired = "", false
			w.resets++
		}
		return outcomeOf(w.resetsFail)
	}
}

func outcomeOf(failed bool) join.Phase {
	if failed {
		return join.Failed
	}
	return join.Succeeded
}
