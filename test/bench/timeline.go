package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// timeline is what watches have shown, and when they first did.
type timeline struct {
	mu sync.Mutex
	// running and free hold, for each pool, whether each Machine is Running and each host can be claimed.
	running, free tally
	lives         map[string]*life
	// byProviderID holds the last life on each host, and alive when each boot's Node was Ready.
	byProviderID map[string]*life
	alive        map[string]time.Time
	// versions counts those of each PowerHost.
	versions map[string]int
}

// life is that of one PowerMachine.
type life struct{ owned, provisioned, deleted time.Time }

type tally map[string]map[string]bool

func (t tally) set(pool, name string, holds, gone bool) {
	if t[pool] == nil {
		t[pool] = map[string]bool{}
	}
	t[pool][name] = holds
	if gone {
		delete(t[pool], name)
	}
}

func watch(ctx context.Context, config *rest.Config, scheme *runtime.Scheme) (*timeline, error) {
	t := &timeline{
		running: tally{}, free: tally{}, lives: map[string]*life{}, byProviderID: map[string]*life{}, alive: map[string]time.Time{}, versions: map[string]int{},
	}
	informers, err := cache.New(config, cache.Options{Scheme: scheme, DefaultTransform: cache.TransformStripManagedFields()})
	if err != nil {
		return nil, err
	}
	err = errors.Join(
		follow(ctx, t, informers, &infrav1.PowerMachine{}, t.notePowerMachine),
		follow(ctx, t, informers, &corev1.Node{}, t.noteNode),
		follow(ctx, t, informers, &clusterv1.Machine{}, func(machine *clusterv1.Machine, gone bool) {
			t.running.set(machine.Labels[clusterv1.MachineDeploymentNameLabel], machine.Name, machine.Status.Phase == string(clusterv1.MachinePhaseRunning), gone)
		}),
		follow(ctx, t, informers, &infrav1.PowerHost{}, func(host *infrav1.PowerHost, gone bool) {
			t.versions[host.Name]++
			t.free.set(host.Labels["pool"], host.Name, host.Status.State == infrav1.StateAsleep && conditions.IsTrue(host, infrav1.ClaimableCondition), gone)
		}))
	go func() { _ = informers.Start(ctx) }()
	informers.WaitForCacheSync(ctx)
	return t, err
}

func follow[T client.Object](ctx context.Context, t *timeline, informers cache.Cache, kind T, note func(object T, gone bool)) error {
	informer, err := informers.GetInformer(ctx, kind)
	if err != nil {
		return err
	}
	handle := func(object any, gone bool) {
		if tombstone, ok := object.(toolscache.DeletedFinalStateUnknown); ok {
			object = tombstone.Obj
		}
		if typed, ok := object.(T); ok {
			t.mu.Lock()
			defer t.mu.Unlock()
			note(typed, gone)
		}
	}
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { handle(object, false) },
		UpdateFunc: func(_, object any) { handle(object, false) },
		DeleteFunc: func(object any) { handle(object, true) },
	})
	return err
}

func (t *timeline) notePowerMachine(machine *infrav1.PowerMachine, _ bool) {
	l := t.lives[machine.Name]
	if l == nil {
		l = &life{}
		t.lives[machine.Name] = l
	}
	first := func(at *time.Time, happened bool) {
		if happened && at.IsZero() {
			*at = time.Now()
		}
	}
	first(&l.owned, owned(machine))
	first(&l.provisioned, ptr.Deref(machine.Status.Initialization.Provisioned, false))
	first(&l.deleted, !machine.DeletionTimestamp.IsZero())
	t.byProviderID[machine.Spec.ProviderID] = l
}

func owned(machine *infrav1.PowerMachine) bool {
	return slices.ContainsFunc(machine.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.Kind == "Machine" })
}

func (t *timeline) noteNode(node *corev1.Node, _ bool) {
	ready := slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
	if boot := node.Status.NodeInfo.BootID; ready && t.alive[boot].IsZero() {
		t.alive[boot] = time.Now()
	}
}

// lastLife returns the last PowerMachine of a host, and when the Node of its last boot was Ready.
func (t *timeline) lastLife(h *host) (l life, alive time.Time) {
	boot := h.BootID()
	t.mu.Lock()
	defer t.mu.Unlock()
	return ptr.Deref(t.byProviderID[providerID(h.Name())], life{}), t.alive[boot]
}

// takeChanges returns how often PowerHosts have changed since the last call, in all and at most for one.
func (t *timeline) takeChanges() (all, most int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, count := range t.versions {
		all, most = all+count, max(most, count)
	}
	clear(t.versions)
	return all, most
}

func (t *timeline) awaitRunning(ctx context.Context, pool string, n int) error {
	return t.await(ctx, t.running, pool, n, "Running Machines")
}

func (t *timeline) awaitFree(ctx context.Context, pool string, n int) error {
	return t.await(ctx, t.free, pool, n, "sleeping hosts")
}

func (t *timeline) await(ctx context.Context, of tally, pool string, n int, what string) error {
	err := wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, patience, true, func(context.Context) (bool, error) {
		t.mu.Lock()
		defer t.mu.Unlock()
		for _, holds := range of[pool] {
			if !holds {
				return false, nil
			}
		}
		return len(of[pool]) == n, nil
	})
	if err != nil {
		return fmt.Errorf("waiting for %d %s in pool %s: %w", n, what, pool, err)
	}
	return nil
}
