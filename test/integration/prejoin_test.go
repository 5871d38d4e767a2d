package integration

import (
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

const (
	prejoinScript  = "#!/bin/sh\njoin-the-cluster\n"
	prejoinMachine = "pool-prejoin"
	// standInDone is a bootstrap configuration that has written its data.
	standInDone = `{"status": {"dataSecretName": "script", "initialization": {"dataSecretCreated": true}}}`
)

func fromScript(machine *clusterv1.MachineSpec) { machine.Bootstrap.DataSecretName = new("script") }

// addPrejoinPool creates the PowerPool "pool".
func (s *site) addPrejoinPool(scaling infrav1.Scaling) *infrav1.PowerPool {
	s.t.Helper()
	return s.addPowerPool("pool", infrav1.MachineDeploymentKind, infrav1.PowerPoolSpec{Scaling: scaling, Prejoin: infrav1.PrejoinEnabled})
}

func (s *site) prejoinEvents() []string {
	return slices.DeleteFunc(s.events("pool"), func(reason string) bool { return !strings.HasPrefix(reason, "Prejoin") })
}

// waitPrejoined waits until the host has joined once, and sleeps without a Machine.
func (h *host) waitPrejoined() {
	h.site.t.Helper()
	h.site.Eventually(h.Joined).Should(BeTrue())
	h.waitAsleep()
	h.site.Eventually(h.machineName).Should(BeEmpty())
	h.site.Expect(h.Stats().Joins).To(Equal(1))
}

// addStandInBootstrapKinds installs the kinds of a bootstrap provider that has no program.
func (s *site) addStandInBootstrapKinds() {
	s.t.Helper()
	for _, kind := range []string{"StandIn", "StandInTemplate"} {
		plural := strings.ToLower(kind) + "s"
		s.Expect(theLab.Kubectl(s.ctx, `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: `+plural+`.bootstrap.cluster.x-k8s.io, labels: {cluster.x-k8s.io/v1beta2: v1}}
spec:
  group: bootstrap.cluster.x-k8s.io
  scope: Namespaced
  names: {kind: `+kind+`, plural: `+plural+`}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`, "apply", "--filename=-")).Error().NotTo(HaveOccurred())
		s.kubectl("wait", "--for=condition=Established", "crd/"+plural+".bootstrap.cluster.x-k8s.io")
	}
}

func TestPrejoinedHostsNeedOnlyAWake(t *testing.T) {
	s := newSite(t)
	a, b := s.sleepingHost("a", unjoined), s.sleepingHost("b", unjoined, priority(1))
	s.setSecret("script", map[string]string{"value": prejoinScript})
	s.addPool(0, func(machine *clusterv1.MachineSpec) {
		machine.Version = "v1.34.3"
		machine.Bootstrap = clusterv1.Bootstrap{ConfigRef: clusterv1.ContractVersionedObjectReference{
			APIGroup: "bootstrap.cluster.x-k8s.io", Kind: "StandInTemplate", Name: "join",
		}}
	})
	s.addPrejoinPool(infrav1.ScalingAutoscaler)
	s.Eventually(s.poolReady).WithArguments("pool").Should(says("False/PrejoinBlocked", "StandInTemplate join", "does not exist"))
	s.Expect(s.machines()).To(BeEmpty())

	s.addStandInBootstrapKinds()
	s.Expect(theLab.Kubectl(s.ctx, `
apiVersion: bootstrap.cluster.x-k8s.io/v1
kind: StandInTemplate
metadata: {name: join}
spec: {template: `+standInDone+`}
`, "create", "--namespace", s.name, "--filename=-")).Error().NotTo(HaveOccurred())
	s.Eventually(b.Joined).Should(BeTrue())
	s.Expect(a.boots()).To(BeZero(), "one at a time, by priority")
	s.Expect(s.deploymentAnnotations()).To(HaveKeyWithValue(clusterv1.AutoscalerMaxSizeAnnotation, "2"))
	s.Expect(get[clusterv1.MachineDeployment](s, s.name, poolName).Status.Replicas).To(HaveValue(BeZero()))
	b.waitPrejoined()
	a.waitPrejoined()
	s.Eventually(s.poolStatus).WithArguments("pool").Should(HaveField("Hosts", Equal(&infrav1.HostCounts{Total: 2, Usable: 2, Joined: 2, Asleep: 2})))
	s.Expect(s.machines()).To(BeEmpty())
	s.Expect(s.powerMachines()).To(BeEmpty())
	s.Expect(s.kubectl("get", "standins", "--output=name")).To(BeEmpty())
	s.Expect(s.prejoinEvents()).To(Equal([]string{"PrejoinBlocked", "PrejoinStarted", "Prejoined", "PrejoinStarted", "Prejoined"}))

	// A MachineSet copies no status.
	s.scale(2)
	s.Eventually(s.machines).Should(HaveLen(2))
	for _, machine := range s.machines() {
		s.kubectl("patch", "standin", machine.Spec.Bootstrap.ConfigRef.Name, "--type=merge", "--patch="+standInDone)
	}
	s.waitRunning(2)
	for _, h := range []*host{a, b} {
		s.Expect(h.Stats()).To(And(HaveField("Joins", 1), HaveField("Resets", 0), HaveField("Boots", 2)))
		s.Eventually(h.marks).Should(beOpenForPods)
	}
}

func TestPrejoinWakesNoHostUntilItHasDataThatItCanRun(t *testing.T) {
	s := newSite(t)
	h := s.sleepingHost("a", unjoined)
	s.addPool(0)
	s.addPrejoinPool(infrav1.ScalingManual)
	s.Eventually(s.poolReady).WithArguments("pool").Should(says("False/NoBootstrapData", "MachineDeployment workers"))

	s.setSecret("script", map[string]string{"value": "{}", "format": "ignition"})
	target := &clusterv1.MachineDeployment{ObjectMeta: s.meta(poolName)}
	s.change(target, func() { fromScript(&target.Spec.Template.Spec) })
	s.Eventually(s.poolReady).WithArguments("pool").Should(says("False/PrejoinBlocked", prejoinMachine, "gnition"))
	s.Expect(h.boots()).To(BeZero())

	s.setSecret("script", map[string]string{"value": prejoinScript})
	h.waitPrejoined()
	s.Eventually(s.poolReady).WithArguments("pool").Should(Equal("True/Ready: "))
}

func TestPrejoinPassesOverAFailedHostAndSurvivesARestart(t *testing.T) {
	s := newSite(t)
	bad, good := s.sleepingHost("a", unjoined), s.sleepingHost("b", unjoined)
	bad.SetFaults(sim.Faults{FailJoin: true})
	s.setSecret("script", map[string]string{"value": prejoinScript})
	s.addPool(0, fromScript)
	s.addPrejoinPool(infrav1.ScalingManual)

	s.Eventually(s.prejoinEvents).Should(Equal([]string{"PrejoinStarted", "PrejoinFailed", "PrejoinStarted"}))
	s.restartManager()
	good.waitPrejoined()
	s.Eventually(s.poolReady).WithArguments("pool").Should(says("True/Ready", "Claimable condition of "+bad.Name()))
	s.Expect(bad.Stats().Joins).To(Equal(1), "it rests")

	// A change of its spec ends the rest.
	bad.SetFaults(sim.Faults{})
	bad.edit(func(object *infrav1.PowerHost) { object.Spec.Priority = new(int32(1)) })
	s.Eventually(s.poolStatus).WithArguments("pool").Should(HaveField("Hosts", Equal(&infrav1.HostCounts{Total: 2, Usable: 2, Joined: 2, Asleep: 2})))
}

func TestPrejoinWaitsForAPausedRolloutAndLetsDemandGoFirst(t *testing.T) {
	s := newSite(t)
	a, b := s.sleepingHost("a", unjoined, priority(1)), s.sleepingHost("b", unjoined)
	s.setSecret("script", map[string]string{"value": prejoinScript})
	s.addPool(0, fromScript)
	target := &clusterv1.MachineDeployment{ObjectMeta: s.meta(poolName)}
	s.change(target, func() { target.Spec.Paused = new(true) })
	s.addPrejoinPool(infrav1.ScalingManual)
	s.Eventually(s.poolReady).WithArguments("pool").Should(says("True/Ready", "the target is paused"))

	s.change(target, func() { target.Spec.Paused, target.Spec.Replicas = nil, new(int32(1)) })
	b.waitPrejoined()
	s.waitRunning(1)
	s.Expect(a.machineName()).To(HavePrefix(poolName + "-"))
	s.Expect(s.prejoinEvents()).To(Equal([]string{"PrejoinStarted", "Prejoined"}))
}

func TestPrejoinLeavesAloneAMachineOfItsName(t *testing.T) {
	s := newSite(t)
	s.sleepingHost("a", unjoined)
	s.addPool(0, fromScript)
	theirs := &clusterv1.Machine{ObjectMeta: s.meta(prejoinMachine), Spec: clusterv1.MachineSpec{
		ClusterName: clusterName, Bootstrap: clusterv1.Bootstrap{DataSecretName: new("")}, InfrastructureRef: infraRef("PowerMachine", "theirs"),
	}}
	s.create(theirs)
	powerPool := s.addPrejoinPool(infrav1.ScalingManual)
	s.Eventually(s.poolReady).WithArguments("pool").Should(says("False/PrejoinBlocked", "is not this pool's"))
	s.delete(powerPool)
	s.waitGone(powerPool)
	s.Expect(s.machines()).To(ConsistOf(And(HaveField("UID", theirs.UID), HaveField("DeletionTimestamp", BeNil()))))
}

func TestTemporaryMachineGoesWithItsPoolAndItsCluster(t *testing.T) {
	s := newSite(t)
	s.sleepingHost("a", unjoined)
	// Without its Secret, the Machine stays.
	s.addPool(0, fromScript)
	powerPool := s.addPrejoinPool(infrav1.ScalingManual)
	s.Eventually(s.machineReadiness).Should(ConsistOf(says("False/WaitingForBootstrapData")))
	s.delete(powerPool)
	s.waitGone(powerPool)
	s.Eventually(s.machines).Should(BeEmpty())
	s.Eventually(s.powerMachines).Should(BeEmpty())

	s.addPrejoinPool(infrav1.ScalingManual)
	s.Eventually(s.powerMachines).Should(HaveLen(1))
	cluster := &clusterv1.Cluster{ObjectMeta: s.meta(clusterName)}
	s.delete(cluster)
	s.waitGone(cluster)
	s.Expect(s.powered()).To(BeEmpty())
}
