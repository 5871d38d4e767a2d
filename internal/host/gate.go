package host

import (
	"cmp"
	"fmt"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/membership"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// moment is when a check of the gate is made.
type moment int

const (
	// always is for a check that also limits all else that is done to a host: see Scope.
	always moment = iota
	// beforeDrain is for one that spares a host the drain as well.
	beforeDrain
	// beforeRequest is for one that a host waits for while it is Draining.
	beforeRequest
	// lastSecond is for one that needs the word of the host or its devices. It is made as the request goes out.
	lastSecond
)

// check is one thing that can stand between a host and its shutdown. It has the one function that its moment needs.
type check struct {
	name    string
	at      moment
	scope   func(*Surroundings) *Scope
	objects func(*facts) *Verdict
	finds   func(power.Findings) *power.Fault
	// needs is what gets a host through a check beforeRequest, if it does not just have to wait.
	needs orders
}

// gate lists them all. Every shutdown passes it, whatever its cause, and on an uncached
// snapshot (guard.go). The first check that objects gives the reason in the host's status.
var gate = []check{
	{name: "not moved", at: always, scope: notMoved},
	{name: "Cluster exists", at: always, scope: clusterExists},
	{name: "Cluster not paused", at: always, scope: clusterNotPaused},
	{name: "Cluster not being deleted", at: always, scope: clusterStays},
	{name: "PowerHost not being deleted", at: always, scope: hostStays},
	{name: "control plane not being deleted", at: always, scope: controlPlaneStays},
	{name: "namespace not being deleted", at: always, scope: namespaceStays},
	{name: "CRDs not being deleted", at: always, scope: crdsStay},
	{name: "nothing else paused", at: always, scope: nothingPaused},
	{name: "no duplicate", at: always, scope: noTwin},
	{name: "no control-plane Node", at: always, scope: noControlPlaneNode},

	{name: "no etcd member", at: beforeDrain, objects: noEtcdMember},
	{name: "not the manager's host", at: beforeDrain, objects: notManagersHost},
	{name: "not the last relay", at: beforeDrain, objects: notLastRelay},
	{name: "no freeze", at: beforeDrain, objects: noFreeze},

	{name: "kubelet alive", at: beforeRequest, objects: kubeletAlive},
	{name: "still in no cluster", at: beforeRequest, objects: stillVacant, needs: orders{inspect: true}},
	{name: "Node cordoned", at: beforeRequest, objects: nodeClosed},
	{name: "Node drained", at: beforeRequest, objects: nodeDrained, needs: orders{drain: true}},

	{name: "device is its own", at: lastSecond, finds: func(found power.Findings) *power.Fault { return found.ForeignDevice }},
	{name: "can stay off and be woken", at: lastSecond, finds: func(found power.Findings) *power.Fault { return cmp.Or(found.Hypervisor, found.Unwakeable) }},
	{name: "not in use", at: lastSecond, finds: func(found power.Findings) *power.Fault { return found.InUse }},
}

// objection is what a check has against a shutdown.
type objection struct {
	*Verdict
	needs orders
}

// objection returns that of the first check of a moment which has one, or nil.
func (f *facts) objection(at moment) *objection {
	for i := range gate {
		if gate[i].at != at {
			continue
		}
		if verdict := gate[i].objects(f); verdict != nil {
			return &objection{verdict, gate[i].needs}
		}
	}
	return nil
}

// objectionOr returns what the first check of a moment has against the shutdown, or else otherwise.
func (f *facts) objectionOr(at moment, otherwise *Verdict) *Verdict {
	if objection := f.objection(at); objection != nil {
		return objection.Verdict
	}
	return otherwise
}

// LastSecondObjection is the part of the gate that goes with the request.
func LastSecondObjection(found power.Findings) *power.Fault {
	for i := range gate {
		if gate[i].at == lastSecond && gate[i].finds(found) != nil {
			return gate[i].finds(found)
		}
	}
	return nil
}

func noEtcdMember(f *facts) *Verdict {
	if !f.member.EtcdMember {
		return nil
	}
	return &strayControlPlane
}

func notManagersHost(f *facts) *Verdict {
	if !f.RunsManager {
		return nil
	}
	return yes(infrav1.ManagerRunsHereReason, "The host stays awake because the provider's manager runs on it. Move the manager to a node that never sleeps.")
}

func notLastRelay(f *facts) *Verdict {
	if f.LastRelayOf == "" {
		return nil
	}
	return yes(infrav1.LastRelayReason, fmt.Sprintf("The host stays awake, because no other awake Node matches spec.power.wakeOnLAN.relay of host %s, "+
		"which could then not be woken.", f.LastRelayOf))
}

// kubeletAlive also holds a host back whose cluster cannot be reached, or that is under repair: neither has a kubelet that is seen alive.
func kubeletAlive(f *facts) *Verdict {
	if f.seesCluster && (f.aliveOrVacant() || f.hung()) {
		return nil
	}
	return yes(infrav1.DrainingReason, "The shutdown waits for a heartbeat of the kubelet.")
}

// stillVacant is for a host in no cluster, which someone may have joined by hand since.
func stillVacant(f *facts) *Verdict {
	if !f.member.Vacant || membership.JustInspected(&f.joining) {
		return nil
	}
	return yes(infrav1.DrainingReason, "Checking over SSH that the host is still in no cluster.")
}

var stillDraining = yes(infrav1.DrainingReason, "Draining the Node before the shutdown.")

func nodeClosed(f *facts) *Verdict {
	if f.member.Vacant || f.closed() {
		return nil
	}
	return stillDraining
}

func nodeDrained(f *facts) *Verdict {
	switch {
	case f.member.Vacant, f.drained():
		return nil
	case f.Pods == nil:
		return stillDraining
	case f.holdsPods() && f.Pods.Hold != ForHook:
		return yes(infrav1.DrainingReason, "The shutdown waits for "+f.Pods.Blocking+". "+f.Pods.Why)
	}
	return yes(infrav1.DrainingReason, "The shutdown waits for "+f.Pods.Blocking+".")
}

// closed reports whether the Node takes no new pods.
func (f *facts) closed() bool { return f.Node.Unschedulable && f.Node.Marks.Tainted }

// drained reports whether no pod is in the way. One that has been evicted waits in vain for a kubelet that is dead.
// A kubelet may have been silent only for want of a Node, so one that was just put back gives it a lease to report.
func (f *facts) drained() bool {
	return f.Pods != nil && (f.Pods.Blocking == "" || (f.dead && f.Pods.Evicted && (f.off || f.passed(f.Node.Created.Add(f.Kubelet.LeaseDuration)))))
}
