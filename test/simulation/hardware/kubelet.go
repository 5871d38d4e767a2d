package hardware

import (
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

const (
	leaseDuration = 40 * time.Second
	renewInterval = leaseDuration / 4
	// statusPeriod is how often a kubelet posts a status that has not changed.
	statusPeriod = 5 * time.Minute
)

// kubelet is one run of the kubelet. It registers once, and so never brings back a Node that was deleted under it.
type kubelet struct {
	registered bool
	next       *kube.Timer
	// posted is when it last posted its status, by its own clock.
	posted time.Time
}

func (h *Host) stopKubelet() {
	if h.kubelet != nil {
		h.kubelet.next.Stop()
		h.kubelet = nil
	}
}

func (h *Host) beatAfter(wait time.Duration) {
	h.kubelet.next.Stop()
	h.kubelet.next = h.fleet.loop.After(wait, func() {
		if h.KubeletReports() {
			h.beat()
			h.beatAfter(h.fleet.loop.Between(renewInterval, renewInterval+renewInterval/25))
		}
	})
}

func (h *Host) beat() {
	if !h.kubelet.registered {
		h.kubelet.registered = true
		h.register()
	}
	node := kube.Get[corev1.Node](h.fleet.store, "", h.Name())
	if node != nil && h.statusIsDue(node) {
		h.kubelet.posted = h.now()
		kube.Edit(h.fleet.store, kube.Kubelet, node, h.writeStatus)
	}
	h.renewLease(node)
	h.rotateCertificate()
	h.syncPods()
}

func (h *Host) register() {
	store := h.fleet.store
	own := labels.Set{corev1.LabelHostname: h.Name(), corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64"}
	if node := kube.Get[corev1.Node](store, "", h.Name()); node != nil {
		kube.Edit(store, kube.Kubelet, node, func(node *corev1.Node) { node.Labels = labels.Merge(node.Labels, own) })
		return
	}
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: h.Name(), Labels: labels.Merge(own, h.options.Labels)},
		Spec:       corev1.NodeSpec{Taints: slices.Clone(h.options.Taints), ProviderID: h.options.ProviderID},
	}
	h.writeStatus(node)
	_ = store.Create(kube.Kubelet, node) // Nothing refuses a Node that does not exist.
}

func (h *Host) readiness() corev1.NodeCondition {
	if h.faults.NodeNotReady {
		return corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionFalse, Reason: "KubeletNotReady", Message: "container runtime network not ready"}
	}
	return corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady", Message: "kubelet is posting ready status"}
}

func (h *Host) statusIsDue(node *corev1.Node) bool {
	return h.now().Sub(h.kubelet.posted).Abs() >= statusPeriod || node.Status.NodeInfo.BootID != h.bootID ||
		kube.NodeCondition(node, corev1.NodeReady).Status != h.readiness().Status
}

func (h *Host) writeStatus(node *corev1.Node) {
	status := &node.Status
	status.Capacity, status.Allocatable = h.options.Allocatable, h.options.Allocatable
	status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: h.address}, {Type: corev1.NodeHostName, Address: h.Name()}}
	status.NodeInfo = corev1.NodeSystemInfo{
		BootID: h.bootID, KubeletVersion: h.options.KubeletVersion, OperatingSystem: "linux", Architecture: "amd64", OSImage: "Simulated host",
	}
	now := metav1.NewTime(h.now())
	for _, condition := range []corev1.NodeCondition{
		{Type: corev1.NodeMemoryPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientMemory"},
		{Type: corev1.NodeDiskPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasNoDiskPressure"},
		{Type: corev1.NodePIDPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientPID"},
		h.readiness(),
	} {
		condition.LastHeartbeatTime, condition.LastTransitionTime = now, now
		kube.SetNodeCondition(node, condition)
	}
}

// renewLease makes a new one only while there is a Node to own it.
func (h *Host) renewLease(node *corev1.Node) {
	store, now := h.fleet.store, new(metav1.NewMicroTime(h.now()))
	if lease := kube.Get[coordinationv1.Lease](store, corev1.NamespaceNodeLease, h.Name()); lease != nil {
		kube.Edit(store, kube.Kubelet, lease, func(lease *coordinationv1.Lease) { lease.Spec.RenewTime = now })
	} else if node != nil {
		_ = store.Create(kube.Kubelet, &coordinationv1.Lease{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: corev1.NamespaceNodeLease, Name: node.Name,
				OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID}},
			},
			Spec: coordinationv1.LeaseSpec{HolderIdentity: new(node.Name), LeaseDurationSeconds: new(int32(leaseDuration.Seconds())), RenewTime: now},
		})
	}
}
