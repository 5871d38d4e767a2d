package doctor

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/labels/format"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/healthcheck"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

func checkHealthChecks(s *snapshot) []finding {
	if s.healthChecks.err != nil {
		return []finding{object{Kind: "MachineHealthCheck"}.unread("The MachineHealthChecks", s.healthChecks.err)}
	}
	var findings []finding
	for i := range s.healthChecks.value {
		health := &s.healthChecks.value[i]
		machines, ours := s.machinesUnder(health)
		if !ours {
			continue
		}
		o := named("MachineHealthCheck", health)
		if timeout := ptr.Deref(health.Spec.Checks.NodeStartupTimeoutSeconds, clusterv1.DefaultNodeStartupTimeoutSeconds); timeout != 0 {
			findings = append(findings, unlessTopology(health,
				o.warning("It replaces a Machine that has no Node after %d seconds, and so one that waits for a free host or is moving on from a dead one.", timeout).
					fix("Set nodeStartupTimeoutSeconds to 0.").run(o.patch(`{"spec":{"checks":{"nodeStartupTimeoutSeconds":0}}}`))))
		}
		if healthcheck.ReplacesAll(health, machines) {
			findings = append(findings, unlessTopology(health,
				o.warning("Nothing limits it to part of its Machines, so a fault that all Nodes share, such as a partition, has it drain and replace them all, again and again.").
					fix("Set remediation.triggerIf.unhealthyLessThanOrEqualTo to %s.", healthcheck.Limit).run(o.patch(healthcheck.LimitPatch))))
		}
		findings = append(findings, s.replacedAtOnce(health)...)
	}
	return findings
}

// replacedAtOnce names the pools under a check that would replace more than one Machine at a time.
func (s *snapshot) replacedAtOnce(health *clusterv1.MachineHealthCheck) []finding {
	var findings []finding
	selector, err := metav1.LabelSelectorAsSelector(&health.Spec.Selector)
	for _, pool := range s.Pools {
		deployment, is := pool.Object.(*clusterv1.MachineDeployment)
		if err != nil || !is || deployment.Spec.Remediation.MaxInFlight != nil || deployment.Namespace != health.Namespace ||
			pool.ClusterName != health.Spec.ClusterName || !selector.Matches(machineLabels(pool)) {
			continue
		}
		o := named("MachineDeployment", deployment)
		findings = append(findings, unlessTopology(deployment,
			o.warning("When Nodes come back from an outage one by one, its health check replaces all that are late at once.").
				fix("Set remediation.maxInFlight to 1.").run(o.patch(`{"spec":{"remediation":{"maxInFlight":1}}}`))))
	}
	return findings
}

// machinesUnder counts the Machines of hosts that a check covers, and says whether it can cover any.
// Pools that are all asleep count as they would be with every host awake.
func (s *snapshot) machinesUnder(health *clusterv1.MachineHealthCheck) (machines int, ours bool) {
	selector, err := metav1.LabelSelectorAsSelector(&health.Spec.Selector)
	c := s.cluster(health.Namespace, health.Spec.ClusterName)
	if err != nil || c == nil {
		return 0, false
	}
	hosts := 0
	for _, pool := range s.Pools {
		if s.cluster(pool.GetNamespace(), pool.ClusterName) == c && selector.Matches(machineLabels(pool)) {
			machines, hosts, ours = machines+int(pool.Replicas), hosts+len(pool.Hosts), true
		}
	}
	if controlPlane := c.kubeadm.value; controlPlane != nil && controlPlane.Spec.MachineTemplate.Spec.InfrastructureRef.Kind == templateKind &&
		selector.Matches(labels.Set{clusterv1.ClusterNameLabel: c.Name, clusterv1.MachineControlPlaneLabel: ""}) {
		machines, ours = machines+int(ptr.Deref(controlPlane.Spec.Replicas, 1)), true
	}
	return cmp.Or(machines, hosts, 1), ours
}

// machineLabels returns the labels that a pool's Machines have, or will.
func machineLabels(pool *survey.Pool) labels.Set {
	own := labels.Set{clusterv1.ClusterNameLabel: pool.ClusterName}
	switch target := pool.Object.(type) {
	case *clusterv1.MachineDeployment:
		own[clusterv1.MachineDeploymentNameLabel] = format.MustFormatValue(target.Name)
		return labels.Merge(target.Spec.Template.Labels, own)
	case *clusterv1.MachineSet:
		own[clusterv1.MachineSetNameLabel] = format.MustFormatValue(target.Name)
		return labels.Merge(target.Spec.Template.Labels, own)
	}
	return own
}
