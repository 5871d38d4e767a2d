package release

import (
	"archive/zip"
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/lab/kubebin"
)

var pluginPlatforms = []string{"linux-amd64", "linux-arm64", "darwin-amd64", "darwin-arm64", "windows-amd64", "windows-arm64"}

// krewPlugin has the fields of krew's manifest, but for the list of files, without which it installs them all.
type krewPlugin struct {
	APIVersion, Kind string
	Metadata         metav1.ObjectMeta
	Spec             struct {
		Version, Homepage, ShortDescription, Description, Caveats string
		Platforms                                                 []struct {
			URI, SHA256, Bin string
			Selector         metav1.LabelSelector
		}
	}
}

func unpack(t *testing.T, archive string) string {
	t.Helper()
	dir := t.TempDir()
	if filepath.Ext(archive) != ".zip" {
		program{path: "tar", env: os.Environ()}.must(t, "-xzf", archive, "-C", dir)
		return dir
	}
	content, err := zip.OpenReader(archive)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	defer content.Close()
	NewWithT(t).Expect(os.CopyFS(dir, content)).To(Succeed())
	return dir
}

func TestReleasedPluginKnowsItsVersionAndCompletesThroughKubectl(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	out := t.TempDir()
	g.Expect(runMake(t.Context(), "release", "OUT="+out, "PLUGIN_PLATFORMS=linux-"+runtime.GOARCH, "RELEASE_BUILD_FLAGS=")).Error().NotTo(HaveOccurred())
	g.Expect(namesIn(t, releaseDir(out))).To(Equal(namesIn(t, releaseDir(repository))))

	bin := unpack(t, filepath.Join(out, "plugin", defaultVersion, "kubectl-powerhost_"+defaultVersion+"_linux_"+runtime.GOARCH+".tar.gz"))
	paths, err := kubebin.Find()
	g.Expect(err).NotTo(HaveOccurred())
	kubectl := isolated(t, paths[kubebin.Kubectl]).with("PATH=" + bin)
	g.Expect(kubectl.must(t, "powerhost", "--version")).To(HaveSuffix(" " + defaultVersion + "\n"))
	g.Expect(kubectl.must(t, "__complete", "powerhost", "imp")).To(HavePrefix("import\t"))
	g.Expect(kubectl.must(t, "__complete", "powerhost", "import", "-o", "")).To(HavePrefix("yaml\njson\n"))
}

func TestReleaseBuildsThePluginForSixPlatformsByDefault(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	commands := program{path: "make", dir: checkout, env: []string{"PATH=" + os.Getenv("PATH")}}.must(t, "--dry-run", "release")
	var built []string
	for _, match := range regexp.MustCompile(`GOOS=(\w+) GOARCH=(\w+) go build .* -o '(.*)'`).FindAllStringSubmatch(commands, -1) {
		built = append(built, match[1]+"-"+match[2])
		g.Expect(match[3]).To(Equal("out/" + match[1] + "-" + match[2] + "/kubectl-powerhost"))
	}
	g.Expect(built).To(Equal(pluginPlatforms))
}

// The programs are stand-ins, since a build for another platform takes minutes.
func TestEachPlatformHasAnArchiveThatKrewCanInstall(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	const project = "https://github.com/someone/fork"
	pack := func(platforms ...string) string {
		out := t.TempDir()
		for _, platform := range platforms {
			writeFile(t, filepath.Join(out, platform, "kubectl-powerhost"), "built for "+platform)
		}
		dir := filepath.Join(out, "plugin", nextVersion)
		writeFile(t, filepath.Join(dir, "withdrawn.zip"), "")
		program{path: "go", dir: checkout, env: os.Environ()}.must(t,
			append([]string{"run", "./hack/manifests", "plugin", "-version", nextVersion, "-project", project, "-output", out}, platforms...)...)
		return dir
	}
	dir := pack(pluginPlatforms...)
	sum := func(name string) string {
		return fmt.Sprintf("%x", sha256.Sum256([]byte(readFile(t, filepath.Join(dir, name)))))
	}

	var manifest krewPlugin
	g.Expect(yaml.UnmarshalStrict([]byte(readFile(t, filepath.Join(dir, "powerhost.yaml"))), &manifest)).To(Succeed())
	g.Expect(manifest.APIVersion + " " + manifest.Kind).To(Equal("krew.googlecontainertools.github.com/v1alpha2 Plugin"))
	g.Expect(manifest.Metadata.Name).To(Equal("powerhost"))
	g.Expect(manifest.Spec.Version).To(Equal(nextVersion))
	g.Expect(manifest.Spec.ShortDescription).To(MatchRegexp(`^[^\r\n]+$`))

	var selected []string
	var sums string
	for _, platform := range manifest.Spec.Platforms {
		labels := platform.Selector.MatchLabels
		g.Expect(labels).To(HaveLen(2))
		name, archive := labels["os"]+"-"+labels["arch"], path.Base(platform.URI)
		selected, sums = append(selected, name), sums+sum(archive)+"  "+archive+"\n"
		g.Expect(platform.URI).To(Equal(project + "/releases/download/" + nextVersion + "/" + archive))
		g.Expect(platform.SHA256).To(Equal(sum(archive)))

		want := []string{"LICENSE", "kubectl-powerhost", "kubectl_complete-powerhost"}
		if strings.HasPrefix(name, "windows") {
			want = []string{"LICENSE", "kubectl-powerhost.exe", "kubectl_complete-powerhost.cmd"}
		}
		installed := unpack(t, filepath.Join(dir, archive))
		g.Expect(namesIn(t, installed)).To(Equal(want))
		g.Expect(readFile(t, filepath.Join(installed, platform.Bin))).To(Equal("built for " + name))
		g.Expect(readFile(t, filepath.Join(installed, "LICENSE"))).To(Equal(readFile(t, filepath.Join(checkout, "LICENSE"))))
	}
	g.Expect(selected).To(ConsistOf(pluginPlatforms))

	const checksums = "kubectl-powerhost_checksums.txt"
	sums += sum("powerhost.yaml") + "  powerhost.yaml\n"
	g.Expect(readFile(t, filepath.Join(dir, checksums))).To(Equal(sums))
	g.Expect(readFile(t, filepath.Join(pack(pluginPlatforms...), checksums))).To(Equal(sums), "packing again gives other bytes")

	g.Expect(namesIn(t, dir)).To(HaveLen(len(pluginPlatforms) + 2))
	g.Expect(namesIn(t, dir)).NotTo(ContainElement(BeElementOf(namesIn(t, releaseDir(repository)))), "a GitHub release has no folders")
}
