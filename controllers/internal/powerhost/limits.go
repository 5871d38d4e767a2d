package powerhost

import (
	"context"
	"fmt"
	"time"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/host"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/limit"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/nut"
)

const (
	// upsGrace is how long a manager that has just started wakes no host behind a UPS. The mains may have failed while none ran.
	upsGrace = nut.Timeout + 2*time.Second
	// roomRetry is how soon a wake is decided again that the caches had room for, and the API server had not.
	roomRetry     = time.Second
	recountPeriod = 15 * time.Second
)

func (r *Reconciler) observeLimits(ctx context.Context, v *view) error {
	all, err := r.Limits(ctx, v.reader, v.host.Namespace, v.now)
	own, limits := v.fleetHost(), &v.snapshot.Limits
	v.limits = all.Over(own)
	limits.Freeze = v.limits.ExplainFreeze(own)
	if shedder := v.limits.Shedder(own); shedder != nil {
		limits.Shed, limits.DrainTimeout = shedder.String(), shedder.Spec.DrainTimeout()
	}
	return err
}

// againstWake says in a sentence why a step may not wake its host, as far as the caches tell, or nothing.
func (r *Reconciler) againstWake(ctx context.Context, v *view, step *host.Step) (string, error) {
	if !step.TakesTurn && step.Orders.Wake == nil {
		return "", nil
	}
	if unread, end := v.limits.AwaitingUPS(), r.Began().Add(upsGrace); unread != nil && v.now.Before(end) {
		v.graceEnd = end
		return fmt.Sprintf("The UPS of PowerLimit %s is being read.", unread.Name), nil
	}
	ceilings := v.limits.Ceilings()
	if len(ceilings) == 0 {
		return "", nil
	}
	// Nothing announces that the others have taken the room in which its signal is being repeated.
	v.recountAt = v.now.Add(recountPeriod)
	if step.Record.State == infrav1.StateUnknown {
		// The others could not tell from its record that it has been signalled.
		return ceilings[0].String(), nil
	}
	against, err := r.findCeiling(ctx, r.Client, v)
	if against == nil {
		return "", err
	}
	return against.String(), nil
}

func (r *Reconciler) findCeiling(ctx context.Context, reader client.Reader, v *view) (*limit.Limit, error) {
	hosts, err := r.ReadHosts(ctx, reader, v.host.Namespace)
	if err != nil {
		return nil, err
	}
	return v.limits.AgainstWake(v.fleetHost(), hosts), nil
}

// takeRoom counts the hosts again, uncached and for one wake at a time, before a step starts its host under a ceiling.
// unlock is to be called once the record says so.
func (r *Reconciler) takeRoom(ctx context.Context, v *view, step *host.Step) (admitted bool, unlock func(), err error) {
	if !step.TakesTurn || len(v.limits.Ceilings()) == 0 {
		return true, func() {}, nil
	}
	if unlock, err = r.roomLocks.Lock(ctx, client.ObjectKey{Namespace: v.host.Namespace}); err != nil {
		return false, func() {}, err
	}
	against, err := r.findCeiling(ctx, r.Uncached, v)
	return against == nil && err == nil, unlock, err
}

// hostsOfLimit maps a PowerLimit to all hosts of its Cluster, since it may have selected others before.
func (r *Reconciler) hostsOfLimit(ctx context.Context, object client.Object) []ctrl.Request {
	powerLimit, _ := object.(*infrav1.PowerLimit)
	return r.hostsOfClusterNamed(ctx, powerLimit.Namespace, powerLimit.Spec.ClusterName)
}
