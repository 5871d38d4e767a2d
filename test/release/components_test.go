package release

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/lab"
)

const provider = "--infrastructure=powerhost:" + defaultVersion

func TestComponentsAreTheKustomization(t *testing.T) {
	t.Parallel()
	got := decode(t, generateYAML(t, "infrastructure-components.yaml"))
	want := kustomized(t).withImage(t, defaultImage+":"+defaultVersion)
	NewWithT(t).Expect(got.byName()).To(BeComparableTo(want.byName()))
}

func TestComponentsHoldEveryCRD(t *testing.T) {
	t.Parallel()
	crds := decode(t, generateYAML(t, "infrastructure-components.yaml")).ofKind("CustomResourceDefinition")
	NewWithT(t).Expect(len(crds)).To(Equal(len(namesIn(t, filepath.Join(checkout, "config", "crd", "bases")))), //nolint:ginkgolinter // HaveLen would print every CRD.
		"config/crd/kustomization.yaml must list every file in config/crd/bases")
}

func TestHostNetworkIsOnUnlessTurnedOff(t *testing.T) {
	t.Parallel()
	for variable, want := range map[string]bool{
		"UNRELATED=false":              true,
		"POWERHOST_HOST_NETWORK=":      true,
		"POWERHOST_HOST_NETWORK=true":  true,
		"POWERHOST_HOST_NETWORK=false": false,
	} {
		t.Run(variable, func(t *testing.T) {
			components := decode(t, clusterctl(t).with(variable).must(t, "generate", "provider", provider))
			NewWithT(t).Expect(podOf(t, components).HostNetwork).To(Equal(want))
		})
	}
}

func TestComponentsCanBeReadWithoutSubstitution(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	g.Expect(clusterctl(t).must(t, "generate", "provider", provider, "--describe")).
		To(ContainSubstring("Variables:\n  - POWERHOST_HOST_NETWORK\nImages:\n  - " + defaultImage + ":" + defaultVersion + "\n"))
	g.Expect(podOf(t, decode(t, clusterctl(t).must(t, "generate", "provider", provider, "--raw"))).HostNetwork).To(BeTrue())
}

const schemalessCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[4]s.%[1]s}
spec:
  group: %[1]s
  scope: Namespaced
  names: {kind: %[3]s, plural: %[4]s}
  versions:
  - name: %[2]s
    served: true
    storage: true
    schema:
      openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
`

// installPrerequisites adds the kinds by which clusterctl recognizes cert-manager and Cluster API.
func installPrerequisites(t *testing.T, c cluster) {
	t.Helper()
	c.createNamespace(t, "cert-manager")
	for _, kind := range []schema.GroupVersionKind{
		{Group: "cert-manager.io", Version: "v1", Kind: "Issuer"},
		{Group: "cert-manager.io", Version: "v1", Kind: "Certificate"},
		clusterv1.GroupVersion.WithKind(clusterv1.ClusterKind),
	} {
		plural := strings.ToLower(kind.Kind) + "s"
		c.kubectl(t, fmt.Sprintf(schemalessCRD, kind.Group, kind.Version, kind.Kind, plural), "create", "--filename=-")
		NewWithT(t).Eventually(c.get(t, plural+"."+kind.Group)).Should(BeEmpty())
	}
}

func TestClusterctlInstallsUpgradesAndDeletes(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	c := startCluster(t, lab.Options{WithoutClusterAPI: true})
	installPrerequisites(t, c)
	ctl := clusterctl(t).with("KUBECONFIG=" + c.Kubeconfig)
	providers := []string{"--core=cluster-api:" + coreVersion, "--bootstrap=-", "--control-plane=-", provider}
	pods := func(namespace string) func() (string, error) {
		return c.get(t, "pods", "--namespace", namespace, "--output=jsonpath={range .items[*]}{.spec.containers[0].image} {.spec.hostNetwork}{end}")
	}

	g.Expect(ctl.must(t, append([]string{"init", "list-images"}, providers...)...)).To(Equal(defaultImage + ":" + defaultVersion + "\n"))

	ctl.must(t, append([]string{"init"}, providers...)...)
	g.Eventually(pods("powerhost-system")).Should(Equal(defaultImage + ":" + defaultVersion + " true"))
	g.Expect(c.kubectl(t, "", "get", "pods", "--namespace=powerhost-system", "--output=jsonpath={.items[*].spec.containers[*].ports[*].hostPort}")).
		To(Equal("19440 19443"), "the scheduler keeps two managers apart only if it knows their ports")

	ctl.must(t, "upgrade", "apply", "--infrastructure=powerhost:"+nextVersion)
	g.Eventually(pods("powerhost-system")).Should(Equal(nextImage + ":" + nextVersion + " true"))

	ctl.must(t, "delete", "--infrastructure=powerhost")
	g.Eventually(c.providerObjects(t)).Should(BeEmpty())
	g.Expect(c.kubectl(t, "", "get", "crd", "--output=name")).To(ContainSubstring("powerhostrecords"))

	// clusterctl tries cert-manager out in this namespace, which it deleted without waiting.
	g.Eventually(c.get(t, "namespace", "cert-manager-test", "--ignore-not-found")).Should(BeEmpty())
	ctl.must(t, "init", provider, "--bootstrap=-", "--control-plane=-", "--target-namespace=elsewhere")
	g.Eventually(pods("elsewhere")).Should(Equal(defaultImage + ":" + defaultVersion + " true"))
	g.Expect(c.kubectl(t, "", "get", "namespace", "elsewhere", "--show-labels")).To(ContainSubstring("pod-security.kubernetes.io/enforce=privileged"))
	expectRightsIn(t, c, "elsewhere")
}

// expectRightsIn checks each of the three bindings of an installation in a namespace other than the default one.
func expectRightsIn(t *testing.T, c cluster, namespace string) {
	t.Helper()
	g := NewWithT(t)
	manager := namespace + ":powerhost-manager"
	g.Expect(c.can(t, manager, "watch", "powerhosts", "--all-namespaces")).To(Equal("yes\n"))
	g.Expect(c.can(t, manager, "create", "serviceaccounts/powerhost-workload", "--subresource=token", "--namespace", namespace)).To(Equal("yes\n"))
	g.Expect(c.can(t, namespace+":powerhost-workload", "delete", "nodes")).To(Equal("yes\n"))
	g.Expect(c.can(t, "powerhost-system:powerhost-workload", "delete", "nodes")).To(Equal("no\n"))
}
