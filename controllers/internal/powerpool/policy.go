package powerpool

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/reconciler"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/policy"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/pool"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/schedule"
)

// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=machines,verbs=patch

// ourMark, as the value of Cluster API's delete-machine annotation, tells it from a person's.
const ourMark = "powerhost-policy"

// errCacheBehind is a race lost before any write was tried.
var errCacheBehind = apierrors.NewConflict(clusterv1.GroupVersion.WithResource("machinedeployments").GroupResource(), "", errors.New("the cache lacks a change"))

// policyScope is what one reconcile knows of a pool with load or schedules.
type policyScope struct {
	*tracker
	sample    *policy.Sample
	placement *placementRead
	leaving   []string
	// invalid is a schedule that cannot be read.
	invalid error
	// keepSteps is set for an annotation that cannot be read, and must not be replaced.
	keepSteps bool
}

// observePolicy adds to the pool what its policy needs. It reads only caches.
func (r *Reconciler) observePolicy(ctx context.Context, s *scope, observed *pool.Pool) (err error) {
	p, o := &policyScope{tracker: r.trackers.of(s.pool)}, &observed.Policy
	if o.Cluster, p.leaving, err = r.observeCluster(ctx, s, observed.Hosts); err != nil {
		return err
	}
	p.sample, p.placement = p.samples.get(), p.placements.get()
	o.Sample, o.Placement, observed.PolicyMemory = p.sample, p.placement.while(p.leaving), p.memory

	if s.target.paused() {
		o.Hold = fmt.Sprintf("%s is paused.", s.target)
	}
	if o.Steps, err = policy.ParseSteps(s.target.GetAnnotations()); err != nil {
		p.keepSteps, o.Hold = true, fmt.Sprintf("On %s, %v. Remove it.", s.target, err)
	}
	if o.Schedules, err = schedule.Parse(s.pool.Spec.Schedules, field.NewPath("spec", "schedules")); err != nil {
		p.invalid, o.Hold = reconciler.Because(infrav1.InvalidScheduleReason, "%v", err), "No host is put to sleep while a schedule cannot be read."
	}
	s.policy = p
	return nil
}

// startReads has what the next decision needs read in the background, so that a
// slow source delays nothing. Each read queues the pool when it ends.
func (r *Reconciler) startReads(ctx context.Context, s *scope, observed pool.Pool, plan pool.Plan, now time.Time) {
	p, cluster := s.policy, s.cluster
	request := ctrl.Request{NamespacedName: client.ObjectKeyFromObject(s.pool)}
	done := func() { r.queue.Add(request) }
	var nodes []string
	for _, member := range observed.Members(now) {
		if member.Stage == policy.Serving {
			nodes = append(nodes, member.Node)
		}
	}

	if plan.Policy.NeedsPlacement {
		p.placements.start(ctx, p.placement, func(ctx context.Context) *placementRead { return r.readPlacement(ctx, cluster, nodes, p.leaving) }, done)
	}
	switch {
	case s.pool.Spec.Load == nil:
	case p.sample != nil && now.Sub(p.sample.Time) < policy.SampleInterval:
		s.requeueIn(p.sample.Time.Add(policy.SampleInterval).Sub(now))
	default:
		powerPool := s.pool.DeepCopy()
		p.samples.start(ctx, p.sample, func(ctx context.Context) *policy.Sample {
			r.labelSecrets(ctx, powerPool)
			return r.sample(ctx, powerPool, cluster, nodes)
		}, done)
	}
}

func markOf(machine *clusterv1.Machine) policy.Mark {
	switch value, marked := machine.Annotations[clusterv1.DeleteMachineAnnotation]; {
	case !marked:
		return policy.Unmarked
	case value == ourMark:
		return policy.OurMark
	}
	return policy.TheirMark
}

// mark has Cluster API delete the named Machine first, and takes the policy's mark off any other.
// While Cluster API has yet to take a Machine the mark stays, even if the policy does not.
func (r *Reconciler) mark(ctx context.Context, machines []clusterv1.Machine, replicas int32, name string) error {
	var staying int32
	for i := range machines {
		if !objects.Deleting(&machines[i]) {
			staying++
		}
	}
	surplus := staying > replicas
	for i := range machines {
		machine := &machines[i]
		var err error
		switch mark := markOf(machine); {
		case objects.Deleting(machine):
		case machine.Name == name && mark == policy.Unmarked:
			machine = machine.DeepCopy()
			err = r.Change(ctx, machine, func() { metav1.SetMetaDataAnnotation(&machine.ObjectMeta, clusterv1.DeleteMachineAnnotation, ourMark) })
		case machine.Name != name && mark == policy.OurMark && !surplus:
			machine = machine.DeepCopy()
			err = r.Change(ctx, machine, func() { delete(machine.Annotations, clusterv1.DeleteMachineAnnotation) })
		}
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("marking Machine %s: %w", machine.Name, err)
		}
	}
	return nil
}

// confirmMark asks the API server whether Cluster API would take the named Machine
// and no other. The cache may still show a mark that has just been taken off.
func (r *Reconciler) confirmMark(ctx context.Context, t target, name string) error {
	machines := &clusterv1.MachineList{}
	if err := r.Uncached.List(ctx, machines, t.machineOptions()...); err != nil {
		return fmt.Errorf("listing the Machines of %s: %w", t, err)
	}
	first := slices.DeleteFunc(machines.Items, func(machine clusterv1.Machine) bool {
		return !objects.Deleting(&machine) && markOf(&machine) == policy.Unmarked
	})
	if len(first) != 1 || first[0].Name != name {
		return errCacheBehind
	}
	return nil
}

// dropPolicy leaves nothing of the policy of a pool that is being deleted.
func (r *Reconciler) dropPolicy(ctx context.Context, s *scope) error {
	machines, _, err := r.machines(ctx, *s.target)
	if err == nil {
		err = r.mark(ctx, machines, s.replicas(), "")
	}
	if err != nil {
		return err
	}
	return client.IgnoreNotFound(r.Change(ctx, s.target.Object, func() { s.target.setSteps("") }))
}
