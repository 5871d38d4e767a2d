package simulation

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

var cachedKinds = []string{"PowerHost", "PowerHostRecord", "PowerMachine", "Machine", "Cluster", "Node", "Lease", "Secret", "PowerLimit", ""}

// siteFaults strike the manager, the networks and the mains.
var siteFaults = []*fault{
	{name: "the manager is killed", lasts: time.Minute, at: anyMoment, cause: (*strike).stopManager},
	{name: "the manager is killed in a request", weight: 16, at: anyMoment, lasts: 30 * time.Second, cause: func(s *strike) bool {
		if !s.ManagerRuns() {
			return false
		}
		s.KillManagerAtWrite(1+s.IntN(8), pick(s.Rand, kube.BeforeEffect, kube.AfterEffect))
		return s.hold("manager", func() {}, s.reviveManager)
	}},
	{name: "the manager is away for hours", weight: 1, lasts: 2 * time.Hour, cause: rarely((*strike).stopManager)},
	{name: "the manager runs on a host", at: []moment{serving}, fits: func(m *member) bool { return !m.pool.joins || m.Joined() }, cause: hostManager},
	{name: "the API server restarts", lasts: 40 * time.Second, cause: func(s *strike) bool {
		return s.hold("down", s.Manager.Management.Cut, s.Manager.Management.Restore) && s.hold("cut", s.CutOff, s.Reconnect)
	}},
	{name: "the workload cluster is cut off", at: anyMoment, cause: (*strike).cutOff},
	{name: "the workload cluster blinks", at: anyMoment, lasts: 8 * time.Second, cause: (*strike).cutOff},
	{name: "the workload cluster is gone for hours", weight: 1, lasts: 2 * time.Hour, cause: rarely((*strike).cutOff)},
	{name: "the kubeconfig Secret is deleted", weight: 2, fits: func(m *member) bool { return m.site.isAdopted() }, cause: func(s *strike) bool {
		return s.Store.Delete(kube.Person, &corev1.Secret{ObjectMeta: s.Meta(ClusterName + "-kubeconfig")}) == nil
	}},
	{name: "a cache lags", weight: 8, lasts: time.Minute, cause: func(s *strike) bool {
		return s.slow(pick(s.Rand, cachedKinds...), s.between(20*time.Millisecond, time.Second))
	}},
	{name: "a cache is frozen", weight: 8, at: anyMoment, lasts: 8 * time.Second, cause: func(s *strike) bool { return s.freeze(pick(s.Rand, cachedKinds...)) }},
	{name: "an object is frozen in the cache", weight: 8, at: anyMoment, lasts: time.Minute, cause: func(s *strike) bool {
		return s.freezeOwn(pick(s.Rand, "PowerHostRecord", "PowerMachine", "Machine", "Node", "Lease"))
	}},
	{name: "all hosts lose power", weight: 2, cause: (*strike).blackout},
	{name: "all hosts lose power for hours", weight: 1, lasts: 2 * time.Hour, cause: rarely((*strike).blackout)},
}

// rarely is for what costs as much as the rest of a history.
func rarely(cause func(*strike) bool) func(*strike) bool {
	return func(s *strike) bool { return s.oneIn(6) && cause(s) }
}

func (s *Site) isAdopted() bool {
	return kube.Get[controlplanev1.AdoptedControlPlane](s.Store, Namespace, ClusterName) != nil
}

func (s *strike) cutOff() bool { return s.hold("cut", s.CutOff, s.Reconnect) }

func (s *strike) stopManager() bool {
	s.KillManager()
	return s.hold("manager", func() {}, s.reviveManager)
}

func (d *driver) reviveManager() {
	d.KillManagerAtWrite(0, kube.BeforeEffect)
	d.StartManager()
}

func hostManager(s *strike) bool {
	move := func(bootID string) {
		if s.ManagerOptions.BootID = bootID; s.holds["manager"] == 0 {
			s.RestartManager()
		} else {
			s.KillManager()
		}
	}
	return s.target.KubeletReports() && s.hold("manager's host", func() { move(s.target.BootID()) }, func() { move("") })
}

// blackout ends with the firmware starting every host behind a plug that is on, and about half the others.
func (s *strike) blackout() bool {
	for _, m := range s.members {
		s.ail(m, func(a *ailing) { a.IgnoreWake, a.device.Unreachable = true, true })
		m.PullPlug()
	}
	return s.atEnd(func() {
		for _, m := range s.members {
			if m.Plug != nil || s.oneIn(2) {
				m.PressPowerButton()
			}
		}
	})
}
