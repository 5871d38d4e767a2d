package integration

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

// templatePool is the name that the released template gives to the pool and its health check.
const templatePool = clusterName + "-" + poolName

// newCheckedSite has the released template, a Machine on each of so many hosts, and a spare that sleeps.
func newCheckedSite(t *testing.T, size int) (s *site, hosts []*host) {
	t.Helper()
	s = newBareSite(t)
	for i := range size {
		hosts = append(hosts, s.runningHost(fmt.Sprint(i)))
	}
	s.sleepingHost("spare")
	s.applyShipped("templates/cluster-template.yaml", "${KUBERNETES_VERSION/#v/version: v}", "")
	s.waitRunning(size)
	return s, hosts
}

// setUnhealthyTimeout with one second stands for the quarter of an hour that has to pass.
func (s *site) setUnhealthyTimeout(seconds int32) {
	s.t.Helper()
	check := &clusterv1.MachineHealthCheck{ObjectMeta: s.meta(templatePool)}
	s.change(check, func() {
		for i := range check.Spec.Checks.UnhealthyNodeConditions {
			check.Spec.Checks.UnhealthyNodeConditions[i].TimeoutSeconds = &seconds
		}
	})
}

// failAllNodes returns when Cluster API has found every Machine unhealthy for longer than the timeout.
func (s *site) failAllNodes(hosts []*host, faults sim.Faults) {
	s.t.Helper()
	for _, h := range hosts {
		h.SetFaults(faults)
	}
	for _, h := range hosts {
		s.Eventually(h.nodeReady).Should(BeFalse())
	}
	s.Eventually(s.remediationAllowed).Should(says("False/" + clusterv1.MachineHealthCheckTooManyUnhealthyReason))
	s.setUnhealthyTimeout(1)
	s.Eventually(s.machineConditions).WithArguments(clusterv1.MachineHealthCheckSucceededCondition).
		Should(HaveEach(says("False/" + clusterv1.MachineHealthCheckUnhealthyNodeReason)))
	s.Expect(s.machineConditions(clusterv1.MachineOwnerRemediatedCondition)).To(HaveEach(BeEmpty()))
}

func (s *site) remediationAllowed() string {
	return describe(get[clusterv1.MachineHealthCheck](s, s.name, templatePool).Status.Conditions, clusterv1.MachineHealthCheckRemediationAllowedCondition)
}

func (s *site) machineConditions(conditionType string) []string {
	var all []string
	for _, machine := range s.machines() {
		all = append(all, describe(machine.Status.Conditions, conditionType))
	}
	return all
}

// standingMachines names those that are not being deleted.
func (s *site) standingMachines() []string {
	var names []string
	for _, machine := range s.machines() {
		if machine.DeletionTimestamp.IsZero() {
			names = append(names, machine.Name)
		}
	}
	return names
}

// The simulation has this test too. Here it holds the released template to the real Cluster API.
func TestHealthCheckTakesOneAtATimeOfTheLastNodesToRecover(t *testing.T) {
	const hook = clusterv1.PreDrainDeleteHookAnnotationPrefix + "/test"
	s, hosts := newCheckedSite(t, 4)
	machines := s.standingMachines()
	// The hook makes a replacement outlast the recovery, as a drain and a shutdown do.
	s.kubectl("annotate", "machines", "--all", hook+"=slow")
	s.failAllNodes(hosts, sim.Faults{NodeNotReady: true})

	for _, h := range hosts[:2] {
		h.SetFaults(sim.Faults{})
	}
	s.Eventually(s.machineConditions).WithArguments(clusterv1.MachineOwnerRemediatedCondition).
		Should(ContainElement(says("False/" + clusterv1.MachineSetMachineRemediationDeferredReason)))
	s.Eventually(s.standingMachines).Should(HaveLen(3))

	for _, h := range hosts[2:] {
		h.SetFaults(sim.Faults{})
	}
	s.Eventually(s.machineConditions).WithArguments(clusterv1.MachineOwnerRemediatedCondition).
		Should(ConsistOf(BeEmpty(), BeEmpty(), BeEmpty(), says("False/"+clusterv1.MachineSetMachineRemediationMachineDeletingReason)))
	spared := s.standingMachines()
	s.Expect(machines).To(ContainElements(spared))
	s.kubectl("annotate", "machines", "--all", hook+"-")
	s.waitRunning(4)
	s.Expect(s.standingMachines()).To(ContainElements(spared))
}
