package integration

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

// joinToken must never show up in a log, an Event or a status.
const joinToken = "q7w2e9.r4t6y8u1i3o5p7a9"

var unjoined = hostOption{
	hardware: func(o *sim.Options) { o.Unjoined, o.JoinTime = true, 2*time.Second },
	spec:     func(s *infrav1.PowerHostSpec) { s.ClusterName, s.Join = "", &infrav1.Join{} },
}

// setBootstrap writes the Secret "data".
func (s *site) setBootstrap(token, command string) {
	s.t.Helper()
	s.setSecret("data", map[string]string{"format": "cloud-config", "value": "#cloud-config\n" +
		"write_files: [{path: /run/kubeadm/join.yaml, content: 'token: " + token + "'}]\nruncmd: [" + command + "]\n"})
}

func withData(machine *clusterv1.MachineSpec) { machine.Bootstrap.DataSecretName = new("data") }

// joinedHost returns the only host of a pool of one, which its Machine has joined.
func (s *site) joinedHost(options ...hostOption) *host {
	s.t.Helper()
	s.setBootstrap(joinToken, "join")
	h := s.sleepingHost("a", append(options, unjoined)...)
	s.addPool(1, withData)
	s.waitRunning(1)
	return h
}

func (s *site) cycle() {
	s.t.Helper()
	s.scale(0)
	s.waitRunning(0)
	s.Eventually(s.powered).Should(BeEmpty())
	s.scale(1)
	s.waitRunning(1)
}

func (h *host) joinsAndResets() []int { return []int{h.Stats().Joins, h.Stats().Resets} }

func TestHostIsJoinedOnceAndAgainOnlyWhenItsMachineHasChanged(t *testing.T) {
	startEarly(t)
	s := newSite(t)
	tier := func(key string) corev1.Taint {
		return corev1.Taint{Key: key, Effect: corev1.TaintEffectPreferNoSchedule}
	}
	h := s.joinedHost(hardware(func(o *sim.Options) { o.Labels["tier"], o.Taints = "old", []corev1.Taint{tier("old")} }))
	s.Expect(h.status()).To(And(HaveField("ClusterName", clusterName), HaveField("Kubelet.Version", "v1.34.3")))
	s.Eventually(h.status).Should(HaveField("Kubelet.CertificateExpiry.Time", BeTemporally(">", time.Now().Add(300*24*time.Hour))))
	h.editNode(func(node *corev1.Node) {
		node.Labels["mine"], node.Spec.Taints = "yes", append(node.Spec.Taints, tier("mine"))
	})
	// It would otherwise be the first choice.
	other := s.sleepingHost("b", unjoined, priority(9))

	s.setBootstrap("a1b2c3.0123456789abcdef", "join")
	s.cycle()
	s.Expect(h.joinsAndResets()).To(Equal([]int{1, 0}))
	s.Expect(other.boots()).To(BeZero())
	s.delete(other.ref())

	// A rolling upgrade.
	h.runPod("app", nil)
	h.SetNextRegistration(sim.Registration{KubeletVersion: "v1.34.4", Labels: map[string]string{"site": s.name, "tier": "new"}})
	pool := &clusterv1.MachineDeployment{ObjectMeta: s.meta(poolName)}
	s.change(pool, func() {
		pool.Spec.Template.Spec.Version = "v1.34.4"
		pool.Spec.Rollout.Strategy.RollingUpdate = clusterv1.MachineDeploymentRolloutStrategyRollingUpdate{
			MaxSurge: new(intstr.FromInt32(0)), MaxUnavailable: new(intstr.FromInt32(1)),
		}
	})
	s.Eventually(h.joinsAndResets).Should(Equal([]int{2, 1}))
	s.waitRunning(1)
	s.Eventually(h.status).Should(HaveField("Kubelet.Version", "v1.34.4"))
	s.Expect(h.node().Labels).To(And(HaveKeyWithValue("tier", "new"), HaveKeyWithValue("mine", "yes")))
	s.Expect(h.node().Spec.Taints).To(And(ContainElement(HaveField("Key", "mine")), Not(ContainElement(HaveField("Key", "old")))))

	// It sleeps through a change of the configuration.
	s.setBootstrap(joinToken, "join --differently")
	s.cycle()
	s.Expect(h.joinsAndResets()).To(Equal([]int{3, 2}))
}

func TestJoinSurvivesAKilledManagerWithoutRunningTwice(t *testing.T) {
	s := newSite(t)
	s.setBootstrap(joinToken, "join")
	h := s.newHost("a", unjoined)
	h.SetJoinTime(10 * time.Second)
	h.enrol()
	s.addPool(1, withData)
	s.Eventually(h.record).WithPolling(10 * time.Millisecond).Should(HaveField("Membership", Not(BeNil())))
	s.restartManager()
	s.Eventually(h.ready).Should(says("True/Joining", "bootstrap data"))
	s.restartManager()
	s.waitRunning(1)
	s.Expect(h.joinsAndResets()).To(Equal([]int{1, 0}))
}

func TestFailedJoinIsExplainedAndUndoneAndTheMachineMovesOn(t *testing.T) {
	s := newSite(t)
	s.setBootstrap(joinToken, "mount-the-disks --token "+joinToken)
	bad := s.sleepingHost("bad", unjoined, priority(2), idleSeconds(3))
	bad.SetFaults(sim.Faults{FailJoin: true})
	foreign := s.newHost("foreign", unjoined, priority(1))
	foreign.SetFaults(sim.Faults{ForeignMembership: true})
	foreign.enrol()
	good := s.sleepingHost("good", unjoined)
	s.Eventually(func() []string { return []string{bad.claimable(), foreign.claimable(), good.claimable()} }).Should(HaveEach(says("True/Claimable")))
	s.addPool(1, withData)

	s.waitRunning(1)
	s.Expect(s.machines()[0].Status.NodeRef.Name).To(Equal(good.Name()))
	s.Expect(bad.ready()).To(says("False/JoinFailed", "mount-the-disks"))
	s.Expect(foreign.ready()).To(says("False/AlreadyJoined"))
	bad.waitAsleep()
	s.Expect(bad.Stats().Resets).To(Equal(1))
	s.Expect(foreign.Stats()).To(And(HaveField("Joins", 0), HaveField("Resets", 0), HaveField("Shutdowns", 0)))

	bad.SetFaults(sim.Faults{})
	bad.edit(func(h *infrav1.PowerHost) { h.Spec.FailureDomain = "mended" })
	s.delete(foreign.ref())
	s.scale(2)
	s.waitRunning(2)
	s.Eventually(bad.ready).Should(says("True/Awake"))
}

func TestBootstrapDataThatCannotBeRunTouchesNoHost(t *testing.T) {
	s := newSite(t)
	h := s.sleepingHost("a", unjoined)
	s.addPool(1, withData)
	s.Eventually(s.machineReadiness).Should(ConsistOf(says("False/WaitingForBootstrapData", "Secret data")))
	s.setSecret("data", map[string]string{"value": "#cloud-config\nfs_setup: [{device: /dev/sdb}]\nruncmd: [join]\n"})
	s.Eventually(s.machineReadiness).Should(ConsistOf(says("False/BootstrapDataRefused", "fs_setup")))
	s.setSecret("data", map[string]string{"format": "ignition", "value": "{}"})
	s.Eventually(s.machineReadiness).Should(ConsistOf(says("False/BootstrapDataRefused", "Ignition")))
	s.Expect(h.packets()).To(BeZero())
	s.setBootstrap(joinToken, "join")
	s.waitRunning(1)
}

func TestOnlyAHostThatWeJoinedRecoversFromAnExpiredCertificate(t *testing.T) {
	s := newSite(t)
	s.setBootstrap(joinToken, "join")
	old := hardware(func(o *sim.Options) { o.KubeletVersion = "v1.30.9" })
	joined, member := s.sleepingHost("joined", unjoined), s.runningHost("member", old, wakeSeconds(20))
	s.Eventually(member.kubeletValid).Should(says("False/KubeletTooOld", "v1.30.9", "v1.34"))
	s.addPool(2, withData)
	s.waitRunning(2)
	s.Eventually(joined.kubeletValid).Should(says("True/KubeletValid"))

	for _, h := range s.allHosts() {
		h.SetCertificateExpiry(time.Now().Add(-time.Minute))
	}
	s.scale(0)
	s.waitRunning(0)
	s.Eventually(joined.kubeletValid).Should(says("False/CertificateExpired", "joins the host again"))
	s.Eventually(member.kubeletValid).Should(says("False/CertificateExpired", "new credentials"))

	s.scale(2)
	s.Eventually(joined.joinsAndResets).Should(Equal([]int{2, 1}))
	s.Eventually(joined.ready).Should(says("True/Awake"))
	s.Eventually(joined.kubeletValid).Should(says("True/KubeletValid"))
	s.Eventually(member.ready).Should(says("False/KubeletDidNotReturn"))
	s.Expect(member.joinsAndResets()).To(Equal([]int{0, 0}))
}

func TestResetAnnotationDrainsAndFreesOnlyAHostThatWeJoined(t *testing.T) {
	s := newSite(t)
	h := s.joinedHost(mode(infrav1.ModeAlwaysOn))
	member := s.newHost("member")
	member.object.Labels = nil
	member.boot().enrol()
	s.scale(0)
	s.waitRunning(0)
	pod, budget := h.runGuardedPod()

	h.annotate(infrav1.ResetAnnotation, "1")
	member.annotate(infrav1.ResetAnnotation, "1")
	s.Eventually(h.ready).Should(says("True/Resetting", pod.Name))
	s.Eventually(member.ready).Should(says("False/ResetFailed", "never reset"))
	s.Expect(h.claimable()).To(says("False/Resetting"))
	s.delete(budget)
	s.Eventually(h.ready).Should(says("True/NotJoined"))
	s.Expect(h.status().ClusterName).To(BeEmpty())
	s.Expect(h.node()).To(BeNil())

	// The annotation stays, and is not carried out again.
	s.scale(1)
	s.waitRunning(1)
	s.Consistently(h.joinsAndResets).Should(Equal([]int{2, 1}))
	s.Expect(member.Stats().Resets).To(BeZero())
}

func TestHostsOfADeletedClusterAreResetOnlyWhenAnotherClaimsThem(t *testing.T) {
	s := newSite(t)
	h := s.joinedHost()
	const next = "next"
	s.addClusterNamed(next, controlplanev1.AdoptedControlPlaneSpec{Source: controlplanev1.SourceLocal})
	template := s.machineTemplate(next)
	template.Spec.ClusterName = next
	withData(&template.Spec)
	h.edit(func(object *infrav1.PowerHost) { object.Labels["pool"] = next })
	pool := &clusterv1.MachineDeployment{ObjectMeta: s.meta(next), Spec: clusterv1.MachineDeploymentSpec{ClusterName: next, Replicas: new(int32(1)), Template: template}}
	s.create(pool)
	s.Eventually(s.machineReadiness).Should(ContainElement(says("False/NoHostAvailable", "in another cluster")))
	s.change(pool, func() { pool.Spec.Replicas = new(int32(0)) })
	s.waitRunning(1)

	cluster := &clusterv1.Cluster{ObjectMeta: s.meta(clusterName)}
	s.delete(cluster)
	s.waitGone(cluster)
	s.Eventually(h.claimable).Should(says("True/Claimable"))
	s.Expect(h.status().ClusterName).To(BeEmpty())
	h.staysUp()
	s.Expect(h.joinsAndResets()).To(Equal([]int{1, 0}))

	// The lab's cluster under another name is still the one that the host is in.
	s.change(pool, func() { pool.Spec.Replicas = new(int32(1)) })
	s.waitRunning(1)
	s.Expect(h.joinsAndResets()).To(Equal([]int{1, 0}))
	s.Expect(h.status().ClusterName).To(Equal(next))

	cluster = &clusterv1.Cluster{ObjectMeta: s.meta(next)}
	s.delete(cluster)
	s.waitGone(cluster)
	// There is only one cluster in the lab, so the host is made to have been in another.
	record := &infrav1.PowerHostRecord{ObjectMeta: s.meta(h.Name())}
	s.change(record, func() { record.Spec.Membership.ClusterUID = "another" })
	h.deleteNode()
	s.addClusterNamed(next, controlplanev1.AdoptedControlPlaneSpec{Source: controlplanev1.SourceLocal})
	template = s.machineTemplate("third")
	template.Spec.ClusterName = next
	withData(&template.Spec)
	h.edit(func(object *infrav1.PowerHost) { object.Labels["pool"] = "third" })
	s.create(&clusterv1.MachineDeployment{ObjectMeta: s.meta("third"), Spec: clusterv1.MachineDeploymentSpec{ClusterName: next, Replicas: new(int32(1)), Template: template}})
	s.waitRunning(1)
	s.Expect(h.joinsAndResets()).To(Equal([]int{2, 1}))
}

func TestRestoredHostWaitsForItsRecordAndItsCluster(t *testing.T) {
	s := newBareSite(t)
	h := s.newHost("a", unjoined)
	h.object.Finalizers = []string{infrav1.Finalizer}
	h.enrol()
	s.Eventually(h.claimable).Should(says("False/Paused", "PowerHostRecord"))

	now := metav1.NowMicro()
	s.create(&infrav1.PowerHostRecord{ObjectMeta: s.meta(h.Name()), Spec: infrav1.PowerHostRecordSpec{
		Claim: &infrav1.Claim{MachineName: "m", PowerMachineName: "m", ClusterName: clusterName, ProviderID: "id", Stage: infrav1.ClaimProvisioned, Since: now},
		Membership: &infrav1.Membership{
			ClusterName: clusterName, MachineName: "m", Stage: infrav1.JoinDone, Since: now, Bootstrap: infrav1.Bootstrap{Configuration: "a", ControlPlane: true},
		},
	}})
	s.Eventually(h.claimable).Should(says("False/ClusterNotFound"))
	s.Consistently(h.record).Should(And(HaveField("Claim", Not(BeNil())), HaveField("Membership.Stage", infrav1.JoinDone)))
}

func TestControlPlaneHostIsResetOnReleaseAndOnlyByItsMachinesDeletion(t *testing.T) {
	s := newSite(t)
	s.setBootstrap(joinToken, "join")
	member := s.sleepingHost("member", priority(9))
	h := s.sleepingHost("a", unjoined, keepNode, hardware(func(o *sim.Options) { o.Labels["node-role.kubernetes.io/control-plane"] = "" }))
	s.create(&infrav1.PowerMachine{ObjectMeta: s.meta("first")})
	machine := &clusterv1.Machine{ObjectMeta: s.meta("first"), Spec: clusterv1.MachineSpec{ClusterName: clusterName, InfrastructureRef: infraRef("PowerMachine", "first")}}
	machine.Labels = map[string]string{clusterv1.MachineControlPlaneLabel: ""}
	withData(&machine.Spec)
	s.create(machine)
	s.waitRunning(1)
	s.Expect(member.boots()).To(BeZero())

	h.annotate(infrav1.OverrideAnnotation, "AlwaysOff")
	s.Eventually(h.ready).Should(says("True/Awake", "until you delete Machine first"))
	h.annotate(infrav1.OverrideAnnotation, "")

	s.delete(machine)
	s.waitGone(machine)
	s.Expect(h.State()).To(Equal(sim.Off))
	s.Expect(h.joinsAndResets()).To(Equal([]int{1, 1}))
	s.Expect(h.node()).To(BeNil())
	s.Eventually(h.claimable).Should(says("True/Claimable"))
}
