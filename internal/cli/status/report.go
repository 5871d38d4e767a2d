package status

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/override"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/ledger"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

// Report is what status shows, and with -o json or yaml what it prints. What is unknown is absent.
type Report struct {
	Time   metav1.Time `json:"time"`
	Pools  []Pool      `json:"pools"`
	Hosts  []Host      `json:"hosts"`
	Total  Total       `json:"total"`
	Plans  []Plan      `json:"plans,omitempty"`
	Limits []Limit     `json:"limits,omitempty"`
	// Problems need a person. Notes say what is under way, or why nothing is.
	Problems []Remark `json:"problems"`
	Notes    []Remark `json:"notes"`
}

// Pool is a MachineDeployment or MachineSet. Its total is of all its hosts, selected or not.
type Pool struct {
	Namespace   string          `json:"namespace"`
	Name        string          `json:"name"`
	Kind        string          `json:"kind"`
	Cluster     string          `json:"cluster"`
	Scaling     infrav1.Scaling `json:"scaling"`
	Replicas    int32           `json:"replicas"`
	Running     int             `json:"running"`
	MinReplicas *int32          `json:"minReplicas,omitempty"`
	MaxReplicas *int32          `json:"maxReplicas,omitempty"`
	Total
	Action infrav1.PolicyAction  `json:"action,omitempty"`
	Policy *infrav1.PolicyStatus `json:"policy,omitempty"`
}

// Host is a PowerHost.
type Host struct {
	Namespace string            `json:"namespace"`
	Name      string            `json:"name"`
	Cluster   string            `json:"cluster,omitempty"`
	Pool      string            `json:"pool,omitempty"`
	State     infrav1.HostState `json:"state"`
	Since     metav1.Time       `json:"since,omitzero"`
	Machine   string            `json:"machine,omitempty"`
	// Mode is the one in force. If it is an override, Until is its end, if it has one.
	Mode       infrav1.HostMode `json:"mode"`
	Overridden bool             `json:"overridden,omitempty"`
	Until      metav1.Time      `json:"until,omitzero"`
	// Reason and Message are those of the Ready condition.
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
	// Intent is the planner's, if it has a say. Why says why the host is on, or is to wake or sleep.
	Intent infrav1.HostIntent `json:"intent,omitempty"`
	Why    string             `json:"why,omitempty"`

	Address     string              `json:"address"`
	Kubelet     string              `json:"kubelet,omitempty"`
	WakeMethod  infrav1.PowerMethod `json:"wakeMethod,omitempty"`
	SleepMethod infrav1.PowerMethod `json:"sleepMethod,omitempty"`
	// WakeSeconds is the median of the last wakes, and SleepSeconds the last shutdown.
	WakeSeconds   int64   `json:"wakeSeconds,omitempty"`
	SleepSeconds  int32   `json:"sleepSeconds,omitempty"`
	AsleepSeconds int64   `json:"asleepSeconds,omitempty"`
	Watts         *Figure `json:"watts,omitempty"`
	Saved         *Figure `json:"savedWattHours,omitempty"`
}

// Total sums up some hosts.
type Total struct {
	Hosts  int  `json:"hosts"`
	Awake  int  `json:"awake"`
	Asleep int  `json:"asleep"`
	Watts  *Sum `json:"watts,omitempty"`
	Saved  *Sum `json:"savedWattHours,omitempty"`
}

// fleetView is all that a report is made from.
type fleetView struct {
	*survey.Survey
	// powerPools include those without a target, which the survey leaves out.
	powerPools    []infrav1.PowerPool
	powerMachines []infrav1.PowerMachine
	powerClusters []infrav1.PowerCluster
	powerLimits   []infrav1.PowerLimit
	archives      []infrav1.PowerHostArchive
}

func newReport(v fleetView, selection plugin.Selection, now time.Time) Report {
	r := Report{Time: metav1.NewTime(now), Pools: []Pool{}, Hosts: []Host{}, Problems: []Remark{}, Notes: []Remark{}}
	planned := intents(v.powerClusters)
	for _, host := range v.Hosts {
		if !selection.Has(host.PowerHost) {
			continue
		}
		row := newHost(host.Host, now)
		if host.Pool != nil {
			row.Pool = host.Pool.GetName()
		}
		intent := planned[hostKey{host.Namespace, host.Name}]
		row.Intent, row.Why = intent.Intent, cmp.Or(intent.Message, whyOn(host, row))
		r.Hosts = append(r.Hosts, row)
		r.Total.add(row)
		r.remarkOnHost(host)
	}
	for _, pool := range v.Pools {
		if selection.All() || slices.ContainsFunc(pool.Hosts, func(host fleet.Host) bool { return selection.Has(host.PowerHost) }) {
			r.Pools = append(r.Pools, newPool(pool, now))
			r.remarkOnPool(pool)
		}
	}
	r.addDeleted(ledger.Accounts(v.Hosts, v.archives, now), selection.All())
	r.remarkOnMachines(v, selection.All())
	r.addLimits(v, selection)
	r.addPlans(v.powerClusters, selection.All())
	if selection.All() {
		r.remarkOnStrayPools(v)
	}
	return r
}

// addDeleted keeps what deleted hosts have saved in the totals.
func (r *Report) addDeleted(accounts []ledger.Account, toTotal bool) {
	for i := range accounts {
		account := &accounts[i]
		if !account.Deleted || account.Total.MeasuredJoules+account.Total.DeclaredJoules == 0 {
			continue
		}
		add := func(t *Total) {
			t.Saved = t.Saved.plus(saved(infrav1.Savings{MeasuredJoules: &account.Total.MeasuredJoules, DeclaredJoules: &account.Total.DeclaredJoules}))
			t.Saved.Hosts--
		}
		if toTotal {
			add(&r.Total)
		}
		if i := slices.IndexFunc(r.Pools, func(p Pool) bool { return p.Namespace == account.Namespace && p.Name == account.Pool }); i >= 0 {
			add(&r.Pools[i].Total)
		}
	}
}

func newHost(host fleet.Host, now time.Time) Host {
	status, savings := host.Status, host.Status.Savings.At(now)
	row := Host{
		Namespace: host.Namespace, Name: host.Name, Cluster: host.ClusterName(), Address: host.Spec.Address,
		State: cmp.Or(status.State, infrav1.StateUnknown), Since: status.StateSince, Machine: status.MachineName,
		Reason: conditions.GetReason(host.PowerHost, clusterv1.ReadyCondition), Message: conditions.GetMessage(host.PowerHost, clusterv1.ReadyCondition),
		Kubelet: status.Kubelet.Version, WakeMethod: status.Power.WakeMethod, SleepMethod: status.Power.SleepMethod,
		WakeSeconds: int64(status.Timings.UsualWake().Seconds()), SleepSeconds: status.Timings.SleepSeconds,
		AsleepSeconds: savings.AsleepSeconds, Watts: draw(host.PowerHost), Saved: saved(savings),
	}
	row.Mode, row.Until.Time, _ = host.Mode(now)
	row.Overridden = override.InForce(host.PowerHost, now)
	return row
}

func newPool(pool *survey.Pool, now time.Time) Pool {
	row := Pool{
		Namespace: pool.GetNamespace(), Name: pool.GetName(), Kind: pool.Kind, Cluster: pool.ClusterName,
		Scaling: scalingOf(pool), Replicas: pool.Replicas,
	}
	if own := pool.PowerPool; own != nil {
		row.MinReplicas, row.MaxReplicas = own.Spec.MinReplicas, own.Spec.MaxReplicas
		row.Action, row.Policy = own.Spec.Action, own.Status.Policy
	}
	for _, machine := range pool.Machines {
		if machine.Status.GetTypedPhase() == clusterv1.MachinePhaseRunning {
			row.Running++
		}
	}
	for _, host := range pool.Hosts {
		row.add(newHost(host, now))
	}
	return row
}

func scalingOf(pool *survey.Pool) infrav1.Scaling {
	switch {
	case pool.PowerPool != nil && pool.PowerPool.Spec.Scaling != "":
		return pool.PowerPool.Spec.Scaling
	case pool.HasAutoscalerLimits():
		return infrav1.ScalingAutoscaler
	}
	return infrav1.ScalingManual
}

func (t *Total) add(host Host) {
	t.Hosts++
	switch host.State {
	case infrav1.StateAwake:
		t.Awake++
	case infrav1.StateAsleep:
		t.Asleep++
	default:
	}
	t.Watts, t.Saved = t.Watts.plus(host.Watts), t.Saved.plus(host.Saved)
}
