package integration

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

// addUnlimitedHealthCheck adds the check that adopt printed before it set a limit, with seconds for its 15 minutes.
func (s *site) addUnlimitedHealthCheck() {
	s.create(&clusterv1.MachineHealthCheck{ObjectMeta: s.meta(poolName), Spec: clusterv1.MachineHealthCheckSpec{
		ClusterName: clusterName,
		Selector:    metav1.LabelSelector{MatchLabels: map[string]string{clusterv1.MachineDeploymentNameLabel: poolName}},
		Checks: clusterv1.MachineHealthCheckChecks{
			NodeStartupTimeoutSeconds: new(int32(0)),
			UnhealthyNodeConditions: []clusterv1.UnhealthyNodeCondition{
				{Type: corev1.NodeReady, Status: corev1.ConditionUnknown, TimeoutSeconds: new(int32(10))},
				{Type: corev1.NodeReady, Status: corev1.ConditionFalse, TimeoutSeconds: new(int32(10))},
			},
		},
	}})
}

// runShop spreads a Deployment evenly over the hosts, with a budget that lets one pod go at a time.
func (s *site) runShop(replicas int32) {
	name := metav1.ObjectMeta{Namespace: s.apps(), Name: "shop"}
	selector, template := s.appTemplate(name.Name)
	template.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
		MaxSkew: 1, TopologyKey: corev1.LabelHostname, LabelSelector: selector,
		WhenUnsatisfiable: corev1.DoNotSchedule, NodeTaintsPolicy: new(corev1.NodeInclusionPolicyHonor),
	}}
	s.create(&appsv1.Deployment{ObjectMeta: name, Spec: appsv1.DeploymentSpec{Replicas: &replicas, Selector: selector, Template: template}})
	s.create(&policyv1.PodDisruptionBudget{ObjectMeta: name, Spec: policyv1.PodDisruptionBudgetSpec{Selector: selector, MaxUnavailable: new(intstr.FromInt32(1))}})
}

// servingPods returns the site's pods that the host really runs, and that are Ready and not on their way out.
func (h *host) servingPods() (names []string) {
	pods := &corev1.PodList{}
	h.site.Expect(cached.List(h.site.ctx, pods, client.InNamespace(h.site.apps()))).To(Succeed())
	for _, pod := range pods.Items {
		for _, condition := range pod.Status.Conditions {
			if condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue && pod.DeletionTimestamp.IsZero() && h.Runs(&pod) {
				names = append(names, pod.Name)
			}
		}
	}
	return names
}

func TestPoolComesBackFromAPowerCutInWhichAHealthCheckDeletedEveryMachine(t *testing.T) {
	t.Parallel()
	// With two, a drain that evicts one pod of each host finishes on none of them.
	for _, podsEach := range []int32{1, 2} {
		t.Run(fmt.Sprintf("%d pods on each host", podsEach), func(t *testing.T) {
			startEarly(t)
			s := newSite(t)
			// As in a long outage, the time for a wake runs out while the power is off.
			hosts := []*host{s.sleepingHost("a", wakeSeconds(40)), s.sleepingHost("b", wakeSeconds(40)), s.sleepingHost("c", wakeSeconds(40))}
			s.addPool(3)
			s.waitRunning(3)
			s.addUnlimitedHealthCheck()
			for _, h := range hosts {
				s.Eventually(h.node).Should(HaveField("Spec.Taints", BeEmpty()))
			}
			s.runShop(3 * podsEach)
			for _, h := range hosts {
				s.Eventually(h.servingPods).Should(HaveLen(int(podsEach)))
			}

			for _, h := range hosts {
				h.die()
			}
			s.Eventually(s.machines).WithTimeout(outagePatience).Should(And(HaveLen(3), HaveEach(WithTransform(func(machine clusterv1.Machine) string {
				return conditions.GetMessage(&machine, clusterv1.MachineDeletingCondition)
			}, ContainSubstring("disruption budget")))))
			for _, h := range hosts {
				s.Eventually(h.packets).Should(BeNumerically(">", h.packets()), "%s is sent no wake signal", h.Name())
				s.Expect(h.ready()).To(HavePrefix("False/"))
			}

			t.Log("Power is back, and no firmware starts its host.")
			for _, h := range hosts {
				h.SetFaults(sim.Faults{})
			}
			s.Eventually(s.machines).WithTimeout(outagePatience).
				Should(And(HaveLen(3), HaveEach(And(HaveField("DeletionTimestamp", BeNil()), HaveField("Status.Phase", "Running")))))
			s.Eventually(func() (serving []string) {
				for _, h := range hosts {
					serving = append(serving, h.servingPods()...)
				}
				return serving
			}).Should(HaveLen(3 * int(podsEach)))
			for _, h := range hosts {
				s.Eventually(h.ready).Should(says("True/Awake"))
				s.Eventually(h.marks).Should(beOpenForPods)
				s.Expect(h.Stats()).To(And(HaveField("Boots", 2), HaveField("Shutdowns", 0)), "%s was cycled once more", h.Name())
			}
		})
	}
}
