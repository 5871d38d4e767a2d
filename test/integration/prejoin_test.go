package integration

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/intstr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

const (
	prejoinScript = "#!/bin/sh\njoin-the-cluster\n"
	// standInDone is a bootstrap configuration that has written its data.
	standInDone = `{"status": {"dataSecretName": "script", "initialization": {"dataSecretCreated": true}}}`
)

func fromScript(machine *clusterv1.MachineSpec) { machine.Bootstrap.DataSecretName = new("script") }

// addPrejoinPool creates the PowerPool "pool".
func (s *site) addPrejoinPool(scaling infrav1.Scaling) *infrav1.PowerPool {
	s.t.Helper()
	return s.addPowerPool("pool", infrav1.MachineDeploymentKind, infrav1.PowerPoolSpec{Scaling: scaling, Prejoin: infrav1.PrejoinEnabled})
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

func TestHostIsPrejoinedAndThenResetByARollingUpgrade(t *testing.T) {
	startEarly(t)
	s := newSite(t)
	h := s.sleepingHost("a", unjoined)
	s.setSecret("script", map[string]string{"value": prejoinScript})
	s.addPool(0, func(machine *clusterv1.MachineSpec) {
		machine.Version = "v1.34.3"
		machine.Bootstrap = clusterv1.Bootstrap{ConfigRef: clusterv1.ContractVersionedObjectReference{
			APIGroup: "bootstrap.cluster.x-k8s.io", Kind: "StandInTemplate", Name: "join",
		}}
	})
	s.addPrejoinPool(infrav1.ScalingManual)
	s.Eventually(s.poolReady).WithArguments("pool").Should(says("False/PrejoinBlocked", "StandInTemplate join", "does not exist"))

	s.addStandInBootstrapKinds()
	s.Expect(theLab.Kubectl(s.ctx, `
apiVersion: bootstrap.cluster.x-k8s.io/v1
kind: StandInTemplate
metadata: {name: join}
spec: {template: `+standInDone+`}
`, "create", "--namespace", s.name, "--filename=-")).Error().NotTo(HaveOccurred())
	// Templates are not watched, so this spares the wait for the next poll.
	s.kubectl("annotate", "powerpool", "pool", "example.com/template=installed")
	h.waitPrejoined()
	s.Eventually(s.kubectl).WithArguments("get", "machines,powermachines,standins", "--output=name").WithPolling(time.Second).Should(BeEmpty())

	pool := &clusterv1.MachineDeployment{ObjectMeta: s.meta(poolName)}
	s.change(pool, func() {
		fromScript(&pool.Spec.Template.Spec)
		pool.Spec.Replicas, pool.Spec.Template.Spec.Bootstrap.ConfigRef = new(int32(1)), clusterv1.ContractVersionedObjectReference{}
		pool.Spec.Rollout.Strategy.RollingUpdate = clusterv1.MachineDeploymentRolloutStrategyRollingUpdate{
			MaxSurge: new(intstr.FromInt32(0)), MaxUnavailable: new(intstr.FromInt32(1)),
		}
	})
	s.waitRunning(1)
	s.Expect(h.joinsAndResets()).To(Equal([]int{1, 0}))

	h.SetNextRegistration(sim.Registration{KubeletVersion: "v1.34.4", Labels: map[string]string{"site": s.name}})
	s.change(pool, func() { pool.Spec.Template.Spec.Version = "v1.34.4" })
	s.Eventually(h.joinsAndResets).Should(Equal([]int{2, 1}))
	s.waitRunning(1)
	s.Eventually(h.status).Should(HaveField("Kubelet.Version", "v1.34.4"))
}

// joinToken must never show up in a log, an Event or a status.
const joinToken = "q7w2e9.r4t6y8u1i3o5p7a9"

var unjoined = hostOption{
	hardware: func(o *sim.Options) { o.Unjoined, o.JoinTime = true, 2*time.Second },
	spec:     func(s *infrav1.PowerHostSpec) { s.ClusterName, s.Join = "", &infrav1.Join{} },
}

func (h *host) joinsAndResets() []int { return []int{h.Stats().Joins, h.Stats().Resets} }
