package powerhost

import (
	"context"
	"errors"
	"fmt"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/host"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/node"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// errAgain says that the Node or the Machine has been written, and that the event of that brings the next step.
var errAgain = errors.New("deciding again")

// slowWrites is how long the writes of a step may take before its orders are out of date.
const slowWrites = 2 * time.Second

// act takes a step, and adds to its verdict what could not be done.
func (r *Reconciler) act(ctx context.Context, v *view, step *host.Step) error {
	t, began := v.tracker, r.Clock.Now()
	if step.AbortSleep {
		t.monitor.AbortSleep()
	}
	if step.AbortWake {
		t.monitor.AbortWake()
	}
	if step.NodeFirst && r.writeNodeFirst(ctx, v, step) {
		return errAgain
	}

	var err error
	if step.Scope.Kind != host.Paused {
		err = r.write(ctx, v, step)
	}
	// Nothing may happen that the record and the Node do not know of.
	if err != nil || step.Scope.Kind == host.Paused {
		step.Orders, step.Inspections, step.Run = power.Orders{}, nil, nil
	}
	// These cannot be called back. The next step finds nothing left to write, and orders them if they are still due.
	if orders := &step.Orders; (orders.Wake != nil || orders.CutPlug) && r.Clock.Since(began) > slowWrites {
		orders.Wake, orders.CutPlug = nil, false
		t.notify()
	}
	methods := v.methods(&step.Record)
	t.monitor.Watch(methods, step.Watch)
	t.monitor.Order(methods, step.Orders)
	t.joins.Inspect(t.credentials.methods.Shell(), step.Inspections)
	if step.Run != nil {
		r.advance(v, step)
	}
	if err == nil && step.Scope.Kind == host.Active {
		for _, secret := range v.secrets {
			r.Secrets.LabelForMove(ctx, secret)
		}
	}
	return err
}

// write makes the changes of a step in the API servers.
func (r *Reconciler) write(ctx context.Context, v *view, step *host.Step) error {
	fail := func(reason string, err error) error {
		step.Conditions.Ready = failed(reason, err)
		return err
	}
	if err := r.writeRecord(ctx, v, step); err != nil {
		step.Record, step.Watch = v.snapshot.Stored, power.Watch{}
		return fail(clusterv1.InternalErrorReason, err)
	}
	r.observeTimings(v, step)
	if err := r.writeNode(ctx, v, step); errors.Is(err, node.ErrRangePending) {
		step.Conditions.Ready.Message += fmt.Sprintf(" Its Node is not put back yet, because %v.", err)
		return err
	} else if err != nil {
		return fail(infrav1.NodeUpdateFailedReason, err)
	}
	if step.InstallPolicy {
		var err error
		if v.tracker.policyRefused, err = node.InstallPolicy(ctx, v.workload); err != nil {
			return fail(clusterv1.InternalErrorReason, err)
		}
	}
	if err := r.writeMachine(ctx, v, step); err != nil {
		return fail(clusterv1.InternalErrorReason, err)
	}
	if step.Evict && v.drain != nil {
		refusal, err := v.drain.Evict(ctx)
		if err != nil {
			return fail(infrav1.NodeUpdateFailedReason, err)
		}
		if ready := &step.Conditions.Ready; refusal != "" && ready.Reason == infrav1.DrainingReason {
			ready.Message += " " + refusal
		}
	}
	if err := doubtAddress(ctx, v, step); err != nil {
		return fail(clusterv1.InternalErrorReason, err)
	}
	return nil
}

// doubtAddress adds to a request to sleep what the other Nodes say against the host's address.
func doubtAddress(ctx context.Context, v *view, step *host.Step) error {
	order := step.Orders.Sleep
	if step.Orders.Preflight != nil {
		order = &step.Orders.Preflight.SleepOrder
	}
	if order == nil || v.workload == nil {
		return nil
	}
	nodes, err := cachedNodes(ctx, v)
	order.Address = node.DoubtAddress(v.host, step.Record.Node, nodes)
	return err
}

// observeTimings must follow the write of the record: a step that loses that race is decided again.
func (r *Reconciler) observeTimings(v *view, step *host.Step) {
	if step.Woke > 0 {
		r.Metrics.Woke(client.ObjectKeyFromObject(v.host), step.Woke)
	}
	if step.Slept > 0 {
		r.Metrics.Slept(client.ObjectKeyFromObject(v.host), step.Slept)
	}
}
