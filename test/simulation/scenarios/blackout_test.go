package scenarios

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	. "github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/hardware"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

// servingPodsOf counts the pods that the hosts really run, and that are Ready and not on their way out.
func servingPodsOf(s *Site, hosts ...*Host) (serving int) {
	for _, h := range hosts {
		for _, pod := range s.Store.PodsOn(h.Name()) {
			if kube.PodReady(pod) && pod.DeletionTimestamp == nil && h.Runs(pod) {
				serving++
			}
		}
	}
	return serving
}

func TestPoolComesBackFromAPowerCutInWhichAHealthCheckDeletedEveryMachine(t *testing.T) {
	// With two, a drain that evicts one pod of each host finishes on none of them.
	for _, podsEach := range []int32{1, 2} {
		t.Run(fmt.Sprintf("%d pods on each host", podsEach), func(t *testing.T) {
			Run(t, Options{}, func(s *Site) {
				hosts := []*Host{s.SleepingHost("a"), s.SleepingHost("b"), s.SleepingHost("c")}
				s.AddPool(3)
				s.WaitRunning(3)
				check := s.AddHealthCheck(PoolName, 900)
				s.Change(check, func() { check.Spec.Remediation.TriggerIf.UnhealthyLessThanOrEqualTo = nil })
				for _, h := range hosts {
					s.Eventually(h.Node).Should(HaveField("Spec.Taints", BeEmpty()))
				}
				shop := s.AddApp("shop", 3*podsEach, "500m")
				// Kubernetes itself evicts nothing while most Nodes of a small cluster are down.
				s.Change(shop, func() {
					shop.Spec.Template.Spec.Tolerations = []corev1.Toleration{{Key: corev1.TaintNodeUnreachable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute}}
				})
				s.AddBudget("shop", 3*podsEach-1)
				for _, h := range hosts {
					s.Eventually(func() int { return servingPodsOf(s, h) }).Should(BeEquivalentTo(podsEach))
				}

				for _, h := range hosts {
					failPowerSupply(h)
				}
				heldByTheBudget := And(HaveLen(3), HaveEach(WithTransform(func(machine clusterv1.Machine) string {
					return Condition(machine.Status.Conditions, clusterv1.MachineDeletingCondition)
				}, Says("True/"+clusterv1.MachineDeletingDrainingNodeReason))))
				s.Eventually(s.Machines).Should(heldByTheBudget)
				s.Consistently(s.Machines).Should(heldByTheBudget)
				for _, h := range hosts {
					s.Eventually(h.Packets).Should(BeNumerically(">", h.Packets()), "%s is sent no wake signal", h.Name())
					s.Expect(h.Ready()).To(HavePrefix("False/"))
				}

				// Power is back, and no firmware starts its host.
				for _, h := range hosts {
					h.SetFaults(hardware.Faults{})
				}
				s.WaitRunning(3)
				s.Eventually(func() int { return servingPodsOf(s, hosts...) }).Should(BeEquivalentTo(3 * podsEach))
				for _, h := range hosts {
					s.Eventually(h.Ready).Should(Says("True/Awake"))
					s.Eventually(h.Marks).Should(BeEmpty())
					s.Expect(h.Stats()).To(And(HaveField("Boots", 2), HaveField("Shutdowns", 0)), "%s was cycled once more", h.Name())
				}
			})
		})
	}
}
