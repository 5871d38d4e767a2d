package integration

import (
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
)

func TestImportPrintsWhatTheAPIServerAcceptsAndFindsWhatItWasNotTold(t *testing.T) {
	s := newEmptySite(t)
	// Each cell is at an edge of what is accepted, or is text that YAML would read as something else.
	edges := "name;address;mac;bmc;pool\n" +
		"007;::ffff:192.0.2.1;101122334455;;1e3\n" +
		"No;Under_Score.example.;0011.22AA.BB02;[2001:db8::2]:6230;true\n" +
		"null;2001:DB8:0::3;;idrac-redfish+http://bmc.example:8000/redfish/v1/Systems/System.Embedded.1;" + strings.Repeat("P", 63) + "\n" +
		strings.Repeat("n", 253) + ";" + strings.Repeat("a.", 126) + "a;;ipmi://bmc.example/;\n"
	sample := func(name string) string {
		text, err := os.ReadFile("../../internal/cli/inventory/testdata/" + name)
		s.Expect(err).NotTo(HaveOccurred())
		return string(text)
	}
	apply := func(run outcome, flags ...string) string {
		t.Helper()
		s.Expect(run.status).To(BeZero(), run.stderr)
		out, err := theLab.Kubectl(s.ctx, run.stdout, append([]string{"apply", "--validate=strict", "-f", "-"}, flags...)...)
		s.Expect(err).NotTo(HaveOccurred())
		return out
	}
	refused := func(cause string) {
		t.Helper()
		run := s.tryPlugin(edges, "import", "-")
		s.Expect(run.status).To(Equal(1))
		s.Expect(run.stdout).To(BeEmpty())
		s.Expect(run.stderr).To(ContainSubstring(cause))
	}

	for _, file := range []struct {
		text, format string
		objects      int
	}{{edges, "yaml", 4}, {sample("hosts.csv"), "json", 4}, {sample("servers.yaml"), "yaml", 3}} {
		run := s.tryPlugin(file.text, "import", "-", "--cluster", clusterName, "--ssh-secret", "ssh", "-o", file.format)
		s.Expect(strings.Count(apply(run, "--dry-run=server"), "created (server dry run)")).To(Equal(file.objects))
	}

	refused("pass --cluster NAME and --ssh-secret NAME: the namespace " + s.name + " has no Cluster")
	// With no manager, Cluster API would wait for these Clusters as long as the other tests run.
	t.Cleanup(func() { s.kubectl("delete", "clusters.cluster.x-k8s.io,powerhosts", "--all", "--wait=false") })
	s.addLocalCluster()
	const found = "jsonpath={.items[0].spec.clusterName} {.items[0].spec.power.ssh.credentialsRef.name}"
	s.Expect(apply(s.tryPlugin(edges, "import", "-"), "--dry-run=server", "-o", found)).To(Equal("home ssh"))

	s.delete(&corev1.Secret{ObjectMeta: s.meta("ssh")})
	refused("pass --ssh-secret NAME")
	apply(s.tryPlugin(sample("servers.yaml"), "import", "-"))
	s.Expect(apply(s.tryPlugin(edges, "import", "-"), "--dry-run=server", "-o", found)).To(Equal("home login"))

	s.addClusterNamed("imported", controlplanev1.AdoptedControlPlaneSpec{Source: controlplanev1.SourceLocal})
	refused("has several Clusters, [" + s.name + "/home " + s.name + "/imported]")

	s.setSecret("ssh", map[string]string{"username": "root", "password": password})
	withoutNamespace := theLab.Plugin(s.ctx, "import", "-", "--cluster", "imported")
	withoutNamespace.Stdin = strings.NewReader(edges)
	s.Expect(withoutNamespace.CombinedOutput()).To(ContainSubstring("\n  namespace: " + s.name + "\n"))
}
