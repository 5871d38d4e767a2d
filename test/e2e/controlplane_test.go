//go:build e2e && linux

package e2e

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/e2e/rack"
)

func TestKubeadmControlPlaneIsBuiltRolledAndHandedOn(t *testing.T) {
	skipIfShort(t)
	onKubeadmSite(t, func(s *site) {
		planes := s.addHosts("plane", 2, rack.HostOptions{Unjoined: true, Images: rack.ControlPlaneImages})
		worker := s.addHosts("worker", 1, rack.HostOptions{Unjoined: true})[0]
		old, spare := planes[0], planes[1]
		s.putToSleep(spare, worker)
		s.enrollUnjoined("control-plane", planes...)
		s.enrollUnjoined(workers, worker)
		s.patchHost(old, `{"priority":1}`)

		var first builtCluster
		s.step("a cluster comes up from the ClusterClass", func() {
			first = s.build("first", "topology", "CONTROL_PLANE_ENDPOINT_HOST="+s.rack.Balance(planes...))
			first.awaitOn(old, worker)
		})
		s.Expect(old.KubeadmCalls()).To(HaveExactElements("init"))
		s.Expect(worker.KubeadmCalls()).To(HaveExactElements("join"))
		s.Expect(spare.IsOn()).To(BeFalse())
		first.shell().Run("kubectl run web --image=" + rack.WorkloadImageName + " && kubectl wait --for=condition=Ready --timeout=3m pod/web")

		s.step("a rollout moves the control plane, and its old host is reset and sleeps", func() {
			s.kubectl(`patch "$(kubectl -n "$NAMESPACE" get kubeadmcontrolplanes -o name)" --type=merge --patch='{"spec":{"rollout":{"after":"%s"}}}'`,
				time.Now().UTC().Format(time.RFC3339))
			first.awaitOn(spare, worker)
			s.Eventually(func(g Gomega) {
				g.Expect(s.powerHost(g, old).Status).To(And(HaveField("State", infrav1.StateAsleep), HaveField("ClusterName", "")))
			}).Should(Succeed())
		})
		s.Expect(old.History()).To(HaveExactElements(rack.SwitchedOn, rack.ShutDown))
		s.Expect(old.KubeadmCalls()).To(HaveExactElements("init", "reset"))
		for _, file := range []string{"/var/lib/etcd/member", "/etc/kubernetes/pki/ca.key", "/etc/kubernetes/admin.conf"} {
			s.Expect(spare.HasFile(file)).To(BeTrue(), file)
			s.Expect(old.HasFile(file)).To(BeFalse(), file)
		}
		first.shell().Run("kubectl wait --for=condition=Ready pod/web")

		s.step("deleting the Cluster switches nothing off and frees its hosts", func() {
			s.switchesNothing(func() {
				s.kubectl("delete cluster/first --timeout=3m")
				for _, host := range s.hosts {
					s.Eventually(func(g Gomega) {
						g.Expect(s.powerHost(g, host).Status).To(And(HaveField("MachineName", ""), HaveField("ClusterName", "")))
					}).Should(Succeed(), host.Name)
				}
			})
		})
		s.Expect(spare.KubeadmCalls()).To(HaveExactElements("join"))
		s.Expect(worker.KubeadmCalls()).To(HaveExactElements("join"))

		s.step("a second cluster, from the plain template, resets and takes the freed hosts", func() {
			s.kubectl("label powerhost/%s --overwrite pool=freed", spare.Name)
			s.build("second", "kubeadm", "CONTROL_PLANE_POOL_NAME=freed", "CONTROL_PLANE_ENDPOINT_HOST="+spare.Address).awaitOn(spare, worker)
		})
		s.Expect(spare.KubeadmCalls()).To(HaveExactElements("join", "reset", "init"))
		s.Expect(worker.KubeadmCalls()).To(HaveExactElements("join", "reset", "join"))
		s.Expect(worker.SSH("grep -slx workload /proc/[0-9]*/comm || true")).To(BeEmpty(), "the first cluster's pod")
	})
}

// builtCluster is one that KubeadmControlPlane builds.
type builtCluster struct {
	site *site
	name string
}

// build applies a flavor of the released templates.
func (s *site) build(name, flavor string, variables ...string) builtCluster {
	s.t.Helper()
	s.shell().With(variables...).With("CLUSTER_NAME="+name, "FLAVOR="+flavor, "KUBERNETES_VERSION="+s.home.Version()).Run(`
		clusterctl generate cluster "$CLUSTER_NAME" --infrastructure powerhost --flavor "$FLAVOR" --target-namespace "$NAMESPACE" |
			kubectl apply -f -`)
	return builtCluster{site: s, name: name}
}

// shell is that of the cluster's administrator, once awaitOn has returned.
func (c builtCluster) shell() rack.Workstation {
	return c.site.shell().With("KUBECONFIG=" + c.name + ".kubeconfig")
}

// awaitOn waits until the Cluster is available, with one Machine for its control plane and one worker, and no other Node.
func (c builtCluster) awaitOn(plane, worker *rack.Host) {
	s := c.site
	s.t.Helper()
	s.Eventually(func(g Gomega) {
		machines := &clusterv1.MachineList{}
		g.Expect(s.management.Client.List(s.t.Context(), machines,
			client.InNamespace(namespace), client.MatchingLabels{clusterv1.ClusterNameLabel: c.name})).To(Succeed())
		isControlPlane := map[string]bool{}
		for _, machine := range machines.Items {
			g.Expect(meta.FindStatusCondition(machine.Status.Conditions, clusterv1.MachineReadyCondition)).To(haveStatusTrue(), machine.Name)
			_, isControlPlane[machine.Status.NodeRef.Name] = machine.Labels[clusterv1.MachineControlPlaneLabel]
		}
		g.Expect(isControlPlane).To(Equal(map[string]bool{plane.Name: true, worker.Name: false}))

		cluster := &clusterv1.Cluster{}
		g.Expect(s.get(c.name, cluster)).To(Succeed())
		g.Expect(cluster.Status.Initialization.ControlPlaneInitialized).To(HaveValue(BeTrue()))
		g.Expect(meta.FindStatusCondition(cluster.Status.Conditions, clusterv1.ClusterAvailableCondition)).To(haveStatusTrue())
		for _, host := range []*rack.Host{plane, worker} {
			g.Expect(s.powerHost(g, host).Status).To(And(HaveField("State", infrav1.StateAwake), HaveField("ClusterName", c.name)))
		}
	}, 2*patience).Should(Succeed())

	s.shell().With("NAME=" + c.name).Run(`clusterctl get kubeconfig -n "$NAMESPACE" "$NAME" >"$NAME.kubeconfig"`)
	s.Eventually(func(g Gomega) {
		nodes, err := c.shell().Try("kubectl get nodes -o jsonpath={.items[*].metadata.name}")
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(strings.Fields(nodes)).To(ConsistOf(plane.Name, worker.Name))
	}).Should(Succeed())
}
