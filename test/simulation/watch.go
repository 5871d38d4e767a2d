package simulation

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/checker"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/hardware"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

// watcher tells the site's checker what happens.
type watcher struct {
	site  *Site
	hosts []*watchedHost
	// self is where the manager's process runs.
	self controllers.Options
	// caughtUp ends a lag, once the events that were on their way have arrived.
	caughtUp *kube.Timer
	longest  time.Duration
	report   func(explanation string)
	// broken is set by a report that does not fail the test.
	broken bool
}

type watchedHost struct {
	*Host
	checked *checker.Host
	traits  checker.Traits
}

func (s *Site) watch() {
	w := &watcher{site: s, report: func(explanation string) { s.T.Error(explanation) }}
	s.watcher, s.Checker = w, checker.New(checker.Options{
		Namespace: Namespace, Lease: 40 * time.Second, Transit: time.Second, Recall: 5 * time.Second, Patience: 90 * time.Second,
		Report: func(v checker.Violation) { w.report(s.Checker.Explain(v)) },
	})
	s.Store.Subscribe(w.stored)
	s.Fleet.OnEvent = append(s.Fleet.OnEvent, w.happened)
	s.Manager.OnKill = append(s.Manager.OnKill, func() { s.Checker.SetLeading(false, time.Now()) })
	// Faults are plain fields, and the manager can learn of one only by a call.
	s.Manager.OnCall = append(s.Manager.OnCall, func(kube.Call) { w.readTraits() })
	s.Manager.Management.Observe(w.readLinks)
	s.Manager.Workload.Observe(w.readLinks)
}

func (w *watcher) add(h *Host) {
	w.hosts = append(w.hosts, &watchedHost{Host: h, checked: w.site.Checker.AddHost(h.Name())})
}

func (w *watcher) managerStarts() {
	w.self = w.site.ManagerOptions
	w.site.Checker.SetLeading(true, time.Now())
	w.readTraits()
}

func (w *watcher) stored(change kube.Change) {
	if _, isLease := change.Object().(*coordinationv1.Lease); isLease {
		return
	}
	author := checker.Unknown
	switch change.Author {
	case kube.Provider:
		author = checker.Provider
	case kube.ClusterAPI:
		author = checker.ClusterAPI
	case kube.Person:
		author = checker.Person
	default:
	}
	w.site.Checker.Stored(checker.Change{Object: change.Object(), Deleted: change.New == nil, Author: author, At: time.Now()})
}

func (w *watcher) happened(event hardware.Event) {
	i := slices.IndexFunc(w.hosts, func(h *watchedHost) bool { return h.Host.Host == event.Host })
	if i < 0 {
		if event.Kind != hardware.Changed && event.Kind != hardware.WakeSignal {
			w.report(fmt.Sprintf("%s reached %s, which is no host of the site's.", event.Kind, event.Host.Name()))
		}
		return
	}
	w.readTraitsOf(w.hosts[i])
	switch h := w.hosts[i].checked; event.Kind {
	case hardware.Changed:
		h.Changed(checker.State(event.State), event.KubeletReports)
	case hardware.WakeSignal:
		h.Signalled()
	case hardware.SleepRequested:
		h.AskedToSleep()
	case hardware.PowerCut:
		h.PowerCut()
	case hardware.JoinStarted:
		h.JoinStarted()
	case hardware.ResetStarted:
		h.ResetStarted()
	}
}

func (w *watcher) readTraits() {
	for _, h := range w.hosts {
		w.readTraitsOf(h)
	}
}

func (w *watcher) readTraitsOf(h *watchedHost) {
	faults, device := h.Faults(), cmp.Or(h.BMC, h.Plug)
	var traits checker.Traits
	traits[checker.Joined] = h.Joined() || faults.ForeignMembership
	traits[checker.InUse] = faults.Inhibited || faults.LoggedIn
	traits[checker.Unwakeable] = faults.OtherCard && !w.namesNewCard(h.Host)
	traits[checker.Deaf] = faults.LoseMagicPackets || faults.CableCut || faults.OtherCard || (w.site.Fleet.FailJobs && h.Object.Spec.Power.Job != nil)
	traits[checker.RunsManager] = w.runsManager(h.Host)
	if device != nil {
		miswired, broken := device.Host != h.Host.Host, device.Faults
		traits[checker.Lying] = broken.Says != "" || miswired
		traits[checker.Miswired] = miswired && device == h.BMC && !device.Host.HasPower() && broken.Says == "" && w.reads(device)
		traits[checker.Unreadable] = (broken.Unreachable || broken.Hang || broken.Garbage) && (h.BMC == nil || h.Plug == nil)
		traits[checker.Deaf] = traits[checker.Deaf] || miswired || broken != hardware.DeviceFaults{} || (device.Password != "" && device.FailedLogins > 0)
	}
	if traits != h.traits {
		h.traits = traits
		for trait, so := range traits {
			h.checked.Set(checker.Trait(trait), so)
		}
	}
}

// reads reports whether the manager can get an answer from a device, and so tell whose it is.
func (w *watcher) reads(device *hardware.Device) bool {
	broken, login := device.Faults, kube.Get[corev1.Secret](w.site.Store, Namespace, deviceSecret)
	return !broken.Unreachable && !broken.Hang && !broken.Garbage && login != nil && string(login.Data["password"]) == device.Password
}

func (w *watcher) namesNewCard(h *Host) bool {
	host := kube.Get[infrav1.PowerHost](w.site.Store, Namespace, h.Object.Name)
	return host != nil && host.Spec.Power.WakeOnLAN != nil && host.Spec.Power.WakeOnLAN.MACAddress == sim.NewMAC
}

func (w *watcher) runsManager(h *Host) bool {
	if w.self.NodeName == h.Name() {
		pod := kube.Get[corev1.Pod](w.site.Store, w.self.Namespace, w.self.PodName)
		return pod != nil && pod.UID == w.self.PodUID
	}
	return w.self.BootID != "" && w.self.BootID == h.BootID()
}

func (w *watcher) readLinks() {
	s, now := w.site, time.Now()
	management, workload := s.Manager.Management, s.Manager.Workload
	s.Checker.SetDown(management.IsCut(), now)
	s.Checker.SetCutOff(workload.IsCut(), now)
	w.caughtUp.Stop()
	lag := max(management.LongestLag(), workload.LongestLag())
	if w.longest = max(w.longest, lag); lag > 0 || management.IsFrozen() || workload.IsFrozen() {
		s.Checker.SetLagging(true, now)
		return
	}
	w.caughtUp = s.Store.Loop.After(w.longest, func() {
		w.longest = 0
		s.Checker.SetLagging(false, time.Now())
	})
}
