//go:build e2e && linux

package e2e

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/e2e/rack"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/e2e/sandbox"
)

// The names that the getting-started page uses too.
const (
	clusterName = "home"
	namespace   = "power"
	workers     = "workers"
)

// site is a rack with one cluster whose hosts the provider switches.
type site struct {
	*WithT
	t    *testing.T
	rack *rack.Rack
	// home is the cluster of the hosts.
	home *rack.Cluster
	// management is where Cluster API and the provider run: home, until they are moved.
	management *rack.Cluster
	hosts      []*rack.Host
}

// onBareSite runs a test on a cluster that has only its control plane.
func onBareSite(t *testing.T, opts rack.ClusterOptions, test func(*site)) {
	t.Helper()
	sandbox.Run(t, func(box sandbox.Sandbox) {
		s := &site{WithT: NewWithT(t), t: t, rack: rack.New(t, box)}
		opts.Name = clusterName
		s.home = s.rack.StartCluster(opts)
		s.management = s.home
		defer s.reportFailure()
		test(s)
		s.expectPromisesKept()
	})
}

// onSite runs a test on a cluster with the providers installed, and no host yet.
func onSite(t *testing.T, test func(*site), images ...rack.Image) {
	t.Helper()
	onSiteWith(t, rack.ClusterOptions{Timing: rack.BriskTiming, Images: images}, test)
}

// onKubeadmSite is onSite with the kubeadm providers too, and a cluster that kubeadm can join.
func onKubeadmSite(t *testing.T, test func(*site)) {
	t.Helper()
	onSiteWith(t, rack.ClusterOptions{Timing: rack.BriskTiming, Kubeadm: true}, test)
}

func onSiteWith(t *testing.T, opts rack.ClusterOptions, test func(*site)) {
	t.Helper()
	onBareSite(t, opts, func(s *site) {
		s.home.InstallProviders()
		s.home.Workstation.With("NAMESPACE="+namespace, "KEY="+s.rack.SSHKeyFile).Run(`
			kubectl create namespace "$NAMESPACE"
			kubectl label namespace "$NAMESPACE" powerhost.cluster.x-k8s.io/adopt-local-cluster=true
			kubectl -n "$NAMESPACE" create secret generic ssh --from-literal=username=root --from-file=ssh-privatekey="$KEY"`)
		test(s)
	})
}

// addHosts boots hosts named <prefix>-1 and up, each like the model.
func (s *site) addHosts(prefix string, count int, model rack.HostOptions) []*rack.Host {
	s.t.Helper()
	var options []rack.HostOptions
	for i := range count {
		model.Name = fmt.Sprintf("%s-%d", prefix, i+1)
		options = append(options, model)
	}
	hosts := s.home.AddHosts(options...)
	s.hosts = append(s.hosts, hosts...)
	return hosts
}

// shell is that of the management cluster's administrator.
func (s *site) shell() rack.Workstation {
	return s.management.Workstation.With("CLUSTER_NAME="+clusterName, "NAMESPACE="+namespace, "RELEASE="+s.rack.Artifacts.Release)
}

// kubectl acts on the namespace of the Cluster. The shell splits its arguments.
func (s *site) kubectl(format string, args ...any) string {
	s.t.Helper()
	return s.shell().Run(`kubectl -n "$NAMESPACE" ` + fmt.Sprintf(format, args...))
}

func (s *site) installPlugin() {
	s.t.Helper()
	s.shell().Run(`tar -C bin -xzf "$RELEASE"/../../plugin/*/kubectl-powerhost_*.tar.gz kubectl-powerhost`)
}

// plugin runs kubectl powerhost in the namespace of the Cluster, and returns all that it shows.
func (s *site) plugin(arguments string) string {
	s.t.Helper()
	s.installPlugin()
	return s.shell().Run(`exec 2>&1; kubectl powerhost -n "$NAMESPACE" ` + arguments)
}

// step logs how long a part of a test took.
func (s *site) step(name string, run func()) {
	s.t.Helper()
	began := time.Now()
	s.rack.Logf("STEP %s", name)
	run()
	s.rack.Logf("DONE %s (%.0fs)", name, time.Since(began).Seconds())
}
