package powermachine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/index"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/limit"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// unwantedPoll is how often a Machine that waits on its pool looks at that, which is not watched.
const unwantedPoll = 2 * time.Second

// findClaim finds the host that the PowerMachine has.
func (r *Reconciler) findClaim(ctx context.Context, s *scope) error {
	powerMachine := s.powerMachine
	chosen := powerMachine.Annotations[infrav1.HostAnnotation]
	// A claim that is past Pending stands even if someone has changed the annotation.
	records := &infrav1.PowerHostRecordList{}
	if err := r.Client.List(ctx, records, index.In(powerMachine.Namespace, index.RecordsByPowerMachine, powerMachine.Name), client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	for _, record := range records.Items {
		if record.Spec.Claim.Stage != infrav1.ClaimPending {
			chosen = record.Name
		}
	}
	if chosen == "" {
		return nil
	}

	// The cache may not have the claim yet, and a second one would wake a second host.
	for _, reader := range []client.Reader{r.Client, r.Uncached} {
		record, err := objects.Find[infrav1.PowerHostRecord](ctx, reader, powerMachine.Namespace, chosen, client.UnsafeDisableDeepCopy)
		if err != nil {
			return err
		}
		if record == nil || !claims(s, record.Spec.Claim) {
			continue
		}
		host, err := objects.Find[infrav1.PowerHost](ctx, reader, powerMachine.Namespace, chosen, client.UnsafeDisableDeepCopy)
		if host != nil {
			s.claimed = &fleet.Host{PowerHost: host, Record: record}
		}
		return err
	}
	return nil
}

// claims reports whether claim is this PowerMachine's, and not that of an earlier one of its name.
func claims(s *scope, claim *infrav1.Claim) bool {
	if claim == nil || claim.PowerMachineName != s.powerMachine.Name {
		return false
	}
	return objects.Deleting(s.powerMachine) || claim.Stage == infrav1.ClaimPending || claim.Stage == infrav1.ClaimProvisioned
}

// claim takes the best free host. The choice is written on the PowerMachine
// first and the claim second, so that no claim exists that its PowerMachine
// does not know of.
func (r *Reconciler) claim(ctx context.Context, s *scope) error {
	powerMachine := s.powerMachine
	selector, err := fleet.Selector(powerMachine.Spec)
	if err != nil {
		s.notReady(infrav1.InvalidHostSelectorReason, fmt.Sprintf("The %v. Correct it in the template.", err))
		return nil
	}
	need := fleet.Need{
		ClusterName: s.cluster.Name, Selector: selector, FailureDomain: s.machine.Spec.FailureDomain,
		ProviderID: powerMachine.Spec.ProviderID, Since: powerMachine.CreationTimestamp.Time,
		HostName: powerMachine.Annotations[infrav1.PrejoinAnnotation], ControlPlane: util.IsControlPlaneMachine(s.machine),
	}
	hosts, err := r.Hosts(ctx, powerMachine.Namespace)
	if err != nil {
		return err
	}

	pool, err := r.poolOf(ctx, s.machine)
	if err != nil {
		return err
	}
	if why, err := r.unwanted(ctx, s.machine, pool); why != "" || err != nil {
		s.notReady(infrav1.NoHostAvailableReason, why)
		s.requeueIn(unwantedPoll)
		return err
	}
	need.Prefer = pool.wantedHosts()
	unusable, err := r.addBootstrap(ctx, s.machine, &need, hosts)
	if err != nil {
		return err
	}

	now := r.Clock.Now()
	limits, err := r.Limits(ctx, r.Client, powerMachine.Namespace, now)
	if err != nil {
		return err
	}
	choice := r.reservations.choose(hosts, need, limits.Of(need.ClusterName), now)
	if len(choice.Hosts) == 0 {
		s.notReady(infrav1.NoHostAvailableReason, choice.Why)
		if need.ProviderID != "" {
			s.reason = infrav1.HostLostReason
		}
		if unusable != nil && choice.NeedsBootstrap {
			s.notReady(unusable.Reason, unusable.Message)
		}
		if choice.Limit != "" {
			s.notReady(infrav1.PowerLimitedReason, choice.Limit+" The Machine gets a host once that allows one.")
		}
		if !choice.Again.IsZero() {
			s.requeueAfter = choice.Again.Sub(now)
		}
		if len(need.Prefer) > 0 {
			s.requeueIn(unwantedPoll)
		}
		return r.Change(ctx, powerMachine, func() { delete(powerMachine.Annotations, infrav1.HostAnnotation) })
	}

	host := fleet.Host{PowerHost: choice.Hosts[0].DeepCopy(), Record: choice.Hosts[0].Record.DeepCopy()}
	host.Record.Spec.Claim = &infrav1.Claim{
		MachineName: s.machine.Name, PowerMachineName: powerMachine.Name,
		Stage: infrav1.ClaimPending, Since: metav1.NewMicroTime(now), ProviderID: need.ProviderID,
		ClusterName: need.ClusterName, Prejoin: need.HostName != "",
	}
	if host.Spec.Join != nil {
		host.Record.Spec.Claim.Bootstrap = need.Bootstrap
	}
	err = r.Change(ctx, powerMachine, func() {
		controllerutil.AddFinalizer(powerMachine, infrav1.Finalizer)
		metav1.SetMetaDataAnnotation(&powerMachine.ObjectMeta, infrav1.HostAnnotation, host.Name)
	})
	if err == nil {
		err = r.UpdateRecord(ctx, host.Record)
	}
	if err != nil {
		r.reservations.cancel(host.Record)
		return fmt.Errorf("claiming host %s: %w", host.Name, err)
	}
	ctrl.LoggerFrom(ctx).Info("Claimed a host", "PowerHost", host.Name)
	s.claimed = &host
	return r.publish(ctx, s)
}

// addBootstrap reads the bootstrap data, if a host could come to run it. It
// returns why that cannot be used, so that no host is touched for it.
func (r *Reconciler) addBootstrap(ctx context.Context, machine *clusterv1.Machine, need *fleet.Need, hosts []fleet.Host) (*power.Fault, error) {
	if need.ProviderID != "" || !slices.ContainsFunc(hosts, func(host fleet.Host) bool {
		return host.Spec.Join != nil && !host.Claimed() && need.Selects(host)
	}) {
		return nil, nil //nolint:nilnil // Nothing is wrong.
	}
	if err := r.Secrets.Watch(machine.Namespace); err != nil {
		return nil, err
	}
	data, err := r.Secrets.BootstrapData(ctx, machine)
	if fault, ok := errors.AsType[*power.Fault](err); ok {
		need.BootstrapUnusable = true
		return fault, nil
	}
	if data != nil {
		need.Bootstrap = &infrav1.Bootstrap{Configuration: data.Fingerprint(), Version: machine.Spec.Version, ControlPlane: need.ControlPlane}
	}
	return nil, err
}

// reservations keep Machines that arrive together from all trying the same
// host. They only save requests: the optimistic lock decides.
type reservations struct {
	mu sync.Mutex
	// versions holds, for each reserved record, the version that was free.
	versions map[types.UID]string
}

// choose is fleet.ChooseOne without the reserved hosts, and within the ceilings. It reserves its choice.
func (r *reservations) choose(hosts []fleet.Host, need fleet.Need, limits limit.Set, now time.Time) fleet.Choice {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i, host := range hosts {
		if host.Record == nil {
			continue
		}
		if r.versions[host.Record.UID] != host.Record.ResourceVersion {
			delete(r.versions, host.Record.UID)
			continue
		}
		hosts[i].Record = host.Record.DeepCopy()
		hosts[i].Record.Spec.Claim = &infrav1.Claim{}
	}
	// A Machine that has only lost its claim wakes nothing by taking it back.
	if room := limits.Room(hosts); need.ProviderID == "" {
		need.Ceiling, need.Freeze = room.Explain, limits.ExplainFreeze
	}
	choice := fleet.ChooseOne(hosts, need, now)
	if len(choice.Hosts) > 0 {
		if r.versions == nil {
			r.versions = map[types.UID]string{}
		}
		r.versions[choice.Hosts[0].Record.UID] = choice.Hosts[0].Record.ResourceVersion
	}
	return choice
}

func (r *reservations) cancel(record *infrav1.PowerHostRecord) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.versions, record.UID)
}
