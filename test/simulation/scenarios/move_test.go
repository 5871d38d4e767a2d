package scenarios

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation"
)

func (s poolSite) addPowerPoolFor(target string, scaling infrav1.Scaling) {
	s.T.Helper()
	s.Create(&infrav1.PowerPool{ObjectMeta: s.Meta(target), Spec: infrav1.PowerPoolSpec{
		TargetRef: infrav1.TargetReference{Kind: infrav1.MachineDeploymentKind, Name: target}, Scaling: scaling,
	}})
}

func TestRenamedPoolKeepsItsHostsAndPods(t *testing.T) {
	for name, test := range map[string]struct {
		replicas                       int32
		powerPool                      bool
		spare, deleteFirst, foreground bool
	}{
		"with its replicas":                         {replicas: 3},
		"when the old is deleted in the foreground": {replicas: 3, foreground: true},
		"with a PowerPool and no replicas":          {replicas: 1, powerPool: true},
		"whose first Machine has woken a spare":     {replicas: 1, powerPool: true, spare: true},
		"that comes just after the old has ended":   {replicas: 3, deleteFirst: true},
	} {
		t.Run(name, func(t *testing.T) {
			runPoolSite(t, func(s poolSite) {
				hosts := s.fullPool(3)
				pods := []*corev1.Pod{hosts[0].RunPod("a", nil), hosts[1].RunPod("b", nil), hosts[2].RunBarePod("c")}
				if test.spare {
					s.SleepingHost("spare").WaitAsleep()
				}
				old := simulation.Get[clusterv1.MachineDeployment](s.Site, simulation.Namespace, simulation.PoolName)
				steps := []func(){func() {
					s.Create(&clusterv1.MachineDeployment{ObjectMeta: s.Meta("renamed"), Spec: clusterv1.MachineDeploymentSpec{
						ClusterName: simulation.ClusterName, Replicas: &test.replicas, Template: old.Spec.Template,
					}})
					if test.powerPool {
						s.addPowerPoolFor("renamed", infrav1.ScalingManual)
					}
				}, func() {
					powerMachines := s.PowerMachines()
					s.Delete(old)
					for i := range powerMachines {
						if test.foreground && powerMachines[i].Spec.ProviderID != "" {
							s.Delete(&powerMachines[i])
						}
					}
				}}
				if test.deleteFirst {
					steps[0], steps[1] = steps[1], steps[0]
				}
				for _, step := range steps {
					step()
					time.Sleep(10 * time.Second)
				}
				s.WaitGone(old)
				s.expectServing(hosts, pods...)
				s.Expect(s.Machines()).To(HaveEach(HaveField("Labels", HaveKeyWithValue(clusterv1.MachineDeploymentNameLabel, "renamed"))))
			})
		})
	}
}

func TestRunningHostMovesToAnotherPoolWithItsPods(t *testing.T) {
	for _, scaling := range []infrav1.Scaling{infrav1.ScalingAllHosts, infrav1.ScalingManual, infrav1.ScalingAutoscaler} {
		t.Run(string(scaling), func(t *testing.T) {
			runPoolSite(t, func(s poolSite) {
				hosts := s.fullPool(2)
				s.addPowerPoolFor(simulation.PoolName, infrav1.ScalingAllHosts)
				s.AddPoolNamed("other", 0)
				s.addPowerPoolFor("other", scaling)
				pod := hosts[1].RunPod("web", nil)
				time.Sleep(time.Minute)
				machine := s.machineOf(hosts[1])
				hosts[1].Edit(func(host *infrav1.PowerHost) { host.Labels["pool"] = "other" })
				s.WaitGone(machine)
				s.expectServing(hosts, pod)
				s.Expect(hosts[1].MachineName()).To(HavePrefix("other-"))
				s.Expect(s.wantedReplicas()).To(BeEquivalentTo(1))
			})
		})
	}
}

func TestReplacedMachineDeploymentSwitchesNothing(t *testing.T) {
	for name, replace := range map[string]func(poolSite){
		"under the manager's eyes": func(s poolSite) { s.ReplacePool(simulation.PoolName) },
		"behind its back": func(s poolSite) {
			s.KillManager()
			s.ReplacePool(simulation.PoolName)
			time.Sleep(10 * time.Minute)
			s.StartManager()
		},
	} {
		t.Run(name, func(t *testing.T) {
			runPoolSite(t, func(s poolSite) {
				hosts := s.fullPool(3)
				s.addPowerPoolFor(simulation.PoolName, infrav1.ScalingManual)
				pod := hosts[0].RunPod("web", nil)
				time.Sleep(time.Minute)
				replace(s)
				s.expectServing(hosts, pod)

				s.Scale(1)
				s.expectServing(hosts[:1], pod)
				s.Scale(0)
				s.expectServing(nil)
				replace(s)
				time.Sleep(10 * time.Minute)
				s.Expect([]int{hosts[0].Boots(), hosts[1].Boots(), hosts[2].Boots()}).To(HaveEach(1))
			})
		})
	}
}

func TestPoolAboveItsMaxReplicasSaysSo(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		hosts := s.fullPool(2)
		jobs := []*corev1.Pod{hosts[0].RunBarePod("a", s.OfJob), hosts[1].RunBarePod("b", s.OfJob)}
		powerPool := s.addPowerPool("pool", infrav1.MachineDeploymentKind, infrav1.PowerPoolSpec{Scaling: infrav1.ScalingAutoscaler, MaxReplicas: new(int32(1))})
		s.Eventually(s.poolReady).WithArguments("pool").Should(simulation.Says("False/AboveMaxReplicas", "has 2 replicas"))

		s.Change(powerPool, func() { powerPool.Spec.Scaling = infrav1.ScalingManual })
		s.Eventually(s.poolReady).WithArguments("pool").Should(simulation.Says("True/Ready"))
		s.Eventually(s.poolReady).WithArguments("pool").Should(simulation.Says("False/AboveMaxReplicas", hosts[0].MachineName()))

		// The other host is the cheaper one now.
		s.Finish(jobs[1])
		s.expectServing(hosts[:1], jobs[0])
		s.Expect(s.poolReady("pool")).To(simulation.Says("True/Ready"))

		s.Delete(powerPool)
		s.Eventually(s.deploymentAnnotations).ShouldNot(HaveKey(infrav1.FollowedAnnotation))
	})
}

func TestMachineDeploymentReplacedRightAfterAScaleKeepsTheNewReplicas(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		s.fullPool(3)
		s.addPowerPoolFor(simulation.PoolName, infrav1.ScalingManual)
		time.Sleep(time.Minute)
		s.Scale(2)
		// The pool has seen them, and has yet to write its status.
		time.Sleep(2 * time.Second)
		s.ReplacePool(simulation.PoolName)
		time.Sleep(5 * time.Minute)
		s.Expect(s.wantedReplicas()).To(BeEquivalentTo(2))
		s.WaitRunning(2)
	})
}
