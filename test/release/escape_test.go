package release

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	. "github.com/onsi/gomega"
)

// A field's description may well show a template or a shell command.
func TestTemplateSyntaxInACRDSurvivesClusterctlAndHelm(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	const text = `{{ .Host }} ${HOME} $${HOME} $$ $1 ^a\\.b$`
	source := t.TempDir()
	for _, dir := range []string{"charts", "config", "templates"} {
		g.Expect(os.CopyFS(filepath.Join(source, dir), os.DirFS(filepath.Join(checkout, dir)))).To(Succeed())
	}
	writeFile(t, filepath.Join(source, "metadata.yaml"), readFile(t, filepath.Join(checkout, "metadata.yaml")))
	crds := filepath.Join(source, "config", "crd", "kustomization.yaml")
	writeFile(t, crds, readFile(t, crds)+"commonAnnotations: {example: "+strconv.Quote(text)+"}\n")

	manifests := program{path: "go", dir: checkout, env: os.Environ(), args: []string{"run", "./hack/manifests"}}
	manifests.must(t, "release", "-source", source, "-output", source, "-version", defaultVersion, "-image", defaultImage)
	manifests.must(t, "chart", "-source", source)

	components := filepath.Join(releaseDir(source), "infrastructure-components.yaml")
	for installer, all := range map[string]objects{
		"clusterctl": decode(t, clusterctl(t).must(t, "generate", "yaml", "--from", components)),
		"Helm":       renderChart(t, filepath.Join(source, "charts", "powerhost")),
	} {
		g.Expect(all.ofKind("CustomResourceDefinition")[0].GetAnnotations()).To(HaveKeyWithValue("example", text), installer)
	}
}
