package doctor

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/version"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

const (
	provisionTimeAnnotation = "cluster.x-k8s.io/autoscaling-options-maxnodeprovisiontime"
	capacityAnnotation      = "capacity.cluster-autoscaler.kubernetes.io/"
)

// firstWithDRA is the Kubernetes that first serves resource.k8s.io/v1.
var firstWithDRA = version.MajorMinor(1, 34)

func (s *snapshot) placeOf(pool *survey.Pool) place {
	if c := s.cluster(pool.GetNamespace(), pool.ClusterName); c != nil {
		return c.place
	}
	return somewhere
}

// misdirected returns the autoscalers that can only be meant for a pool's cluster, and do not scale the pool.
func (s *snapshot) misdirected(pool *survey.Pool) []*autoscaler {
	return slices.DeleteFunc(slices.Clone(s.autoscalers), func(a *autoscaler) bool {
		return a.flagsErr != nil || a.kubeconfig != "" || s.placeOf(pool) != here || a.misses(pool) == ""
	})
}

func checkAutoscalers(s *snapshot) []finding {
	var findings []finding
	for _, pool := range s.autoscaledPools() {
		scalers := s.scalersOf(pool)
		if len(scalers) == 0 {
			scalers = s.misdirected(pool)
		}
		switch {
		case len(scalers) > 0:
			for _, a := range scalers {
				findings = append(findings, available("cluster-autoscaler", a.Deployment)...)
			}
		case s.deployments.err != nil, slices.ContainsFunc(s.autoscalers, func(a *autoscaler) bool { return a.flagsErr != nil }):
			findings = append(findings, s.unknownScaler(pool))
		default:
			findings = append(findings, poolObject(pool).warning("It is meant for cluster-autoscaler, and none in this cluster scales it.").
				fix("Nothing, if one runs elsewhere. Otherwise install the one of the release, or correct --node-group-auto-discovery of yours.").
				run("CLUSTER_NAME="+pool.ClusterName+" NAMESPACE="+pool.GetNamespace()+" clusterctl generate yaml --from cluster-autoscaler.yaml | kubectl apply -f -"))
		}
	}
	return findings
}

func checkAutoscalerFlags(s *snapshot) []finding {
	var findings []finding
	for _, pool := range s.autoscaledPools() {
		scalers, misdirected := s.scalersOf(pool), s.misdirected(pool)
		switch {
		case len(scalers) > 0:
			for _, a := range scalers {
				findings = append(findings, s.flagsFor(a, pool)...)
			}
		case len(misdirected) > 0:
			for _, a := range misdirected {
				findings = append(findings, a.object().fault("It does not scale %s: %s.", poolObject(pool), a.misses(pool)).
					fix("Run it with --cloud-provider=clusterapi --node-group-auto-discovery=clusterapi:namespace=%s,clusterName=%s.", pool.GetNamespace(), pool.ClusterName).
					run(a.object().kubectl("edit")))
			}
		default:
			findings = append(findings, s.unknownScaler(pool))
		}
	}
	return findings
}

func (s *snapshot) flagsFor(a *autoscaler, pool *survey.Pool) []finding {
	var findings []finding
	o := a.object()
	add := func(f finding) { findings = append(findings, f.run(o.kubectl("edit"))) }
	switch {
	case s.placeOf(pool) != elsewhere:
	case a.kubeconfig == "":
		add(o.fault("It scales the pools of Cluster %s, but without --kubeconfig it looks at the pods and Nodes of this cluster.", pool.ClusterName).
			fix("Give it a kubeconfig of that cluster with --kubeconfig, and add --clusterapi-cloud-config-authoritative. If it is meant for another, set clusterName in --node-group-auto-discovery."))
	case a.cloudConfig == "" && !a.authoritative:
		add(o.fault("With only --kubeconfig, it looks for Cluster API in the workload cluster.").fix("Add --clusterapi-cloud-config-authoritative."))
	}
	if !a.scalesDown {
		add(o.warning("With --scale-down-enabled=false it puts no host to sleep.").fix("Remove that flag."))
	}
	if a.qps <= 5 {
		add(o.warning("At --kube-client-qps=%g a scan takes seconds and plans with old Nodes, so it can wake a host too many.", a.qps).
			fix("Set --kube-client-qps=50 and --kube-client-burst=100."))
	}
	if a.outdated() {
		add(o.warning("Version %s is older than 1.34. Version 1.33.0, for one, cannot read a pool's template, and so does not scale it from zero.", a.version).
			fix("Use 1.34.3 or later."))
	}
	if c := s.cluster(pool.GetNamespace(), pool.ClusterName); c != nil && a.version != nil && a.dynamicResources && c.version.err == nil && c.version.value.LessThan(firstWithDRA) {
		add(o.fault("Version %s waits for ever at its start for resource.k8s.io/v1, which Kubernetes %s of Cluster %s does not serve.", a.version, c.version.value, c.Name).
			fix("Use 1.34.3 without --enable-dynamic-resource-allocation, or upgrade Kubernetes to %s.", firstWithDRA))
	}
	var slowest time.Duration
	for _, host := range pool.Hosts {
		slowest = max(slowest, host.Spec.Timeouts.WakeAfter(host.Status.Timings))
	}
	if annotatedByHand(pool) && pool.GetAnnotations()[provisionTimeAnnotation] == "" && a.provisionTime < slowest {
		add(o.warning("--max-node-provision-time is %s, and a host of %s has %s to wake, so it may be given up while it boots.", a.provisionTime, poolObject(pool), slowest).
			fix("Raise it, or let a PowerPool with scaling Autoscaler set it for the pool."))
	}
	return findings
}

// managesHere reports whether the autoscaler reads Cluster API as its own ServiceAccount.
func (a *autoscaler) managesHere() bool {
	return a.cloudConfig == "" && (a.kubeconfig == "" || a.authoritative)
}

// rightsOf returns what an autoscaler needs of its ServiceAccount for the pools in the snapshot.
func (s *snapshot) rightsOf(a *autoscaler) []right {
	var needed []right
	pools := s.poolsOf(a)
	if len(pools) > 0 && a.managesHere() {
		needed = rights(a.watched(), "list watch",
			"machinedeployments.cluster.x-k8s.io machinesets.cluster.x-k8s.io machines.cluster.x-k8s.io powermachinetemplates.infrastructure.cluster.x-k8s.io")
		if len(s.served[machinePoolKind]) > 0 {
			needed = append(needed, rights(a.watched(), "list watch", "machinepools.cluster.x-k8s.io")...)
		}
		for _, pool := range pools {
			resource := "machinedeployments"
			if pool.Kind == infrav1.MachineSetKind {
				resource = "machinesets"
			}
			needed = slices.Concat(needed, rights(pool.GetNamespace(), "get update", "machines.cluster.x-k8s.io"),
				withName(pool.GetName(), rights(pool.GetNamespace(), "get patch", resource+".cluster.x-k8s.io/scale")))
		}
	}
	if len(pools) == 0 || a.kubeconfig != "" {
		return needed
	}
	needed = slices.Concat(needed, rights("", "get update", "nodes"), rights("", "create", "pods/eviction"),
		rights("", "list watch", `nodes pods namespaces persistentvolumeclaims persistentvolumes replicationcontrollers services
			daemonsets.apps replicasets.apps statefulsets.apps jobs.batch poddisruptionbudgets.policy
			csidrivers.storage.k8s.io csinodes.storage.k8s.io csistoragecapacities.storage.k8s.io storageclasses.storage.k8s.io`))
	if !a.outdated() {
		needed = append(needed, rights("", "list watch", "volumeattachments.storage.k8s.io")...)
	}
	if a.dynamicResources {
		needed = append(needed, rights("", "list watch", "deviceclasses.resource.k8s.io resourceclaims.resource.k8s.io resourceslices.resource.k8s.io")...)
	}
	if a.leaderElect {
		const leases = "leases.coordination.k8s.io"
		needed = slices.Concat(needed, rights(a.leaseNamespace, "create", leases), withName(a.lease, rights(a.leaseNamespace, "get update", leases)))
	}
	return needed
}

func checkAutoscalerRights(s *snapshot) []finding {
	var findings []finding
	for _, pool := range s.autoscaledPools() {
		scalers := s.scalersOf(pool)
		if len(scalers) == 0 {
			findings = append(findings, s.unknownScaler(pool))
		}
		for _, a := range scalers {
			if a.denied.err != nil {
				findings = append(findings, a.object().unread("Its rights", a.denied.err))
			}
			if len(a.denied.value) > 0 {
				findings = append(findings, a.object().fault("Its ServiceAccount %s may not: %s.", a.serviceAccount(), describeRights(a.denied.value)).
					fix("Grant those, as cluster-autoscaler.yaml of the release does. It hangs on a kind that it may not list."))
			}
			if a.kubeconfig != "" || a.cloudConfig != "" {
				findings = append(findings, a.object().unchecked("It also uses a kubeconfig that is mounted in its pod, whose rights are not known here.").
					fix("Look for the word forbidden in its log.").run("kubectl -n "+a.Namespace+" logs deployment/"+a.Name))
			}
		}
	}
	return findings
}

func checkScaleFromZero(s *snapshot) []finding {
	var findings []finding
	for _, pool := range s.autoscaledPools() {
		if pool.Template == nil || len(pool.Hosts) == 0 {
			continue
		}
		o, conditions := named(templateKind, pool.Template), pool.Template.Status.Conditions
		least, _ := limits(pool)
		declared := pool.GetAnnotations()[capacityAnnotation+"cpu"] != "" && pool.GetAnnotations()[capacityAnnotation+"memory"] != ""
		// A pool with replicas is about to learn its capacity.
		if capacity := falseCondition(conditions, infrav1.CapacityKnownCondition); capacity != nil && !declared && least == 0 && pool.Replicas == 0 {
			findings = append(findings, o.reports(failed, capacity).
				fix("cluster-autoscaler passes over the pool. Scale it to one once, or set spec.allocatable on a host.").run(poolObject(pool).kubectl("scale", "--replicas=1")))
		}
		if alike := falseCondition(conditions, infrav1.HostsAlikeCondition); alike != nil {
			findings = append(findings, o.reports(warning, alike))
		}
	}
	return findings
}
