package scenarios

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	. "github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/hardware"
)

// readReleasedTemplate fills object from the document of its kind, with every variable at its default.
func readReleasedTemplate(s *Site, kind string, object client.Object) {
	s.T.Helper()
	text, err := os.ReadFile("../../../templates/cluster-template.yaml")
	s.Expect(err).NotTo(HaveOccurred())
	documents := strings.Split(os.Expand(string(text), func(variable string) string {
		_, value, _ := strings.Cut(variable, ":=")
		return value
	}), "\n---\n")
	i := slices.IndexFunc(documents, func(document string) bool { return strings.Contains(document, "\nkind: "+kind+"\n") })
	s.Expect(i).NotTo(Equal(-1), "the template has no %s", kind)
	s.Expect(yaml.Unmarshal([]byte(documents[i]), object)).To(Succeed())
}

// checkedPool has the released template's remediation, a Machine on each of its hosts, and a spare that sleeps.
type checkedPool struct {
	*Site
	hosts []*Host
	spare *Host
}

func addCheckedPool(s *Site, size int32) *checkedPool {
	s.T.Helper()
	p := &checkedPool{Site: s}
	for i := range size {
		p.hosts = append(p.hosts, s.RunningHost(fmt.Sprint(i)))
	}
	p.spare = s.SleepingHost("spare")
	s.AddPool(size)
	released, pool := &clusterv1.MachineDeployment{}, &clusterv1.MachineDeployment{ObjectMeta: s.Meta(PoolName)}
	readReleasedTemplate(s, "MachineDeployment", released)
	s.Change(pool, func() { pool.Spec.Remediation = released.Spec.Remediation })
	check := &clusterv1.MachineHealthCheck{}
	readReleasedTemplate(s, "MachineHealthCheck", check)
	check.ObjectMeta, check.Spec.ClusterName, check.Spec.Selector.MatchLabels[clusterv1.MachineDeploymentNameLabel] = s.Meta(PoolName), ClusterName, PoolName
	s.Create(check)
	s.WaitRunning(int(size))
	return p
}

// failAllNodes returns when Cluster API has found every Machine unhealthy for longer than the timeout.
func (p *checkedPool) failAllNodes(faults hardware.Faults) {
	p.T.Helper()
	for _, h := range p.hosts {
		h.SetFaults(faults)
	}
	p.Eventually(p.machineConditions).WithArguments(clusterv1.MachineHealthCheckSucceededCondition).WithPolling(5 * time.Second).
		Should(HaveEach(Says("False/" + clusterv1.MachineHealthCheckUnhealthyNodeReason)))
	check := Get[clusterv1.MachineHealthCheck](p.Site, Namespace, PoolName)
	p.Expect(Condition(check.Status.Conditions, clusterv1.MachineHealthCheckRemediationAllowedCondition)).
		To(Says("False/" + clusterv1.MachineHealthCheckTooManyUnhealthyReason))
}

func (p *checkedPool) machineConditions(conditionType string) []string {
	var all []string
	for _, machine := range p.Machines() {
		all = append(all, Condition(machine.Status.Conditions, conditionType))
	}
	return all
}

// standingMachines names those that are not being deleted.
func (p *checkedPool) standingMachines() []string {
	var names []string
	for _, machine := range p.Machines() {
		if machine.DeletionTimestamp.IsZero() {
			names = append(names, machine.Name)
		}
	}
	return names
}

func TestHealthCheckReplacesNoneInAFaultThatAllNodesShare(t *testing.T) {
	for name, tc := range map[string]struct {
		size   int32
		faults hardware.Faults
	}{
		"one that is silent":       {1, hardware.Faults{NoKubelet: true}},
		"two that are not Ready":   {2, hardware.Faults{NodeNotReady: true}},
		"three that are not Ready": {3, hardware.Faults{NodeNotReady: true}},
	} {
		t.Run(name, func(t *testing.T) {
			Run(t, Options{}, func(s *Site) {
				p := addCheckedPool(s, tc.size)
				machines := p.standingMachines()
				p.failAllNodes(tc.faults)
				s.Consistently(p.standingMachines).Should(ConsistOf(machines))
				s.Expect(p.machineConditions(clusterv1.MachineOwnerRemediatedCondition)).To(HaveEach(BeEmpty()))
				s.Expect(p.spare.Packets()).To(BeZero())
				for _, h := range p.hosts {
					s.Expect(h.Stats()).To(And(HaveField("Boots", 1), HaveField("Shutdowns", 0)))
				}
			})
		})
	}
}

func TestHealthCheckHasASpareTakeOverFromOneDeadHost(t *testing.T) {
	for _, size := range []int32{2, 3} {
		t.Run(fmt.Sprint("of ", size), func(t *testing.T) {
			Run(t, Options{}, func(s *Site) {
				p := addCheckedPool(s, size)
				dead, survivor := p.hosts[0], p.hosts[1]
				s.Eventually(survivor.MachineName).ShouldNot(BeEmpty())
				machine := survivor.MachineName()
				failPowerSupply(dead)
				s.Consistently(p.spare.Packets).WithTimeout(15 * time.Minute).Should(BeZero())
				s.Eventually(p.spare.MachineName).WithTimeout(AWhile).ShouldNot(BeEmpty())
				s.WaitRunning(int(size))
				s.Expect(s.Powered()).To(And(HaveLen(int(size)), ContainElement(p.spare.Name())))
				s.Expect(survivor.MachineName()).To(Equal(machine))
			})
		})
	}
}

func TestHealthCheckTakesOneAtATimeOfTheLastNodesToRecover(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		const hook = clusterv1.PreDrainDeleteHookAnnotationPrefix + "/test"
		p := addCheckedPool(s, 4)
		machines := p.standingMachines()
		// The hook makes a replacement outlast the recovery, as a drain and a shutdown do.
		for _, machine := range s.Machines() {
			s.Change(&machine, func() { metav1.SetMetaDataAnnotation(&machine.ObjectMeta, hook, "slow") })
		}
		p.failAllNodes(hardware.Faults{NodeNotReady: true})

		for _, h := range p.hosts[:2] {
			h.SetFaults(hardware.Faults{})
		}
		s.Eventually(p.machineConditions).WithArguments(clusterv1.MachineOwnerRemediatedCondition).
			Should(ContainElement(Says("False/" + clusterv1.MachineSetMachineRemediationDeferredReason)))
		s.Consistently(p.standingMachines).Should(HaveLen(3))

		for _, h := range p.hosts[2:] {
			h.SetFaults(hardware.Faults{})
		}
		s.Eventually(p.machineConditions).WithArguments(clusterv1.MachineOwnerRemediatedCondition).
			Should(ConsistOf(BeEmpty(), BeEmpty(), BeEmpty(), Says("False/"+clusterv1.MachineSetMachineRemediationMachineDeletingReason)))
		spared := p.standingMachines()
		s.Expect(machines).To(ContainElements(spared))
		for _, machine := range s.Machines() {
			s.Change(&machine, func() { delete(machine.Annotations, hook) })
		}
		s.WaitRunning(4)
		s.Expect(p.standingMachines()).To(ContainElements(spared))
	})
}
