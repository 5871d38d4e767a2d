package sim

import (
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/util/retry"
)

const (
	operatingSystem = "linux"
	architecture    = "amd64"
	// statusReportPeriod is how often a kubelet posts a status that has not changed.
	statusReportPeriod = 5 * time.Minute
)

func (k *kubelet) register(ctx context.Context) error {
	nodes := k.options.Client.CoreV1().Nodes()
	own := labels.Set{
		corev1.LabelHostname:   k.options.Name,
		corev1.LabelOSStable:   operatingSystem,
		corev1.LabelArchStable: architecture,
	}
	_, err := nodes.Create(ctx, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: k.options.Name, Labels: labels.Merge(own, k.options.Labels)},
		Spec:       corev1.NodeSpec{Taints: slices.Clone(k.options.Taints), ProviderID: k.options.ProviderID},
	}, metav1.CreateOptions{FieldManager: "kubelet"})
	if !apierrors.IsAlreadyExists(err) {
		return err
	}

	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		node, err := nodes.Get(ctx, k.options.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		merged := labels.Merge(node.Labels, own)
		if maps.Equal(merged, node.Labels) {
			return nil
		}
		node.Labels = merged
		_, err = nodes.Update(ctx, node, metav1.UpdateOptions{})
		return err
	})
}

// syncStatus posts the status if the Node shows another. It never creates a Node.
func (k *kubelet) syncStatus(ctx context.Context) error {
	nodes := k.options.Client.CoreV1().Nodes()
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		node, err := nodes.Get(ctx, k.options.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if changed := k.writeStatus(&node.Status); !changed && k.posted {
			return nil
		}
		if _, err := nodes.UpdateStatus(ctx, node, metav1.UpdateOptions{}); err != nil {
			return err
		}
		k.posted = true
		return nil
	})
}

// writeStatus sets what the kubelet owns, and reports whether it is worth posting.
func (k *kubelet) writeStatus(status *corev1.NodeStatus) bool {
	before := status.DeepCopy()
	status.Capacity = k.options.Allocatable.DeepCopy()
	status.Allocatable = k.options.Allocatable.DeepCopy()
	status.Addresses = []corev1.NodeAddress{
		{Type: corev1.NodeInternalIP, Address: k.address},
		{Type: corev1.NodeHostName, Address: k.options.Name},
	}
	status.NodeInfo = corev1.NodeSystemInfo{
		BootID:          k.bootID,
		KubeletVersion:  k.options.KubeletVersion,
		OperatingSystem: operatingSystem,
		Architecture:    architecture,
		OSImage:         "Simulated host",
	}
	changed := !equality.Semantic.DeepEqual(before, status)

	now := metav1.NewTime(k.now())
	for _, want := range k.conditions() {
		i := slices.IndexFunc(status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == want.Type })
		if i < 0 {
			i = len(status.Conditions)
			status.Conditions = append(status.Conditions, corev1.NodeCondition{})
		}
		have := status.Conditions[i]
		want.LastHeartbeatTime, want.LastTransitionTime = now, now
		if have.Status == want.Status {
			want.LastTransitionTime = have.LastTransitionTime
		}
		changed = changed || have.Status != want.Status || have.Reason != want.Reason ||
			now.Sub(have.LastHeartbeatTime.Time) >= statusReportPeriod
		status.Conditions[i] = want
	}
	return changed
}

func (k *kubelet) conditions() []corev1.NodeCondition {
	ready := corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady", Message: "kubelet is posting ready status"}
	if k.notReady.Load() {
		ready.Status, ready.Reason, ready.Message = corev1.ConditionFalse, "KubeletNotReady", "container runtime network not ready"
	}
	return []corev1.NodeCondition{
		{Type: corev1.NodeMemoryPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientMemory"},
		{Type: corev1.NodeDiskPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasNoDiskPressure"},
		{Type: corev1.NodePIDPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientPID"},
		ready,
	}
}
