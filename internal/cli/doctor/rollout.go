package doctor

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
	hostpool "github.com/powerhost-dev/cluster-api-provider-powerhost/internal/pool"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

func checkRollouts(s *snapshot) []finding {
	var findings []finding
	for _, pool := range s.Pools {
		findings = slices.Concat(findings, s.surge(pool), endlessNodeDeletion(pool))
	}
	for _, c := range s.clusters {
		findings = append(findings, s.controlPlaneSurge(c)...)
	}
	return findings
}

// unlessTopology withholds the command for an object whose changes Cluster API would undo.
func unlessTopology(o metav1.Object, f finding) finding {
	if _, owned := o.GetLabels()[clusterv1.ClusterTopologyOwnedLabel]; owned {
		return f.fix("%s Do so in the Cluster's topology or its ClusterClass.", f.Remedy).run("")
	}
	return f
}

// surgesFirst reports whether a rollout deletes no Machine until a new one runs.
func surgesFirst(strategy clusterv1.MachineDeploymentRolloutStrategy, replicas int) bool {
	scaled := func(value *intstr.IntOrString, unset int32, roundUp bool) int {
		// Cluster API admits nothing that this refuses.
		n, _ := intstr.GetScaledValueFromIntOrPercent(intstr.ValueOrDefault(value, intstr.FromInt32(unset)), replicas, roundUp)
		return n
	}
	return strategy.Type != clusterv1.OnDeleteMachineDeploymentStrategyType &&
		scaled(strategy.RollingUpdate.MaxSurge, 1, true) > 0 && scaled(strategy.RollingUpdate.MaxUnavailable, 0, false) == 0
}

func (s *snapshot) surge(pool *survey.Pool) []finding {
	deployment, rolls := pool.Object.(*clusterv1.MachineDeployment)
	hosts, replicas := len(s.inService(pool)), int(pool.Replicas)
	if !rolls || hosts == 0 || !surgesFirst(deployment.Spec.Rollout.Strategy, max(hosts, replicas)) {
		return nil
	}
	o := poolObject(pool)
	var f finding
	switch _, most := limits(pool); {
	case replicas >= hosts:
		f = o.fault("A rollout starts a new Machine before it deletes an old one, and every host has one, so it would never end.")
	case most >= hosts && (autoscaled(pool) || scaling(pool) != infrav1.ScalingManual):
		f = o.warning("A rollout starts a new Machine before it deletes an old one, so it stands still whenever the pool is scaled to all its hosts.")
	default:
		return nil
	}
	return []finding{unlessTopology(pool, f.fix("Roll with maxSurge 0 and maxUnavailable 1.").
		run(o.patch(`{"spec":{"rollout":{"strategy":{"type":"RollingUpdate","rollingUpdate":{"maxSurge":0,"maxUnavailable":1}}}}}`)))}
}

func endlessNodeDeletion(pool *survey.Pool) []finding {
	if timeout := pool.Machine.Deletion.NodeDeletionTimeoutSeconds; timeout == nil || *timeout > 0 {
		return nil
	}
	// Any host keeps its Node when it does not go to sleep, and these always do.
	level := warning
	if slices.ContainsFunc(pool.Hosts, func(host fleet.Host) bool {
		return host.Spec.NodePolicy == infrav1.NodePolicyKeep || host.Spec.SleepState.KeepsSystem() || host.Spec.Mode == infrav1.ModeAlwaysOn
	}) {
		level = failed
	}
	o := poolObject(pool)
	return []finding{unlessTopology(pool, o.finding(level, "nodeDeletionTimeoutSeconds is 0, so a Machine whose Node must stay is never gone.").
		fix("Set it to the default of 10.").run(o.patch(`{"spec":{"template":{"spec":{"deletion":{"nodeDeletionTimeoutSeconds":10}}}}}`)))}
}

// controlPlaneSurge only warns: one host is a control plane that the templates offer.
func (s *snapshot) controlPlaneSurge(c *cluster) []finding {
	if c.kubeadm.err != nil {
		return []finding{c.object().unread("Its KubeadmControlPlane", c.kubeadm.err)}
	}
	controlPlane := c.kubeadm.value
	if controlPlane == nil || intstr.ValueOrDefault(controlPlane.Spec.Rollout.Strategy.RollingUpdate.MaxSurge, intstr.FromInt32(1)).IntValue() == 0 {
		return nil
	}
	template := referent(s.templates.Items, c.Namespace, controlPlane.Spec.MachineTemplate.Spec.InfrastructureRef, templateKind)
	if template == nil {
		return nil
	}
	// The PowerMachines report a selector that cannot be read.
	selector, err := fleet.Selector(template.Spec.Template.Spec)
	need, hosts := fleet.Need{ClusterName: c.Name, Selector: selector}, int32(0)
	for _, host := range s.Hosts {
		if err == nil && host.Namespace == c.Namespace && host.Spec.Join != nil && need.Selects(host.Host) && hostpool.Serves(host.Host, s.now) {
			hosts++
		}
	}
	if hosts > ptr.Deref(controlPlane.Spec.Replicas, 1) {
		return nil
	}
	return []finding{named(kubeadmKind, controlPlane).warning("A rollout starts a new Machine before it deletes an old one, and the control plane has no spare host.").
		fix("Add a host with join before the next upgrade, or set maxSurge to 0, which needs three replicas.")}
}
