package powermachine

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"time"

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

// publish passes on what the claimed host has come to. The provider ID is not
// published before the host is provisioned, since Cluster API drains and deletes
// whichever Node has it.
func (r *Reconciler) publish(ctx context.Context, s *scope) error {
	host, claim := s.claimed.PowerHost, s.claimed.Record.Spec.Claim
	switch fault := ptr.Deref(s.claimed.Availability(), infrav1.Availability{}).Fault; {
	case claim.Stage != infrav1.ClaimProvisioned:
		reason := infrav1.WakingReason
		if statusKnowsClaim(s.claimed) && conditions.IsFalse(host, clusterv1.ReadyCondition) {
			reason = conditions.GetReason(host, clusterv1.ReadyCondition)
		}
		s.notReady(reason, s.progress(r.Clock.Now(), "is claimed, and being made ready"))
	case objects.Deleting(s.machine) && !isRoutine(host):
		s.notReady(clusterv1.DeletingReason, hostSays(host))
	case fault != "":
		s.notReady(fault, s.progress(r.Clock.Now(), "has a fault"))
	}
	if err := r.addHook(ctx, s); err != nil {
		return err
	}
	return r.Change(ctx, s.powerMachine, func() {
		controllerutil.AddFinalizer(s.powerMachine, infrav1.Finalizer)
		metav1.SetMetaDataAnnotation(&s.powerMachine.ObjectMeta, infrav1.HostAnnotation, host.Name)
		if claim.Stage == infrav1.ClaimProvisioned {
			s.powerMachine.Spec.ProviderID = claim.ProviderID
		}
	})
}

// Each write of the status costs Cluster API a pass over the Machine and its
// owners, so what is normal and soon over is not told until it has lasted.
const (
	quietWait = 5 * time.Second
	// quietClaim is for a host that is running already.
	quietClaim    = time.Second
	quietDeletion = 3 * time.Second
	// quietShutdown is for a host that only takes its time to go off, which its Machine and the host itself say too.
	quietShutdown = time.Minute
)

// quietFor returns how long the new status is not worth a write, or 0.
func (s *scope) quietFor(before *infrav1.PowerMachine, now time.Time) time.Duration {
	// A time that lies further ahead was written by a clock that differs from ours.
	if since, span := s.quietSpell(before); !since.After(now) {
		return max(since.Add(span).Sub(now), 0)
	}
	return 0
}

func (s *scope) quietSpell(before *infrav1.PowerMachine) (since time.Time, span time.Duration) {
	said := conditions.Get(before, clusterv1.ReadyCondition)
	sameReason := said != nil && said.Reason == s.reason && before.Status.HostName == s.powerMachine.Status.HostName
	switch {
	case conditions.IsTrue(before, clusterv1.PausedCondition):
	case s.reason == infrav1.WaitingForOwnerReason, s.reason == infrav1.NoHostAvailableReason && fleet.Transient(s.message):
		return before.CreationTimestamp.Time, quietWait
	case sameReason && (s.reason == infrav1.WakingReason || s.reason == clusterv1.DeletingReason) && s.claimed != nil:
		return s.claimed.Record.Spec.Claim.Since.Time, quietWait
	case said == nil && s.reason == infrav1.WakingReason && s.claimed != nil:
		return s.claimed.Record.Spec.Claim.Since.Time, quietClaim
	case s.reason != clusterv1.DeletingReason, !objects.Deleting(before):
	case s.claimed != nil && s.claimed.State() != infrav1.StateDraining && isRoutine(s.claimed.PowerHost):
		return before.DeletionTimestamp.Time, quietShutdown
	default:
		return before.DeletionTimestamp.Time, quietDeletion
	}
	return time.Time{}, 0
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
	if s.reason == "" {
		reconciler.SetCondition(powerMachine, clusterv1.ReadyCondition, true, clusterv1.ReadyReason, "")
	} else {
		reconciler.SetCondition(powerMachine, clusterv1.ReadyCondition, false, s.reason, s.message)
	}
	reconciler.LogDecision(ctx, "set Ready", cmp.Or(s.reason, clusterv1.ReadyReason), "message", s.message, "PowerHost", status.HostName)
	if objects.Equal(before.Status, *status) {
		return nil
	}
	if wait := s.quietFor(before, r.Clock.Now()); wait > 0 {
		s.requeueIn(wait)
		return nil
	}
	if err := r.Client.Status().Patch(ctx, powerMachine, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); err != nil {
		return client.IgnoreNotFound(err)
	}

	if reason := alarm(powerMachine); reason != "" && reason != alarm(before) {
		r.Warn(ctx, powerMachine, s.reason, s.message)
	}
	return nil
}

// alarm returns the reason of a PowerMachine that needs a person, or nothing.
func alarm(powerMachine *infrav1.PowerMachine) string {
	switch reason := conditions.GetReason(powerMachine, clusterv1.ReadyCondition); reason {
	case infrav1.InvalidHostSelectorReason, infrav1.BootstrapDataRefusedReason:
		return reason
	case infrav1.NoHostAvailableReason, infrav1.HostLostReason:
		if !fleet.Transient(conditions.GetMessage(powerMachine, clusterv1.ReadyCondition)) {
			return reason
		}
	}
	return ""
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
