// Package healthcheck knows how a MachineHealthCheck tells a dead host from a fault that all Nodes share.
package healthcheck

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/intstr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

const (
	// Limit is the share of a pool that may be unhealthy while Machines are still replaced. Cluster API
	// rounds it down, so it is never a whole pool, and it is the least that allows one Machine of two.
	// Any fixed number is the whole of a pool that has been scaled down to it.
	Limit = "50%"

	// LimitPatch is the merge patch that gives a check the Limit. A range would take precedence.
	LimitPatch = `{"spec":{"remediation":{"triggerIf":{"unhealthyInRange":null,"unhealthyLessThanOrEqualTo":"` + Limit + `"}}}}`
)

// ReplacesAll reports whether a check of so many Machines goes on replacing them when all are unhealthy.
func ReplacesAll(check *clusterv1.MachineHealthCheck, machines int) bool {
	trigger := check.Spec.Remediation.TriggerIf
	if trigger.UnhealthyInRange != "" {
		var least, most int
		_, err := fmt.Sscanf(trigger.UnhealthyInRange, "[%d-%d]", &least, &most)
		return err == nil && least <= machines && machines <= most
	}
	most, err := intstr.GetScaledValueFromIntOrPercent(intstr.ValueOrDefault(trigger.UnhealthyLessThanOrEqualTo, intstr.FromString("100%")), machines, false)
	return err == nil && machines <= most
}
