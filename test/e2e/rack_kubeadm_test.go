//go:build e2e && linux

package e2e

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/e2e/rack"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/e2e/sandbox"
)

// Here a person types kubeadm, which tells a fault of the rack from one of the provider.
func TestRackRunsKubeadm(t *testing.T) {
	skipIfShort(t)
	sandbox.Run(t, func(box sandbox.Sandbox) {
		g := NewWithT(t)
		r := rack.New(t, box)
		cluster := r.StartCluster(rack.ClusterOptions{Name: "home", Timing: rack.BriskTiming, Kubeadm: true})
		host := cluster.AddHosts(rack.HostOptions{Name: "host-1", Unjoined: true, Images: rack.ControlPlaneImages})[0]
		g.Expect(host.SSH("readlink -f $(command -v modprobe)")).To(HaveSuffix("/false"))

		host.SSH(cluster.ControlPlane.SSH("kubeadm token create --print-join-command --kubeconfig=/etc/kubernetes/admin.kubeconfig"))
		cluster.AwaitReady(host)
		r.Logf("kubeadm join is done")

		host.SSH("kubeadm reset --force")
		g.Expect(host.SSH("grep -slx kubelet /proc/[0-9]*/comm || true")).To(BeEmpty())
		r.Logf("kubeadm reset is done")

		host.SSH("kubeadm init --kubernetes-version=" + cluster.Version() + " --control-plane-endpoint=" + r.Balance(host))
		cluster.Workstation.Write("own.kubeconfig", host.SSH("cat /etc/kubernetes/admin.conf"))
		own := cluster.Workstation.With("KUBECONFIG=own.kubeconfig")
		own.Run("kubectl wait --for=condition=Ready --timeout=3m node/host-1")
		r.Logf("kubeadm init is done")

		// kubeadm's own configuration asks for systemd's cgroups.
		g.Expect(host.SSH("cat /var/lib/kubelet/config.yaml")).To(ContainSubstring("cgroupDriver: systemd"))
		g.Eventually(own.Try).WithArguments("kubectl get --raw /api/v1/nodes/host-1/proxy/configz").Should(And(
			ContainSubstring(`"cgroupDriver":"cgroupfs"`), ContainSubstring(`"cgroupsPerQOS":false`),
			ContainSubstring(`"oomScoreAdj":0`), ContainSubstring(`"makeIPTablesUtilChains":false`),
			ContainSubstring(`"KubeletInUserNamespace":true`), Not(ContainSubstring(`"enforceNodeAllocatable":["pods"]`))))
		g.Expect(host.KubeadmCalls()).To(HaveExactElements("join", "reset", "init"))
		g.Expect(host.Commands()).To(BeEmpty())
	})
}
