package adopt

import (
	"context"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/manifest"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/talos"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/hostcmd"
)

func runsTalos(version string) nodeEdit {
	return func(n *corev1.Node) { n.Status.NodeInfo.OSImage = "Talos (" + version + ")" }
}

// answer is a cluster that gives one answer to every Get.
type answer struct {
	client.Reader
	err error
}

func (a answer) Get(context.Context, client.ObjectKey, client.Object, ...client.GetOption) error {
	return a.err
}

var noSecret = answer{err: apierrors.NewNotFound(schema.GroupResource{}, "")}

func printedOfKind(g Gomega, p *plan, kind string) []unstructured.Unstructured {
	return slices.DeleteFunc(printed(g, p.documents()), func(u unstructured.Unstructured) bool { return u.GetKind() != kind })
}

func TestTalosNodeGetsTheJobOfTheExample(t *testing.T) {
	g := NewWithT(t)
	text, err := os.ReadFile("../../../examples/job/talos.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	example := read(g, string(text))
	// Go's types print these, and the API server reads them as absent.
	filled := strings.NewReplacer("template:\n", "template:\n  metadata: {}\n", "    - name: talosctl\n", "    - name: talosctl\n      resources: {}\n")
	for _, ssh := range []*sshOptions{nil, {secret: "ssh", port: 22}} {
		p := planOf(worker("talos-1", runsTalos("unknown"), labelled("pool", "workers"), annotated(cbaMAC, "00:11:22:aa:bb:cc")))
		p.poolBy, p.ssh = "pool", ssh
		p.carryOut(g)
		g.Expect(printedOfKind(g, p, "PodTemplate")).To(Equal(read(g, filled.Replace(string(text)))[:1]))
		g.Expect(printedOfKind(g, p, "PowerHost")).To(Equal(example[1:]))
		g.Expect(printedOfKind(g, p, "RoleBinding")).To(BeEmpty())
	}
	comments := strings.Join(strings.Fields(strings.ReplaceAll(string(text), "#", "")), " ")
	g.Expect(comments).To(ContainSubstring(talos.SecretCommand("power", nil)))
}

func TestOnlyTalosNodesGetTheJobAndItHasTheirOldestVersion(t *testing.T) {
	g := NewWithT(t)
	p := planOf(worker("a", runsTalos("v1.12.0")), worker("b", runsTalos("v1.9.6-3-gabcdef-dirty")),
		worker("c", func(n *corev1.Node) { n.Status.NodeInfo.OSImage = "Other v1.0.0" }))
	p.carryOut(g)
	g.Expect(p.hostObject(p.added[2]).Spec.Power).To(And(HaveField("NodePod", Not(BeNil())), HaveField("Job", BeNil())))
	g.Expect(json.Marshal(printedOfKind(g, p, "PodTemplate"))).To(ContainSubstring(`talosctl:v1.9.6"`))

	p = planOf(worker("c"))
	p.carryOut(g)
	g.Expect(p.reviewTalos(t.Context(), noSecret)).To(Succeed())
	g.Expect(p.notes).To(BeEmpty())
	g.Expect(printedOfKind(g, p, "PodTemplate")).To(BeEmpty())
}

func TestUserIsToldHowToMakeTheTalosconfigUntilItExists(t *testing.T) {
	g := NewWithT(t)
	p := planOf(worker("a", runsTalos("v1.12.0")), worker("cp", runsTalos("v1.12.0"), labelled("node-role.kubernetes.io/control-plane", ""), func(n *corev1.Node) {
		n.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeHostName, Address: "cp"}, {Type: corev1.NodeInternalIP, Address: "192.0.2.1"}}
	}))
	p.carryOut(g)
	g.Expect(p.reviewTalos(t.Context(), answer{})).To(Succeed())
	g.Expect(p.notes).To(BeEmpty())
	g.Expect(p.reviewTalos(t.Context(), noSecret)).To(Succeed())
	g.Expect(p.notes).To(ConsistOf(MatchRegexp(`talosctl --nodes 192\.0\.2\.1 config new .* kubectl -n power create secret generic talosconfig `)))
}

func TestStoredTalosHostThatCannotSleepIsGivenTheWayToTheJob(t *testing.T) {
	g, p := NewWithT(t), planOf(worker("a", runsTalos("v1.12.0"))).withHost("a", "workers", "home-workers")
	host := p.hosts[0].PowerHost
	host.Spec.Power.NodePod = &infrav1.NodePod{}
	p.carryOut(g)
	g.Expect(p.reviewTalos(t.Context(), answer{})).To(Succeed())
	g.Expect(p.notes).To(ConsistOf(HaveSuffix("kubectl powerhost adopt a --refresh | kubectl apply -f -")))
	g.Expect(printedOfKind(g, p, "PodTemplate")).To(HaveLen(1))

	// Decoding over an object does to these fields what a merge patch does.
	g.Expect(json.Unmarshal([]byte(talos.JobPatch), host)).To(Succeed())
	g.Expect(host.Spec.Power).To(Equal(infrav1.PowerMethods{WakeOnLAN: host.Spec.Power.WakeOnLAN, Job: talos.Job()}))
	p.notes, p.nodes = nil, nil
	g.Expect(p.reviewTalos(t.Context(), answer{})).To(Succeed())
	g.Expect(p.notes).To(BeEmpty())
	g.Expect(p.documents()).To(ContainElement(WithTransform(func(d manifest.Document) string { return d.Object.GetName() }, Equal(talos.TemplateName))))
}

func TestJobThatWakesAStoredTalosHostIsNotReplaced(t *testing.T) {
	g, p := NewWithT(t), planOf(worker("a", runsTalos("v1.12.0"))).withHost("a", "workers", "home-workers")
	p.hosts[0].Spec.Power.Job = &infrav1.Job{Actions: []infrav1.JobAction{infrav1.JobWake}}
	g.Expect(p.reviewTalos(t.Context(), answer{})).To(Succeed())
	g.Expect(p.notes).To(ConsistOf(And(ContainSubstring("add Sleep"), Not(ContainSubstring("patch")))))
}

func TestTalosNodeIsLeftOutIfNothingWouldArmItsCard(t *testing.T) {
	g, n := NewWithT(t), worker("a", runsTalos("v1.12.0"))
	card := hostcmd.Card{Name: "eth0", MAC: "02:00:00:00:00:01", WakeOn: hostcmd.Disarmed}
	c := &candidate{node: &n}
	c.judge(card, nil, false)
	g.Expect(c.failure).To(ContainSubstring("EthernetConfig"))

	c = &candidate{node: &n}
	c.judge(card, nil, true)
	g.Expect(c.failure).To(BeEmpty())
	g.Expect(c.remarks).To(ConsistOf(And(ContainSubstring("EthernetConfig"), Not(ContainSubstring("ethtool")))))
}

func TestTalosNodeIsNotInspectedOverSSH(t *testing.T) {
	g, p := NewWithT(t), planOf(worker("a", runsTalos("v1.12.0")), worker("b", runsTalos("v1.12.0"), annotated(cbaMAC, "02:00:00:00:00:aa")))
	p.inspect, p.ssh, p.login = inspectSSH, &sshOptions{}, &login{}
	g.Expect(p.carryOut(g)).To(And(HaveLen(1), HaveKey("b")))
	g.Expect(p.leftOut).To(HaveKeyWithValue("a", ContainSubstring("without --inspect ssh")))
	g.Expect(p.notes).To(BeEmpty())
}
