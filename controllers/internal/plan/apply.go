package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/reconciler"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/planner"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/pool"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=machines;machinedeployments;machinesets,verbs=list;watch;patch

// apply carries out the decision for a pool, and reports it.
func (r *Reconciler) apply(ctx context.Context, s *scope, p *survey.Pool, observed *planner.Pool, decision *planner.Decision) (err error) {
	reconciler.LogDecision(ctx, "set the replicas", cmp.Or(decision.Because+decision.Waits, "nothing asks for another number"),
		"pool", observed.Name, "from", p.Replicas, "to", decision.Replicas)
	replicas := p.Replicas
	if observed.Frozen == "" {
		if observed.Spec.Action != infrav1.PolicyRecommend {
			replicas = decision.Replicas
		}
		if err = r.mark(ctx, p, decision.Marks); err == nil && replicas < p.Replicas {
			err = r.confirmMarks(ctx, p, decision.Marks)
		}
		if err == nil {
			err = r.scale(ctx, s, p, replicas, decision.Steps)
		}
		if err != nil {
			return err
		}
		r.announce(ctx, s, p, observed, decision, replicas)
	}
	return r.reportPool(ctx, &poolReport{poolTracker: s.byPool[observed.Name], observed: observed, decision: decision, replicas: replicas}, p.PowerPool)
}

// mark has Cluster API delete the named Machines first, and takes the planner's mark off any other.
// While Cluster API has yet to take a Machine the marks stay, even if the PowerPool does not.
func (r *Reconciler) mark(ctx context.Context, p *survey.Pool, names []string) error {
	staying := slices.DeleteFunc(slices.Clone(p.Machines), func(machine *clusterv1.Machine) bool { return objects.Deleting(machine) })
	named, surplus := sets.New(names...), len(staying) > int(p.Replicas)
	for _, machine := range staying {
		var err error
		switch mark := pool.MarkOf(machine); {
		case named.Has(machine.Name) && mark == planner.Unmarked:
			machine = machine.DeepCopy()
			err = r.Change(ctx, machine, func() {
				metav1.SetMetaDataAnnotation(&machine.ObjectMeta, clusterv1.DeleteMachineAnnotation, pool.PlannersMark)
			})
		case !named.Has(machine.Name) && mark == planner.OurMark && !surplus:
			machine = machine.DeepCopy()
			err = r.Change(ctx, machine, func() { delete(machine.Annotations, clusterv1.DeleteMachineAnnotation) })
		}
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("marking Machine %s: %w", machine.Name, err)
		}
	}
	return nil
}

// confirmMarks asks the API server whether Cluster API would take the named Machines
// and no others. The cache may still show a mark that has just been taken off.
func (r *Reconciler) confirmMarks(ctx context.Context, p *survey.Pool, names []string) error {
	machines := &clusterv1.MachineList{}
	if err := r.Uncached.List(ctx, machines, client.InNamespace(p.GetNamespace()), p.MachineSelector()); err != nil {
		return fmt.Errorf("listing the Machines of %s: %w", p.GetName(), err)
	}
	first := sets.New[string]()
	for i := range machines.Items {
		if machine := &machines.Items[i]; objects.Deleting(machine) || pool.MarkOf(machine) != planner.Unmarked {
			first.Insert(machine.Name)
		}
	}
	if !first.Equal(sets.New(names...)) {
		return errCacheBehind
	}
	return nil
}

// scale writes the target once, so that a step is never made without its notes.
func (r *Reconciler) scale(ctx context.Context, s *scope, p *survey.Pool, replicas int32, steps planner.Steps) error {
	notes, err := steps.Annotation()
	if err != nil {
		return err
	}
	if _, unreadable := planner.ParseSteps(p.GetAnnotations()); unreadable != nil {
		// The pool says so, and a person decides.
		notes = p.GetAnnotations()[infrav1.StepAnnotation]
	}
	if replicas == p.Replicas && notes == p.GetAnnotations()[infrav1.StepAnnotation] {
		return nil
	}
	target, _ := p.DeepCopyObject().(client.Object)
	err = r.Change(ctx, target, func() {
		switch target := target.(type) {
		case *clusterv1.MachineDeployment:
			target.Spec.Replicas = &replicas
		case *clusterv1.MachineSet:
			target.Spec.Replicas = &replicas
		}
		all := util.MergeMap(map[string]string{infrav1.StepAnnotation: notes}, target.GetAnnotations())
		maps.DeleteFunc(all, func(key, value string) bool { return key == infrav1.StepAnnotation && value == "" })
		target.SetAnnotations(all)
	})
	if err != nil {
		return client.IgnoreNotFound(fmt.Errorf("updating %s %s: %w", p.Kind, p.GetName(), err))
	}
	if target.GetResourceVersion() != p.GetResourceVersion() {
		s.overwritten[p.GetUID()] = p.GetResourceVersion()
	}
	return nil
}

// announce tells of what has just been written.
func (r *Reconciler) announce(ctx context.Context, s *scope, p *survey.Pool, observed *planner.Pool, decision *planner.Decision, replicas int32) {
	var subject client.Object = s.cluster
	if p.PowerPool != nil {
		subject = p.PowerPool
	}
	for _, futile := range decision.Steps.Futile {
		if !slices.Contains(observed.Steps.Futile, futile) {
			r.Warn(ctx, subject, planner.WakeDidNotHelp, futile.String())
		}
	}
	if replicas == p.Replicas {
		return
	}
	note := fmt.Sprintf("Scaled %s from %d to %d, because %s.%s", observed.Name, p.Replicas, replicas, decision.Because, readingsNote(decision))
	if decision.Concern == planner.StepUndone {
		r.Warn(ctx, subject, planner.StepUndone, note)
	} else {
		r.Notice(ctx, subject, "Scaled", note)
	}
}

// writeStays tells hosts to be awake without a Machine, or that they need not be any more.
func (r *Reconciler) writeStays(ctx context.Context, s *scope) (err error) {
	for _, host := range s.hosts {
		reason, changes := s.plan.Stays[host.Name]
		if !changes {
			continue
		}
		record := host.Record.DeepCopy()
		if record.Spec.Stay = (&infrav1.Stay{Reason: reason}); record.Spec.ManagedSince.IsZero() && (reason == infrav1.StayOver || reason == infrav1.StayIdle) {
			// It was never woken, and someone else may have started it since.
			record.Spec.Stay = nil
		}
		reconciler.LogDecision(ctx, "change a stay", string(reason), "PowerHost", host.Name)
		err = errors.Join(err, client.IgnoreNotFound(r.UpdateRecord(ctx, record)))
	}
	return err
}
