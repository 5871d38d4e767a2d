//go:build e2e && linux

package rack

import (
	"net/http"
	"path/filepath"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/lab/kubebin"
)

const controlPlaneRole = "node-role.kubernetes.io/control-plane"

// Timing says how soon a cluster notices that a kubelet has stopped.
type Timing struct {
	// Lease is the kubelet's nodeLeaseDurationSeconds. It renews every quarter of that.
	Lease time.Duration
	// Grace is the controller manager's node-monitor-grace-period.
	Grace time.Duration
}

var (
	// DefaultTiming is that of Kubernetes.
	DefaultTiming = Timing{Lease: 40 * time.Second, Grace: 50 * time.Second}
	// BriskTiming shortens every shutdown and every death.
	BriskTiming = Timing{Lease: 16 * time.Second, Grace: 20 * time.Second}
)

// ClusterOptions describe a cluster.
type ClusterOptions struct {
	Name   string
	Timing Timing
	// Images are on the control plane's disk, besides those of Cluster API and the provider.
	Images []Image
	// Kubeadm lets kubeadm join hosts to it, and has InstallProviders install the kubeadm providers too.
	Kubeadm bool
}

// Cluster is a Kubernetes cluster with one control-plane Node.
type Cluster struct {
	// Client acts as an administrator.
	Client client.WithWatch
	// ControlPlane is the host that the managers run on, if they were installed before other hosts were added.
	ControlPlane *Host
	// Workstation is an administrator's.
	Workstation Workstation
	// Kubeconfig is the path of an administrator's kubeconfig that refers to no other file.
	Kubeconfig string
	// Address is the API server's on the LAN.
	Address string
	// ServiceAddress is the API server's for pods. As in real life, it is the same in every cluster.
	ServiceAddress string
	Timing         Timing

	rack      *Rack
	authority authority
	kubeadm   bool
}

// StartCluster returns a cluster whose control-plane Node is Ready.
func (r *Rack) StartCluster(opts ClusterOptions) *Cluster {
	r.t.Helper()
	c := &Cluster{
		rack:           r,
		Timing:         opts.Timing,
		kubeadm:        opts.Kubeadm,
		authority:      newAuthority(r.g),
		ServiceAddress: "10.96.0.1",
		Kubeconfig:     filepath.Join(r.sandbox.Dir, opts.Name+".kubeconfig"),
	}
	h := r.newHost(c, HostOptions{
		Name:  opts.Name + "-control-plane",
		Taint: &corev1.Taint{Key: controlPlaneRole, Effect: corev1.TaintEffectNoSchedule},
	})
	c.Address, c.ControlPlane = h.Address, h
	c.writeKubeconfig(c.Kubeconfig, adminUser)
	c.Workstation = c.newWorkstation(filepath.Join(r.sandbox.Dir, "homes", opts.Name))

	images := append([]Image{ClusterAPIImage, ProviderImage}, opts.Images...)
	if c.kubeadm {
		images = append(images, kubeadmBootstrapImage, kubeadmControlPlaneImage)
	}
	h.installNode(images)
	h.installTree("controlplane")
	h.attach(r.Artifacts.built("etcd"), "opt/bin/etcd")
	for _, program := range []kubebin.Program{kubebin.APIServer, kubebin.ControllerManager, kubebin.Scheduler} {
		h.attach(r.Artifacts.kubernetes[program], "opt/bin/"+string(program))
	}
	c.installCredentials(h.path("etc/kubernetes"))
	if c.kubeadm {
		h.installKubeadm()
	}
	h.SwitchOn()

	c.connect()
	c.AwaitReady(h)
	c.Workstation.Run("kubectl label node " + h.Name + " " + controlPlaneRole + "=")
	if c.kubeadm {
		c.welcomeKubeadm()
	}
	return c
}

// AddHosts installs and switches on workers, and returns when their Nodes are Ready. Unjoined ones have no Node.
func (c *Cluster) AddHosts(options ...HostOptions) []*Host {
	c.rack.t.Helper()
	var hosts []*Host
	for _, opts := range options {
		h := c.rack.newHost(c, opts)
		h.installNode(opts.Images)
		h.SwitchOn()
		hosts = append(hosts, h)
	}
	for _, h := range hosts {
		if h.unjoined {
			h.awaitInstalled()
		} else {
			c.AwaitReady(h)
		}
	}
	return hosts
}

// AwaitReady waits until the kubelet of the host's present boot reports its Node as Ready.
func (c *Cluster) AwaitReady(h *Host) {
	c.rack.t.Helper()
	limit := patience
	if _, virtual := h.board.(*virtualBoard); virtual {
		// At its first boot it unpacks its images, on an emulated processor.
		limit *= 3
	}
	c.rack.g.Eventually(func(g Gomega) {
		node := &corev1.Node{}
		g.Expect(c.Client.Get(c.rack.t.Context(), client.ObjectKey{Name: h.Name}, node)).To(Succeed())
		g.Expect(node.Status.NodeInfo.BootID).To(And(Not(BeEmpty()), Equal(h.BootID())))
		g.Expect(node.Status.Conditions).To(ContainElement(And(
			HaveField("Type", corev1.NodeReady), HaveField("Status", corev1.ConditionTrue))))
	}, limit, pollInterval).Should(Succeed(), "The logs of %s are in %s.", h.Name, c.rack.LogDir)
}

func (c *Cluster) connect() {
	g := c.rack.g
	config, err := clientcmd.BuildConfigFromFlags("", c.Kubeconfig)
	g.Expect(err).NotTo(HaveOccurred())
	config.QPS, config.Timeout = -1, time.Minute
	config.WarningHandler = rest.NoWarnings{}
	// The real machine's proxy, if it has one, is not on this LAN.
	config.Proxy = http.ProxyURL(nil)

	kinds := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(scheme.AddToScheme, clusterv1.AddToScheme, infrav1.AddToScheme, controlplanev1.AddToScheme)
	g.Expect(builder.AddToScheme(kinds)).To(Succeed())
	c.Client, err = client.NewWithWatch(config, client.Options{Scheme: kinds})
	g.Expect(err).NotTo(HaveOccurred())
}
