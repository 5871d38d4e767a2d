//go:build e2e && linux

package e2e

import (
	"os"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/e2e/rack"
)

const autoscaled = "POOL_SCALING=Autoscaler"

func TestAutoscalerWakesExactlyTheHostsNeededInTheRightPool(t *testing.T) {
	onAutoscaledSite(t, func(s *site) {
		gpuHosts := s.addHosts("gpu", 3, rack.HostOptions{Taint: &gpuTaint})
		for _, host := range gpuHosts {
			s.fitGPU(host, gpu)
		}
		plain := s.adopt("plain", s.addHosts("plain", 3, rack.HostOptions{}), autoscaled)
		gpus := s.adopt("gpu", gpuHosts, autoscaled)
		s.awaitCapacity(gpus, gpu)

		// The autoscaler never sees a Node of either pool, so it has only the provider's word for them.
		s.kubectl("scale machinedeployments --all --replicas=0")
		plain.awaitSize(0)
		gpus.awaitSize(0)
		s.startAutoscaler()

		var web, training workload
		s.step("two plain pods wake two plain hosts", func() {
			web = s.deploy("web", 2, s.onePerHost())
			plain.awaitSize(2)
			web.awaitOn(plain.awake())
		})
		s.Expect(gpus.wakes()).To(BeZero())

		s.step("a GPU pod wakes one GPU host", func() {
			training = s.deploy("training", 1, needingGPU)
			gpus.awaitSize(1)
			training.awaitOn(gpus.awake())
		})

		s.step("idle hosts go back to sleep", func() {
			web.scale(0)
			training.scale(0)
			plain.awaitSize(0)
			gpus.awaitSize(0)
		})
		s.Expect(plain.wakes()).To(Equal(2))
		s.Expect(gpus.wakes()).To(Equal(1))
	})
}

func TestAutoscalerCopesWithTooFewHostsAndADeadOne(t *testing.T) {
	onAutoscaledSite(t, func(s *site) {
		hosts := s.addHosts("host", 3, rack.HostOptions{})
		pool := s.adopt(workers, hosts, autoscaled)
		s.startAutoscaler()
		s.step("idle hosts are put to sleep", func() { pool.awaitSize(0) })

		var web workload
		s.step("five pods on three hosts leave no stuck Machine", func() {
			web = s.deploy("web", 5, s.onePerHost())
			pool.awaitSize(3)
			web.awaitOn(hosts)
		})
		s.Consistently(func(g Gomega) { pool.expectSize(g, 3) }, quietPeriod).Should(Succeed())
		web.scale(0)
		pool.awaitSize(0)

		dead := hosts[0]
		dead.Break()
		s.patchHost(dead, `{"priority":10,"timeouts":{"wakeSeconds":30}}`)
		heard := dead.MagicPackets()
		s.step("a dead host does not stall the scale-up", func() {
			web.scale(2)
			web.awaitOn(hosts[1:])
			pool.awaitSize(2)
		})
		s.Expect(dead.MagicPackets()).To(BeNumerically(">", heard), "The dead host must have been tried.")
		s.Expect(s.powerHost(s, dead).Status.Conditions).To(ContainElement(And(
			HaveField("Type", clusterv1.ReadyCondition), HaveField("Reason", infrav1.WakeTimedOutReason))))
	})
}

func TestAutoscalerIsNotHaltedByFiveOfSixNodesKeptAsleep(t *testing.T) {
	onAutoscaledSite(t, func(s *site) {
		hosts := s.addHosts("host", 6, rack.HostOptions{})
		pool := s.adopt(workers, hosts, autoscaled)
		for _, host := range hosts {
			s.patchHost(host, `{"nodePolicy":"Keep"}`)
		}
		const nodeUIDs = "kubectl get nodes --output=jsonpath='{.items[*].metadata.uid}'"
		nodes := s.home.Workstation.Run(nodeUIDs)
		web := s.deploy("web", 1, s.onePerHost())
		s.Eventually(web.nodes).Should(HaveLen(1))
		s.startAutoscaler()

		s.step("five hosts sleep, and their Nodes are not Ready", func() {
			pool.awaitSize(1)
			s.Eventually(func(g Gomega) {
				for _, host := range pool.asleep() {
					g.Expect(s.node(g, host).Status.Conditions).To(ContainElement(And(
						HaveField("Type", corev1.NodeReady), HaveField("Status", corev1.ConditionUnknown))), host.Name)
				}
			}).Should(Succeed())
		})

		// For its first 15 minutes the autoscaler excuses any Node as starting, so a scale-up alone would prove nothing.
		s.step("a restarted autoscaler counts none of them as starting or unready", func() {
			s.shell().Run(`
				kubectl -n "$NAMESPACE" delete pods --selector=app.kubernetes.io/name=cluster-autoscaler
				kubectl -n "$NAMESPACE" delete configmap/cluster-autoscaler-status --ignore-not-found`)
			s.Eventually(s.autoscalerNodeCounts).Should(Equal(nodeCounts{Total: 7, Ready: 2, BeingDeleted: 5}))
		})

		s.step("two more pods wake two more hosts", func() {
			web.scale(3)
			pool.awaitSize(3)
			web.awaitOn(pool.awake())
		})
		s.Expect(pool.wakes()).To(Equal(2))
		s.Expect(s.home.Workstation.Run(nodeUIDs)).To(Equal(nodes), "The Nodes must be the same objects.")
	})
}

func TestAutoscalerFollowsAnnotationsOnABareMachineSet(t *testing.T) {
	onAutoscaledSite(t, func(s *site) {
		// The pool only lends its Cluster, hosts and template.
		pool := s.adopt(workers, s.addHosts("host", 3, rack.HostOptions{}))
		pool.scale(0)
		s.kubectl("delete powerpool,machinehealthcheck,machinedeployment %s", pool.name)
		s.shell().With("TEMPLATE=" + pool.name).Run(`
			kubectl -n "$NAMESPACE" create -f - <<-END
			apiVersion: cluster.x-k8s.io/v1beta2
			kind: MachineSet
			metadata:
			  name: bare
			  annotations:
			    cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size: "0"
			    cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: "2"
			spec:
			  clusterName: $CLUSTER_NAME
			  selector: {}
			  template:
			    spec:
			      clusterName: $CLUSTER_NAME
			      bootstrap: {dataSecretName: ""}
			      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: PowerMachineTemplate, name: $TEMPLATE}
			END`)
		s.startAutoscaler()

		web := s.deploy("web", 3, s.onePerHost())
		s.step("three pods wake the two hosts that max-size allows", func() { s.Eventually(web.nodes).Should(HaveLen(2)) })
		s.step("idle hosts go back to sleep", func() {
			web.scale(0)
			s.Eventually(pool.awake).Should(BeEmpty())
		})
		s.Expect(pool.wakes()).To(Equal(2))
	})
}

// nodeCounts is how the autoscaler sorts the cluster's Nodes. Those that are neither ready nor being deleted can halt it.
type nodeCounts struct {
	Total        int `json:"total"`
	Ready        int `json:"ready"`
	BeingDeleted int `json:"beingDeleted"`
}

func (s *site) autoscalerNodeCounts(g Gomega) nodeCounts {
	configMap := &corev1.ConfigMap{}
	g.Expect(s.get("cluster-autoscaler-status", configMap)).To(Succeed())
	var status struct {
		ClusterWide struct {
			Health struct {
				NodeCounts struct {
					Registered nodeCounts `json:"registered"`
				} `json:"nodeCounts"`
			} `json:"health"`
		} `json:"clusterWide"`
	}
	g.Expect(yaml.Unmarshal([]byte(configMap.Data["status"]), &status)).To(Succeed())
	return status.ClusterWide.Health.NodeCounts.Registered
}

func onAutoscaledSite(t *testing.T, test func(*site), images ...rack.Image) {
	t.Helper()
	if os.Getenv("CLUSTER_AUTOSCALER_BIN") == "" {
		t.Skip("SKIPPED: THE AUTOSCALER IS NOT TESTED. Set CLUSTER_AUTOSCALER_BIN to a static cluster-autoscaler.")
	}
	onSite(t, test, append(images, rack.AutoscalerImage)...)
}

// startAutoscaler runs it from the released manifest, with its waits cut to seconds.
// The variables, as NAME=value, are the manifest's.
func (s *site) startAutoscaler(variables ...string) {
	s.t.Helper()
	s.shell().With("AUTOSCALER_IMAGE=localhost/cluster-autoscaler:e2e", "AUTOSCALER_UNNEEDED_TIME=10s").With(variables...).Run(`
		clusterctl generate yaml --from "$RELEASE/cluster-autoscaler.yaml" |
			sed -E 's/^( *- )--cloud-provider=.*/&\n\1--scan-interval=2s\n\1--scale-down-delay-after-add=10s\n\1--unremovable-node-recheck-timeout=5s\n\1--v=2/' |
			kubectl apply -f -
		kubectl -n "$NAMESPACE" rollout status deployment/cluster-autoscaler --timeout=3m`)
}
