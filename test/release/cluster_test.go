package release

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/lab"
)

// cluster is a lab that lasts as long as a test.
type cluster struct {
	*lab.Lab
}

func startCluster(t *testing.T, options lab.Options) cluster {
	t.Helper()
	l, err := lab.Start(t.Context(), options)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() {
		if t.Failed() {
			l.KeepLogs()
			t.Log("The logs are in", l.Dir)
		}
		NewWithT(t).Expect(l.Stop()).To(Succeed())
	})
	return cluster{l}
}

func (c cluster) kubectl(t *testing.T, stdin string, args ...string) string {
	t.Helper()
	stdout, err := c.Kubectl(t.Context(), stdin, args...)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return stdout
}

// get returns a kubectl get for Eventually to repeat.
func (c cluster) get(t *testing.T, args ...string) func() (string, error) {
	return func() (string, error) { return c.Kubectl(t.Context(), "", append([]string{"get"}, args...)...) }
}

// apply fails on an unknown field, and on a warning such as those of Pod Security.
func (c cluster) apply(t *testing.T, namespace, manifest string, flags ...string) string {
	t.Helper()
	return c.kubectl(t, manifest, append([]string{"apply", "--namespace", namespace, "--filename=-", "--validate=strict", "--warnings-as-errors"}, flags...)...)
}

func (c cluster) createNamespace(t *testing.T, name string, labels ...string) {
	t.Helper()
	c.kubectl(t, fmt.Sprintf(`{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": %q}}`, name), "create", "--filename=-")
	for _, label := range labels {
		c.kubectl(t, "", "label", "namespace", name, label)
	}
}

// providerObjects lists what an installation leaves in a cluster, but for its CRDs and namespace.
func (c cluster) providerObjects(t *testing.T) func() (string, error) {
	return c.get(t, "clusterroles,clusterrolebindings,roles,rolebindings,serviceaccounts,deployments,pods",
		"--all-namespaces", "--selector=cluster.x-k8s.io/provider=infrastructure-powerhost", "--output=name")
}

// can tells whether a ServiceAccount, given as namespace:name, has a right.
func (c cluster) can(t *testing.T, serviceAccount string, args ...string) string {
	t.Helper()
	// The answer no is also an exit status.
	answer, _ := c.Kubectl(t.Context(), "", append([]string{"auth", "can-i", "--as=system:serviceaccount:" + serviceAccount}, args...)...)
	return answer
}
