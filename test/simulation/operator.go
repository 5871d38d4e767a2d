package simulation

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/checker"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/hardware"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

// operate plays a person who does what the hosts' conditions ask for, and undoes what other people did.
func (d *driver) operate() {
	for _, m := range d.members {
		if remedy := cmp.Or(d.tendHost(m), d.tendNode(m)); remedy != "" {
			d.Checker.Note(m.Name(), "operator: "+remedy)
			d.tally["operator: "+remedy]++
		}
	}
}

func (d *driver) tendHost(m *member) string {
	host := m.host()
	if host == nil {
		m.Enrol()
		return "enrols a host again"
	}
	ready := ptr.Deref(conditions.Get(host, clusterv1.ReadyCondition), metav1.Condition{})
	switch {
	case m.State() == hardware.Off && !hasCard(m) && strings.Contains(ready.Message, "start the host by hand"):
		m.start()
		return "starts a host behind a plug"
	case m.pool.relayed && !slices.ContainsFunc(m.pool.members, func(other *member) bool { return other.HasPower() }):
		m.start()
		return "starts a relay"
	case ready.Reason == infrav1.ControlPlaneNodeReason && m.node() == nil && !m.pool.joins && d.deleteHost(m):
		return "deletes a host whose lost Node was in the control plane"
	// Once faults have stopped, a host must recover by itself.
	case d.stormy && conditions.GetReason(host, infrav1.ClaimableCondition) == infrav1.RestingReason && d.oneIn(3):
		edit(d, host, func(host *infrav1.PowerHost) { host.Spec.Priority = new(1 - ptr.Deref(host.Spec.Priority, 0)) })
		return "ends a rest by an edit"
	}
	return ""
}

// deleteHost leaves a host alone that has a duplicate, which would take its place.
func (d *driver) deleteHost(m *member) bool {
	return d.holds["twin of "+m.Name()] == 0 && d.Store.Delete(kube.Person, m.Ref()) == nil
}

func (d *driver) tendNode(m *member) string {
	host, node, cordonWanted := m.host(), m.node(), d.holds["cordon "+m.Name()] > 0
	switch {
	case node == nil && conditions.GetReason(host, infrav1.ClaimableCondition) == infrav1.CordonedReason && !cordonWanted && m.Asleep():
		m.start()
		return "starts a host to lift its cordon"
	// A PowerHost that is enrolled again knows of no Node to put back, and asks for the kubelet to be started.
	case node == nil && m.KubeletReports() && conditions.IsFalse(host, clusterv1.ReadyCondition) && (m.record().Node == nil || m.record().ManagedSince.IsZero()):
		m.SetFaults(hardware.Faults{NoKubelet: true})
		m.applyAilments()
		return "restarts a kubelet that has no Node"
	case node == nil:
	case checker.Cordoned(node) && !cordonWanted:
		edit(d, node, checker.Uncordon)
		return "lifts a cordon"
	// Where the manager did not see a cordon lifted, it takes the next for the same one.
	case m.cordoned && !cordonWanted && node.Spec.Unschedulable && conditions.GetReason(host, infrav1.ClaimableCondition) == infrav1.CordonedReason:
		edit(d, node, func(node *corev1.Node) { node.Spec.Unschedulable = false })
		return "lifts a cordon that is taken for a person's"
	case metav1.HasLabel(node.ObjectMeta, controlPlaneLabel) && !m.pool.controlPlane && d.holds["control plane "+m.Name()] == 0:
		edit(d, node, func(node *corev1.Node) { delete(node.Labels, controlPlaneLabel) })
		return "takes a Node out of the control plane"
	case m.KubeletReports() && !checker.Announced(node) && node.Spec.PodCIDR != "":
		// This is flannel's part, and no remedy.
		edit(d, node, func(node *corev1.Node) { checker.Announce(node) })
	}
	return ""
}
