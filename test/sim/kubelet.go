package sim

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

const (
	retryDelay = 250 * time.Millisecond
	// Reading the Node at every renewal would double the load of a large fleet.
	renewalsPerStatusCheck = 3
)

// kubelet is one run of the kubelet process. It never takes the host's lock,
// so the host can wait for it while holding that.
type kubelet struct {
	options    Options
	address    string
	bootID     string
	oneOffs    *oneOffs
	containers *containers

	registered atomic.Bool
	mute       atomic.Bool
	notReady   atomic.Bool
	skew       atomic.Int64
	changed    chan struct{}
	// disconnect is nil while the kubelet has no way to the API server.
	disconnect context.CancelFunc
	workers    sync.WaitGroup

	// Only the heartbeat goroutine uses these.
	posted bool
	lease  *coordinationv1.Lease
}

// startKubelet needs h.mu to be held.
func (h *Host) startKubelet() *kubelet {
	k := &kubelet{
		options: h.options, address: h.address, bootID: h.bootID, oneOffs: h.oneOffs, containers: h.containers,
		changed: make(chan struct{}, 1),
	}
	k.notReady.Store(h.faults.NodeNotReady)
	k.mute.Store(h.faults.NoPodStatus)
	k.skew.Store(int64(h.faults.ClockSkew))
	k.registered.Store(h.registered)
	k.setConnected(!h.faults.CableCut)
	return k
}

// setConnected starts or ends all talk with the API server. A kubelet that has registered does not do so again.
func (k *kubelet) setConnected(connected bool) {
	switch {
	case connected && k.disconnect == nil:
		ctx, cancel := context.WithCancel(context.Background())
		k.disconnect = cancel
		k.workers.Go(func() { k.run(ctx) })
	case !connected && k.disconnect != nil:
		k.disconnect()
		k.disconnect = nil
		k.workers.Wait()
	}
}

func (k *kubelet) run(ctx context.Context) {
	for !k.registered.Load() && k.register(ctx) != nil {
		if !pause(ctx) {
			return
		}
	}
	k.registered.Store(true)
	k.workers.Go(func() { k.runPods(ctx) })
	k.heartbeat(ctx)
}

func (k *kubelet) now() time.Time { return time.Now().Add(time.Duration(k.skew.Load())) }

func (k *kubelet) setNotReady(notReady bool) {
	if k.notReady.Swap(notReady) != notReady {
		select {
		case k.changed <- struct{}{}:
		default:
		}
	}
}

func (k *kubelet) heartbeat(ctx context.Context) {
	ticker := time.NewTicker(k.options.LeaseDuration / 4)
	defer ticker.Stop()
	for untilCheck := 0; ; untilCheck-- {
		if untilCheck <= 0 && k.syncStatus(ctx) == nil {
			untilCheck = renewalsPerStatusCheck
		}
		k.renewLease(ctx)
		select {
		case <-ctx.Done():
			return
		case <-k.changed:
			untilCheck = 0
		case <-ticker.C:
		}
	}
}

// renewLease leaves failures to the next renewal.
func (k *kubelet) renewLease(ctx context.Context) {
	leases := k.options.Client.CoordinationV1().Leases(corev1.NamespaceNodeLease)
	if k.lease != nil {
		k.lease.Spec = k.leaseSpec()
		if lease, err := leases.Update(ctx, k.lease, metav1.UpdateOptions{}); err == nil {
			k.lease = lease
			return
		}
		k.lease = nil
	}

	lease, err := leases.Get(ctx, k.options.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		lease, err = k.createLease(ctx)
	case err == nil:
		lease.Spec = k.leaseSpec()
		lease, err = leases.Update(ctx, lease, metav1.UpdateOptions{})
	}
	if err == nil {
		k.lease = lease
	}
}

func (k *kubelet) createLease(ctx context.Context) (*coordinationv1.Lease, error) {
	node, err := k.options.Client.CoreV1().Nodes().Get(ctx, k.options.Name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return k.options.Client.CoordinationV1().Leases(corev1.NamespaceNodeLease).Create(ctx, &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{
			Name:            node.Name,
			Namespace:       corev1.NamespaceNodeLease,
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID}},
		},
		Spec: k.leaseSpec(),
	}, metav1.CreateOptions{})
}

func (k *kubelet) leaseSpec() coordinationv1.LeaseSpec {
	return coordinationv1.LeaseSpec{
		HolderIdentity:       ptr.To(k.options.Name),
		LeaseDurationSeconds: ptr.To(int32(k.options.LeaseDuration.Seconds())),
		RenewTime:            ptr.To(metav1.NewMicroTime(k.now())),
	}
}

// pause waits before a retry, and reports whether the kubelet still runs.
func pause(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(retryDelay):
		return true
	}
}
