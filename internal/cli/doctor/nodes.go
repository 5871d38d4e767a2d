package doctor

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/node"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

// member is a Node as it is while it runs, which it may not do now.
type member struct {
	*corev1.Node
	// host is nil if no PowerHost in the snapshot has the Node.
	host *survey.Host
}

// members returns the Nodes of a workload, with those that were deleted for a sleep.
func (s *snapshot) members(w *workload) []member {
	var all []member
	for i := range w.nodes.value {
		all = append(all, member{Node: w.nodes.value[i].DeepCopy()})
	}
	for _, host := range s.hostsIn(w) {
		i := slices.IndexFunc(all, func(m member) bool { return m.Name == host.NodeName() })
		if i < 0 {
			i, all = len(all), append(all, member{Node: rememberedNode(host)})
		}
		all[i].host = &host
		if host.Pool != nil {
			// It has these from its first claim.
			all[i].Labels = labels.Merge(node.OwnLabels(host.PowerHost, host.Node()), all[i].Labels)
			all[i].Spec.Unschedulable = host.Node() != nil && host.Node().Unschedulable
		}
	}
	for _, m := range all {
		m.Spec.Taints = slices.DeleteFunc(m.Spec.Taints, func(taint corev1.Taint) bool { return node.Transient(taint.Key) })
	}
	return all
}

func rememberedNode(host survey.Host) *corev1.Node {
	n := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: host.NodeName(), Labels: map[string]string{corev1.LabelHostname: host.NodeName()}}}
	if remembered := host.Node(); remembered != nil {
		n.Labels, n.Spec.Taints = remembered.Labels, slices.Clone(remembered.Taints)
	}
	return n
}

// leftAlone reports whether no pool or timer will drain the Node.
func (s *snapshot) leftAlone(m member) bool {
	if m.host == nil || node.RunsControlPlane(m.host.Node()) {
		return true
	}
	host := m.host
	switch s.lastingMode(host.PowerHost) {
	case infrav1.ModeUnmanaged:
		return host.Status.State != infrav1.StateAsleep
	case infrav1.ModeAlwaysOff:
		return false
	}
	neverManaged := host.Status.ManagedSince.IsZero()
	return host.Pool == nil && (host.Claimed() || (neverManaged && host.Status.State != infrav1.StateAsleep))
}

// sleeps reports whether the Node's host is switched off in the ordinary course of things.
func (s *snapshot) sleeps(m member) bool {
	if s.leftAlone(m) {
		return false
	}
	mode, pool := s.lastingMode(m.host.PowerHost), m.host.Pool
	if mode == infrav1.ModeAuto && pool != nil {
		least, _ := limits(pool)
		return least < len(pool.Hosts)
	}
	return mode != infrav1.ModeAlwaysOn
}
