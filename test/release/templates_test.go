package release

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/lab"
)

// No test creates this host where a manager would see it.
var exampleHost = []string{"CLUSTER_NAME=home", "HOST_NAME=gpu-1", "HOST_ADDRESS=127.0.0.1", "HOST_MAC=00:11:22:33:44:55"}

// generateCluster renders a flavor of the cluster template; the empty one adopts the local cluster.
func generateCluster(t *testing.T, name, namespace, flavor string, variables ...string) string {
	t.Helper()
	return clusterctl(t).with(variables...).must(t, "generate", "cluster", name, provider, "--target-namespace", namespace, "--flavor", flavor)
}

func TestClusterTemplateSuitsHostsThatAreAlreadyMembers(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	all := decode(t, generateCluster(t, "home", "default", ""))
	g.Expect(all.kinds()).To(Equal([]string{
		"Cluster", "AdoptedControlPlane", "PowerCluster", "PowerMachineTemplate", "MachineDeployment", "MachineHealthCheck", "PowerPool",
	}))

	pool := only[clusterv1.MachineDeployment](t, all, "MachineDeployment")
	g.Expect(pool.Name).To(Equal("home-workers"))
	g.Expect(pool.Spec.Replicas).To(BeNil())
	g.Expect(pool.Spec.Template.Spec.Version).To(BeEmpty())
	g.Expect(pool.Spec.Template.Spec.Bootstrap.DataSecretName).To(HaveValue(BeEmpty()))
	g.Expect(pool.Spec.Rollout.Strategy.RollingUpdate.MaxSurge).To(HaveValue(Equal(intstr.FromInt32(0))))
	g.Expect(pool.Spec.Rollout.Strategy.RollingUpdate.MaxUnavailable).To(HaveValue(Equal(intstr.FromInt32(1))))

	checks := only[clusterv1.MachineHealthCheck](t, all, "MachineHealthCheck").Spec.Checks
	g.Expect(checks.NodeStartupTimeoutSeconds).To(HaveValue(BeZero()))
	g.Expect(checks.UnhealthyNodeConditions).To(HaveEach(HaveField("TimeoutSeconds", HaveValue(BeEquivalentTo(900)))))
}

func TestPoolVariablesReachEveryObjectOfThePool(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	manifest := generateCluster(t, "home", "default", "", "POOL_NAME=gpu", "POOL_SCALING=Autoscaler", "KUBERNETES_VERSION=v1.34.3+k3s1")
	g.Expect(manifest).NotTo(ContainSubstring("workers"))

	all := decode(t, manifest)
	host := only[infrav1.PowerHost](t, decode(t, generateYAML(t, "host.yaml", slices.Concat(exampleHost, []string{"POOL_NAME=gpu"})...)), "PowerHost")
	g.Expect(only[infrav1.PowerMachineTemplate](t, all, "PowerMachineTemplate").Spec.Template.Spec.HostSelector.MatchLabels).To(Equal(host.Labels))
	pool := only[infrav1.PowerPool](t, all, "PowerPool").Spec
	g.Expect(pool.Scaling).To(BeEquivalentTo("Autoscaler"))
	target := only[clusterv1.MachineDeployment](t, all, "MachineDeployment")
	g.Expect(pool.TargetRef.Name).To(Equal(target.Name))
	g.Expect(target.Spec.Template.Spec.Version).To(Equal("v1.34.3+k3s1"))
}

func TestRemoteTemplateDiffersOnlyInItsSource(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	const kind = controlplanev1.AdoptedControlPlaneKind
	local, remote := decode(t, generateCluster(t, "home", "default", "")), decode(t, generateCluster(t, "home", "default", "remote"))
	g.Expect(remote.without(kind)).To(BeComparableTo(local.without(kind)))
	g.Expect(only[controlplanev1.AdoptedControlPlane](t, remote, kind).Spec.KubeconfigRef).
		To(Equal(controlplanev1.KubeconfigReference{Name: "home-admin", Key: "value"}))

	renamed := decode(t, generateCluster(t, "home", "default", "remote", "KUBECONFIG_SECRET=talos", "KUBECONFIG_SECRET_KEY=config"))
	g.Expect(only[controlplanev1.AdoptedControlPlane](t, renamed, kind).Spec.KubeconfigRef).
		To(Equal(controlplanev1.KubeconfigReference{Name: "talos", Key: "config"}))
}

func TestHostTemplateNamesWhatIsMissing(t *testing.T) {
	t.Parallel()
	NewWithT(t).Expect(clusterctl(t).run(t.Context(), "generate", "yaml", "--from", releaseFile("host.yaml"))).Error().
		To(MatchError(ContainSubstring("[CLUSTER_NAME, HOST_ADDRESS, HOST_MAC, HOST_NAME]")))
}

func TestRemoteClusterGrantsWhatTheLocalOneDoes(t *testing.T) {
	t.Parallel()
	local := decode(t, readFile(t, filepath.Join(checkout, "config", "rbac", "workload.yaml")))
	remote := decode(t, readFile(t, releaseFile("workload-rbac.yaml")))
	NewWithT(t).Expect(only[rbacv1.ClusterRole](t, remote, "ClusterRole").Rules).To(Equal(only[rbacv1.ClusterRole](t, local, "ClusterRole").Rules))
}

func TestTemplatesInAManagementCluster(t *testing.T) {
	t.Parallel()
	c := startCluster(t, lab.Options{})
	NewWithT(t).Expect(c.StartManager(t.Context(), lab.ManagerOptions{})).Error().NotTo(HaveOccurred())
	expectAdopted := func(t *testing.T, namespace string) {
		t.Helper()
		for _, condition := range []string{"InfrastructureReady", "ControlPlaneAvailable", "RemoteConnectionProbe"} {
			NewWithT(t).Eventually(c.get(t, "cluster/home", "--namespace", namespace, `--output=jsonpath={.status.conditions[?(@.type=="`+condition+`")]}`)).
				Should(ContainSubstring(`"status":"True"`), condition)
		}
	}

	t.Run("the local cluster is adopted", func(t *testing.T) {
		g := NewWithT(t)
		c.createNamespace(t, "local", controlplanev1.AdoptLocalClusterLabel+"=true")
		manifest := generateCluster(t, "home", "local", "")
		c.apply(t, "local", manifest)
		c.apply(t, "local", generateYAML(t, "drain-rule.yaml", "CLUSTER_NAME=home"))
		expectAdopted(t, "local")
		g.Expect(c.kubectl(t, "", "get", "machinedeployment/home-workers", "--namespace=local", "--output=jsonpath={.spec.template.spec.version}")).To(BeEmpty())

		c.kubectl(t, "", "scale", "machinedeployment/home-workers", "--namespace=local", "--replicas=3")
		g.Eventually(c.get(t, "machinehealthcheck/home-workers", "--namespace=local", "--output=jsonpath={.status.expectedMachines}")).Should(Equal("3"))

		for _, flag := range []string{"--server-side=false", "--server-side=true"} {
			c.apply(t, "local", manifest, flag)
			g.Expect(c.kubectl(t, "", "get", "machinedeployment/home-workers", "--namespace=local", "--output=jsonpath={.spec.replicas}")).
				To(Equal("3"), "after apply %s", flag)
		}
	})

	t.Run("a remote cluster is adopted with the token of workload-rbac.yaml", func(t *testing.T) {
		remote := startCluster(t, lab.Options{WithoutClusterAPI: true})
		remote.apply(t, "kube-system", readFile(t, releaseFile("workload-rbac.yaml")))
		c.createNamespace(t, "remote")
		c.kubectl(t, "", "create", "secret", "generic", "home-admin", "--namespace=remote", "--from-file=value="+workloadKubeconfig(t, remote))
		c.apply(t, "remote", generateCluster(t, "home", "remote", "remote"), "--server-side")
		expectAdopted(t, "remote")
	})

	t.Run("the kubeadm flavors fit the schemas of the kubeadm providers", func(t *testing.T) {
		module := program{path: "go", dir: checkout, env: os.Environ()}.must(t, "list", "-m", "-f", "{{.Dir}}", "sigs.k8s.io/cluster-api")
		for _, role := range []string{"bootstrap", "controlplane"} {
			crds := "--filename=" + filepath.Join(strings.TrimSpace(module), role, "kubeadm", "config", "crd", "bases")
			c.kubectl(t, "", "create", crds)
			c.kubectl(t, "", "wait", "--for=condition=Established", crds)
		}
		for _, flavor := range []string{"kubeadm-join", "kubeadm"} {
			c.apply(t, "default", generateKubeadm(t, flavor), "--server-side", "--dry-run=server")
		}
	})

	t.Run("a host to join needs no Cluster", func(t *testing.T) {
		NewWithT(t).Expect(c.apply(t, "default", generateYAML(t, "host-join.yaml", exampleHost...), "--dry-run=server", "--output=jsonpath={.spec.join}")).To(Equal("{}"))
	})

	t.Run("values that YAML could take for numbers or booleans stay strings", func(t *testing.T) {
		for _, word := range []string{"123", "1e3", "on", "null"} {
			variables := []string{"CLUSTER_NAME=" + word, "POOL_NAME=" + word, "NAMESPACE=default", "KUBECONFIG_SECRET=" + word}
			c.apply(t, "default", generateCluster(t, word, "default", "remote", variables...), "--dry-run=server")
			c.apply(t, "default", generateYAML(t, "drain-rule.yaml", variables...), "--dry-run=server")

			for _, mac := range []string{"001122334455", "10:11:22:33:44:55"} {
				host := generateYAML(t, "host.yaml", slices.Concat(variables, []string{"HOST_NAME=" + word, "HOST_ADDRESS=::1", "HOST_MAC=" + mac, "SSH_SECRET=" + word})...)
				NewWithT(t).Expect(c.apply(t, "default", host, "--dry-run=server",
					"--output=jsonpath={.metadata.name} {.metadata.labels.pool} {.spec.address} {.spec.power.wakeOnLAN.macAddress}")).
					To(Equal(word + " " + word + " ::1 " + mac))
			}
		}
	})
}

// workloadKubeconfig returns the path of a kubeconfig made from the Secret of workload-rbac.yaml.
func workloadKubeconfig(t *testing.T, c cluster) string {
	t.Helper()
	g := NewWithT(t)
	read := func(key string) []byte {
		get := c.get(t, "secret/powerhost-workload-token", "--namespace=kube-system", "--output=jsonpath={.data."+key+"}")
		g.Eventually(get).ShouldNot(BeEmpty())
		encoded, err := get()
		g.Expect(err).NotTo(HaveOccurred())
		value, err := base64.StdEncoding.DecodeString(encoded)
		g.Expect(err).NotTo(HaveOccurred())
		return value
	}
	path := filepath.Join(t.TempDir(), "kubeconfig")
	g.Expect(clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"home": {Server: c.Config.Host, CertificateAuthorityData: read(`ca\.crt`)}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"home": {Token: string(read("token"))}},
		Contexts:       map[string]*clientcmdapi.Context{"home": {Cluster: "home", AuthInfo: "home"}},
		CurrentContext: "home",
	}, path)).To(Succeed())
	return path
}
