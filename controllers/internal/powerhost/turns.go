package powerhost

import (
	"context"
	"fmt"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/enqueue"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/index"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/host"
)

// next decides as if the host could have whatever it shares with others, and
// takes a maintenance slot, room under a ceiling or a turn to wake only if that matters.
func (r *Reconciler) next(ctx context.Context, v *view) (host.Step, error) {
	snapshot := v.snapshot
	snapshot.MaintenanceSlot = true
	step := host.Next(snapshot, v.now)
	key := client.ObjectKeyFromObject(v.host)
	switch {
	case step.Needs != host.Needs{}:
		return step, nil
	case !inMaintenance(step.Record):
		r.maintenance.Free(key)
	case !inMaintenance(snapshot.Stored) && !r.maintenance.Take(key, v.clusterName, r.hostsInMaintenance(ctx, v)):
		snapshot.MaintenanceSlot = false
		step = host.Next(snapshot, v.now)
	}

	var err error
	if snapshot.Limits.NoWake, err = r.againstWake(ctx, v, &step); snapshot.Limits.NoWake != "" {
		snapshot.Limits.Brief = !v.graceEnd.IsZero()
		if step = host.Next(snapshot, v.now); !inMaintenance(step.Record) {
			r.maintenance.Free(key)
		}
	}
	if !step.TakesTurn || err != nil {
		r.turns.Leave(key)
		return step, err
	}
	if snapshot.WakeTurn, err = r.takeTurn(ctx, v); err != nil || snapshot.WakeTurn.IsZero() {
		return step, err
	}
	return host.Next(snapshot, v.now), nil
}

func inMaintenance(record infrav1.PowerHostRecordSpec) bool {
	return record.Stay != nil && record.Stay.Reason == infrav1.StayMaintenance
}

func (r *Reconciler) hostsInMaintenance(ctx context.Context, v *view) []string {
	var names []string
	for _, request := range enqueue.Requests(ctx, r.Client, &infrav1.PowerHostRecordList{},
		index.In(v.host.Namespace, index.RecordsByStay, string(infrav1.StayMaintenance)), v.clusterLabel()) {
		names = append(names, request.Name)
	}
	return names
}

// takeTurn returns zero if wakesPerMinute lets the host start now, or else when to ask again.
func (r *Reconciler) takeTurn(ctx context.Context, v *view) (time.Time, error) {
	if v.cluster == nil || v.cluster.Spec.InfrastructureRef.Kind != "PowerCluster" {
		return time.Time{}, nil
	}
	settings, err := objects.Find[infrav1.PowerCluster](ctx, r.Client, v.host.Namespace, v.cluster.Spec.InfrastructureRef.Name)
	if err != nil || settings == nil || settings.Spec.WakesPerMinute == 0 {
		return time.Time{}, err
	}
	waking := &infrav1.PowerHostRecordList{}
	if err := r.Client.List(ctx, waking, index.In(v.host.Namespace, index.RecordsByState, string(infrav1.StateWaking)),
		v.clusterLabel(), client.UnsafeDisableDeepCopy); err != nil {
		return time.Time{}, fmt.Errorf("listing the hosts that are waking: %w", err)
	}
	// A wake that was over before this manager began shows in no record.
	last := r.Began()
	for i := range waking.Items {
		if since := waking.Items[i].Spec.StateSince; since.After(last) {
			last = since.Time
		}
	}
	return r.turns.Take(client.ObjectKeyFromObject(v.cluster), v.host.Name, settings.Spec.WakesPerMinute, last, v.now), nil
}
