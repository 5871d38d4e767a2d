package node

import (
	"context"
	"fmt"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/lifecycle"
)

// defaultLeaseDuration is the kubelet's.
const defaultLeaseDuration = 40 * time.Second

// Get returns a Node and its lease, each nil if it does not exist.
func Get(ctx context.Context, reader client.Reader, name string) (*corev1.Node, *coordinationv1.Lease, error) {
	node, lease := &corev1.Node{}, &coordinationv1.Lease{}
	if err := reader.Get(ctx, client.ObjectKey{Name: name}, node); apierrors.IsNotFound(err) {
		node = nil
	} else if err != nil {
		return nil, nil, fmt.Errorf("reading Node %s: %w", name, err)
	}
	if err := reader.Get(ctx, client.ObjectKey{Namespace: corev1.NamespaceNodeLease, Name: name}, lease); apierrors.IsNotFound(err) {
		lease = nil
	} else if err != nil {
		return nil, nil, fmt.Errorf("reading the lease of Node %s: %w", name, err)
	}
	return node, lease, nil
}

// Describe returns what the lifecycle decision needs to know of a Node, which may be nil.
func Describe(node *corev1.Node) lifecycle.Node {
	if node == nil {
		return lifecycle.Node{}
	}
	ready := readyCondition(node)
	return lifecycle.Node{
		Exists:                true,
		Ready:                 ready.Status == corev1.ConditionTrue,
		Abandoned:             ready.Status == corev1.ConditionUnknown,
		BootID:                node.Status.NodeInfo.BootID,
		ProviderID:            node.Spec.ProviderID,
		AwaitsCloudController: node.Spec.ProviderID == "" && hasTaint(node, cloudControllerTaint),
		Unschedulable:         node.Spec.Unschedulable,
		Rebooting:             metav1.HasAnnotation(node.ObjectMeta, rebootAnnotation),
		Marks:                 marksOf(node),
	}
}

// controlPlaneLabels are what kubeadm, k3s, RKE, RKE2, Talos and MicroK8s give to the control plane and etcd.
var controlPlaneLabels = []string{
	"node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/controlplane", "node-role.kubernetes.io/master",
	"node-role.kubernetes.io/etcd", "node.kubernetes.io/microk8s-controlplane",
}

// RunsControlPlane reports whether a Node is labelled as part of the control plane.
func RunsControlPlane(node *infrav1.RememberedNode) bool {
	return node != nil && slices.ContainsFunc(controlPlaneLabels, func(key string) bool {
		_, found := node.Labels[key]
		return found
	})
}

func readyCondition(node *corev1.Node) corev1.NodeCondition {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition
		}
	}
	return corev1.NodeCondition{Status: corev1.ConditionUnknown}
}

// Pulse follows a kubelet's heartbeats. It looks only at whether the times that
// the kubelet writes change, never at what they say: its clock may be wrong.
// The zero value has seen nothing.
type Pulse struct {
	begun            bool
	renewed, posted  time.Time
	lastBeat         time.Time
	declaredDuration time.Duration
}

// After returns the pulse after one more look at a Node and its lease, either
// of which may be nil. Looks must not go back in time, so keep only the result
// of those from one cache.
func (p Pulse) After(node *corev1.Node, lease *coordinationv1.Lease, now time.Time) Pulse {
	renewed, posted := p.renewed, p.posted
	if lease != nil && lease.Spec.RenewTime != nil {
		renewed = lease.Spec.RenewTime.Time
	}
	if lease != nil && lease.Spec.LeaseDurationSeconds != nil {
		p.declaredDuration = time.Duration(*lease.Spec.LeaseDurationSeconds) * time.Second
	}
	// It is Kubernetes that writes Unknown, not the kubelet.
	if node != nil && readyCondition(node).Status != corev1.ConditionUnknown {
		posted = readyCondition(node).LastHeartbeatTime.Time
	}
	if p.begun && (!renewed.Equal(p.renewed) || !posted.Equal(p.posted)) {
		p.lastBeat = now
	}
	p.begun, p.renewed, p.posted = true, renewed, posted
	return p
}

// Renewed returns the pulse after a renewal that was seen at an earlier time than the next look.
func (p Pulse) Renewed(lease *coordinationv1.Lease, at time.Time) Pulse {
	if !p.begun {
		return p
	}
	if at.Before(p.lastBeat) {
		at = p.lastBeat
	}
	return p.After(nil, lease, at)
}

// Kubelet returns what the pulse shows.
func (p Pulse) Kubelet() lifecycle.Kubelet {
	kubelet := lifecycle.Kubelet{LastBeat: p.lastBeat, LeaseDuration: p.declaredDuration}
	if kubelet.LeaseDuration <= 0 {
		kubelet.LeaseDuration = defaultLeaseDuration
	}
	return kubelet
}
