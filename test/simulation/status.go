package simulation

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

// sharedStatus must not be changed.
func (h *Host) sharedStatus() *infrav1.PowerHostStatus {
	if object := kube.Get[infrav1.PowerHost](h.site.Store, Namespace, h.Object.Name); object != nil {
		return &object.Status
	}
	return &infrav1.PowerHostStatus{}
}

// Status returns the PowerHost's, which is empty if there is none.
func (h *Host) Status() infrav1.PowerHostStatus { return *h.sharedStatus().DeepCopy() }

// Record returns the spec of the PowerHostRecord, which is empty if there is none.
func (h *Host) Record() infrav1.PowerHostRecordSpec {
	return ptr.Deref(Get[infrav1.PowerHostRecord](h.site, Namespace, h.Object.Name), infrav1.PowerHostRecord{}).Spec
}

// ReportedState returns what the provider says. State is the truth.
func (h *Host) ReportedState() infrav1.HostState { return h.sharedStatus().State }

// MachineName returns the Machine that the provider says has the host.
func (h *Host) MachineName() string { return h.sharedStatus().MachineName }

// Condition returns one of the PowerHost's as "Status/Reason: message".
func (h *Host) Condition(conditionType string) string {
	return Condition(h.sharedStatus().Conditions, conditionType)
}

// Ready returns that Condition.
func (h *Host) Ready() string { return h.Condition(clusterv1.ReadyCondition) }

// Claimable returns that Condition.
func (h *Host) Claimable() string { return h.Condition(infrav1.ClaimableCondition) }

// KubeletValid returns that Condition.
func (h *Host) KubeletValid() string { return h.Condition(infrav1.KubeletValidCondition) }

// Shutdowns counts those that the host has accepted.
func (h *Host) Shutdowns() int { return h.Stats().Shutdowns }

// Boots counts those that began.
func (h *Host) Boots() int { return h.Stats().Boots }

// Packets counts the magic packets that have reached the host.
func (h *Host) Packets() int { return h.Stats().MagicPackets }

// Node returns a copy of the host's Node, or nil.
func (h *Host) Node() *corev1.Node { return Get[corev1.Node](h.site, "", h.Name()) }

// NodeReady reports whether the Node exists and is Ready.
func (h *Host) NodeReady() bool {
	node := kube.Get[corev1.Node](h.site.Store, "", h.Name())
	return node != nil && kube.NodeCondition(node, corev1.NodeReady).Status == corev1.ConditionTrue
}

// Marks returns what the Node has of the provider's or of a scale-down's.
func (h *Host) Marks() []string {
	node := kube.Get[corev1.Node](h.site.Store, "", h.Name())
	if node == nil {
		return nil
	}
	var marks []string
	for _, taint := range node.Spec.Taints {
		if taint.Key == infrav1.UnclaimedTaint || taint.Key == "ToBeDeletedByClusterAutoscaler" || strings.HasSuffix(taint.Key, "/powerhost") {
			marks = append(marks, taint.Key)
		}
	}
	for _, key := range []string{infrav1.KeepLabel, infrav1.CordonAnnotation, "node.kubernetes.io/exclude-disruption"} {
		if metav1.HasLabel(node.ObjectMeta, key) || metav1.HasAnnotation(node.ObjectMeta, key) {
			marks = append(marks, key)
		}
	}
	if kube.NodeCondition(node, "Suspended").Type != "" {
		marks = append(marks, "Suspended")
	}
	if node.Spec.Unschedulable {
		marks = append(marks, "cordon")
	}
	return marks
}
