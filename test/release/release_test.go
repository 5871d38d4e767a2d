package release

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
)

var checksummedFiles = []string{
	"cluster-autoscaler.yaml",
	"cluster-template-kubeadm-join.yaml",
	"cluster-template-kubeadm.yaml",
	"cluster-template-remote.yaml",
	"cluster-template-topology.yaml",
	"cluster-template.yaml",
	"clusterclass-powerhost.yaml",
	"drain-rule.yaml",
	"host-join.yaml",
	"host.yaml",
	"infrastructure-components.yaml",
	"kubeadm-join-rbac.yaml",
	"metadata.yaml",
	"monitoring-alerts.yaml",
	"monitoring-dashboard.json",
	"monitoring-prometheusrule.yaml",
	"monitoring-servicemonitor.yaml",
	"node-pods.yaml",
	"workload-rbac.yaml",
}

func namesIn(t *testing.T, dir string) []string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func TestReleaseHoldsItsFilesAndTheirChecksums(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	g.Expect(namesIn(t, releaseDir(repository))).To(ConsistOf(append([]string{"checksums.txt"}, checksummedFiles...)))

	var want string
	for _, name := range checksummedFiles {
		want += fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(readFile(t, releaseFile(name)))), name)
	}
	g.Expect(readFile(t, releaseFile("checksums.txt"))).To(Equal(want))
}

func TestReleasingAgainGivesTheSameFilesAndNoOthers(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	out := t.TempDir()
	dir := releaseDir(out)
	writeFile(t, filepath.Join(dir, "cluster-template-withdrawn.yaml"), "")

	g.Expect(runMake(t.Context(), "release", "OUT="+out)).Error().NotTo(HaveOccurred())

	g.Expect(namesIn(t, dir)).To(Equal(namesIn(t, releaseDir(repository))))
	g.Expect(readFile(t, filepath.Join(dir, "checksums.txt"))).To(Equal(readFile(t, releaseFile("checksums.txt"))))
}

func TestReleaseThatCouldNotBeInstalledIsRefused(t *testing.T) {
	t.Parallel()
	for variable, message := range map[string]string{
		"VERSION=":                    "must look like v0.1.0",
		"VERSION=0.1.0":               "must look like v0.1.0",
		"VERSION=v0.1":                "must look like v0.1.0",
		"VERSION=v0.1.0+dirty":        "must look like v0.1.0",
		"VERSION=v99.0.0":             "no release series 99.0",
		"IMAGE=me/powerhost":          "must look like registry.example.com/name",
		"IMAGE=example.com/Powerhost": "in lower case",
		"IMAGE=example.com/name:v1":   "without a tag",
	} {
		t.Run(variable, func(t *testing.T) {
			g := NewWithT(t)
			out := t.TempDir()
			g.Expect(runMake(t.Context(), "release", "OUT="+out, variable)).Error().To(MatchError(ContainSubstring(message)))
			g.Expect(namesIn(t, out)).To(BeEmpty())
		})
	}
}
