package main

import (
	"context"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// baselineProvider costs what Cluster API itself does. It reports an owned
// PowerMachine provisioned and drops the finalizer of a deleted one, each at
// once. A function call switches the host, so that there are the same Nodes.
type baselineProvider struct {
	client client.Client

	mu    sync.Mutex
	free  map[string][]*host
	taken map[string]*host
}

func startBaseline(ctx context.Context, config *rest.Config, scheme *runtime.Scheme) (*baselineProvider, error) {
	mgr, err := ctrl.NewManager(config, ctrl.Options{Scheme: scheme, Metrics: server.Options{BindAddress: "0"}})
	if err != nil {
		return nil, err
	}
	b := &baselineProvider{client: mgr.GetClient(), free: map[string][]*host{}, taken: map[string]*host{}}
	err = ctrl.NewControllerManagedBy(mgr).For(&infrav1.PowerMachine{}).
		WithOptions(controller.Options{MaxConcurrentReconciles: 10, SkipNameValidation: new(true)}).Complete(b)
	if err != nil {
		return nil, err
	}
	go func() { _ = mgr.Start(ctx) }()
	return b, nil
}

func (b *baselineProvider) add(pool string, h *host) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.free[pool] = append(b.free[pool], h)
}

// Reconcile writes three times in the life of a PowerMachine.
func (b *baselineProvider) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	machine := &infrav1.PowerMachine{}
	if err := b.client.Get(ctx, request.NamespacedName, machine); err != nil || !owned(machine) {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	pool := machine.Spec.HostSelector.MatchLabels["pool"]
	patch := func(format string, args ...any) client.Patch {
		return client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))
	}
	if !machine.DeletionTimestamp.IsZero() {
		b.release(pool, machine.Name)
		return ctrl.Result{}, client.IgnoreNotFound(b.client.Patch(ctx, machine, patch(`{"metadata":{"finalizers":null}}`)))
	}
	h := b.take(pool, machine.Name)
	if h == nil {
		return ctrl.Result{}, nil
	}
	err := b.client.Patch(ctx, machine, patch(`{"metadata":{"finalizers":[%q]},"spec":{"providerID":%q}}`, infrav1.Finalizer, providerID(h.Name())))
	if err == nil {
		err = b.client.Status().Patch(ctx, machine, patch(`{"status":{"initialization":{"provisioned":true}}}`))
	}
	if err != nil {
		b.release(pool, machine.Name)
	}
	return ctrl.Result{}, err
}

// take returns the host that it has started, or nil if the PowerMachine has one.
func (b *baselineProvider) take(pool, machine string) *host {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.taken[machine] != nil {
		return nil
	}
	b.taken[machine], b.free[pool] = b.free[pool][0], b.free[pool][1:]
	b.taken[machine].PowerOn()
	return b.taken[machine]
}

func (b *baselineProvider) release(pool, machine string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if h := b.taken[machine]; h != nil {
		h.PullPlug()
		delete(b.taken, machine)
		b.free[pool] = append(b.free[pool], h)
	}
}
