//go:build e2e && linux

package e2e

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/e2e/rack"
)

func TestMoveToAnotherManagementClusterSwitchesNothing(t *testing.T) {
	skipIfShort(t)
	onSite(t, func(s *site) {
		pool := s.adopt(workers, s.addHosts("host", 3, rack.HostOptions{}))
		s.plugin("retire host-3 --yes")
		pool.hosts = pool.hosts[:2]
		pool.awaitSize(2)
		s.home.Workstation.Run(`
			kubectl label nodes host-1 host-2 example.com/disk=ssd
			kubectl annotate nodes host-1 host-2 example.com/owner=ada
			kubectl taint nodes host-1 host-2 example.com/noisy:PreferNoSchedule`)
		pool.scale(1)
		awake, sleeper := pool.awake()[0], pool.asleep()[0]
		machines := pool.machineNames(s)
		s.plugin("limit --hosts 1")
		s.kubectl("wait powerlimits --all --for=condition=Met")

		saved := s.report()
		s.Expect(saved.Hosts).To(ContainElement(And(HaveField("Deleted", true), HaveField("Cycles", int64(1)))))

		hub := s.rack.StartCluster(rack.ClusterOptions{Name: "hub", Timing: rack.BriskTiming})
		hub.InstallProviders()
		// With the label, only the cluster's identity stands between the provider and the wrong Nodes.
		hub.Workstation.Run("kubectl create namespace " + namespace +
			" && kubectl label namespace " + namespace + " " + controlplanev1.AdoptLocalClusterLabel + "=true")

		s.switchesNothing(func() {
			s.step("clusterctl move", func() {
				s.shell().With("HUB=" + hub.Kubeconfig).Run(`clusterctl move -n "$NAMESPACE" --to-kubeconfig "$HUB"`)
				s.Expect(s.kubectl("get clusters,machines,powerhosts,powerhostrecords,powerpools,powerlimits --output=name")).To(BeEmpty())
				s.management = hub
			})
			s.step("source Local refuses the wrong cluster", func() {
				s.Eventually(func(g Gomega) []metav1.Condition {
					controlPlane := &controlplanev1.AdoptedControlPlane{}
					g.Expect(s.get(clusterName, controlPlane)).To(Succeed())
					return controlPlane.Status.Conditions
				}).Should(ContainElement(And(
					HaveField("Type", clusterv1.AvailableCondition),
					HaveField("Status", metav1.ConditionFalse),
					HaveField("Reason", controlplanev1.WrongClusterReason))))
			})
		})
		s.switchesNothing(func() {
			s.step("source Secret carries on", func() {
				s.adoptRemotely()
				pool.awaitSize(1)
			})
		})
		s.Expect(pool.machineNames(s)).To(ConsistOf(machines))

		s.Expect(s.report()).To(And(
			HaveField("Hosts", HaveLen(3)), HaveField("Total.Cycles", int64(2)), HaveField("Total.HoursAsleep", BeNumerically(">", saved.Total.HoursAsleep))))
		s.step("an uninstall in the old cluster spares the new one's token", func() {
			s.Expect(s.home.Workstation.Run("kubectl powerhost uninstall --yes")).To(ContainSubstring("its token and rights stay"))
		})
		s.step("the limit has moved too", func() {
			s.kubectl("wait powerlimits --all --for=condition=Met")
			s.plugin("limit --end")
		})
		s.step("the sleeping host wakes with its labels", func() { pool.scale(2) })
		node := s.node(s, sleeper)
		s.Expect(node.Labels).To(HaveKeyWithValue("example.com/disk", "ssd"))
		s.Expect(node.Annotations).To(HaveKeyWithValue("example.com/owner", "ada"))
		s.Expect(node.Spec.Taints).To(ContainElement(corev1.Taint{Key: "example.com/noisy", Effect: corev1.TaintEffectPreferNoSchedule}))

		s.step("the SSH Secret has moved too", func() { pool.scale(0) })
		s.Expect(awake.History()).To(HaveExactElements(rack.SwitchedOn, rack.ShutDown))
		s.Expect(sleeper.History()).To(HaveExactElements(rack.SwitchedOn, rack.ShutDown, rack.Woken, rack.ShutDown))
	})
}

// adoptRemotely points the control plane at a kubeconfig that has only the rights of the released workload-rbac.yaml.
func (s *site) adoptRemotely() {
	s.t.Helper()
	kubeconfig := s.home.Workstation.With("RELEASE=" + s.rack.Artifacts.Release).Run(`
		kubectl apply -f "$RELEASE/workload-rbac.yaml" >&2
		cp "$KUBECONFIG" limited
		kubectl -n kube-system wait secret/powerhost-workload-token --for=jsonpath='{.data.token}' >&2
		token=$(kubectl -n kube-system get secret/powerhost-workload-token --output=jsonpath='{.data.token}' | base64 -d)
		kubectl --kubeconfig=limited config set-credentials limited --token="$token" >&2
		kubectl --kubeconfig=limited config set-context --current --user=limited >&2
		kubectl --kubeconfig=limited config view --minify --raw`)
	s.shell().Write("home.kubeconfig", kubeconfig)
	s.kubectl("create secret generic home-admin --from-file=value=home.kubeconfig")
	s.kubectl(`patch adoptedcontrolplane/%s --type=merge --patch='{"spec":{"source":"Secret","kubeconfigRef":{"name":"home-admin"}}}'`, clusterName)
}
