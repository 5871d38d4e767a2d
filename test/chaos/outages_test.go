package chaos

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// outageLimit is how long an outage waits, in the provider's sight, for what it should lead to. Other faults may prevent that.
const outageLimit = 50 * time.Second

// outageFaults strike a host that serves a Machine and runs a pod, in a pool that is at its full size.
var outageFaults = []*fault{
	{name: "a cable is cut until the health check has replaced the Machine", fits: func(m model) bool { return !m.hasDevice() },
		strike: outage(func(a *ailing) { a.CableCut = true }, false, machineIsGone)},
	{name: "a cable beside a device is cut until the health check has replaced the Machine", fits: model.hasDevice,
		strike: outage(func(a *ailing) { a.CableCut = true }, false, machineIsGone)},
	{name: "a host dies until the health check has replaced its Machine", fits: anyModel,
		strike: outage(func(a *ailing) { a.IgnoreWake = true }, true, machineIsGone)},
	{name: "a host with a BMC dies until its pod is freed", fits: func(m model) bool { return m.redfish || m.ipmi }, alone: "redfish",
		strike: outage(func(a *ailing) { a.IgnoreWake = true }, true, podIsFreed)},
}

// victims are what a host had when its outage began.
type victims struct {
	machine *clusterv1.Machine
	pod     *corev1.Pod
}

func machineIsGone(ctx context.Context, v victims) bool { return gone(ctx, v.machine) }

func podIsFreed(ctx context.Context, v victims) bool {
	node := &corev1.Node{}
	return gone(ctx, v.pod) || (admin.Get(ctx, client.ObjectKey{Name: v.pod.Spec.NodeName}, node) == nil &&
		slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == corev1.TaintNodeOutOfService }))
}

func gone(ctx context.Context, object client.Object) bool {
	return apierrors.IsNotFound(admin.Get(ctx, client.ObjectKeyFromObject(object), object))
}

func outage(apply func(*ailing), losesPower bool, over func(context.Context, victims) bool) func(context.Context, strike) error {
	return func(ctx context.Context, s strike) error {
		h := s.target
		h.awaited.Add(1)
		defer h.awaited.Add(-1)
		// The health check spares a pool of which more than half is unhealthy.
		if err := s.scale(ctx, s.model, *poolSize); err != nil {
			return err
		}
		v := victims{pod: pod(fmt.Sprintf("stranded-%d", s.number), h)}
		err := s.onOccasion(ctx, func(ctx context.Context) error {
			return insist(ctx, func() error {
				claim, err := s.provisionedClaim(ctx)
				if err != nil {
					return err
				}
				v.machine = &clusterv1.Machine{ObjectMeta: s.meta(claim.MachineName)}
				return s.place(ctx, v.pod)
			})
		})
		if err != nil {
			return err
		}

		h.ail(s.String(), apply)
		defer h.ail(s.String(), nil)
		if losesPower {
			h.PullPlug()
		}
		for left := outageLimit; left > 0 && !over(ctx, v) && pause(ctx, time.Second); {
			if s.inSight(ctx) {
				left -= time.Second
			}
		}
		return nil
	}
}

// inSight reports whether a manager leads and sees the target's cluster. Without that, no outage can lead to anything.
func (s strike) inSight(ctx context.Context) bool {
	object, err := s.target.read(ctx)
	return err == nil && s.managers.leader() != nil && !conditions.IsTrue(object, infrav1.ClusterUnreachableCondition)
}

// provisionedClaim returns the claim of the Machine that runs on the target. If there is none, it fills the pool.
func (s strike) provisionedClaim(ctx context.Context) (*infrav1.Claim, error) {
	record := &infrav1.PowerHostRecord{}
	if err := admin.Get(ctx, client.ObjectKeyFromObject(s.target.object), record); err != nil {
		return nil, err
	}
	if claim := record.Spec.Claim; claim != nil && claim.Stage == infrav1.ClaimProvisioned {
		return claim, nil
	}
	return nil, errors.Join(errNotNow, s.scale(ctx, s.model, *poolSize))
}

// place creates a pod, and whatever comes before it, if the target's Node is open.
func (s strike) place(ctx context.Context, objects ...client.Object) error {
	node := &corev1.Node{}
	if admin.Get(ctx, client.ObjectKey{Name: s.target.Name()}, node) != nil || node.Spec.Unschedulable || !s.target.KubeletRunning() {
		return errNotNow
	}
	for _, object := range objects {
		fresh, _ := object.DeepCopyObject().(client.Object)
		if err := client.IgnoreAlreadyExists(admin.Create(ctx, fresh)); err != nil {
			return err
		}
	}
	return nil
}
