package release

import (
	"path/filepath"
	"strconv"
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/lab"
)

func chartDir() string { return filepath.Join(checkout, "charts", "powerhost") }

func renderChart(t *testing.T, chart string, flags ...string) objects {
	t.Helper()
	return decode(t, helm(t).must(t, append([]string{"template", "powerhost", chart, "--namespace=powerhost-system"}, flags...)...))
}

func TestChartIsTheKustomization(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	got := renderChart(t, chartDir())
	want := kustomized(t).without("Namespace").withImage(t, defaultImage+":"+defaultVersion)
	for _, crd := range want.ofKind("CustomResourceDefinition") {
		g.Expect(unstructured.SetNestedField(crd.Object, "keep", "metadata", "annotations", "helm.sh/resource-policy")).To(Succeed())
		g.Expect(unstructured.SetNestedField(crd.Object, "", "metadata", "labels", "clusterctl.cluster.x-k8s.io")).To(Succeed())
	}
	g.Expect(got.byName()).To(BeComparableTo(want.byName()), "run make generate, or change the chart's Deployment along with config/manager")
}

func TestChartAndClusterctlTreatTheHostNetworkAlike(t *testing.T) {
	t.Parallel()
	for _, hostNetwork := range []bool{true, false} {
		value := strconv.FormatBool(hostNetwork)
		t.Run(value, func(t *testing.T) {
			g := NewWithT(t)
			got := only[appsv1.Deployment](t, renderChart(t, chartDir(), "--set=hostNetwork="+value), "Deployment")
			want := only[appsv1.Deployment](t, decode(t, generateYAML(t, "infrastructure-components.yaml", "POWERHOST_HOST_NETWORK="+value)), "Deployment")
			g.Expect(got).To(BeComparableTo(want))
			g.Expect(got.Spec.Template.Spec.HostNetwork).To(Equal(hostNetwork))
			g.Expect(got.Spec.Strategy.Type).To(Equal(appsv1.RecreateDeploymentStrategyType), "a surging pod would find its ports taken")
		})
	}
}

func TestEveryValueReachesThePod(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	values := filepath.Join(t.TempDir(), "values.yaml")
	writeFile(t, values, `
image: {repository: example.com/mine, tag: "1", pullPolicy: Always}
imagePullSecrets: [{name: pull}]
ports: {health: 20440, metrics: 20443}
extraArgs: [--v=4]
podAnnotations: {team: lab}
priorityClassName: ""
resources: {limits: {memory: 1Gi}}
nodeSelector: {lan: hosts}
tolerations: [{operator: Exists}]
affinity: null
`)
	template := only[appsv1.Deployment](t, renderChart(t, chartDir(), "--values", values), "Deployment").Spec.Template
	pod, manager := template.Spec, template.Spec.Containers[0]

	g.Expect(manager.Image).To(Equal("example.com/mine:1"))
	g.Expect(manager.ImagePullPolicy).To(Equal(corev1.PullAlways))
	g.Expect(manager.Args).To(ContainElements("--health-addr=:20440", "--diagnostics-address=:20443", "--v=4"))
	g.Expect(manager.Ports).To(HaveExactElements(HaveField("ContainerPort", int32(20440)), HaveField("ContainerPort", int32(20443))))
	g.Expect(manager.Resources.Limits).To(Equal(corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("1Gi")}))
	g.Expect(template.Annotations).To(Equal(map[string]string{"team": "lab"}))
	g.Expect(pod.ImagePullSecrets).To(ConsistOf(corev1.LocalObjectReference{Name: "pull"}))
	g.Expect(pod.PriorityClassName).To(BeEmpty())
	g.Expect(pod.NodeSelector).To(HaveKeyWithValue("lan", "hosts"))
	g.Expect(pod.Tolerations).To(ConsistOf(corev1.Toleration{Operator: corev1.TolerationOpExists}))
	g.Expect(pod.Affinity).To(BeNil())
}

func TestChartRefusesValuesThatItWouldMisread(t *testing.T) {
	t.Parallel()
	for flag, field := range map[string]string{
		"--set=hostnetwork=false":        "hostnetwork",
		"--set-string=hostNetwork=false": "hostNetwork",
		"--set=ports.health=80":          "health",
		"--set=monitoring.enabled=true":  "enabled",
	} {
		t.Run(flag, func(t *testing.T) {
			NewWithT(t).Expect(helm(t).run(t.Context(), "template", chartDir(), flag)).Error().
				To(MatchError(MatchRegexp("(?s)specifications of the schema.*" + field)))
		})
	}
}

func TestChartRefusesAKubernetesThatIsTooOld(t *testing.T) {
	t.Parallel()
	renderChart(t, chartDir(), "--kube-version=v1.33.0-eks-1a2b3c")
	NewWithT(t).Expect(helm(t).run(t.Context(), "template", chartDir(), "--kube-version=v1.32.9")).Error().
		To(MatchError(ContainSubstring("requires kubeVersion")))
}

func TestPackagedChartRunsTheImageOfItsRelease(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	out := t.TempDir()
	g.Expect(runMake(t.Context(), "chart", "OUT="+out, "VERSION="+nextVersion)).Error().NotTo(HaveOccurred())
	chart := filepath.Join(out, "powerhost-"+nextVersion[1:]+".tgz")

	helm(t).must(t, "lint", "--strict", chart)
	g.Expect(podOf(t, renderChart(t, chart)).Containers[0].Image).To(Equal(defaultImage + ":" + nextVersion))
}

func TestHelmInstallsAnywhereAndUninstallKeepsTheCRDs(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	c := startCluster(t, lab.Options{WithoutClusterAPI: true})
	c.createNamespace(t, "elsewhere", "pod-security.kubernetes.io/enforce=restricted")
	h := helm(t).with("KUBECONFIG="+c.Kubeconfig, "HELM_NAMESPACE=elsewhere")

	h.must(t, "install", "powerhost", chartDir(), "--set=hostNetwork=false")
	g.Eventually(c.get(t, "pods", "--namespace=elsewhere", "--output=name")).Should(HavePrefix("pod/powerhost-controller-manager-"),
		"off the host network, the manager meets the restricted level")
	expectRightsIn(t, c, "elsewhere")
	crds := c.kubectl(t, "", "get", "crd", "--output=name")
	c.apply(t, "default", generateYAML(t, "host.yaml", exampleHost...))

	h.must(t, "uninstall", "powerhost")
	g.Eventually(c.providerObjects(t)).Should(BeEmpty())
	g.Expect(c.kubectl(t, "", "get", "crd", "--output=name")).To(Equal(crds))

	h.must(t, "install", "powerhost", chartDir(), "--set=hostNetwork=false")
	g.Expect(c.kubectl(t, "", "get", "powerhosts", "--output=jsonpath={.items[*].metadata.name}")).To(Equal("gpu-1"))
}
