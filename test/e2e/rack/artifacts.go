//go:build e2e && linux

package rack

import (
	"os/exec"
	"path/filepath"
	"runtime"

	. "github.com/onsi/gomega"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/lab/kubebin"
)

// Image is the path of an image's tarball, relative to the checkout.
type Image string

// The images that `make e2e` builds. The names inside those of the lab are localhost/<file>:e2e.
const (
	ProviderImage      Image = "bin/e2e/out/image-" + Image(runtime.GOARCH) + ".tar"
	ClusterAPIImage    Image = "bin/e2e/cluster-api.tar"
	AutoscalerImage    Image = "bin/e2e/cluster-autoscaler.tar"
	CSIImage           Image = "bin/e2e/csi.tar"
	MetricsServerImage Image = "bin/e2e/metrics-server.tar"
	LocalPathImage     Image = "bin/e2e/local-path-provisioner.tar"
	BusyboxImage       Image = "bin/e2e/busybox.tar"
	pauseImage         Image = "bin/e2e/pause.tar"
	workloadImage      Image = "bin/e2e/workload.tar"

	kubeadmBootstrapImage    Image = "bin/e2e/kubeadm-bootstrap.tar"
	kubeadmControlPlaneImage Image = "bin/e2e/kubeadm-controlplane.tar"
)

// ControlPlaneImages are what kubeadm needs on a host of a control plane, under the names that it asks for.
var ControlPlaneImages = []Image{
	"bin/e2e/k8s-kube-apiserver.tar", "bin/e2e/k8s-kube-controller-manager.tar", "bin/e2e/k8s-kube-scheduler.tar",
	"bin/e2e/k8s-etcd.tar", "bin/e2e/k8s-pause.tar",
}

// WorkloadImageName is an image on every host. A host notices when it is shut down under a container of it.
const WorkloadImageName = "localhost/workload:e2e"

// BusyboxImageName is the name inside BusyboxImage, which local-path-provisioner asks for. It runs sh, which has every applet.
const BusyboxImageName = "docker.io/library/busybox:latest"

// Artifacts says where the things that `make e2e` built and fetched are.
type Artifacts struct {
	// Checkout is the root of the repository.
	Checkout string
	// Release is the directory of this provider's version in the output of `make release`.
	Release string

	kubernetes kubebin.Paths
}

func findArtifacts(g *WithT) Artifacts {
	g.THelper()
	for _, program := range []string{
		"containerd", "ctr", "runc", "ip", "ssh-keygen", "/usr/sbin/sshd", "/usr/sbin/nft", "/usr/sbin/xtables-nft-multi",
		"/usr/lib/cni/bridge", "/usr/lib/cni/ptp", "/usr/lib/cni/host-local",
	} {
		g.Expect(exec.LookPath(program)).Error().NotTo(HaveOccurred(), "Install the packages that docs/development.md lists.")
	}
	g.Expect("/proc/sys/net/bridge").To(BeADirectory(), "flannel does not start without br_netfilter. Run `modprobe br_netfilter`.")

	const advice = "Run the tests with `make e2e`."
	// go test runs in the package's directory.
	checkout, err := filepath.Abs("../..")
	g.Expect(err).NotTo(HaveOccurred())
	kubernetes, err := kubebin.Find(kubebin.Kubelet, kubebin.Kubeadm)
	g.Expect(err).NotTo(HaveOccurred(), advice)
	releases, err := filepath.Glob(filepath.Join(checkout, "bin", "e2e", "out", "infrastructure-powerhost", "v*"))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(releases).To(HaveLen(1), advice)
	return Artifacts{Checkout: checkout, Release: releases[0], kubernetes: kubernetes}
}

func (a Artifacts) built(name string) string { return filepath.Join(a.Checkout, "bin", name) }
