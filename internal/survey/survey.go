// Package survey reads hosts and sorts them into pools, for those who report on them or compare them.
package survey

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/cluster-api/util/labels/format"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
)

// Survey is the hosts and pools of one namespace or of all, each in the order of their names.
type Survey struct {
	Hosts []Host
	Pools []*Pool
}

// Host is a host and the pool that it is counted in.
type Host struct {
	fleet.Host
	// Pool is that of the host's Machine, or else the first that selects it, or nil.
	Pool *Pool
}

// SleepWarning returns why a sleeping host may not wake, which no condition tells until a wake has failed.
func (h Host) SleepWarning() string {
	if h.Status.State != infrav1.StateAsleep || h.Status.LastFailure.Reason != "" {
		return ""
	}
	return h.Status.Shutdown.Warning
}

// DeletionSays returns what Cluster API waits for in a Machine's deletion, after a space, unless that is the provider.
func DeletionSays(machine *clusterv1.Machine) string {
	said := conditions.Get(machine, clusterv1.MachineDeletingCondition)
	if said == nil || said.Message == "" || said.Reason == clusterv1.MachineDeletingWaitingForInfrastructureDeletionReason || strings.Contains(said.Message, infrav1.DrainHook) {
		return ""
	}
	return " Cluster API says: " + said.Message
}

// Pool is a MachineDeployment, or a MachineSet without one, that runs on a PowerMachineTemplate.
type Pool struct {
	// Object is the MachineDeployment or MachineSet, and Kind says which.
	client.Object
	Kind        string
	ClusterName string
	Replicas    int32
	// Machine and MachineLabels are of its template.
	Machine       clusterv1.MachineSpec
	MachineLabels map[string]string
	// Template and PowerPool are nil if there is none.
	Template  *infrav1.PowerMachineTemplate
	PowerPool *infrav1.PowerPool
	// Sets are those of a MachineDeployment, or the MachineSet itself.
	Sets     []*clusterv1.MachineSet
	Machines []*clusterv1.Machine
	// Hosts are those that the pool holds or selects. Pools can overlap.
	Hosts []fleet.Host
}

// objects is all that a survey reads.
type objects struct {
	hosts       infrav1.PowerHostList
	records     infrav1.PowerHostRecordList
	templates   infrav1.PowerMachineTemplateList
	powerPools  infrav1.PowerPoolList
	deployments clusterv1.MachineDeploymentList
	sets        clusterv1.MachineSetList
	machines    clusterv1.MachineList
}

// Take surveys a namespace, or with "" all of them. If reader is a cache, the
// objects share memory with it and must not be changed.
func Take(ctx context.Context, reader client.Reader, namespace string) (*Survey, error) {
	var o objects
	for _, list := range []client.ObjectList{&o.hosts, &o.records, &o.templates, &o.powerPools, &o.deployments, &o.sets, &o.machines} {
		if err := reader.List(ctx, list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
			return nil, fmt.Errorf("listing hosts and pools: %w", err)
		}
	}
	s := &Survey{Pools: o.pools()}
	records := byKey(o.records.Items)
	for i := range o.hosts.Items {
		host := &o.hosts.Items[i]
		s.Hosts = append(s.Hosts, Host{Host: fleet.Host{PowerHost: host, Record: records[client.ObjectKeyFromObject(host)]}})
	}
	slices.SortFunc(s.Hosts, func(a, b Host) int { return byName(a.PowerHost, b.PowerHost) })
	for _, pool := range s.Pools {
		pool.gather(s.Hosts)
	}
	return s, nil
}

func (o *objects) pools() []*Pool {
	var pools []*Pool
	templates := byKey(o.templates.Items)
	add := func(p *Pool) {
		ref, owner := p.Machine.InfrastructureRef, metav1.GetControllerOf(p)
		if ref.Kind != "PowerMachineTemplate" || (owner != nil && owner.Kind == infrav1.MachineDeploymentKind) {
			return
		}
		p.Template = templates[types.NamespacedName{Namespace: p.GetNamespace(), Name: ref.Name}]
		for i := range o.powerPools.Items {
			candidate := &o.powerPools.Items[i]
			if candidate.Namespace == p.GetNamespace() && candidate.Spec.TargetRef == p.Ref() &&
				(p.PowerPool == nil || Precedes(candidate, p.PowerPool)) {
				p.PowerPool = candidate
			}
		}
		for i := range o.sets.Items {
			if set := &o.sets.Items[i]; set.UID == p.GetUID() || metav1.IsControlledBy(set, p) {
				p.Sets = append(p.Sets, set)
			}
		}
		machineLabel, name := p.machineLabel()
		for i := range o.machines.Items {
			if machine := &o.machines.Items[i]; machine.Namespace == p.GetNamespace() && machine.Labels[machineLabel] == name {
				p.Machines = append(p.Machines, machine)
			}
		}
		pools = append(pools, p)
	}
	for i := range o.deployments.Items {
		d := &o.deployments.Items[i]
		add(&Pool{Object: d, Kind: infrav1.MachineDeploymentKind, ClusterName: d.Spec.ClusterName,
			Replicas: ptr.Deref(d.Spec.Replicas, 0), Machine: d.Spec.Template.Spec, MachineLabels: d.Spec.Template.Labels})
	}
	for i := range o.sets.Items {
		s := &o.sets.Items[i]
		add(&Pool{Object: s, Kind: infrav1.MachineSetKind, ClusterName: s.Spec.ClusterName,
			Replicas: ptr.Deref(s.Spec.Replicas, 0), Machine: s.Spec.Template.Spec, MachineLabels: s.Spec.Template.Labels})
	}
	slices.SortStableFunc(pools, func(a, b *Pool) int { return byName(a, b) })
	return pools
}

// Ref names the pool as a PowerPool would.
func (p *Pool) Ref() infrav1.TargetReference {
	return infrav1.TargetReference{Kind: p.Kind, Name: p.GetName()}
}

func (p *Pool) machineLabel() (key, value string) {
	if p.Kind == infrav1.MachineSetKind {
		return clusterv1.MachineSetNameLabel, format.MustFormatValue(p.GetName())
	}
	return clusterv1.MachineDeploymentNameLabel, format.MustFormatValue(p.GetName())
}

// MachineSelector selects its Machines.
func (p *Pool) MachineSelector() client.MatchingLabels {
	key, value := p.machineLabel()
	return client.MatchingLabels{key: value}
}

// HasAutoscalerLimits reports whether it has the annotations by which cluster-autoscaler knows a pool.
func (p *Pool) HasAutoscalerLimits() bool {
	return p.GetAnnotations()[clusterv1.AutoscalerMinSizeAnnotation] != "" && p.GetAnnotations()[clusterv1.AutoscalerMaxSizeAnnotation] != ""
}

// Precedes reports whether a, and not b, scales a target that both name.
func Precedes(a, b *infrav1.PowerPool) bool {
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name)) < 0
}

// Need returns what a new Machine of the pool asks of a host, and false if its
// template is missing or cannot be read.
func (p *Pool) Need() (fleet.Need, bool) {
	if p.Template == nil {
		return fleet.Need{}, false
	}
	selector, err := fleet.Selector(p.Template.Spec.Template.Spec)
	return fleet.Need{ClusterName: p.ClusterName, Selector: selector, FailureDomain: p.Machine.FailureDomain}, err == nil
}

func (p *Pool) gather(hosts []Host) {
	need, selects := p.Need()
	machines := make(map[string]bool, len(p.Machines))
	for _, machine := range p.Machines {
		machines[machine.Name] = true
	}
	for i := range hosts {
		host := &hosts[i]
		if host.Namespace != p.GetNamespace() {
			continue
		}
		held := host.Claimed() && machines[host.MachineName()]
		if held || (selects && need.Selects(host.Host)) {
			p.Hosts = append(p.Hosts, host.Host)
			if held || host.Pool == nil {
				host.Pool = p
			}
		}
	}
}

func byName(a, b metav1.Object) int {
	return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
}

func byKey[T any, P interface {
	*T
	client.Object
}](items []T) map[types.NamespacedName]P {
	index := make(map[types.NamespacedName]P, len(items))
	for i := range items {
		item := P(&items[i])
		index[client.ObjectKeyFromObject(item)] = item
	}
	return index
}
