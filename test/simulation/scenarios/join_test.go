package scenarios

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/hardware"
)

// secretToken must never show up in a log, an Event or a status, which the end of each site checks.
const secretToken = "q7w2e9.r4t6y8u1i3o5p7a9"

func sleepAndWakeOne(s *simulation.Site) {
	s.T.Helper()
	s.Scale(0)
	s.WaitRunning(0)
	s.Eventually(s.Powered).Should(BeEmpty())
	s.Scale(1)
	s.WaitRunning(1)
}

func joinsAndResets(h *simulation.Host) []int { return []int{h.Stats().Joins, h.Stats().Resets} }

func TestHostIsJoinedOnceAndAgainOnlyWhenItsMachineHasChanged(t *testing.T) {
	simulation.Run(t, simulation.Options{}, func(s *simulation.Site) {
		tier := func(key string) corev1.Taint {
			return corev1.Taint{Key: key, Effect: corev1.TaintEffectPreferNoSchedule}
		}
		h := s.JoinedHost(simulation.Hardware(func(o *hardware.Options) { o.Labels["tier"], o.Taints = "old", []corev1.Taint{tier("old")} }))
		s.Eventually(h.Status).WithTimeout(3 * time.Second).Should(And(HaveField("ClusterName", simulation.ClusterName), HaveField("Kubelet.Version", "v1.34.3")))
		s.Eventually(h.Status).Should(HaveField("Kubelet.CertificateExpiry.Time", BeTemporally(">", time.Now().Add(300*24*time.Hour))))
		h.EditNode(func(node *corev1.Node) {
			node.Labels["mine"], node.Spec.Taints = "yes", append(node.Spec.Taints, tier("mine"))
		})
		// It would otherwise be the first choice.
		other := s.SleepingHost("b", simulation.Unjoined, simulation.Priority(9))

		s.SetBootstrap("a1b2c3.0123456789abcdef", "join")
		sleepAndWakeOne(s)
		s.Expect(joinsAndResets(h)).To(Equal([]int{1, 0}))
		s.Expect(other.Boots()).To(BeZero())
		s.Delete(other.Ref())

		// A rolling upgrade without a surge deletes the Machine, and then makes one from the new template.
		h.RunPod("app", nil)
		h.SetNextRegistration(sim.Registration{KubeletVersion: "v1.34.4", Labels: map[string]string{"tier": "new"}})
		pool := &clusterv1.MachineDeployment{ObjectMeta: s.Meta(simulation.PoolName)}
		s.Change(pool, func() { pool.Spec.Template.Spec.Version = "v1.34.4" })
		s.Delete(&s.Machines()[0])
		s.Eventually(joinsAndResets).WithArguments(h).Should(Equal([]int{2, 1}))
		s.WaitRunning(1)
		s.Eventually(h.Status).Should(HaveField("Kubelet.Version", "v1.34.4"))
		s.Expect(h.Node().Labels).To(And(HaveKeyWithValue("tier", "new"), HaveKeyWithValue("mine", "yes")))
		s.Expect(h.Node().Spec.Taints).To(And(ContainElement(HaveField("Key", "mine")), Not(ContainElement(HaveField("Key", "old")))))

		// It sleeps through a change of the configuration.
		s.SetBootstrap(secretToken, "join --differently")
		sleepAndWakeOne(s)
		s.Expect(joinsAndResets(h)).To(Equal([]int{3, 2}))
	})
}

func TestJoinSurvivesAKilledManagerWithoutRunningTwice(t *testing.T) {
	simulation.Run(t, simulation.Options{}, func(s *simulation.Site) {
		s.SetBootstrap(secretToken, "join")
		h := s.NewHost("a", simulation.Unjoined)
		h.SetJoinTime(3 * time.Minute)
		h.Enrol()
		s.AddPool(1, simulation.WithData)
		s.Eventually(h.Record).WithPolling(10 * time.Millisecond).Should(HaveField("Membership", Not(BeNil())))
		s.RestartManager()
		s.Eventually(h.Ready).Should(simulation.Says("True/Joining", "bootstrap data"))
		s.RestartManager()
		s.WaitRunning(1)
		s.Expect(joinsAndResets(h)).To(Equal([]int{1, 0}))
	})
}

func TestFailedJoinIsExplainedAndUndoneAndTheMachineMovesOn(t *testing.T) {
	simulation.Run(t, simulation.Options{}, func(s *simulation.Site) {
		s.SetBootstrap(secretToken, "mount-the-disks --token "+secretToken)
		bad := s.SleepingHost("bad", simulation.Unjoined, simulation.Priority(2))
		bad.SetFaults(hardware.Faults{FailJoin: true})
		foreign := s.NewHost("foreign", simulation.Unjoined, simulation.Priority(1))
		foreign.SetFaults(hardware.Faults{ForeignMembership: true})
		foreign.Enrol()
		good := s.SleepingHost("good", simulation.Unjoined)
		s.Eventually(func() []string { return []string{bad.Claimable(), foreign.Claimable(), good.Claimable()} }).Should(HaveEach(simulation.Says("True/Claimable")))
		s.AddPool(1, simulation.WithData)

		s.WaitRunning(1)
		s.Expect(s.Machines()[0].Status.NodeRef.Name).To(Equal(good.Name()))
		s.Expect(bad.Ready()).To(simulation.Says("False/JoinFailed", "mount-the-disks"))
		s.Expect(foreign.Ready()).To(simulation.Says("False/AlreadyJoined"))
		bad.WaitAsleep()
		s.Expect(bad.Stats().Resets).To(Equal(1))
		s.Expect(foreign.Stats()).To(And(HaveField("Joins", 0), HaveField("Resets", 0), HaveField("Shutdowns", 0)))

		bad.SetFaults(hardware.Faults{})
		bad.Edit(func(h *infrav1.PowerHost) { h.Spec.FailureDomain = "mended" })
		s.Delete(foreign.Ref())
		s.Scale(2)
		s.WaitRunning(2)
		s.Eventually(bad.Ready).Should(simulation.Says("True/Awake"))
	})
}

func TestBootstrapDataThatCannotBeRunTouchesNoHost(t *testing.T) {
	simulation.Run(t, simulation.Options{}, func(s *simulation.Site) {
		h := s.SleepingHost("a", simulation.Unjoined)
		s.AddPool(1, simulation.WithData)
		s.Eventually(s.MachineReadiness).Should(ConsistOf(simulation.Says("False/WaitingForBootstrapData", "Secret data")))
		s.SetSecret("data", map[string]string{"value": "#cloud-config\nfs_setup: [{device: /dev/sdb}]\nruncmd: [join]\n"})
		s.Eventually(s.MachineReadiness).Should(ConsistOf(simulation.Says("False/BootstrapDataRefused", "fs_setup")))
		s.SetSecret("data", map[string]string{"format": "ignition", "value": "{}"})
		s.Eventually(s.MachineReadiness).Should(ConsistOf(simulation.Says("False/BootstrapDataRefused", "Ignition")))
		s.Expect(h.Packets()).To(BeZero())
		s.SetBootstrap(secretToken, "join")
		s.WaitRunning(1)
	})
}

func TestOnlyAHostThatWeJoinedRecoversFromAnExpiredCertificate(t *testing.T) {
	simulation.Run(t, simulation.Options{}, func(s *simulation.Site) {
		s.SetBootstrap(secretToken, "join")
		old := simulation.Hardware(func(o *hardware.Options) { o.KubeletVersion = "v1.30.9" })
		joined, member := s.SleepingHost("joined", simulation.Unjoined), s.RunningHost("member", old)
		s.Eventually(member.KubeletValid).Should(simulation.Says("False/KubeletTooOld", "v1.30.9", "v1.34"))
		s.AddPool(2, simulation.WithData)
		s.WaitRunning(2)
		s.Eventually(joined.KubeletValid).Should(simulation.Says("True/KubeletValid"))

		for _, h := range s.Hosts() {
			h.SetCertificateExpiry(time.Now().Add(-time.Minute))
		}
		s.Scale(0)
		s.WaitRunning(0)
		s.Eventually(joined.KubeletValid).Should(simulation.Says("False/CertificateExpired", "joins the host again"))
		s.Eventually(member.KubeletValid).Should(simulation.Says("False/CertificateExpired", "new credentials"))

		s.Scale(2)
		s.Eventually(joinsAndResets).WithArguments(joined).Should(Equal([]int{2, 1}))
		s.Eventually(joined.Ready).Should(simulation.Says("True/Awake"))
		s.Eventually(joined.KubeletValid).Should(simulation.Says("True/KubeletValid"))
		s.Eventually(member.Ready).Should(simulation.Says("False/KubeletDidNotReturn"))
		s.Expect(joinsAndResets(member)).To(Equal([]int{0, 0}))
	})
}

func TestResetAnnotationDrainsAndFreesOnlyAHostThatWeJoined(t *testing.T) {
	simulation.Run(t, simulation.Options{}, func(s *simulation.Site) {
		h := s.JoinedHost(simulation.Mode(infrav1.ModeAlwaysOn))
		member := s.NewHost("member")
		member.Object.Labels = nil
		member.Boot().Enrol()
		s.Scale(0)
		s.WaitRunning(0)
		pod, budget := h.RunGuardedPod()

		h.Annotate(infrav1.ResetAnnotation, "1")
		member.Annotate(infrav1.ResetAnnotation, "1")
		s.Eventually(h.Ready).Should(simulation.Says("True/Resetting", pod.Name))
		s.Eventually(member.Ready).Should(simulation.Says("False/ResetFailed", "never reset"))
		s.Expect(h.Claimable()).To(simulation.Says("False/Resetting"))
		s.Delete(budget)
		s.Eventually(h.Ready).Should(simulation.Says("True/NotJoined"))
		s.Expect(h.Status().ClusterName).To(BeEmpty())
		s.Expect(h.Node()).To(BeNil())

		// The annotation stays, and is not carried out again.
		s.Scale(1)
		s.WaitRunning(1)
		s.Consistently(joinsAndResets).WithArguments(h).Should(Equal([]int{2, 1}))
		s.Expect(member.Stats().Resets).To(BeZero())
	})
}

func TestHostsOfADeletedClusterAreResetOnlyWhenAnotherClaimsThem(t *testing.T) {
	simulation.Run(t, simulation.Options{}, func(s *simulation.Site) {
		h := s.JoinedHost()
		const next = "next"
		s.AddCluster(next, controlplanev1.AdoptedControlPlaneSpec{Source: controlplanev1.SourceLocal})
		template := s.MachineTemplate(next)
		template.Spec.ClusterName = next
		simulation.WithData(&template.Spec)
		h.Edit(func(object *infrav1.PowerHost) { object.Labels["pool"] = next })
		pool := &clusterv1.MachineDeployment{ObjectMeta: s.Meta(next), Spec: clusterv1.MachineDeploymentSpec{ClusterName: next, Replicas: new(int32(1)), Template: template}}
		s.Create(pool)
		s.Eventually(s.MachineReadiness).Should(ContainElement(simulation.Says("False/NoHostAvailable", "in another cluster")))
		s.Change(pool, func() { pool.Spec.Replicas = new(int32(0)) })
		s.WaitRunning(1)

		cluster := &clusterv1.Cluster{ObjectMeta: s.Meta(simulation.ClusterName)}
		s.Delete(cluster)
		s.WaitGone(cluster)
		s.Eventually(h.Claimable).Should(simulation.Says("True/Claimable"))
		s.Expect(h.Status().ClusterName).To(BeEmpty())
		h.StaysUp()
		s.Expect(joinsAndResets(h)).To(Equal([]int{1, 0}))

		// The same cluster under another name is still the one that the host is in.
		s.Change(pool, func() { pool.Spec.Replicas = new(int32(1)) })
		s.WaitRunning(1)
		s.Expect(joinsAndResets(h)).To(Equal([]int{1, 0}))
		s.Expect(h.Status().ClusterName).To(Equal(next))

		cluster = &clusterv1.Cluster{ObjectMeta: s.Meta(next)}
		s.Delete(cluster)
		s.WaitGone(cluster)
		// Only one cluster is simulated, so the host is made to have been in another.
		record := &infrav1.PowerHostRecord{ObjectMeta: s.Meta(h.Name())}
		s.Change(record, func() { record.Spec.Membership.ClusterUID = "another" })
		s.Delete(h.Node())
		s.AddCluster(next, controlplanev1.AdoptedControlPlaneSpec{Source: controlplanev1.SourceLocal})
		template = s.MachineTemplate("third")
		template.Spec.ClusterName = next
		simulation.WithData(&template.Spec)
		h.Edit(func(object *infrav1.PowerHost) { object.Labels["pool"] = "third" })
		s.Create(&clusterv1.MachineDeployment{ObjectMeta: s.Meta("third"), Spec: clusterv1.MachineDeploymentSpec{ClusterName: next, Replicas: new(int32(1)), Template: template}})
		s.WaitRunning(1)
		s.Expect(joinsAndResets(h)).To(Equal([]int{2, 1}))
	})
}

func TestRestoredHostWaitsForItsRecordAndItsCluster(t *testing.T) {
	simulation.Run(t, simulation.Options{ControlPlane: simulation.NoCluster}, func(s *simulation.Site) {
		h := s.NewHost("a", simulation.Unjoined)
		h.Object.Finalizers = []string{infrav1.Finalizer}
		h.Enrol()
		s.Eventually(h.Claimable).Should(simulation.Says("False/Paused", "PowerHostRecord"))

		now := metav1.NowMicro()
		s.Create(&infrav1.PowerHostRecord{ObjectMeta: s.Meta(h.Name()), Spec: infrav1.PowerHostRecordSpec{
			Claim: &infrav1.Claim{MachineName: "m", PowerMachineName: "m", ClusterName: simulation.ClusterName, ProviderID: "id", Stage: infrav1.ClaimProvisioned, Since: now},
			Membership: &infrav1.Membership{
				ClusterName: simulation.ClusterName, MachineName: "m", Stage: infrav1.JoinDone, Since: now, Bootstrap: infrav1.Bootstrap{Configuration: "a", ControlPlane: true},
			},
		}})
		s.Eventually(h.Claimable).Should(simulation.Says("False/ClusterNotFound"))
		s.Consistently(h.Record).Should(And(HaveField("Claim", Not(BeNil())), HaveField("Membership.Stage", infrav1.JoinDone)))
	})
}

func addControlPlaneMachine(s *simulation.Site) (*simulation.Host, *clusterv1.Machine) {
	h := s.SleepingHost("a", simulation.Unjoined, simulation.KeepNode, simulation.Hardware(func(o *hardware.Options) { o.Labels["node-role.kubernetes.io/control-plane"] = "" }))
	s.Create(&infrav1.PowerMachine{ObjectMeta: s.Meta("first")})
	machine := &clusterv1.Machine{ObjectMeta: s.Meta("first"), Spec: clusterv1.MachineSpec{ClusterName: simulation.ClusterName, InfrastructureRef: simulation.InfraRef("PowerMachine", "first")}}
	machine.Labels = map[string]string{clusterv1.MachineControlPlaneLabel: ""}
	simulation.WithData(&machine.Spec)
	s.Create(machine)
	return h, machine
}

func TestControlPlaneHostIsNotResetWhileItsClusterIsCutOff(t *testing.T) {
	simulation.Run(t, simulation.Options{}, func(s *simulation.Site) {
		s.SetBootstrap(secretToken, "join")
		h, machine := addControlPlaneMachine(s)
		s.WaitFor("the join to begin", func() bool { return h.Record().Membership != nil })
		s.CutOff()
		s.Eventually(h.Joined).Should(BeTrue())
		s.Delete(machine)
		time.Sleep(time.Hour)
		s.Expect(joinsAndResets(h)).To(Equal([]int{1, 0}))

		s.Reconnect()
		s.Eventually(joinsAndResets).WithArguments(h).Should(Equal([]int{1, 1}))
	})
}

func TestControlPlaneHostIsResetOnReleaseAndOnlyByItsMachinesDeletion(t *testing.T) {
	simulation.Run(t, simulation.Options{}, func(s *simulation.Site) {
		s.SetBootstrap(secretToken, "join")
		member := s.SleepingHost("member", simulation.Priority(9))
		h, machine := addControlPlaneMachine(s)
		s.WaitRunning(1)
		s.Expect(member.Boots()).To(BeZero())

		h.Annotate(infrav1.OverrideAnnotation, "AlwaysOff")
		s.Eventually(h.Ready).Should(simulation.Says("True/Awake", "until you delete Machine first"))
		h.Annotate(infrav1.OverrideAnnotation, "")

		s.Delete(machine)
		s.WaitGone(machine)
		s.Expect(h.State()).To(Equal(hardware.Off))
		s.Expect(joinsAndResets(h)).To(Equal([]int{1, 1}))
		s.Expect(h.Node()).To(BeNil())
		s.Eventually(h.Claimable).Should(simulation.Says("True/Claimable"))
	})
}

func TestUnjoinedHostIsFreeOfItsClusterAsSoonAsItsClaimEnds(t *testing.T) {
	simulation.Run(t, simulation.Options{}, func(s *simulation.Site) {
		s.SetBootstrap(secretToken, "join")
		h := s.SleepingHost("a", simulation.Unjoined, simulation.BootTime(time.Hour))
		s.AddPool(1, simulation.WithData)
		s.Eventually(h.MachineName).ShouldNot(BeEmpty())
		s.CutOff()
		s.Eventually(h.Ready).Should(simulation.Says("False/ClusterUnreachable"))
		s.Scale(0)
		s.WaitFor("the claim to end", func() bool { return h.Record().Claim == nil })
		time.Sleep(5 * time.Second)
		s.Expect(h.Condition(infrav1.ClusterUnreachableCondition)).To(BeEmpty())
	})
}
