//go:build e2e && linux

package rack

import (
	"crypto/x509"
	"fmt"
	"os"
	"path/filepath"
	"time"

	. "github.com/onsi/gomega"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/lab/kubebin"
)

// kubeadmLog is written by the script in front of kubeadm.
const kubeadmLog = "var/log/kubeadm.log"

const kubeadmConfig = `apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: %s
controlPlaneEndpoint: %s:443
`

func (h *Host) installKubeadm() {
	h.installTree("kubeadm")
	h.attach(h.rack.Artifacts.kubernetes[kubebin.Kubeadm], "opt/bin/kubeadm")
	h.rack.write(h.path(kubeadmLog), "")
}

// awaitInstalled waits for the first boot of an unjoined host, which imports its images.
func (h *Host) awaitInstalled() {
	h.rack.t.Helper()
	h.rack.g.Eventually(h.HasFile, patience, pollInterval).WithArguments("/var/images-imported").Should(BeTrue())
}

// welcomeKubeadm has kubeadm publish what `kubeadm join` reads, and allow bootstrap tokens to ask for certificates.
func (c *Cluster) welcomeKubeadm() {
	h := c.ControlPlane
	c.rack.write(h.path("etc/kubernetes/kubeadm.yaml"), fmt.Sprintf(kubeadmConfig, c.Version(), c.Address))
	c.writeKubeconfig(h.path("etc/kubernetes/admin.kubeconfig"), adminUser)
	h.SSH(`cd /etc/kubernetes && for phase in "upload-config all" bootstrap-token; do
		kubeadm init phase $phase --config=kubeadm.yaml --kubeconfig=admin.kubeconfig || exit
	done`)
	c.Workstation.Run("kubectl -n kube-system delete secrets --field-selector=type=bootstrap.kubernetes.io/token")
}

// Version is that of Kubernetes, which is the same throughout the rack.
func (c *Cluster) Version() string {
	return c.Workstation.Run("kubectl get node " + c.ControlPlane.Name + " -o jsonpath={.status.nodeInfo.kubeletVersion}")
}

// KubeadmCalls returns the first argument of each call of kubeadm so far, whatever came of it.
func (h *Host) KubeadmCalls() []string { return h.lines(kubeadmLog) }

// ExpireKubeletCertificate does to a host that kubeadm joined what a year of sleep would.
func (h *Host) ExpireKubeletCertificate() {
	r := h.rack
	r.t.Helper()
	r.g.Expect(h.IsOn()).To(BeFalse(), "A running kubelet renews its certificate.")
	// The link is absolute, so it must not be followed from out here.
	const dir = "var/lib/kubelet/pki"
	target, err := os.Readlink(filepath.Join(h.path(dir), "kubelet-client-current.pem"))
	r.g.Expect(err).NotTo(HaveOccurred())
	expired := h.cluster.authority.issueUntil(time.Now().Add(-time.Second), &x509.Certificate{Subject: nodeUser(h.Name)})
	r.write(filepath.Join(h.path(dir), filepath.Base(target)), string(expired.certificate)+string(expired.key))
}

// HasFile reports whether the host's disk has a file, be the host on or off.
func (h *Host) HasFile(name string) bool {
	_, err := os.Lstat(h.path(name))
	return err == nil
}
