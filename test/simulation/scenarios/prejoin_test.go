package scenarios

import (
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/hardware"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

const (
	prejoinScript  = "#!/bin/sh\njoin-the-cluster\n"
	prejoinMachine = "pool-prejoin"
)

func fromScript(machine *clusterv1.MachineSpec) { machine.Bootstrap.DataSecretName = new("script") }

// addPrejoinPool creates the PowerPool "pool".
func (s poolSite) addPrejoinPool(scaling infrav1.Scaling) *infrav1.PowerPool {
	s.T.Helper()
	return s.addPowerPool("pool", infrav1.MachineDeploymentKind, infrav1.PowerPoolSpec{Scaling: scaling, Prejoin: infrav1.PrejoinEnabled})
}

// prejoinEvents counts a repeated Event once, as a real recorder makes a series of it.
func (s poolSite) prejoinEvents() []string {
	return slices.Compact(slices.DeleteFunc(s.Events("pool"), func(reason string) bool { return !strings.HasPrefix(reason, "Prejoin") }))
}

// waitPrejoined waits until the host has joined once, and sleeps without a Machine.
func (s poolSite) waitPrejoined(h *simulation.Host) {
	s.T.Helper()
	s.Eventually(h.Joined).Should(BeTrue())
	h.WaitAsleep()
	s.Eventually(h.MachineName).Should(BeEmpty())
	s.Expect(h.Stats().Joins).To(Equal(1))
}

func TestPrejoinedHostsNeedOnlyAWake(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		a, b := s.SleepingHost("a", simulation.Unjoined), s.SleepingHost("b", simulation.Unjoined, simulation.Priority(1))
		s.SetSecret("script", map[string]string{"value": prejoinScript})
		s.AddPool(0, func(machine *clusterv1.MachineSpec) {
			machine.Version = "v1.34.3"
			machine.Bootstrap = clusterv1.Bootstrap{ConfigRef: clusterv1.ContractVersionedObjectReference{
				APIGroup: kube.BootstrapTemplateKind.Group, Kind: kube.BootstrapTemplateKind.Kind, Name: "join",
			}}
		})
		s.addPrejoinPool(infrav1.ScalingAutoscaler)
		s.Eventually(s.poolReady).WithArguments("pool").Should(simulation.Says("False/PrejoinBlocked", "StandInTemplate join", "does not exist"))
		s.Expect(s.Machines()).To(BeEmpty())

		s.AddBootstrapTemplate("join", "script")
		s.Eventually(b.Joined).Should(BeTrue())
		s.Expect(a.Boots()).To(BeZero(), "one at a time, by priority")
		s.Expect(s.deploymentAnnotations()).To(HaveKeyWithValue(clusterv1.AutoscalerMaxSizeAnnotation, "2"))
		s.Expect(simulation.Get[clusterv1.MachineDeployment](s.Site, simulation.Namespace, simulation.PoolName).Status.Replicas).To(HaveValue(BeZero()))
		s.waitPrejoined(b)
		s.waitPrejoined(a)
		s.Eventually(s.poolStatus).WithArguments("pool").Should(HaveField("Hosts", Equal(&infrav1.HostCounts{Total: 2, Usable: 2, Joined: 2, Asleep: 2})))
		s.Expect(s.Machines()).To(BeEmpty())
		s.Expect(s.PowerMachines()).To(BeEmpty())
		s.Expect(s.Store.All(kube.BootstrapKind, simulation.Namespace)).To(BeEmpty())
		s.Expect(s.prejoinEvents()).To(Equal([]string{"PrejoinBlocked", "PrejoinStarted", "Prejoined", "PrejoinStarted", "Prejoined"}))

		s.Scale(2)
		s.WaitRunning(2)
		for _, h := range []*simulation.Host{a, b} {
			s.Expect(h.Stats()).To(And(HaveField("Joins", 1), HaveField("Resets", 0), HaveField("Boots", 2)))
			s.Eventually(h.Marks).Should(beOpenAfterItsMachine)
		}
	})
}

func TestPrejoinWakesNoHostUntilItHasDataThatItCanRun(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		h := s.SleepingHost("a", simulation.Unjoined)
		s.AddPool(0)
		s.addPrejoinPool(infrav1.ScalingManual)
		s.Eventually(s.poolReady).WithArguments("pool").Should(simulation.Says("False/NoBootstrapData", "MachineDeployment workers"))

		s.SetSecret("script", map[string]string{"value": "{}", "format": "ignition"})
		target := &clusterv1.MachineDeployment{ObjectMeta: s.Meta(simulation.PoolName)}
		s.Change(target, func() { fromScript(&target.Spec.Template.Spec) })
		s.Eventually(s.poolReady).WithArguments("pool").Should(simulation.Says("False/PrejoinBlocked", prejoinMachine, "gnition"))
		s.Expect(h.Boots()).To(BeZero())

		s.SetSecret("script", map[string]string{"value": prejoinScript})
		s.waitPrejoined(h)
		s.Eventually(s.poolReady).WithArguments("pool").Should(Equal("True/Ready: "))
	})
}

func TestPrejoinPassesOverAFailedHostAndSurvivesARestart(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		bad, good := s.SleepingHost("a", simulation.Unjoined), s.SleepingHost("b", simulation.Unjoined)
		bad.SetFaults(hardware.Faults{FailJoin: true})
		s.SetSecret("script", map[string]string{"value": prejoinScript})
		s.AddPool(0, fromScript)
		s.addPrejoinPool(infrav1.ScalingManual)

		s.Eventually(s.prejoinEvents).Should(Equal([]string{"PrejoinStarted", "PrejoinFailed", "PrejoinStarted"}))
		s.RestartManager()
		s.waitPrejoined(good)
		// Its first rest ended meanwhile. The second is twice as long.
		s.Eventually(s.prejoinEvents).Should(Equal([]string{"PrejoinStarted", "PrejoinFailed", "PrejoinStarted", "Prejoined", "PrejoinStarted", "PrejoinFailed"}))
		s.Eventually(s.poolReady).WithArguments("pool").Should(simulation.Says("True/Ready", "Claimable condition of "+bad.Name()))
		s.Consistently(bad.Stats).WithTimeout(90*time.Second).Should(HaveField("Joins", 2), "it rests")

		// A change of its spec ends the rest.
		bad.SetFaults(hardware.Faults{})
		bad.Edit(func(object *infrav1.PowerHost) { object.Spec.Priority = new(int32(1)) })
		s.Eventually(bad.Stats).WithTimeout(10 * time.Second).Should(HaveField("Joins", 3))
		s.Eventually(s.poolStatus).WithArguments("pool").Should(HaveField("Hosts", Equal(&infrav1.HostCounts{Total: 2, Usable: 2, Joined: 2, Asleep: 2})))
	})
}

func TestPrejoinWaitsForAPausedRolloutAndLetsDemandGoFirst(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		a, b := s.SleepingHost("a", simulation.Unjoined, simulation.Priority(1)), s.SleepingHost("b", simulation.Unjoined)
		s.SetSecret("script", map[string]string{"value": prejoinScript})
		s.AddPool(0, fromScript)
		target := &clusterv1.MachineDeployment{ObjectMeta: s.Meta(simulation.PoolName)}
		s.Change(target, func() { target.Spec.Paused = new(true) })
		s.addPrejoinPool(infrav1.ScalingManual)
		s.Eventually(s.poolReady).WithArguments("pool").Should(simulation.Says("True/Ready", "the target is paused"))

		s.Change(target, func() { target.Spec.Paused, target.Spec.Replicas = nil, new(int32(1)) })
		s.waitPrejoined(b)
		s.WaitRunning(1)
		s.Expect(a.MachineName()).To(HavePrefix(simulation.PoolName + "-"))
		s.Expect(s.prejoinEvents()).To(Equal([]string{"PrejoinStarted", "Prejoined"}))
	})
}

func TestPrejoinLeavesAloneAMachineOfItsName(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		s.SleepingHost("a", simulation.Unjoined)
		s.AddPool(0, fromScript)
		theirs := &clusterv1.Machine{ObjectMeta: s.Meta(prejoinMachine), Spec: clusterv1.MachineSpec{
			ClusterName: simulation.ClusterName, Bootstrap: clusterv1.Bootstrap{DataSecretName: new("")}, InfrastructureRef: simulation.InfraRef("PowerMachine", "theirs"),
		}}
		s.Create(theirs)
		powerPool := s.addPrejoinPool(infrav1.ScalingManual)
		s.Eventually(s.poolReady).WithArguments("pool").Should(simulation.Says("False/PrejoinBlocked", "is not this pool's"))
		s.Delete(powerPool)
		s.WaitGone(powerPool)
		s.Expect(s.Machines()).To(ConsistOf(And(HaveField("UID", theirs.UID), HaveField("DeletionTimestamp", BeNil()))))
	})
}

func TestTemporaryMachineGoesWithItsPoolAndItsCluster(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		s.SleepingHost("a", simulation.Unjoined)
		// Without its Secret, the Machine stays.
		s.AddPool(0, fromScript)
		powerPool := s.addPrejoinPool(infrav1.ScalingManual)
		s.Eventually(s.MachineReadiness).Should(ConsistOf(simulation.Says("False/WaitingForBootstrapData")))
		s.Delete(powerPool)
		s.WaitGone(powerPool)
		s.Eventually(s.Machines).Should(BeEmpty())
		s.Eventually(s.PowerMachines).Should(BeEmpty())

		s.addPrejoinPool(infrav1.ScalingManual)
		s.Eventually(s.PowerMachines).Should(HaveLen(1))
		cluster := &clusterv1.Cluster{ObjectMeta: s.Meta(simulation.ClusterName)}
		s.Delete(cluster)
		s.WaitGone(cluster)
		s.Expect(s.Powered()).To(BeEmpty())
	})
}
