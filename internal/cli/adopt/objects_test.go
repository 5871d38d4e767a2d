package adopt

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/manifest"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
)

// read returns the objects of a manifest without what tells a template from its use.
func read(g Gomega, text string) []unstructured.Unstructured {
	var objects []unstructured.Unstructured
	for document := range strings.SplitSeq(text, "\n---\n") {
		var object unstructured.Unstructured
		g.Expect(yaml.Unmarshal([]byte(document), &object)).To(Succeed())
		if object.GetNamespace() == "power" {
			object.SetNamespace("")
		}
		if spec, _, _ := unstructured.NestedMap(object.Object, "spec"); len(spec) == 0 {
			delete(object.Object, "spec")
		}
		objects = append(objects, object)
	}
	return objects
}

func template(g Gomega, name string) []unstructured.Unstructured {
	text, err := os.ReadFile("../../../templates/" + name)
	g.Expect(err).NotTo(HaveOccurred())
	filled := strings.NewReplacer("${CLUSTER_NAME}", "home", "${KUBERNETES_VERSION/#v/version: v}", "",
		"${HOST_NAME}", "a", "${HOST_ADDRESS}", "192.0.2.11", "${HOST_MAC}", "02:00:00:00:00:00").Replace(string(text))
	return read(g, regexp.MustCompile(`\$\{\w+:=(\w+)}`).ReplaceAllString(filled, "$1"))
}

func printed(g Gomega, documents []manifest.Document) []unstructured.Unstructured {
	var text strings.Builder
	g.Expect(manifest.Print(&text, plugin.YAML, slices.Values(documents))).To(Succeed())
	return read(g, text.String())
}

func TestObjectsAreThoseOfTheTemplatesInTheirOrder(t *testing.T) {
	g, p := NewWithT(t), planOf(worker("a", labelled("pool", "workers")))
	p.poolBy, p.ssh = "pool", &sshOptions{secret: "ssh", port: 22}
	p.carryOut(g)
	documents, cluster := p.documents(), template(g, "cluster-template.yaml")
	g.Expect(documents[1:]).To(HaveEach(HaveField("Object.GetNamespace()", "power")))
	for _, document := range slices.Concat(documents[:4], documents[5:]) {
		markAgainstPruning(document.Object)
	}
	objects := printed(g, documents)
	g.Expect(objects[0].GetKind()).To(Equal("Namespace"))
	g.Expect(objects[1:4]).To(Equal(cluster[:3]))
	g.Expect(objects[4:5]).To(Equal(template(g, "host.yaml")))
	g.Expect(objects[5:]).To(Equal(cluster[3:]))
}

func TestEveryObjectOfAClusterTemplateIsMarkedAgainstPruning(t *testing.T) {
	g, marked := NewWithT(t), &unstructured.Unstructured{}
	markAgainstPruning(marked)
	files, _ := filepath.Glob("../../../templates/cluster-template*.yaml")
	g.Expect(files).NotTo(BeEmpty())
	for _, file := range files {
		for _, object := range template(g, filepath.Base(file)) {
			g.Expect(object.GetAnnotations()).To(Equal(marked.GetAnnotations()), "%s in %s", object.GetKind(), file)
		}
	}
}

func TestEveryClusterTemplateLimitsRemediationAsAdoptDoes(t *testing.T) {
	g, p := NewWithT(t), planOf()
	remediation := map[string]map[string]any{}
	for _, object := range p.newPool("home-workers", "workers")[1:3] {
		own := printed(g, []manifest.Document{{Object: object}})[0]
		remediation[own.GetKind()], _, _ = unstructured.NestedMap(own.Object, "spec", "remediation")
	}
	g.Expect(remediation).To(And(HaveLen(2), HaveEach(Not(BeEmpty()))))
	files, _ := filepath.Glob("../../../templates/cluster-template*.yaml")
	g.Expect(files).NotTo(BeEmpty())
	for _, file := range files {
		for _, object := range template(g, filepath.Base(file)) {
			if want, limited := remediation[object.GetKind()]; limited {
				g.Expect(object.Object["spec"]).To(HaveKeyWithValue("remediation", want), "%s in %s", object.GetName(), file)
			}
		}
	}
}

func TestWithoutSSHTheOutputAllowsPodsAsTheTemplateDoes(t *testing.T) {
	g, p := NewWithT(t), planOf(worker("a"))
	p.carryOut(g)
	documents := p.documents()[4:7]
	binding, _ := documents[2].Object.(*rbacv1.RoleBinding)
	// The template also serves remote clusters.
	binding.Subjects = append(binding.Subjects, rbacv1.Subject{Kind: "ServiceAccount", Namespace: "kube-system", Name: "powerhost-workload"})
	g.Expect(printed(g, documents)).To(Equal(template(g, "node-pods.yaml")))
}

func TestWhatPassesIsPrintedOnlyIfAManifestHasDeclaredIt(t *testing.T) {
	const (
		head    = "apiVersion: cluster.x-k8s.io/v1beta2\nkind: MachineDeployment\n"
		passing = "powerhost.cluster.x-k8s.io/override: AlwaysOn, machinedeployment.clusters.x-k8s.io/revision: '2', argocd.argoproj.io/tracking-id: x"
		rest    = "name: a, namespace: power, uid: u, resourceVersion: '7', finalizers: [f], labels: {team: ml, cluster.x-k8s.io/cluster-name: home}"
		spec    = "\nspec: {replicas: 3, paused: true, future: kept}\nstatus: {replicas: 3}"
		bare    = "metadata: {name: a, namespace: power, labels: {team: ml}}\nspec: {future: kept}"
		pinned  = "metadata: {name: a, namespace: power, labels: {team: ml}, annotations: {powerhost.cluster.x-k8s.io/override: AlwaysOn}}\nspec: {replicas: 3, future: kept}"
		fields  = `fieldsV1: {"f:spec": {"f:replicas": {}}, "f:metadata": {"f:annotations": {"f:powerhost.cluster.x-k8s.io/override": {}}}}`
		last    = `, kubectl.kubernetes.io/last-applied-configuration: '{"metadata":{"annotations":{"powerhost.cluster.x-k8s.io/override":"Auto"}},"spec":{"replicas":1}}'`
	)
	for name, tc := range map[string]struct{ annotation, owner, want string }{
		"set by a command":    {"", "{operation: Update, " + fields + "}", bare},
		"applied client-side": {last, "", pinned},
		"applied server-side": {"", "{operation: Apply, " + fields + "}", pinned},
	} {
		t.Run(name, func(t *testing.T) {
			g, live := NewWithT(t), &unstructured.Unstructured{}
			g.Expect(yaml.Unmarshal([]byte(head+"metadata: {"+rest+", annotations: {"+passing+tc.annotation+"}, managedFields: ["+tc.owner+"]}"+spec), live)).To(Succeed())
			g.Expect(yaml.Marshal(declare(live))).To(MatchYAML(head + tc.want))
		})
	}
}

func TestMarksAgainstPruningKeepOtherSyncOptions(t *testing.T) {
	for before, want := range map[string]string{
		"":                                    "Prune=false,Delete=false",
		"Prune=false,Delete=false":            "Prune=false,Delete=false",
		"ServerSideApply=true, Prune=confirm": "ServerSideApply=true,Prune=confirm,Delete=false",
	} {
		object := &unstructured.Unstructured{}
		object.SetAnnotations(map[string]string{argoOptions: before})
		markAgainstPruning(object)
		NewWithT(t).Expect(object.GetAnnotations()).To(Equal(map[string]string{"argocd.argoproj.io/sync-options": want, "kustomize.toolkit.fluxcd.io/prune": "disabled"}))
	}
}
