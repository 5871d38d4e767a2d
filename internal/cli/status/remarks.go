package status

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

// newFor is how long the provider may take to report on a new object.
const newFor = time.Minute

// The kinds that a remark is about.
const (
	hostKind    = "host"
	poolKind    = "pool"
	machineKind = "Machine"
	clusterKind = "cluster"
	podKind     = "pod"
	limitKind   = "limit"
)

// Remark is something to be said of a host, a pool or a Machine.
type Remark struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Reason is that of a condition, which the troubleshooting page explains.
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message"`
}

// plain are the reasons that say no more than the state does.
var plain = []string{infrav1.AsleepReason, infrav1.AwakeReason, infrav1.WakingReason, infrav1.StoppingReason, infrav1.UnmanagedReason, infrav1.SpareReason}

// passing are the reasons of conditions that are not true, and need nobody.
var passing = []string{
	infrav1.ObservingReason, infrav1.WakingReason, infrav1.NothingToMeasureReason, infrav1.ReleasingReason, infrav1.PowerLimitedReason,
	infrav1.WaitingForOwnerReason, infrav1.WaitingForClusterReason, infrav1.WaitingForBootstrapDataReason, clusterv1.DeletingReason,
}

// subject is the object that remarks are about.
type subject struct {
	report *Report
	Remark
}

func (r *Report) about(kind string, object metav1.Object) subject {
	return subject{r, Remark{Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName()}}
}

func (s subject) problem(reason, message string) {
	s.Reason, s.Message = reason, message
	s.report.Problems = append(s.report.Problems, s.Remark)
}

func (s subject) note(reason, message string) {
	s.Reason, s.Message = reason, message
	s.report.Notes = append(s.report.Notes, s.Remark)
}

func (s subject) condition(condition metav1.Condition) {
	switch {
	case condition.Type == clusterv1.PausedCondition:
		if condition.Status == metav1.ConditionTrue {
			s.note(condition.Reason, "Paused. "+condition.Message)
		}
	case condition.Status == metav1.ConditionTrue:
	case slices.Contains(passing, condition.Reason):
		s.note(condition.Reason, condition.Message)
	default:
		s.problem(condition.Reason, condition.Message)
	}
}

func (s subject) unreported(object metav1.Object) {
	if s.report.Time.Sub(object.GetCreationTimestamp().Time) < newFor {
		s.note("", "The provider has yet to report on it.")
	} else {
		s.problem("", "The provider has never reported on it. Run kubectl powerhost doctor.")
	}
}

func (r *Report) remarkOnHost(host survey.Host) {
	s := r.about(hostKind, host.PowerHost)
	ready := conditions.Get(host.PowerHost, clusterv1.ReadyCondition)
	if ready == nil {
		s.unreported(host.PowerHost)
		return
	}
	if ready.Status == metav1.ConditionTrue && !slices.Contains(plain, ready.Reason) {
		s.note(ready.Reason, ready.Message+drainOf(host))
	}
	for _, condition := range host.Status.Conditions {
		switch condition.Type {
		case infrav1.ClaimableCondition:
			if condition.Reason == infrav1.CordonedReason || condition.Reason == infrav1.RestingReason {
				s.note(condition.Reason, condition.Message)
			}
		case infrav1.NodeKeptCondition:
			// These two say no more than the host's own spec.
			if condition.Reason != infrav1.NodePolicyReason && condition.Reason != infrav1.SleepStateReason {
				s.note(condition.Reason, condition.Message)
			}
		default:
			if condition.Reason == infrav1.DrainBlockedReason {
				condition.Message += drainOf(host)
			}
			s.condition(condition)
		}
	}
	if text := host.SleepWarning(); text != "" {
		s.note("", "It may not wake. At its last shutdown: "+text)
	}
	if mode, _, _ := host.Mode(r.Time.Time); mode != host.Status.Mode {
		s.note("", fmt.Sprintf("The provider has yet to see the mode %s. If this lasts, run kubectl powerhost doctor.", mode))
	}
}

// drainOf returns what Cluster API says of its drain of a host, after a space, or nothing.
func drainOf(host survey.Host) string {
	if host.Status.State != infrav1.StateDraining || host.Pool == nil {
		return ""
	}
	for _, machine := range host.Pool.Machines {
		if machine.Name == host.Status.MachineName {
			return survey.DeletionSays(machine)
		}
	}
	return ""
}

func (r *Report) remarkOnPool(pool *survey.Pool) {
	s := r.about(poolKind, pool.Object)
	switch _, readable := pool.Need(); {
	case pool.PowerPool != nil && len(pool.PowerPool.Status.Conditions) == 0:
		s.unreported(pool.PowerPool)
	case pool.PowerPool != nil:
		for _, condition := range pool.PowerPool.Status.Conditions {
			s.condition(condition)
		}
	case pool.Template == nil:
		s.problem("", fmt.Sprintf("Its PowerMachineTemplate %s does not exist. Create it.", pool.Machine.InfrastructureRef.Name))
	case !readable:
		s.problem(infrav1.InvalidHostSelectorReason, fmt.Sprintf("The hostSelector of PowerMachineTemplate %s cannot be read. Correct it.", pool.Template.Name))
	case len(pool.Hosts) == 0:
		s.problem(infrav1.NoHostsReason, fmt.Sprintf("No host matches PowerMachineTemplate %s. Label one, or change its hostSelector.", pool.Template.Name))
	}
}

// remarkOnStrayPools covers the PowerPools that scale nothing.
func (r *Report) remarkOnStrayPools(v fleetView) {
	for i := range v.powerPools {
		stray := &v.powerPools[i]
		inUse := slices.ContainsFunc(v.Pools, func(pool *survey.Pool) bool {
			return pool.PowerPool != nil && pool.PowerPool.Namespace == stray.Namespace && pool.PowerPool.Name == stray.Name
		})
		if ready := conditions.Get(stray, clusterv1.ReadyCondition); !inUse && ready != nil {
			r.about(poolKind, stray).condition(*ready)
		}
	}
}

// remarkOnMachines covers the Machines that have no host to speak for them: all, or those of the report's pools.
func (r *Report) remarkOnMachines(v fleetView, all bool) {
	for i := range v.powerMachines {
		powerMachine := &v.powerMachines[i]
		ready := conditions.Get(powerMachine, clusterv1.ReadyCondition)
		if ready == nil || powerMachine.Status.HostName != "" || !powerMachine.DeletionTimestamp.IsZero() {
			continue
		}
		s := r.about(machineKind, powerMachine)
		for _, owner := range powerMachine.OwnerReferences {
			if owner.Kind == machineKind {
				s.Name = owner.Name
			}
		}
		if all || slices.ContainsFunc(v.Pools, func(pool *survey.Pool) bool {
			return r.shows(pool) && slices.ContainsFunc(pool.Machines, func(m *clusterv1.Machine) bool { return m.Namespace == s.Namespace && m.Name == s.Name })
		}) {
			s.condition(*ready)
		}
	}
}

func (r *Report) shows(pool *survey.Pool) bool {
	return slices.ContainsFunc(r.Pools, func(row Pool) bool {
		return row.Namespace == pool.GetNamespace() && row.Kind == pool.Kind && row.Name == pool.GetName()
	})
}
