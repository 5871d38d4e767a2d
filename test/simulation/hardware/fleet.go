// Package hardware models hosts, their kubelets and their devices on the simulation's loop,
// and gives the manager drivers that lead to them. The hosts behave as those of test/sim do.
package hardware

import (
	"bytes"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/system"
)

// State is a host's true power state.
type State = sim.State

// The states.
const (
	Off          = sim.Off
	Booting      = sim.Booting
	Up           = sim.Up
	ShuttingDown = sim.ShuttingDown
	Suspended    = sim.Suspended
	Hibernated   = sim.Hibernated
)

// EventKind is what has happened to a host.
type EventKind string

// All but Changed are reported before they have any effect.
const (
	// Changed is a new state, or a kubelet that begins or ceases to report.
	Changed EventKind = "Changed"
	// WakeSignal is one that has reached the host or its device.
	WakeSignal EventKind = "WakeSignal"
	// SleepRequested is a request to shut down, suspend or hibernate that the host has accepted.
	SleepRequested EventKind = "SleepRequested"
	// PowerCut is a device's cut, whatever the state of the host.
	PowerCut     EventKind = "PowerCut"
	JoinStarted  EventKind = "JoinStarted"
	ResetStarted EventKind = "ResetStarted"
)

// Event is something that has happened to a host.
type Event struct {
	Host *Host
	Kind EventKind
	// Method is the way by which the provider did it, if it did.
	Method infrav1.PowerMethod
	// State and KubeletReports are the host's at that moment.
	State          State
	KubeletReports bool
}

// Fleet is all hardware. It is for the loop's callbacks and the test's goroutine.
type Fleet struct {
	// OnEvent are called with each event. They may read the store, and must not write to it.
	OnEvent []func(Event)
	// FailJobs makes the pods of the job method fail, and do nothing.
	FailJobs bool
	// JobTime is how much longer than any pod those take to act. One that is deleted meanwhile does nothing.
	JobTime time.Duration

	store *kube.Store
	loop  *kube.Loop
	hosts []*Host
	// byAddress follows the addresses as they move, and byMAC has each card's own.
	byName, byAddress, byMAC map[string]*Host
	devices                  map[string]*Device
	pods                     *kube.Worker
}

// NewFleet returns one without hosts.
func NewFleet(store *kube.Store) *Fleet {
	f := &Fleet{
		store: store, loop: store.Loop, byName: map[string]*Host{}, byAddress: map[string]*Host{}, byMAC: map[string]*Host{}, devices: map[string]*Device{},
	}
	f.pods = kube.NewWorker(f.loop, 0, func(key client.ObjectKey) {
		if h := f.byName[key.Name]; h != nil && h.KubeletReports() {
			h.syncPods()
		}
	})
	store.Subscribe(func(change kube.Change) {
		switch pod, isPod := change.Object().(*corev1.Pod); {
		case !isPod || change.Author == kube.Kubelet:
		case pod.Spec.NodeName != system.ManagementNode:
			f.pods.Add("", pod.Spec.NodeName)
		case change.New != nil:
			f.loop.After(f.JobTime+f.loop.Between(podStartTime/2, podStartTime), func() { f.runJob(pod) })
		}
	})
	return f
}

// Hosts returns all, oldest first.
func (f *Fleet) Hosts() []*Host { return slices.Clone(f.hosts) }

// Host returns the one whose Node has this name, or nil.
func (f *Fleet) Host(name string) *Host { return f.byName[name] }

func (h *Host) report(kind EventKind, method infrav1.PowerMethod) {
	h.fleet.store.Trace.Note(h.options.Name, string(kind), string(h.state))
	for _, hear := range h.fleet.OnEvent {
		hear(Event{Host: h, Kind: kind, Method: method, State: h.state, KubeletReports: h.KubeletReports()})
	}
}

// broadcast sends a magic packet on a LAN.
func (f *Fleet) broadcast(lan, mac string, secureOn []byte) {
	h := f.byMAC[mac]
	if h == nil || h.options.LAN != lan || !bytes.HasPrefix(secureOn, h.options.SecureOn) || h.faults.LoseMagicPackets || h.faults.CableCut || h.faults.OtherCard {
		return
	}
	h.stats.MagicPackets++
	h.report(WakeSignal, infrav1.MethodWakeOnLAN)
	if !h.faults.IgnoreWake && !h.faults.NoWakeOnLAN && (h.armed || !h.faults.WakeDisarmsOnBoot) {
		h.start()
	}
}
