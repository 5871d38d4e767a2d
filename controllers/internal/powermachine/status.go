package powermachine

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/reconciler"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
)

// downReasons are the faults of a host that its Machine's pods suffer from. A
// wrong SSH password, say, is none: it must not stall a rollout.
var downReasons = []string{
	infrav1.WentDarkReason, infrav1.WakeTimedOutReason, infrav1.KubeletDidNotReturnReason, infrav1.WakeFailedReason,
	infrav1.InUseElsewhereReason, infrav1.NodeNotReadyReason,
}

// publish passes on what the claimed host has come to. The provider ID is not
// published before the host is provisioned, since Cluster API drains and deletes
// whichever Node has it.
func (r *Reconciler) publish(ctx context.Context, s *scope) error {
	host, claim := s.claimed.PowerHost, s.claimed.Record.Spec.Claim
	ready := conditions.Get(host, clusterv1.ReadyCondition)
	// Until the status names this Machine, it speaks of the time before the claim.
	current := ready != nil && host.Status.MachineName == claim.MachineName
	switch provisioned := claim.Stage == infrav1.ClaimProvisioned; {
	case !provisioned && !current:
		s.notReady(infrav1.WakingReason, fmt.Sprintf("Host %s is claimed.", host.Name))
	case !provisioned && ready.Status != metav1.ConditionFalse:
		s.notReady(infrav1.WakingReason, hostSays(host))
	case !provisioned, current && (slices.Contains(downReasons, ready.Reason) || (ready.Status == metav1.ConditionFalse && isDown(host))):
		s.notReady(ready.Reason, hostSays(host))
	}
	return r.Change(ctx, s.powerMachine, func() {
		controllerutil.AddFinalizer(s.powerMachine, infrav1.Finalizer)
		metav1.SetMetaDataAnnotation(&s.powerMachine.ObjectMeta, infrav1.HostAnnotation, host.Name)
		if claim.Stage == infrav1.ClaimProvisioned {
			s.powerMachine.Spec.ProviderID = claim.ProviderID
		}
	})
}

// isDown is true of a host that went dark, whichever method's fault it reports.
func isDown(host *infrav1.PowerHost) bool {
	return host.Status.State == infrav1.StateWaking || host.Status.State == infrav1.StateAsleep
}

// hostSays returns what a host is waiting for, in its own words.
func hostSays(host *infrav1.PowerHost) string {
	conditionType := clusterv1.ReadyCondition
	if conditions.IsTrue(host, clusterv1.PausedCondition) {
		conditionType = clusterv1.PausedCondition
	}
	return fmt.Sprintf("Host %s: %s", host.Name, conditions.GetMessage(host, conditionType))
}

// Each write of the status costs Cluster API a pass over the Machine and its
// owners, so what is normal and soon over is not told until it has lasted.
const (
	quietWait     = 5 * time.Second
	quietDeletion = 3 * time.Second
)

// quietFor returns how long the new status is not worth a write, or 0.
func (s *scope) quietFor(before *infrav1.PowerMachine, now time.Time) time.Duration {
	// A time that lies further ahead was written by a clock that differs from ours.
	if wait := s.quietUntil(before).Sub(now); wait > 0 && wait <= quietWait {
		return wait
	}
	return 0
}

func (s *scope) quietUntil(before *infrav1.PowerMachine) time.Time {
	said := conditions.Get(before, clusterv1.ReadyCondition)
	sameReason := said != nil && said.Reason == s.reason && before.Status.HostName == s.powerMachine.Status.HostName
	switch {
	case conditions.IsTrue(before, clusterv1.PausedCondition):
	case s.reason == infrav1.WaitingForOwnerReason:
		return before.CreationTimestamp.Add(quietWait)
	case sameReason && (s.reason == infrav1.WakingReason || s.reason == clusterv1.DeletingReason) && s.claimed != nil:
		return s.claimed.Record.Spec.Claim.Since.Add(quietWait)
	case s.reason == clusterv1.DeletingReason && objects.Deleting(before):
		return before.DeletionTimestamp.Add(quietDeletion)
	}
	return time.Time{}
}

// report writes the PowerMachine's status.
func (r *Reconciler) report(ctx context.Context, s *scope) error {
	powerMachine := s.powerMachine
	before := powerMachine.DeepCopy()
	status := &powerMachine.Status

	status.HostName = ""
	if s.claimed != nil {
		status.HostName = s.claimed.Name
		if claim := s.claimed.Record.Spec.Claim; claim.Stage == infrav1.ClaimProvisioned && powerMachine.Spec.ProviderID == claim.ProviderID {
			status.Initialization.Provisioned = ptr.To(true)
			status.Addresses, status.FailureDomain = addresses(*s.claimed), s.claimed.Spec.FailureDomain
		}
	}
	reconciler.SetCondition(powerMachine, clusterv1.PausedCondition, false, clusterv1.NotPausedReason, "")
	var news bool
	if s.reason == "" {
		reconciler.SetCondition(powerMachine, clusterv1.ReadyCondition, true, clusterv1.ReadyReason, "")
	} else {
		news = reconciler.SetCondition(powerMachine, clusterv1.ReadyCondition, false, s.reason, s.message)
	}
	if equality.Semantic.DeepEqual(before.Status, *status) {
		return nil
	}
	if wait := s.quietFor(before, r.Clock.Now()); wait > 0 {
		s.again = min(cmp.Or(s.again, wait), wait)
		return nil
	}
	if err := r.Client.Status().Patch(ctx, powerMachine, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); err != nil {
		return client.IgnoreNotFound(err)
	}

	if news && slices.Contains([]string{infrav1.NoHostAvailableReason, infrav1.HostLostReason, infrav1.InvalidHostSelectorReason, infrav1.BootstrapDataRefusedReason}, s.reason) {
		r.Warn(ctx, powerMachine, s.reason, s.message)
	}
	return nil
}

// addresses returns those that the kubelet reports, and the one in the host's spec.
func addresses(host fleet.Host) clusterv1.MachineAddresses {
	var all clusterv1.MachineAddresses
	if node := host.Record.Spec.Node; node != nil {
		for _, address := range node.Addresses {
			all = append(all, clusterv1.MachineAddress{Type: clusterv1.MachineAddressType(address.Type), Address: address.Address})
		}
	}
	if slices.ContainsFunc(all, func(a clusterv1.MachineAddress) bool { return a.Address == host.Spec.Address }) {
		return all
	}
	declared := clusterv1.MachineAddress{Type: clusterv1.MachineInternalDNS, Address: host.Spec.Address}
	if _, err := netip.ParseAddr(declared.Address); err == nil {
		declared.Type = clusterv1.MachineInternalIP
	}
	return append(all, declared)
}
