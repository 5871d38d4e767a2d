package doctor

import (
	"cmp"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/utils/ptr"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

// essential is a program without which no host wakes.
type essential struct {
	object object
	pod    corev1.PodSpec
	// without says what follows when it has nowhere to run.
	without string
}

func checkManagerPlacement(s *snapshot) []finding {
	var findings []finding
	for _, c := range s.inhabited() {
		managers := s.managers(c.Namespace)
		switch {
		case c.place == elsewhere:
		case c.place == somewhere:
			findings = append(findings, c.unplaced())
		case len(managers) == 0:
			findings = append(findings, s.unseen("the provider's manager"))
		default:
			for _, d := range append(managers, s.clusterAPIManagers()...) {
				findings = append(findings, s.stranded(c, essential{named(deploymentKind, d), d.Spec.Template.Spec, "no host is woken until someone presses its button"})...)
			}
		}
	}
	return findings
}

func checkAutoscalerPlacement(s *snapshot) []finding {
	var findings []finding
	for _, pool := range s.autoscaledPools() {
		c, scalers := s.cluster(pool.GetNamespace(), pool.ClusterName), s.scalersOf(pool)
		switch {
		case len(scalers) == 0:
			findings = append(findings, s.unknownScaler(pool))
		case c == nil, c.place == elsewhere:
		case c.place == somewhere:
			findings = append(findings, c.unplaced())
		default:
			for _, a := range scalers {
				findings = append(findings, s.stranded(c, essential{a.object(), a.Spec.Template.Spec, "pending pods wake no host"})...)
			}
		}
	}
	return findings
}

func checkDNSPlacement(s *snapshot) []finding {
	var findings []finding
	for _, c := range s.inhabited() {
		if err := c.workload.dns.err; err != nil {
			findings = append(findings, c.object().unread("Its DNS pods", err))
		}
		pods := c.workload.dns.value
		// One pod that is safe is enough.
		var doubts []finding
		for i := range pods {
			spec := pods[i].Spec
			if owner := metav1.GetControllerOf(&pods[i]); owner != nil && owner.Kind == "DaemonSet" {
				// It only ties this pod to its Node.
				spec.Affinity = nil
			}
			doubts = s.stranded(c, essential{named("Pod", &pods[i]), spec, "the cluster has no DNS"})
			if len(doubts) == 0 {
				break
			}
		}
		findings = append(findings, doubts...)
	}
	return findings
}

func (c *cluster) unplaced() finding {
	return c.object().unchecked("Whether it is the cluster of this context is not known.").
		fix("Run this as someone who may read the namespace kube-system, from a machine that reaches both clusters.")
}

// fits reports whether the Node's labels and taints let the pod onto it.
func fits(pod corev1.PodSpec, m member) bool {
	matches, _ := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: pod}).Match(m.Node)
	_, repelled := scheduling.FindMatchingUntoleratedTaint(logr.Discard(), m.Spec.Taints, pod.Tolerations,
		func(taint *corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }, true)
	return matches && !repelled && !m.Spec.Unschedulable
}

// stranded finds out whether scaling down can take away every Node that a program can run on.
func (s *snapshot) stranded(c *cluster, e essential) []finding {
	if err := c.workload.nodes.err; err != nil {
		return []finding{c.object().unread("Its Nodes", err)}
	}
	var (
		homes, strangers []string
		pools            []*survey.Pool
		// unfit counts the hosts of each pool that the program cannot run on.
		unfit = map[*survey.Pool]int{}
	)
	for _, m := range s.members(c.workload) {
		switch {
		case !fits(e.pod, m):
			if m.host != nil {
				unfit[m.host.Pool]++
			}
		case m.host == nil && metav1.HasLabel(m.ObjectMeta, infrav1.HostLabel):
			strangers = append(strangers, m.Name)
		case s.leftAlone(m):
			return nil
		default:
			homes = append(homes, m.Name)
			if m.host.Pool != nil {
				pools = appendNew(pools, m.host.Pool)
			}
		}
	}
	switch {
	case slices.ContainsFunc(pools, func(pool *survey.Pool) bool { return s.keepsOneFor(pool, unfit) }):
		return nil
	case len(strangers) > 0:
		return []finding{e.object.unchecked("It can run only on hosts, and %s belong to another namespace.", some(strangers)).fix("Run this with --all-namespaces.")}
	case len(homes) == 0:
		// It has nowhere to run whatever sleeps, which its own status says.
		return nil
	}
	f := e.object.fault("It can run only on hosts that can all be scaled away (%s). The drain of the last one is then blocked, since without it %s.", some(homes), e.without).
		fix("Let it run on a Node that is no PowerHost, with a toleration or a wider selector. Or give one of those hosts' pools a minimum.")
	if i := slices.IndexFunc(pools, func(pool *survey.Pool) bool { return pool.PowerPool != nil && unfit[pool] == 0 }); i >= 0 {
		f = f.run(named(powerPoolKind, pools[i].PowerPool).patch(`{"spec":{"minReplicas":1}}`))
	}
	return []finding{f}
}

// keepsOneFor reports whether a minimum keeps more hosts awake than there are unfit ones to make it up with.
func (s *snapshot) keepsOneFor(pool *survey.Pool, unfit map[*survey.Pool]int) bool {
	if least, _ := limits(pool); least > unfit[pool] {
		return true
	}
	c := s.cluster(pool.GetNamespace(), pool.ClusterName)
	if c == nil || c.power == nil || !enforcesPolicy(pool) {
		return false
	}
	spare := int(ptr.Deref(c.power.Spec.MinAwakeHosts, 0))
	for other, n := range unfit {
		if other != nil && enforcesPolicy(other) && s.cluster(other.GetNamespace(), other.ClusterName) == c {
			spare -= n
		}
	}
	return spare > 0
}

func enforcesPolicy(pool *survey.Pool) bool {
	return scaling(pool) == infrav1.ScalingPolicy && cmp.Or(pool.PowerPool.Spec.Action, infrav1.PolicyEnforce) == infrav1.PolicyEnforce
}
