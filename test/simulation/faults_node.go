package simulation

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/checker"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

// nodeFaults are what people, storage and the pod network do to Nodes.
var nodeFaults = []*fault{
	{name: "a Node is edited", weight: 8, at: anyMoment, cause: func(s *strike) bool {
		node := s.target.node()
		// A Node that is reset for good loses its marks.
		return node != nil && checker.Tended(node) && !s.target.pool.joins && edit(s.driver, node, checker.Mark)
	}},
	{name: "a Node is cordoned", at: anyMoment, cause: (*strike).cordon},
	{name: "a host is repaired", weight: 8, at: []moment{serving}, lasts: 8 * time.Minute, cause: func(s *strike) bool {
		s.later(s.between(2*time.Second, 10*time.Second), pick(s.Rand, s.target.ShutDownByHand, s.target.PullPlug, func() {
			s.ail(s.target, func(a *ailing) { a.NoKubelet = true })
		}))
		return s.cordon()
	}},
	{name: "a Node is deleted", at: anyMoment, cause: func(s *strike) bool {
		node := s.target.node()
		return node != nil && edit(s.driver, node, checker.Doom) && s.Store.Delete(kube.Person, node) == nil
	}},
	{name: "a Node joins the control plane", weight: 2, fits: func(m *member) bool { return !m.pool.joins }, at: []moment{serving}, cause: func(s *strike) bool {
		return s.hold("control plane "+s.target.Name(), func() {
			edit(s.driver, s.target.node(), func(node *corev1.Node) { metav1.SetMetaDataLabel(&node.ObjectMeta, controlPlaneLabel, "") })
		}, func() {})
	}},
	{name: "a host has a local volume", at: []moment{serving}, cause: func(s *strike) bool { return s.create(localVolume(s.uniqueName("volume"), s.target.Name())) }},
	{name: "a Node has a finalizer", at: []moment{serving}, cause: func(s *strike) bool {
		return edit(s.driver, s.target.node(), func(node *corev1.Node) { controllerutil.AddFinalizer(node, heldFinalizer) }) && s.atEnd(func() {
			edit(s.driver, s.target.node(), func(node *corev1.Node) { controllerutil.RemoveFinalizer(node, heldFinalizer) })
		})
	}},
	{name: "another Node takes a sleeping host's pod range", at: []moment{rangeIsFree}, cause: func(s *strike) bool {
		if !rangeIsFree(s.target) {
			return false
		}
		ranges := slices.Clone(s.target.record().Node.PodCIDRs)
		if slices.ContainsFunc(kube.List[corev1.Node](s.Store, ""), func(node *corev1.Node) bool { return node.Spec.PodCIDR == ranges[0] }) {
			return false
		}
		squatter := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: s.uniqueName("squatter")}, Spec: corev1.NodeSpec{PodCIDR: ranges[0], PodCIDRs: ranges}}
		return s.create(squatter)
	}},
}

func rangeIsFree(m *member) bool {
	remembered := m.record().Node
	return m.node() == nil && remembered != nil && len(remembered.PodCIDRs) > 0
}

// cordon leaves it to the operator to lift the cordon, which may take a wake.
func (s *strike) cordon() bool {
	node := s.target.node()
	// To a Node that is cordoned already, kubectl writes nothing.
	if node == nil || node.Spec.Unschedulable {
		return false
	}
	s.target.cordoned = edit(s.driver, node, checker.Cordon)
	return s.hold("cordon "+s.target.Name(), func() {}, func() {})
}

func localVolume(name, node string) *corev1.PersistentVolume {
	return &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PersistentVolumeSpec{
		PersistentVolumeSource: corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: "/data"}},
		NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{node}}},
		}}}},
	}}
}
