package release

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/lab"
)

// A Node with no kubelet stays Ready for longer than the scheduler needs.
const readyNode = `
apiVersion: v1
kind: Node
metadata:
  name: %s
  labels: {kubernetes.io/os: linux, %s}
spec:
  taints: [%s]
status:
  capacity: {cpu: "4", memory: 8Gi, pods: "10"}
  conditions: [{type: Ready, status: "True"}]
`

func TestAutoscalerManifest(t *testing.T) {
	t.Parallel()
	c := startCluster(t, lab.Options{})
	// A name that YAML would read as a number.
	const namespace = "2024"
	c.createNamespace(t, namespace, "pod-security.kubernetes.io/enforce=restricted", "pod-security.kubernetes.io/warn=restricted")
	c.apply(t, namespace, generateYAML(t, "cluster-autoscaler.yaml", "CLUSTER_NAME=home", "NAMESPACE="+namespace))

	t.Run("its pod is admitted, and kept off the hosts", func(t *testing.T) {
		g := NewWithT(t)
		pod := func(path string) func() (string, error) {
			return c.get(t, "pods", "--namespace", namespace, "--output=jsonpath={.items[*]"+path+"}")
		}
		c.kubectl(t, fmt.Sprintf(readyNode, "gpu-1", "powerhost.cluster.x-k8s.io/host: gpu-1", ""), "create", "--filename=-")
		g.Eventually(c.get(t, "node/gpu-1", "--output=jsonpath={.spec.taints}")).Should(BeEmpty())
		// The scheduler does not try a pod again for a Node that it could not use anyway.
		c.kubectl(t, "", "delete", "pods", "--all", "--namespace", namespace)
		g.Eventually(pod(".status.conditions[*].message")).Should(ContainSubstring("1 node(s) didn't match Pod's node affinity"))

		c.kubectl(t, fmt.Sprintf(readyNode, "control-plane", `node-role.kubernetes.io/control-plane: ""`,
			"{key: node-role.kubernetes.io/control-plane, effect: NoSchedule}"), "create", "--filename=-")
		g.Eventually(pod(".spec.nodeName")).Should(Equal("control-plane"))
	})

	t.Run("it may scale the pools of its namespace and no others", func(t *testing.T) {
		for request, answer := range map[string]string{
			"watch powermachinetemplates.infrastructure.cluster.x-k8s.io -n 2024":   "yes",
			"patch machinedeployments.cluster.x-k8s.io --subresource=scale -n 2024": "yes",
			"patch machinesets.cluster.x-k8s.io --subresource=scale -n 2024":        "yes",
			"update leases/cluster-autoscaler -n 2024":                              "yes",
			"update nodes":                                                             "yes",
			"watch deviceclasses.resource.k8s.io -A":                                   "yes",
			"watch resourceclaims.resource.k8s.io -A":                                  "yes",
			"watch resourceslices.resource.k8s.io -A":                                  "yes",
			"patch machinedeployments.cluster.x-k8s.io --subresource=scale -n default": "no",
			"get secrets -n 2024":                                                      "no",
			"delete nodes":                                                             "no",
		} {
			NewWithT(t).Expect(c.can(t, namespace+":cluster-autoscaler", strings.Fields(request)...)).To(Equal(answer+"\n"), request)
		}
	})
}
