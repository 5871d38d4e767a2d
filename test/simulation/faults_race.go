package simulation

import (
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

// objection is something that a person stores against what the provider is about to do.
type objection struct {
	name string
	// kind is that of the cache in which it would show.
	kind  string
	fits  func(*member) bool
	store func(*strike) bool
}

var objections = []objection{
	{name: "a host is AlwaysOn", kind: "PowerHost", store: override(infrav1.ModeAlwaysOn)},
	{name: "a host is Unmanaged", kind: "PowerHost", store: override(infrav1.ModeUnmanaged)},
	{name: "a host is paused", kind: "PowerHost", store: func(s *strike) bool { return annotate(s, s.target.host(), clusterv1.PausedAnnotation, "") }},
	{name: "a Machine is paused", kind: "Machine", store: func(s *strike) bool { return annotate(s, s.target.machine(), clusterv1.PausedAnnotation, "") }},
	{name: "the Cluster is paused", kind: "Cluster", store: func(s *strike) bool { return annotate(s, s.cluster(), clusterv1.PausedAnnotation, "") }},
	{name: "the control plane is paused", kind: controlplanev1.AdoptedControlPlaneKind, store: func(s *strike) bool {
		return s.annotateObject(s.controlPlane(), clusterv1.PausedAnnotation, "")
	}},
	{name: "nodePolicy becomes Keep", kind: "PowerHost", fits: func(m *member) bool { return m.Object.Spec.NodePolicy == "" }, store: func(s *strike) bool {
		set := func(policy infrav1.NodePolicy) bool {
			return edit(s.driver, s.target.host(), func(host *infrav1.PowerHost) { host.Spec.NodePolicy = policy })
		}
		return set(infrav1.NodePolicyKeep) && s.atEnd(func() { set(infrav1.NodePolicyDelete) })
	}},
	// The operator enrols it again. One that was joined would have to be reset by hand.
	{name: "a PowerHost is deleted", kind: "PowerHost", fits: func(m *member) bool { return !m.pool.joins }, store: func(s *strike) bool {
		return s.deleteHost(s.target)
	}},
}

// races returns each objection as it is, and behind a frozen cache, and the causes that are withdrawn before a slow cache shows them.
func races() []*fault {
	var all []*fault
	for _, o := range objections {
		all = append(all,
			&fault{name: o.name, weight: 3, fits: o.fits, at: anyMoment, lasts: 90 * time.Second, cause: o.store},
			&fault{name: o.name + " behind a frozen cache", weight: 6, fits: o.fits, at: anyMoment, lasts: time.Minute, cause: func(s *strike) bool {
				return s.freezeOwn(o.kind) && o.store(s)
			}})
	}
	return append(all,
		unseen("a host without a Machine is wanted again", nil, []moment{spare}, nil),
		unseen("a host behind a plug is let go of", hasPlug, []moment{stopping}, nil),
		unseen("a host that died is let go of", hasBMC, []moment{serving}, func(s *strike) bool {
			s.placePod(func(*corev1.Pod) {})
			s.ail(s.target, func(a *ailing) { a.IgnoreWake = true })
			s.target.PullPlug()
			return true
		}),
		unseen("a host is let go of while its drain waits", nil, []moment{serving}, func(s *strike) bool {
			pod := s.placePod(func(*corev1.Pod) {})
			if pod == nil {
				return false
			}
			budget := s.AddBudget(pod.Name, 1)
			s.after(10*time.Second, func() { _ = s.Store.Delete(kube.Person, budget) })
			return s.deletePowerMachine()
		}),
		unseen("a host is let go of before its join or reset", joins, []moment{waking, claimAt(infrav1.ClaimReturning), serving}, nil),
		withdrawn("AlwaysOff is withdrawn", nil, []moment{serving, spare}, infrav1.OverrideAnnotation, func(*strike) string { return string(infrav1.ModeAlwaysOff) }),
		withdrawn("a reset is withdrawn", joins, []moment{serving, awake}, infrav1.ResetAnnotation, func(s *strike) string { return s.uniqueName("reset") }),
		&fault{name: "an outage ends behind a frozen cache", at: []moment{serving}, lasts: 10 * time.Minute, cause: func(s *strike) bool {
			if !s.guardPod() {
				return false
			}
			setReady := func(ready bool) func() {
				return func() { s.ail(s.target, func(a *ailing) { a.NodeNotReady = !ready }) }
			}
			setReady(false)()
			s.later(140*time.Second, func() {
				if s.oneIn(2) {
					s.freezeBriefly()
					override(infrav1.ModeAlwaysOff)(s)
				}
			})
			s.later(145*time.Second, setReady(true))
			return true
		}},
	)
}

// freezeBriefly freezes the target's PowerHost for as long as it takes to find a host off, or less if the fault ends first.
func (s *strike) freezeBriefly() {
	brief := &strike{driver: s.driver, target: s.target}
	brief.freezeOwn("PowerHost")
	thaw := sync.OnceFunc(brief.mends[0])
	s.after(time.Minute, thaw)
	s.atEnd(thaw)
}

func spare(m *member) bool { return awake(m) && m.record().Claim == nil }

// unseen starts something, if anything, and a moment later takes the host from the provider, whose cache does not show that.
func unseen(name string, fits func(*member) bool, at []moment, start func(*strike) bool) *fault {
	return &fault{name: name + " behind a frozen cache", weight: 8, fits: fits, at: at, lasts: 3 * time.Minute, cause: func(s *strike) bool {
		s.later(s.between(0, 3*time.Second), func() {
			s.freezeBriefly()
			pick(s.Rand, objections[:3]...).store(s)
		})
		return start == nil || start(s)
	}}
}

func withdrawn(name string, fits func(*member) bool, at []moment, key string, value func(*strike) string) *fault {
	return &fault{name: name + " before a slow cache shows it", weight: 8, fits: fits, at: at, lasts: 24 * time.Second, cause: func(s *strike) bool {
		set := func(change func(*metav1.ObjectMeta)) bool {
			return edit(s.driver, s.target.host(), func(host *infrav1.PowerHost) { change(&host.ObjectMeta) })
		}
		s.freezeOwn("PowerHost")
		s.after(2*time.Second, func() { s.Manager.Management.StepObject("PowerHost", s.target.Name()) })
		return set(func(host *metav1.ObjectMeta) { metav1.SetMetaDataAnnotation(host, key, value(s)) }) &&
			set(func(host *metav1.ObjectMeta) { delete(host.Annotations, key) })
	}}
}
