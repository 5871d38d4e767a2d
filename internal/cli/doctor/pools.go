package doctor

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
	hostpool "github.com/powerhost-dev/cluster-api-provider-powerhost/internal/pool"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

const powerPoolKind = "PowerPool"

func scaling(pool *survey.Pool) infrav1.Scaling {
	if pool.PowerPool == nil {
		return infrav1.ScalingManual
	}
	return cmp.Or(pool.PowerPool.Spec.Scaling, infrav1.ScalingManual)
}

// annotatedByHand reports whether a pool has size limits for the autoscaler that no PowerPool maintains.
func annotatedByHand(pool *survey.Pool) bool {
	_, hasMin := pool.GetAnnotations()[clusterv1.AutoscalerMinSizeAnnotation]
	_, hasMax := pool.GetAnnotations()[clusterv1.AutoscalerMaxSizeAnnotation]
	return (hasMin || hasMax) && scaling(pool) != infrav1.ScalingAutoscaler
}

func autoscaled(pool *survey.Pool) bool {
	return scaling(pool) == infrav1.ScalingAutoscaler || annotatedByHand(pool)
}

// annotatedSizes reads the annotations as cluster-autoscaler does, for which a missing one is 0.
func annotatedSizes(pool *survey.Pool) (least, most int, valid bool) {
	size := func(key string) int {
		text, found := pool.GetAnnotations()[key]
		n, err := strconv.Atoi(text)
		if found && err != nil {
			return -1
		}
		return n
	}
	least, most = size(clusterv1.AutoscalerMinSizeAnnotation), size(clusterv1.AutoscalerMaxSizeAnnotation)
	return least, most, least >= 0 && most >= least
}

// limits returns the replicas that a pool stays within.
func limits(pool *survey.Pool) (least, most int) {
	most = math.MaxInt32
	if annotatedByHand(pool) {
		least, most, _ = annotatedSizes(pool)
	}
	if p := pool.PowerPool; p != nil {
		least, most = max(least, int(ptr.Deref(p.Spec.MinReplicas, 0))), min(most, int(ptr.Deref(p.Spec.MaxReplicas, math.MaxInt32)))
	}
	if scaling(pool) == infrav1.ScalingAllHosts {
		least = min(len(pool.Hosts), most)
	}
	return least, most
}

// selected returns the hosts that a new Machine of the pool could have, were they free.
func selected(pool *survey.Pool) []fleet.Host {
	need, selects := pool.Need()
	return slices.DeleteFunc(slices.Clone(pool.Hosts), func(host fleet.Host) bool { return !selects || !need.Selects(host) })
}

func (s *snapshot) inService(pool *survey.Pool) []fleet.Host {
	return slices.DeleteFunc(slices.Clone(pool.Hosts), func(host fleet.Host) bool { return !hostpool.Serves(host, s.now) })
}

func checkPoolsHaveHosts(s *snapshot) []finding {
	var findings []finding
	for i, pool := range s.Pools {
		o, hosts := poolObject(pool), selected(pool)
		need, readable := pool.Need()
		switch {
		case pool.Template == nil:
			findings = append(findings, o.fault("Its PowerMachineTemplate %s does not exist.", pool.Machine.InfrastructureRef.Name).
				fix("Create it, or correct spec.template.spec.infrastructureRef."))
		case !readable:
			_, err := fleet.Selector(pool.Template.Spec.Template.Spec)
			template := named(templateKind, pool.Template)
			findings = append(findings, template.fault("Its %v.", err).fix("Correct it.").run(template.kubectl("edit")))
		case len(hosts) == 0:
			findings = append(findings, s.noHosts(o, need))
		}
		for _, other := range s.Pools[:i] {
			var shared []string
			for _, host := range selected(other) {
				if slices.Contains(hosts, host) {
					shared = append(shared, host.Name)
				}
			}
			if len(shared) > 0 {
				findings = append(findings, o.warning("%s selects some of the same hosts: %s.", poolObject(other), some(shared)).
					fix("Give each host to one pool, or each counts on hosts that the other has."))
			}
		}
	}
	return findings
}

func (s *snapshot) noHosts(o object, need fleet.Need) finding {
	var labelled []string
	for _, host := range s.Hosts {
		if host.Namespace == o.Namespace && need.Selector.Matches(labels.Set(host.Labels)) {
			labelled = append(labelled, host.Name)
		}
	}
	switch {
	case len(labelled) > 0:
		place := "Cluster " + need.ClusterName
		if need.FailureDomain != "" {
			place += " and failure domain " + need.FailureDomain
		}
		return o.fault("None of the hosts with its labels (%s) is in %s.", some(labelled), place).fix("Correct the clusterName or failureDomain of the pool or the hosts.")
	case need.Selector.Empty():
		return o.fault("There is no PowerHost in its namespace.").fix("Add one.")
	}
	return o.fault("No PowerHost in its namespace has the labels %s.", need.Selector).
		fix("Add or label one, or correct the hostSelector of its PowerMachineTemplate.").run("kubectl -n " + o.Namespace + " get powerhosts --show-labels")
}

func checkPoolSizes(s *snapshot) []finding {
	var findings []finding
	for _, pool := range s.Pools {
		o, hosts, serving, replicas := poolObject(pool), len(pool.Hosts), len(s.inService(pool)), int(pool.Replicas)
		if annotatedByHand(pool) {
			findings = append(findings, annotatedLimits(pool)...)
		}
		// A pool without hosts has a check of its own.
		if hosts == 0 {
			continue
		}
		switch {
		case replicas > hosts:
			findings = append(findings, o.fault("It has %d replicas and %s, so a Machine waits for ever.", replicas, plugin.Count(hosts, "host")).
				fix("Add a host, or lower the replicas.").run(o.kubectl("scale", fmt.Sprint("--replicas=", hosts))))
		case replicas > serving:
			findings = append(findings, o.warning("It has %s, and %d of its %s in service. The others are AlwaysOff, Unmanaged or refused.",
				plugin.Count(replicas, "replica"), serving, plugin.Count(hosts, "host")).fix("Put a host back in service, or lower the replicas."))
		}
		if p := pool.PowerPool; p != nil && int(ptr.Deref(p.Spec.MinReplicas, 0)) > hosts {
			powerPool := named(powerPoolKind, p)
			findings = append(findings, powerPool.warning("minReplicas is %d, and the pool has %s.", *p.Spec.MinReplicas, plugin.Count(hosts, "host")).
				fix("Add a host, or lower it.").run(powerPool.patch(fmt.Sprintf(`{"spec":{"minReplicas":%d}}`, hosts))))
		}
	}
	return findings
}

// annotatedLimits checks size annotations that a person wrote.
func annotatedLimits(pool *survey.Pool) []finding {
	o, hosts := poolObject(pool), len(pool.Hosts)
	least, most, valid := annotatedSizes(pool)
	reset := o.kubectl("annotate", "--overwrite",
		fmt.Sprint(clusterv1.AutoscalerMinSizeAnnotation, "=", min(max(least, 0), hosts)), fmt.Sprint(clusterv1.AutoscalerMaxSizeAnnotation, "=", hosts))
	switch {
	case scaling(pool) != infrav1.ScalingManual:
		return []finding{o.fault("Its PowerPool has scaling %s, and its annotations give it to cluster-autoscaler too. Each undoes what the other does.", scaling(pool)).
			fix("Remove the annotations.").run(o.kubectl("annotate", clusterv1.AutoscalerMinSizeAnnotation+"-", clusterv1.AutoscalerMaxSizeAnnotation+"-"))}
	case !valid:
		return []finding{o.fault("cluster-autoscaler cannot use its annotations: min-size and max-size must be whole numbers, and max-size the greater or the same.").
			fix("Correct them.").run(reset)}
	case hosts == 0:
	case most == 0:
		return []finding{o.warning("Its max-size is 0, which hides it from cluster-autoscaler.").fix("Raise it to the number of hosts.").run(reset)}
	case most > hosts:
		return []finding{o.fault("Its max-size is %d, and it has %s. cluster-autoscaler takes a Machine without a host for capacity that is on its way, and wakes no other pool.",
			most, plugin.Count(hosts, "host")).fix("Lower it, or let a PowerPool with scaling Autoscaler maintain it.").run(reset)}
	case int(pool.Replicas) > most:
		return []finding{o.fault("It has %d replicas and a max-size of %d. cluster-autoscaler refuses any size above that, even on the way down.", pool.Replicas, most).
			fix("Raise max-size, or lower the replicas by hand.").run(reset)}
	}
	return nil
}

func checkPowerPools(s *snapshot) []finding {
	// The first two are found without a PowerPool too, and the others are no fault.
	quiet := []string{infrav1.NoHostsReason, infrav1.PoolsOverlapReason, clusterv1.NotPausedReason, infrav1.NothingToMeasureReason}
	var findings []finding
	for i := range s.powerPools.Items {
		p := &s.powerPools.Items[i]
		o := named(powerPoolKind, p)
		for _, condition := range p.Status.Conditions {
			switch {
			case condition.Status != metav1.ConditionFalse, slices.Contains(quiet, condition.Reason):
			case condition.Type == clusterv1.ReadyCondition:
				findings = append(findings, o.reports(failed, &condition))
			default:
				findings = append(findings, o.reports(warning, &condition))
			}
		}
		findings = append(findings, pausedByHand(o, p)...)
	}
	return findings
}
