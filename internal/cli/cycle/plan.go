package cycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/override"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
	powerlimit "github.com/powerhost-dev/cluster-api-provider-powerhost/internal/limit"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

// plan is a host as it was found, and all that decides what a test does to it.
type plan struct {
	found fleet.Host
	// machine and its pool are nil unless the host is claimed.
	machine *clusterv1.Machine
	pool    *survey.Pool
	checks  []clusterv1.MachineHealthCheck
	// limit is for going to sleep, and again for waking.
	limit time.Duration
}

// prepare returns the plan for a host, or why it cannot be tested. It changes nothing.
func prepare(ctx context.Context, c client.Client, namespace, name string, limit time.Duration) (plan, error) {
	s, err := survey.Take(ctx, c, namespace)
	if err != nil {
		return plan{}, plugin.Explain(err)
	}
	i := slices.IndexFunc(s.Hosts, func(host survey.Host) bool { return host.Name == name })
	if i < 0 {
		return plan{}, fmt.Errorf("there is no host %s in namespace %s; kubectl powerhost status -A lists them", name, namespace)
	}
	p := newPlan(s.Hosts[i], limit)
	if why := p.refusal(time.Now()); why != "" {
		return plan{}, errors.New(plugin.Line(name + " cannot be tested now. " + why))
	}
	limits := &infrav1.PowerLimitList{}
	if err := c.List(ctx, limits, client.InNamespace(namespace)); err != nil {
		return plan{}, plugin.Explain(err)
	}
	for _, l := range powerlimit.ReadAll(limits.Items, time.Now()).Over(p.found) {
		if l.Holds {
			return plan{}, fmt.Errorf("%s cannot be tested now. %s", name, l)
		}
	}
	if p.machine != nil {
		checks := &clusterv1.MachineHealthCheckList{}
		if err := c.List(ctx, checks, client.InNamespace(namespace)); err != nil {
			return plan{}, plugin.Explain(err)
		}
		p.checks = checks.Items
	}

	// A right that is found missing later would leave the host half way.
	err = override.Of(p.found.PowerHost).Write(ctx, c, p.found.DeepCopy(), "", client.DryRunAll)
	return p, plugin.Explain(err)
}

func newPlan(host survey.Host, limit time.Duration) plan {
	timeouts := host.Spec.Timeouts
	p := plan{found: host.Host, limit: cmp.Or(limit, max(timeouts.Wake(), timeouts.Shutdown(), 10*time.Minute)+5*time.Minute)}
	if host.Claimed() && host.Pool != nil {
		if i := slices.IndexFunc(host.Pool.Machines, func(m *clusterv1.Machine) bool { return m.Name == host.MachineName() }); i >= 0 {
			p.machine, p.pool = host.Pool.Machines[i], host.Pool
		}
	}
	return p
}

func (p plan) awake() bool { return p.found.Status.State == infrav1.StateAwake }

func (p plan) neverClaimed() bool { return override.NeverClaimed(p.found) }

func (p plan) sameStart(other plan) bool {
	a, b := p.found, other.found
	return a.UID == b.UID && a.Status.State == b.Status.State && a.Status.MachineName == b.Status.MachineName &&
		override.Of(a.PowerHost) == override.Of(b.PowerHost)
}

// refusal says why the host cannot be tested, or could not be put back afterwards.
func (p plan) refusal(now time.Time) string {
	host := p.found
	mode, _, err := host.Mode(now)
	ready := conditions.GetMessage(host.PowerHost, clusterv1.ReadyCondition)
	if obstacle, found := override.Obstacle(host.PowerHost); found {
		return obstacle.Message
	}
	switch reason := conditions.GetReason(host.PowerHost, clusterv1.ReadyCondition); {
	case err != nil:
		return fmt.Sprintf("The %v. Remove it with kubectl powerhost auto %s.", err, host.Name)
	case mode == infrav1.ModeUnmanaged:
		return "Its mode is Unmanaged, so someone may be working on it. Change spec.mode, or end the hold with kubectl powerhost auto " + host.Name + "."
	case host.Availability() == nil || host.Status.Mode != mode:
		return "The provider has yet to report on it. If that lasts, run kubectl powerhost doctor."
	case !p.awake() && host.Status.State != infrav1.StateAsleep:
		return fmt.Sprintf("It is %s. %s Try again when it is Awake or Asleep.", host.Status.State, ready)
	case !override.StatusIsCurrent(host):
		return "A Machine is just taking or leaving it. Try again in a moment."
	case reason == infrav1.ClusterUnreachableReason, reason == infrav1.InUseElsewhereReason, reason == infrav1.NodeNotReadyReason,
		p.awake() && mode == infrav1.ModeAlwaysOff:
		return ready
	case host.Spec.Join != nil && !host.Status.Join.Joined:
		return "It has not joined a cluster, so nothing would tell that it is back. Let a Machine claim it first."
	case !host.Claimed():
		return ""
	case !p.awake() || !host.Provisioned() || (p.machine != nil && !p.machine.DeletionTimestamp.IsZero()):
		return fmt.Sprintf("Machine %s is just taking or leaving it. Try again in a moment.", host.MachineName())
	case p.machine == nil:
		return fmt.Sprintf("The test would delete Machine %s, which is in no pool that would replace it.", host.MachineName())
	case host.Node() != nil && host.Node().Unschedulable:
		return "Its Node is cordoned, so no new Machine could claim it afterwards. Uncordon it first."
	}
	if need, known := p.pool.Need(); !known || !need.Selects(host) {
		return fmt.Sprintf("Pool %s no longer selects it, so no new Machine would claim it afterwards.", p.pool.GetName())
	}
	return ""
}

// describe tells the user what they agree to.
func (p plan) describe(now time.Time) string {
	host := p.found
	first := fmt.Sprintf("This drains %s, which evicts its pods, puts it to sleep and wakes it.", host.Name)
	var points []string
	switch {
	case !p.awake():
		first = fmt.Sprintf("%s is asleep. This wakes it, drains it and puts it back to sleep.", host.Name)
		points = append(points, "A Machine that claims it meanwhile is replaced.")
		if host.Status.ManagedSince.IsZero() {
			points = append(points, "The provider has never woken it. From now on it puts it back to sleep when it runs without a Machine.")
		}
	case p.machine != nil:
		points = p.describePool()
	case p.neverClaimed():
		points = append(points, "No Machine has ever claimed it. Afterwards it takes pods and is left alone, as now.")
	}
	if p.awake() {
		points = append(points, "If it does not wake, someone has to switch it on.")
	}

	killed := fmt.Sprintf("Ctrl-C puts the host back. If this command is killed, its override runs out within %s", plugin.Span(p.lease()))
	if override.InForce(host.PowerHost, now) {
		points = append(points, fmt.Sprintf("Its override, %s, is put back afterwards.", host.Status.Mode))
		killed += " and the present one is lost"
	}
	if p.awake() {
		killed += ", and the host sleeps unless a Machine claims it"
	}
	return first + "\n- " + strings.Join(append(points, killed+"."), "\n- ") + "\n"
}

func (p plan) describePool() []string {
	name := p.pool.GetName()
	points := []string{fmt.Sprintf("Machine %s is deleted. Pool %s is one Node short until a new Machine has claimed the host again.", p.machine.Name, name)}
	if p.pool.Replicas == 1 {
		points[0] += " It has no other, so pods that run only there wait."
	}
	spare := slices.ContainsFunc(p.pool.Hosts, func(host fleet.Host) bool { return !host.Claimed() })
	switch {
	case p.pool.PowerPool != nil && p.pool.PowerPool.Spec.Scaling == infrav1.ScalingAllHosts && !spare:
		points = append(points, "The pool follows its hosts (AllHosts), so its replicas fall by one and rise again.")
	case spare:
		points = append(points, "The pool has spare hosts. The new Machine takes one of those if this one does not wake, and the evicted pods may have the pool scaled up.")
	}
	for _, check := range p.checks {
		selector, err := metav1.LabelSelectorAsSelector(&check.Spec.Selector)
		startup := ptr.Deref(check.Spec.Checks.NodeStartupTimeoutSeconds, clusterv1.DefaultNodeStartupTimeoutSeconds)
		if err == nil && startup > 0 && check.Spec.ClusterName == p.pool.ClusterName && selector.Matches(labels.Set(p.machine.Labels)) {
			points = append(points, fmt.Sprintf("MachineHealthCheck %s replaces the new Machine if the wake takes more than %s.",
				check.Name, plugin.Span(time.Duration(startup)*time.Second)))
		}
	}
	return points
}

// lease is how long each override of the test lasts. It outlasts the wait that it is for.
func (p plan) lease() time.Duration { return p.limit + settleLimit + time.Minute }
