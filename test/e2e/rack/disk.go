//go:build e2e && linux

package rack

import (
	"embed"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"text/template"

	. "github.com/onsi/gomega"
	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/lab/kubebin"
)

// commandLog is written by the script that stands in for systemctl.
const commandLog = "var/log/power.log"

// Every host's disk gets the tree "node", or a virtual one's "debian", a control plane's the tree "controlplane" too, and one with
// kubeadm the tree "kubeadm". Its pod network is the tree "flannel" or "ptp".
//
//go:embed node debian controlplane kubeadm flannel ptp
var trees embed.FS

// treeValues fill the templates in the trees.
type treeValues struct {
	Name, Address, Router     string
	PodNetwork, FixedPodRange string
	MAC                       net.HardwareAddr
	Taint                     *corev1.Taint
	Cluster                   *Cluster
	Uplink                    string
	BusyStatus, VLAN          int
	ReservedMemory            uint64
	Far, Unjoined             bool
}

// installNode makes the host a member of its cluster, or gives it kubeadm if it is to be unjoined.
func (h *Host) installNode(images []Image) {
	r := h.rack
	r.g.Expect(os.MkdirAll(h.disk, 0o750)).To(Succeed())
	r.g.Expect(unix.Mount("disk", h.disk, "tmpfs", 0, "mode=755")).To(Succeed())

	board, inNamespaces := h.board.(*namespaceBoard)
	if inNamespaces {
		h.installTree("node")
		r.write(h.path("etc/machine-id"), strings.ReplaceAll(newUUID(), "-", ""))
	}
	r.write(h.path("etc/ssh/authorized_keys"), r.read(r.SSHKeyFile+".pub"))
	r.generateSSHKey(h.path("etc/ssh/host_key"))
	if h.unjoined {
		r.g.Expect(os.RemoveAll(h.path("etc/kubernetes"))).To(Succeed())
		h.installFixedPodRange()
	} else {
		h.cluster.writeKubeconfig(h.path("etc/kubernetes/kubelet.kubeconfig"), nodeUser(h.Name))
		h.installFlannel()
	}

	h.attach(r.Artifacts.kubernetes[kubebin.Kubelet], "opt/bin/kubelet")
	for _, image := range append([]Image{pauseImage, workloadImage}, images...) {
		h.attach(filepath.Join(r.Artifacts.Checkout, string(image)), "opt/images/"+filepath.Base(string(image)))
	}

	logs := filepath.Join(r.LogDir, h.Name)
	r.g.Expect(os.MkdirAll(logs, 0o750)).To(Succeed())
	r.g.Expect(os.MkdirAll(h.path("var/log"), 0o750)).To(Succeed())
	r.g.Expect(unix.Mount(logs, h.path("var/log"), "", unix.MS_BIND, "")).To(Succeed())
	r.write(h.path(commandLog), "")
	if h.unjoined {
		h.installKubeadm()
	}
	if inNamespaces {
		board.awaitSuspendRequests()
	} else {
		h.installDebian()
	}
}

func (h *Host) installTree(name string) {
	values := treeValues{
		Name: h.Name, Address: h.Address, Router: h.lan.Router(), Far: h.lan == FarLAN, PodNetwork: podNetwork, FixedPodRange: h.fixedPodRange(),
		MAC: h.MAC, Taint: h.taint, Cluster: h.cluster, BusyStatus: busyStatus, Unjoined: h.unjoined, ReservedMemory: h.reservedMemory(),
	}
	if values.Uplink = "eth0"; h.stacked {
		values.Uplink, values.VLAN = "br0", stackedVLAN
	}
	h.rack.g.Expect(fs.WalkDir(trees, name, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		file, err := template.ParseFS(trees, path)
		if err != nil {
			return err
		}
		var content strings.Builder
		if err := file.Execute(&content, values); err != nil {
			return err
		}
		h.rack.write(h.path(strings.TrimPrefix(path, name)), content.String())
		return nil
	})).To(Succeed())
}

// reservedMemory is what the kubelet must leave out of the real machine's to arrive at the host's.
func (h *Host) reservedMemory() uint64 {
	if h.memory == 0 {
		return 0
	}
	var machine unix.Sysinfo_t
	h.rack.g.Expect(unix.Sysinfo(&machine)).To(Succeed())
	total := machine.Totalram * uint64(machine.Unit)
	h.rack.g.Expect(total).To(BeNumerically(">", h.memory), "the real machine's memory")
	return total - h.memory
}

// attach shows a large file on the disk without copying it.
func (h *Host) attach(source, target string) {
	g := h.rack.g
	h.rack.write(h.path(target), "")
	g.Expect(unix.Mount(source, h.path(target), "", unix.MS_BIND, "")).To(Succeed(), "%s is needed. Run the tests with `make e2e`.", source)
	g.Expect(unix.Mount("", h.path(target), "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_RDONLY, "")).To(Succeed())
}

func (h *Host) path(name string) string { return filepath.Join(h.disk, name) }
