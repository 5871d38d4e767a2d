package lifecycle

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/join"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

const (
	testLease = 40 * time.Second
	tick      = 2 * time.Second
)

type machinePhase int

const (
	noMachine machinePhase = iota
	machineRuns
	machineDrains
	machineGivesBack
	machineDeletesNode
)

// intent is the part of the world that the provider sees through caches.
type intent struct {
	mode    infrav1.HostMode
	scope   Scope
	machine machinePhase
}

// world is one host, its Node, Cluster API and the provider's process, driven by
// one seed. It acts on steps as the reconciler does, and knows the truth.
type world struct {
	t    *testing.T
	rand *rand.Rand
	now  time.Time
	log  []string

	equipment
	installation
	policy      infrav1.NodePolicy
	lastRelayOf string
	wakeTurn    time.Time
	runsManager bool
	intent      intent
	cached      intent
	record      infrav1.PowerHostRecordSpec
	claimedAt   time.Time
	phaseSince  time.Time

	// The hardware. The system runs from upAt until a shutdown, and has power until offAt.
	powered, stopping, suspended bool
	// calmed ends the faults that come by chance.
	calmed                     bool
	plugOff, deviceDown, hangs bool
	// lateRequests are pods that will put the host to sleep, unless they are revoked first.
	lateRequests                       []func()
	stoppedAt, pressedAt               time.Time
	sleepsTo                           infrav1.SleepState
	upAt, offAt                        time.Time
	boot                               int
	registered                         bool
	trueBeat                           time.Time
	deaf, stubborn, noKubelet, badKey  bool
	node                               Node
	personCordon, podsStuck, reachable bool
	pods                               int
	evicted                            bool
	offWhenReturned                    bool
	// cutOff is a broken cable, and tied a volume on the Node.
	cutOff, tied, tiedWhenReturned bool
	// inUse is an inhibitor lock.
	inUse bool

	// The provider's process.
	startedAt, watchedSince, lastBeat, again time.Time
	calls                                    power.Calls
	pending                                  []func()
	dirty                                    bool
	step                                     Step

	shutdowns, provisions, forced, plugCuts, resumes int
}

func newWorld(t *testing.T, seed uint64) *world {
	t.Helper()
	w := &world{t: t, rand: rand.New(rand.NewPCG(seed, 1)), now: time.Unix(1e9, 0), reachable: true, dirty: true}
	w.intent.mode, w.policy = infrav1.ModeAuto, pick(w, infrav1.NodePolicyDelete, infrav1.NodePolicyKeep)
	w.cached, w.watchedSince = w.intent, w.now
	w.equip()
	w.note("seed %d, policy %s, %+v", seed, w.policy, w.equipment)
	w.startedAt, w.joinable, w.configuration, w.runs = w.now, w.chance(3), "a", map[string]*hostRun{}
	if w.chance(2) {
		w.powerOn()
		if w.upAt = w.now; !w.joinable {
			w.pods = 2
		}
	}
	return w
}

func pick[T any](w *world, from ...T) T { return from[w.rand.IntN(len(from))] }

func (w *world) chance(oneIn int) bool { return w.rand.IntN(oneIn) == 0 }

func (w *world) note(format string, args ...any) {
	w.log = append(w.log, fmt.Sprintf("%6ds ", w.now.Unix()-1e9)+fmt.Sprintf(format, args...))
}

func (w *world) must(holds bool, promise string) {
	if !holds {
		w.t.Helper()
		w.t.Fatalf("%s\n%s\n...\n%s\nintent %+v, node %+v\nready %v\nclaimable %v", promise, w.log[0],
			strings.Join(w.log[max(len(w.log)-25, 0):], "\n"), w.intent, w.node, w.step.Ready, w.step.Claimable)
	}
}

// disturb does one thing that people or faults do.
func (w *world) disturb() {
	flip := func(name string, flag *bool) func() {
		return func() {
			*flag = !*flag && w.chance(2)
			w.note("%s=%t", name, *flag)
		}
	}
	scaleDown := func() {
		if w.intent.machine == machineRuns {
			w.setMachine(pick(w, machineDrains, machineDrains, machineGivesBack))
		}
	}
	pick(w,
		w.scaleUp, w.scaleUp, w.scaleUp, w.scaleUp, scaleDown, scaleDown, scaleDown, w.pressButton, w.restart, w.mend, w.disturbMembership, w.disturbMembership,
		flip("deaf", &w.deaf), flip("stubborn", &w.stubborn), flip("badKey", &w.badKey), flip("podsStuck", &w.podsStuck), flip("runsManager", &w.runsManager),
		func() { flip("noKubelet", &w.noKubelet)(); w.registered = w.registered && !w.noKubelet },
		flip("cutOff", &w.cutOff), flip("tied", &w.tied), flip("inUse", &w.inUse),
		flip("deviceDown", &w.deviceDown), flip("hangs", &w.hangs),
		func() { w.lastRelayOf, w.wakeTurn = pick(w, "", "", "b"), w.now.Add(pick(w, 0, time.Minute)) },
		func() {
			// A cut is rare otherwise: it takes minutes in which nothing else comes between.
			w.hangs = w.forceOff == infrav1.ForceOffAfterTimeout
			w.stubborn = w.hangs && w.chance(2)
			scaleDown()
		},
		func() { w.losePower("power cut") },
		func() { w.setReachable(!w.reachable || w.chance(2)) },
		func() {
			w.intent.mode = pick(w, infrav1.ModeAuto, infrav1.ModeAuto, infrav1.ModeAuto, infrav1.ModeAlwaysOn, infrav1.ModeAlwaysOff, infrav1.ModeUnmanaged)
			w.note("mode %s", w.intent.mode)
		},
		func() {
			w.setScope(pick(w, Scope{}, Scope{}, Scope{}, Scope{},
				Scope{Kind: Paused, Reason: "Paused", Message: "Paused."},
				Scope{Kind: Refused, Reason: infrav1.ControlPlaneNodeReason, Message: "Refused."},
				Scope{Kind: Ending, Reason: infrav1.ReleasingReason, Message: "Ending.", HostDeleted: w.chance(2)}))
		},
		func() {
			if w.node.Exists && w.reachable && w.intent.scope.Kind != Paused && w.node.Unschedulable == w.personCordon {
				w.setPersonCordon(!w.personCordon && w.chance(2))
			}
		},
	)()
	w.dirty = true
}

func (w *world) setPersonCordon(on bool) {
	w.personCordon, w.node.Unschedulable = on, on && w.node.Exists
	if w.record.Node != nil {
		w.record.Node.Unschedulable = on
	}
	w.note("person's cordon=%t", on)
}

func (w *world) setScope(scope Scope) {
	if w.intent.scope.Kind == Paused && w.reachable {
		w.watchedSince, w.lastBeat = w.now, time.Time{}
	}
	w.intent.scope = scope
	w.note("scope %+v", scope)
}

func (w *world) setReachable(reachable bool) {
	if reachable != w.reachable {
		w.reachable, w.watchedSince, w.lastBeat = reachable, time.Time{}, time.Time{}
		if reachable {
			w.watchedSince = w.now
		}
		w.note("reachable=%t", reachable)
	}
}

// restart kills the manager. Each call that was on its way arrives, or does not.
func (w *world) restart() {
	for _, call := range w.pending {
		if w.chance(2) {
			call()
		}
	}
	w.joinCalls, w.startedAt = join.Calls{}, w.now
	w.pending, w.calls, w.lastBeat, w.cached, w.dirty = nil, power.Calls{}, time.Time{}, w.intent, true
	if w.reachable {
		w.watchedSince = w.now
	}
	w.note("manager restarts")
}

func (w *world) setMachine(phase machinePhase) {
	w.intent.machine, w.phaseSince, w.dirty = phase, w.now, true
	w.note("machine phase %d", phase)
}

func (w *world) scaleUp() {
	if w.intent.machine == noMachine && w.record.Claim == nil && w.step.Claimable.Status == metav1.ConditionTrue && w.intent.scope.Kind != Paused {
		w.record.Claim = &infrav1.Claim{MachineName: "m", Stage: infrav1.ClaimPending, Since: metav1.NewMicroTime(w.now)}
		if w.joinable {
			w.record.Claim.MachineName, w.record.Claim.ClusterName = strconv.FormatInt(w.now.Unix(), 10), "home"
			w.record.Claim.Bootstrap = &infrav1.Bootstrap{Configuration: w.configuration}
		}
		w.claimedAt = w.now
		w.setMachine(machineRuns)
	}
}

// advance lets a tick pass for everything but the provider.
func (w *world) advance() {
	w.now = w.now.Add(tick)
	pending := w.pending
	w.pending = nil
	for _, call := range pending {
		call()
		w.dirty = true
	}
	w.runHardware()
	w.runInstallation()
	w.runKubelet()
	if w.reachable && w.intent.scope.Kind != Paused {
		w.runClusterAPI()
	}
	if w.cached != w.intent && !w.chance(3) {
		w.cached, w.dirty = w.intent, true
	}
}

func (w *world) runKubelet() {
	if !w.kubeletRuns() || w.cutOff {
		if w.node.Ready && w.now.Sub(w.trueBeat) > testLease+10*time.Second {
			w.node.Ready, w.node.Abandoned, w.dirty = false, true, true
		}
		return
	}
	if !w.registered {
		w.node.Exists, w.registered, w.trueBeat = true, true, time.Time{}
		w.node.Unschedulable = w.node.Unschedulable || w.personCordon
	}
	if !w.node.Exists || w.now.Sub(w.trueBeat) < testLease/4 {
		return
	}
	before := w.node
	w.trueBeat, w.node.Ready, w.node.Abandoned, w.node.BootID = w.now, true, false, strconv.Itoa(w.boot)
	if w.reachable {
		steady := !w.step.SteadyUntil.IsZero()
		w.lastBeat, w.dirty = w.now, w.dirty || !steady || w.node != before
		if steady {
			w.step.SteadyUntil = w.now.Add(testLease)
		}
	}
	if !w.node.Unschedulable && !w.node.Marks.Held {
		w.pods, w.evicted = 2, false
	}
}

func (w *world) runClusterAPI() {
	claim := w.record.Claim
	published := claim != nil && claim.ProviderID != ""
	switch w.intent.machine {
	case machineRuns:
		if claim == nil {
			w.setMachine(noMachine)
		}
	case machineDrains:
		if published && w.node.Exists {
			w.node.Unschedulable = true
			w.evict()
		}
		if !published || w.pods == 0 || !w.node.Ready {
			w.setMachine(machineGivesBack)
		}
	case machineGivesBack:
		if claim == nil || claim.Stage == infrav1.ClaimReturned {
			w.setMachine(machineDeletesNode)
		}
	case machineDeletesNode:
		if published && w.node.Exists && !w.node.Marks.Kept {
			w.must(w.offWhenReturned, "Cluster API deleted the Node of a host that was not confirmed off")
			w.must(!w.keepsNode() || !w.hasKubelet(), "Cluster API deleted a Node that was to be kept")
			w.must(!w.tiedWhenReturned, "promise 9: Cluster API deleted a Node that a volume is tied to")
			w.node, w.pods = Node{}, 0
		}
		if !w.node.Marks.Kept || w.now.Sub(w.phaseSince) >= 10*time.Second {
			w.setMachine(noMachine)
		}
	case noMachine:
	}
}

func (w *world) evict() {
	w.evicted = w.evicted || !w.podsStuck
	if !w.podsStuck && w.kubeletRuns() && !w.cutOff && w.pods > 0 {
		w.pods--
	}
}

func (w *world) observe(live bool) (host Observed) {
	if w.joinable {
		defer w.observeMembership(&host)
	}
	seen := w.cached
	if live {
		seen = w.intent
	}
	host = Observed{
		Mode: seen.mode, Scope: seen.scope, NodePolicy: w.policy, Record: *w.record.DeepCopy(), Calls: w.calls, Live: live,
		Maintenance:  infrav1.HostMaintenance{AfterSeconds: ptr.To[int32](3000), AwakeSeconds: 200},
		Timeouts:     infrav1.HostTimeouts{WakeSeconds: 200, ShutdownSeconds: 60, IdleSeconds: ptr.To[int32](120)},
		Kubelet:      Kubelet{LastBeat: w.lastBeat, LeaseDuration: testLease},
		WatchedSince: w.watchedSince, RunsManager: w.runsManager, MaintenanceSlot: true,
		SleepState: w.sleepState, ForceOff: w.forceOff, Methods: w.methods, LastRelayOf: w.lastRelayOf, WakeTurn: w.wakeTurn,
	}
	if w.record.Claim != nil {
		host.Claim = [...]ClaimState{Void, Wanted, Leaving, GivenBack, GivenBack}[seen.machine]
	}
	if !w.reachable {
		return host
	}
	host.Node = w.node
	if w.node.Exists {
		host.Record.Node = &infrav1.RememberedNode{ProviderID: w.node.ProviderID, Unschedulable: w.personCordon}
	}
	if live && w.node.Marks.Kept {
		host.Node.Protection = Protected
	}
	if live && w.node.Unschedulable {
		host.Pods = &Pods{Blocking: strings.Repeat("pod", w.pods), Evicted: w.evicted}
	}
	return host
}

// reconcile runs the provider for as long as it has cause to.
func (w *world) reconcile() {
	due := func(t time.Time) bool { return !t.IsZero() && !w.now.Before(t) }
	for round := 0; w.dirty || due(w.again) || due(w.step.SteadyUntil); round++ {
		w.must(round < 20, "the provider never comes to rest")
		w.now, w.dirty = w.now.Add(time.Millisecond), false
		host := w.observe(false)
		step := Next(host, w.now)
		if step.LookLive {
			// The caches catch up, since a live read has overtaken them.
			w.cached = w.intent
			host = w.observe(true)
			step = Next(host, w.now)
		}
		if step.FindTies {
			w.must(w.reachable && w.node.Exists, "ties were asked of a Node that cannot be read")
			if host.Ties = (&infrav1.Ties{Stranded: w.pods > 0}); w.tied {
				host.Ties.Reason, host.Ties.Message = infrav1.LocalVolumeReason, "A volume."
			}
			step = Next(host, w.now)
		}
		w.step, w.again = step, step.Again
		w.checkPromises(host, step)
		w.act(host, step)
	}
}

func (w *world) act(host Observed, step Step) {
	w.ask(step)
	if host.Scope.Kind == Paused {
		return
	}
	if !equality.Semantic.DeepEqual(w.record, step.Record) {
		w.note("record: %s, claim %v, stay %v (%s)", step.Record.State, ptr.Deref(step.Record.Claim, infrav1.Claim{}).Stage,
			ptr.Deref(step.Record.Stay, infrav1.Stay{}).Reason, step.Ready.Reason)
		w.record, w.dirty = step.Record, true
		if w.chance(200) {
			w.restart()
			return
		}
	}
	w.writeNode(step.Node)
	if step.Machine != LeaveMachine && step.Machine != SpareMachine && w.intent.machine == machineRuns {
		w.setMachine(machineDrains)
	}
	if step.Evict {
		w.evict()
	}
	w.command(step)
	w.commandMembership(step)
}

func (w *world) writeNode(step NodeStep) {
	before := w.node
	switch step.Action {
	case DeleteNode:
		w.node, w.pods = Node{}, 0
	case RestoreNode:
		w.node = Node{Exists: true, Abandoned: true, ProviderID: w.record.Node.ProviderID, Unschedulable: w.personCordon}
		fallthrough
	case MarkNode:
		w.node.Unschedulable = step.Marks.Cordoned || (w.node.Unschedulable && !w.node.Marks.Cordoned)
		if w.node.Marks = step.Marks; step.Marks.OutOfService {
			w.pods = 0
		}
		if step.SetProviderID {
			w.node.ProviderID = "powerhost://a/b"
		}
	case LeaveNode:
	}
	w.dirty = w.dirty || before != w.node
}
