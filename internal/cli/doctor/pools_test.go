package doctor

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// annotate gives the pool to the autoscaler without a PowerPool.
func (w *world) annotate(least, most string) {
	w.remove(w.powerPool)
	w.pool.Annotations = map[string]string{clusterv1.AutoscalerMinSizeAnnotation: least, clusterv1.AutoscalerMaxSizeAnnotation: most}
}

func TestPools(t *testing.T) {
	sizes := func(least, most string) func(*world) { return func(w *world) { w.annotate(least, most) } }
	reports := func(conditions []metav1.Condition) func(*world) {
		return func(w *world) { w.powerPool.Status.Conditions = conditions }
	}
	run(t, []scenario{
		{"the template is missing", func(w *world) { w.remove(w.template) }, results{"pool-hosts": failed, "host-pool": warning}, "home-workers does not exist"},
		{"its selector is unreadable", func(w *world) { w.template.Spec.Template.Spec.HostSelector.MatchLabels["a b"] = "" },
			results{"pool-hosts": failed, "host-pool": warning}, "hostSelector cannot be read"},
		{"no host has the labels", func(w *world) {
			w.template.Spec.Template.Spec.HostSelector.MatchLabels["pool"] = "gpu"
			w.powerPool.Status.Conditions = notReady("NoHosts")
		}, results{"pool-hosts": failed, "host-pool": warning}, "has the labels pool=gpu"},
		{"none is in the failure domain", func(w *world) { w.pool.Spec.Template.Spec.FailureDomain = "attic" },
			results{"pool-hosts": failed, "host-pool": warning}, "(a, b) is in Cluster home and failure domain attic"},
		{"two pools share hosts", func(w *world) {
			twin := w.pool.DeepCopy()
			twin.Name = "twin"
			w.add(twin)
		}, results{"pool-hosts": warning}, "the same hosts: a, b"},
		{"a replica for each host", func(w *world) { *w.pool.Spec.Replicas = 2 }, nil, ""},
		{"and one more", func(w *world) { *w.pool.Spec.Replicas = 3 }, results{"pool-size": failed}, "scale machinedeployment.cluster.x-k8s.io home-workers --replicas=2"},
		{"a host is out of service", func(w *world) { *w.pool.Spec.Replicas, w.b.Spec.Mode = 2, infrav1.ModeAlwaysOff }, results{"pool-size": warning}, "1 of its 2 hosts"},
		{"the minimum cannot be met", func(w *world) { w.powerPool.Spec.MinReplicas = new(int32(3)) }, results{"pool-size": warning}, `"minReplicas":2`},
		{"annotations that fit", sizes("0", "2"), nil, ""},
		{"max-size is above the hosts", sizes("1", "5"), results{"pool-size": failed}, "min-size=1 cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size=2"},
		{"or below min-size", sizes("2", "1"), results{"pool-size": failed}, "cannot use its annotations"},
		{"or no number", sizes("0", "two"), results{"pool-size": failed}, "cannot use its annotations"},
		{"or zero", sizes("0", "0"), results{"pool-size": warning}, "hides it"},
		{"or below the replicas", func(w *world) { w.annotate("0", "1"); *w.pool.Spec.Replicas = 2 }, results{"pool-size": failed}, "even on the way down"},
		{"a PowerPool may keep max-size above the hosts", func(w *world) { w.annotate("0", "5"); w.add(w.powerPool) }, nil, ""},
		{"two things scale one pool", func(w *world) {
			w.annotate("0", "2")
			w.add(w.powerPool)
			w.powerPool.Spec.Scaling = infrav1.ScalingPolicy
		},
			results{"pool-size": failed}, "Each undoes"},
		{"a PowerPool is not ready", reports(notReady("InvalidSchedule")), results{"power-pool": failed}, "InvalidSchedule"},
		{"its metrics are stale", reports(says("MetricsAvailable", "False", "MetricsStale")), results{"power-pool": warning}, "MetricsStale"},
		{"having nothing to measure is no fault", reports(says("MetricsAvailable", "False", "NothingToMeasure")), nil, ""},
		{"nor is not being paused", reports(says("Paused", "False", "NotPaused")), nil, ""},
	})
}

// kubeadm gives the Cluster a KubeadmControlPlane on its hosts.
func kubeadm(replicas, surge int64) func(*world) {
	return func(w *world) {
		w.cluster.Spec.ControlPlaneRef.Kind = kubeadmKind
		w.a.Spec.Join, w.b.Spec.Join = &infrav1.Join{}, &infrav1.Join{}
		w.kubeadm = map[string]any{"metadata": map[string]any{"name": "home"}, "spec": map[string]any{
			"replicas":        replicas,
			"rollout":         map[string]any{"strategy": map[string]any{"rollingUpdate": map[string]any{"maxSurge": surge}}},
			"machineTemplate": map[string]any{"spec": map[string]any{"infrastructureRef": map[string]any{"kind": templateKind, "name": w.template.Name}}},
		}}
	}
}

func TestRollouts(t *testing.T) {
	rolls := func(replicas int32, surge, unavailable string, edits ...func(*world)) func(*world) {
		return func(w *world) {
			*w.pool.Spec.Replicas = replicas
			w.pool.Spec.Rollout.Strategy.RollingUpdate = clusterv1.MachineDeploymentRolloutStrategyRollingUpdate{
				MaxSurge: new(intstr.Parse(surge)), MaxUnavailable: new(intstr.Parse(unavailable)),
			}
			for _, edit := range edits {
				edit(w)
			}
		}
	}
	run(t, []scenario{
		{"a full pool cannot surge", rolls(2, "1", "0"), results{"rollout": failed}, `"maxSurge":0,"maxUnavailable":1`},
		{"a percentage rounds down to none", rolls(2, "25%", "25%"), results{"rollout": failed}, ""},
		{"unless both do", rolls(2, "0%", "25%"), nil, ""},
		{"it may delete first", rolls(2, "1", "1"), nil, ""},
		{"or be rolled by hand", rolls(2, "1", "0", func(w *world) { w.pool.Spec.Rollout.Strategy.Type = "OnDelete" }), nil, ""},
		{"the autoscaler can fill it", rolls(1, "1", "0"), results{"rollout": warning}, ""},
		{"unless a host is kept spare", rolls(1, "1", "0", func(w *world) { w.powerPool.Spec.MaxReplicas = new(int32(1)) }), nil, ""},
		{"as it is in a pool scaled by hand", rolls(1, "1", "0", (*world).manual), nil, ""},
		{"a topology would undo a patch", rolls(2, "1", "0", func(w *world) { w.pool.Labels = map[string]string{clusterv1.ClusterTopologyOwnedLabel: ""} }),
			results{"rollout": failed}, "or its ClusterClass.\n\n"},
		{"a kept Node is deleted for ever", func(w *world) {
			w.pool.Spec.Template.Spec.Deletion.NodeDeletionTimeoutSeconds, w.a.Spec.NodePolicy = new(int32), infrav1.NodePolicyKeep
		}, results{"rollout": failed}, "nodeDeletionTimeoutSeconds"},
		{"a control plane has a spare host", kubeadm(1, 1), nil, ""},
		{"or none", kubeadm(2, 1), results{"rollout": warning}, "KubeadmControlPlane"},
		{"or needs none", kubeadm(2, 0), nil, ""},
	})
}

func TestHealthChecks(t *testing.T) {
	unlimited := func(w *world) { w.health.Spec.Remediation = clusterv1.MachineHealthCheckRemediation{} }
	atMost := func(unhealthy, replicas int32) func(*world) {
		return func(w *world) {
			*w.pool.Spec.Replicas, w.health.Spec.Remediation.TriggerIf.UnhealthyLessThanOrEqualTo = replicas, new(intstr.FromInt32(unhealthy))
		}
	}
	warned := results{"health-check": warning}
	run(t, []scenario{
		{"it has the default timeout", func(w *world) { w.health.Spec.Checks.NodeStartupTimeoutSeconds = nil }, warned, "600 seconds"},
		{"it has no limit", unlimited, warned,
			`patch machinehealthcheck.cluster.x-k8s.io home-workers --type=merge -p '{"spec":{"remediation":{"triggerIf":{"unhealthyInRange":null,"unhealthyLessThanOrEqualTo":"50%"}}}}'`},
		{"its pool replaces many at once", func(w *world) { w.pool.Spec.Remediation.MaxInFlight = nil }, warned, `{"maxInFlight":1}`},
		{"not even while its pool sleeps", func(w *world) { unlimited(w); *w.pool.Spec.Replicas = 0 }, warned, "replace them all"},
		{"its limit is the whole pool", atMost(1, 1), warned, "replace them all"},
		{"or a part", atMost(1, 2), nil, ""},
		{"or a part of the hosts that sleep", atMost(1, 0), nil, ""},
		{"its range takes in the whole pool", func(w *world) { w.health.Spec.Remediation.TriggerIf.UnhealthyInRange = "[1-5]" }, warned, ""},
		{"a topology would undo a patch", func(w *world) {
			unlimited(w)
			w.health.Labels = map[string]string{clusterv1.ClusterTopologyOwnedLabel: ""}
		},
			warned, "or its ClusterClass.\n\n"},
		{"that of a control plane has no limit", func(w *world) {
			unlimited(w)
			kubeadm(1, 1)(w)
			w.health.Spec.Selector.MatchLabels = map[string]string{clusterv1.MachineControlPlaneLabel: ""}
		}, warned, "replace them all"},
		{"it is for other Machines", func(w *world) {
			unlimited(w)
			w.health.Spec.Checks.NodeStartupTimeoutSeconds, w.health.Spec.Selector.MatchLabels = nil, map[string]string{"cloud": "true"}
		}, nil, ""},
	})
}
