package integration

import (
	"crypto/ed25519"
	"encoding/pem"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/crypto/ssh"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/podrun"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

// adoptedPool is named for the simulated hardware.
const adoptedPool = clusterName + "-4cpu-8gb"

// adopt returns a run of adopt, on the site's own Nodes, that has succeeded.
func (s *site) adopt(args ...string) outcome {
	s.t.Helper()
	run := s.tryPlugin("", append([]string{"adopt", "--selector", "site=" + s.name}, args...)...)
	s.Expect(run.status).To(BeZero(), run.stderr)
	s.t.Log(run.stderr)
	return run
}

// feed passes a manifest to kubectl with no namespace, so that each object must have its own.
func (s *site) feed(manifest string, args ...string) string {
	s.t.Helper()
	out, err := theLab.Kubectl(s.ctx, manifest, append(args, "--filename=-")...)
	s.Expect(err).NotTo(HaveOccurred(), out)
	return out
}

func (s *site) scaleAdopted(replicas int32) {
	s.t.Helper()
	pool := &clusterv1.MachineDeployment{ObjectMeta: s.meta(adoptedPool)}
	s.change(pool, func() { pool.Spec.Replicas = &replicas })
}

func (s *site) addLocalVolume(h *host) *corev1.PersistentVolume {
	s.t.Helper()
	volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: s.name}, Spec: corev1.PersistentVolumeSpec{
		Capacity:               corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")},
		AccessModes:            []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		PersistentVolumeSource: corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: "/data"}},
		ClaimRef:               &corev1.ObjectReference{Namespace: s.apps(), Name: "data", UID: "gone"},
		NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{h.Name()}}},
		}}}},
	}}
	s.create(volume)
	return volume
}

func TestAdoptOverSSHChangesNothingThatRunsHoweverOftenItIsApplied(t *testing.T) {
	s := newBareSite(t)
	public, private, err := ed25519.GenerateKey(nil)
	s.Expect(err).NotTo(HaveOccurred())
	authorized, err := ssh.NewPublicKey(public)
	s.Expect(err).NotTo(HaveOccurred())
	block, err := ssh.MarshalPrivateKey(private, "")
	s.Expect(err).NotTo(HaveOccurred())
	keyFile := filepath.Join(t.TempDir(), "key")
	s.Expect(os.WriteFile(keyFile, pem.EncodeToMemory(block), 0o600)).To(Succeed())

	a := s.newHost("a", hardware(func(o *sim.Options) { o.AuthorizedKey = authorized })).boot()
	b := s.newHost("b", hardware(func(o *sim.Options) {
		o.AuthorizedKey, o.SSHPort, o.KubeletVersion = authorized, a.SSHPort(), "v1.33.7"
		o.Allocatable = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("8180Mi")}
	})).boot()
	b.SetFaults(sim.Faults{WakeDisarmsOnBoot: true})
	pods := []*corev1.Pod{a.runPod("one", nil), b.runPod("two", nil)}
	login := []string{"--ssh-port", strconv.Itoa(a.SSHPort()), "--ssh-key", keyFile}

	// The site has a Secret "ssh" already, with a password.
	refused := s.tryPlugin("", append([]string{"adopt", a.Name(), "--include-secret"}, login...)...)
	s.Expect(refused).To(Equal(outcome{status: 1, stderr: refused.stderr}))
	s.Expect(refused.stderr).To(ContainSubstring("holds another ssh-privatekey"))
	login = append(login, "--ssh-secret", "key")

	// The manager runs outside this cluster, so the pod's image is unknown. SSH must not take its place unasked.
	refused = s.tryPlugin("", append([]string{"adopt", a.Name()}, login...)...)
	s.Expect(refused).To(Equal(outcome{status: 1, stderr: refused.stderr}))
	s.Expect(refused.stderr).To(ContainSubstring("pass --agent-image, or pass --inspect ssh with a login that has no forced command"))
	s.Expect(a.Stats().Logins).To(BeZero())
	login = append(login, "--inspect", "ssh", "--ssh-known-hosts", os.DevNull)

	first := s.adopt(login...)
	s.Expect(first.stdout).NotTo(ContainSubstring("kind: Secret"))
	s.Expect(first.stderr).To(And(
		ContainSubstring("%s, on eth0. Wake-on-LAN is armed", a.MAC()), ContainSubstring("%s, on eth0. Wake-on-LAN is not armed", b.MAC()),
		ContainSubstring("create secret generic key --from-literal=username=root --from-file=ssh-privatekey="+keyFile)))
	s.feed(s.adopt(append(login, "--include-secret")...).stdout, "apply")
	s.waitRunning(2)
	s.Eventually(a.ready).Should(HavePrefix("True"))

	// With nothing changed, the output is what it was.
	comments := regexp.MustCompile(`(?m)^#.*\n`)
	s.Expect(comments.ReplaceAllString(s.adopt(login...).stdout, "")).To(Equal(comments.ReplaceAllString(first.stdout, "")))
	s.Expect(pods).To(HaveEach(Satisfy(s.podRuns)))
	s.Expect(a.shutdowns() + b.shutdowns()).To(BeZero())

	for _, h := range []*host{a, b} {
		h.edit(func(object *infrav1.PowerHost) {
			object.Spec.Priority, object.Spec.Power.WakeOnLAN = ptr.To[int32](7), h.object.Spec.Power.WakeOnLAN
		})
	}
	s.scaleAdopted(0)
	for _, h := range []*host{a, b} {
		h.waitAsleep()
		s.Eventually(h.node).Should(BeNil())
	}
	a.annotate(infrav1.OverrideAnnotation, "AlwaysOff")
	again := s.adopt(login...).stdout
	s.Expect(strings.Count(again, "priority: 7")).To(Equal(2))
	s.Expect(again).NotTo(Or(ContainSubstring("AlwaysOff"), ContainSubstring("replicas"), ContainSubstring("version:")))
	s.Expect(strings.Count(again, "prune: disabled")).To(Equal(strings.Count(again, "\nkind: ")))
	s.feed(again, "apply")
	s.feed(again, "diff")
	s.feed(again, "apply", "--server-side", "--force-conflicts", "--field-manager=kustomize-controller")
	s.Expect(s.kubectl("get", "machinedeployments", "--output=jsonpath={.items[*].spec.replicas}")).To(Equal("0"))
	s.Expect(s.adopt(login...).stdout).To(Equal(again))

	s.scaleAdopted(1)
	s.waitRunning(1)
	s.Expect(s.powered()).To(ConsistOf(b.Name()))
	pod := b.runPod("three", nil)
	s.feed(again, "delete", "--ignore-not-found", "--wait=false")
	s.Eventually(s.leftovers).Should(BeEmpty())
	s.Expect(s.podRuns(pod)).To(BeTrue())
	s.Expect(b.shutdowns()).To(Equal(1))
}

func TestAdoptThroughPodsLeavesNoneBehindAndSaysWhatItLeftOut(t *testing.T) {
	s := newBareSite(t)
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.name}}
	s.change(namespace, func() { delete(namespace.Labels, controlplanev1.AdoptLocalClusterLabel) })
	a, b := s.newHost("a").boot(), s.newHost("b").boot()
	pod := a.runPod("one", nil)
	inspectors := func() []corev1.Pod {
		list := &corev1.PodList{}
		s.Expect(admin.List(s.ctx, list, client.MatchingLabels{podrun.PurposeLabel: string(podrun.Inspect)})).To(Succeed())
		return slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return pod.Spec.NodeName != a.Name() && pod.Spec.NodeName != b.Name() })
	}

	b.SetFaults(sim.Faults{NoPodStatus: true})
	interrupted := theLab.Plugin(s.ctx, "adopt", b.Name(), "--namespace", s.name, "--agent-image", agentImage)
	s.Expect(interrupted.Start()).To(Succeed())
	s.Eventually(inspectors).Should(HaveLen(1))
	s.Expect(inspectors()[0].Spec).To(And(HaveField("HostPID", false), HaveField("Containers", ConsistOf(HaveField("SecurityContext.Privileged", BeNil())))))
	s.Expect(interrupted.Process.Signal(os.Interrupt)).To(Succeed())
	s.Expect(interrupted.Wait()).To(MatchError("exit status 1"))
	s.Expect(inspectors()).To(BeEmpty())
	silent := s.tryPlugin("", "adopt", b.Name(), "--agent-image", agentImage, "--timeout", "2s", "--ssh-secret", "ssh", "--ssh-port", strconv.Itoa(b.SSHPort()))
	s.Expect(silent).To(Equal(outcome{status: 1, stderr: silent.stderr}))
	s.Expect(silent.stderr).To(MatchRegexp(`could not be inspected: .*\. Or pass --inspect ssh with a login that has no forced command`))
	b.SetFaults(sim.Faults{})

	volume := s.addLocalVolume(b)
	defer s.delete(volume)
	fresh := s.adopt("--agent-image", agentImage, "--namespace", s.name+"-new")
	s.Expect(fresh.stderr).NotTo(ContainSubstring("Warning"))
	s.Expect(s.feed(fresh.stdout, "create", "--dry-run=client")).To(HavePrefix("namespace/%s-new created", s.name))

	first := s.adopt("--agent-image", agentImage)
	s.Expect(first.stdout).To(ContainSubstring("# Left out %s: it holds the local volume of claim %s/data", b.Name(), s.apps()))
	s.Expect(first.stderr).To(And(ContainSubstring("Left out "+b.Name()), ContainSubstring("%s, on eth0. Wake-on-LAN is armed", a.MAC()),
		ContainSubstring("namespace %s exists, and the output labels it", s.name)))
	s.Expect(inspectors()).To(BeEmpty())
	s.feed(first.stdout, "apply")
	s.waitRunning(1)

	// A second run adds a host to the pool, and the command that it prints gives that a Machine.
	s.Eventually(func() map[string]string { return get[infrav1.PowerPool](s, s.name, adoptedPool).Annotations }).Should(HaveKey(infrav1.AdoptedAnnotation))
	second := s.adopt("--agent-image", agentImage, "--include-storage", "--output", "json")
	s.feed(second.stdout, "apply")
	_, advice, _ := strings.Cut(second.stderr, "run after applying: kubectl ")
	s.kubectl(strings.Fields(advice)...)
	s.waitRunning(2)
	s.Expect(s.podRuns(pod)).To(BeTrue())

	s.scaleAdopted(0)
	a.waitAsleep()
	b.waitAsleep()
	s.waitRunning(0)
	s.Eventually(a.node).Should(BeNil())
	s.Expect(b.node()).NotTo(BeNil())
	s.Expect(a.Stats().Logins + b.Stats().Logins).To(BeZero())
}

func TestAdoptingWithALoginThatCanOnlyShutDownSwitchesNothing(t *testing.T) {
	s := newBareSite(t)
	h := s.newHost("a", hardware(func(o *sim.Options) { o.ForcedCommand = "poweroff" })).boot()
	pod := h.runPod("one", nil)

	run := s.adopt("--agent-image", agentImage, "--ssh-secret", "ssh", "--ssh-port", strconv.Itoa(h.SSHPort()))
	s.Expect(run.stderr).To(And(ContainSubstring("%s, on eth0", h.MAC()), ContainSubstring("The SSH login was not tried")))
	s.Expect(h.Stats().Logins).To(BeZero())

	s.feed(run.stdout, "apply")
	s.waitRunning(1)
	s.Eventually(h.Stats).Should(HaveField("Logins", Not(BeZero())), "the provider's check of the login")
	s.Expect(h.Stats().Sessions).To(BeZero())
	s.Expect(s.podRuns(pod)).To(BeTrue())
}

func TestAdoptGoesByTheOneManagerOfItsNamespace(t *testing.T) {
	s := newBareSite(t)
	s.newHost("a").boot()
	inspectsIn := func(namespace string) OmegaMatcher {
		return ContainSubstring("through pods in namespace %s.", namespace)
	}

	s.plantManager(s.name + "-other")
	s.Expect(s.adopt("--agent-image", agentImage).stderr).To(And(inspectsIn("powerhost-system"), Not(ContainSubstring("RoleBinding"))))

	s.plantManager(s.name)
	s.Eventually(func() *corev1.ServiceAccount { return get[corev1.ServiceAccount](s, s.name, "default") }).ShouldNot(BeNil())
	// The lab has applied node-pods.yaml, for a provider in the usual namespace.
	s.Expect(s.adopt().stderr).To(And(inspectsIn(s.name),
		ContainSubstring("RoleBinding %s exists without the ServiceAccount %s/powerhost-workload", nodePods, s.name)))

	second := &appsv1.Deployment{}
	s.Expect(admin.Get(s.ctx, client.ObjectKey{Namespace: s.name, Name: "controller-manager"}, second)).To(Succeed())
	second.ObjectMeta = metav1.ObjectMeta{Namespace: s.apps(), Name: second.Name, Labels: second.Labels}
	s.create(second)
	refused := s.tryPlugin("", "adopt", "--selector", "site="+s.name)
	s.Expect(refused).To(Equal(outcome{status: 1, stderr: refused.stderr}))
	s.Expect(refused.stderr).To(ContainSubstring("namespaces %s, %s each have", s.name, s.apps()))
	s.Expect(s.adopt("--provider-namespace", s.name).stderr).To(inspectsIn(s.name))
}
