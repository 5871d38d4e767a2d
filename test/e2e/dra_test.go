//go:build e2e && linux

package e2e

import (
	"context"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/e2e/rack"
)

const migSlice corev1.ResourceName = "nvidia.com/mig-1g.10gb"

const (
	draDriver = "gpu.nvidia.com"

	// The class selects as that of NVIDIA's driver does.
	gpuClaims = `apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: gpu}
spec:
  selectors:
  - cel: {expression: "device.driver == 'gpu.nvidia.com' && device.attributes['gpu.nvidia.com'].type == 'gpu'"}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: gpu}
spec:
  spec:
    devices:
      requests:
      - {name: gpu, exactly: {deviceClassName: gpu}}
`
)

func TestAutoscalerWakesPoolsFromZeroForAResourceClaimAndAMIGSlice(t *testing.T) {
	onAutoscaledSite(t, func(s *site) {
		draHosts, migHosts := s.addHosts("dra", 2, rack.HostOptions{}), s.addHosts("mig", 1, rack.HostOptions{})
		for _, host := range draHosts {
			s.fitDRADriver(host)
		}
		s.fitGPU(migHosts[0], migSlice)
		s.home.Workstation.Write("claims.yaml", gpuClaims)
		s.home.Workstation.Run("kubectl apply -f claims.yaml")
		plain := s.adopt("plain", s.addHosts("plain", 1, rack.HostOptions{}), autoscaled)
		dra, mig := s.adopt("dra", draHosts, autoscaled), s.adopt("mig", migHosts, autoscaled)
		s.awaitCapacity(mig, migSlice)
		s.Eventually(s.nodesWithSlices).Should(ConsistOf(names(draHosts)))

		// The autoscaler never sees a Node of any pool, so it has only the provider's word for them.
		s.kubectl("scale machinedeployments --all --replicas=0")
		for _, p := range []*pool{plain, dra, mig} {
			p.awaitSize(0)
		}
		s.Eventually(s.nodesWithSlices).Should(BeEmpty())
		// A host that waits for its devices is unneeded meanwhile.
		s.startAutoscaler("AUTOSCALER_UNNEEDED_TIME=10m")

		s.step("a pod with a ResourceClaim wakes one host with that driver", func() {
			s.deploy("claiming", 1, func(pod *corev1.PodSpec) {
				pod.ResourceClaims = []corev1.PodResourceClaim{{Name: "gpu", ResourceClaimTemplateName: new("gpu")}}
			})
			dra.awaitSize(1)
			// It cannot start, since the driver has no plugin for the kubelet.
			s.Eventually(func() string {
				return s.home.Workstation.Run("kubectl get pods --selector=app=claiming --output=jsonpath='{.items[*].spec.nodeName}'")
			}).Should(Equal(dra.awake()[0].Name))
		})
		s.Expect(mig.wakes()).To(BeZero())

		s.step("a pod that asks for a MIG slice wakes the host that has one", func() {
			s.deploy("sliced", 1, func(pod *corev1.PodSpec) {
				pod.Containers[0].Resources.Limits = corev1.ResourceList{migSlice: resource.MustParse("1")}
			}).awaitOn(migHosts)
		})
		s.Expect([]int{plain.wakes(), dra.wakes(), mig.wakes()}).To(Equal([]int{0, 1, 1}))
	})
}

// fitDRADriver publishes a GPU a while after each boot, in a slice that goes with the host's Node.
func (s *site) fitDRADriver(host *rack.Host) {
	s.afterEachBoot(host, func(ctx context.Context, node *corev1.Node) error {
		return client.IgnoreAlreadyExists(s.home.Client.Create(ctx, &resourcev1.ResourceSlice{
			ObjectMeta: metav1.ObjectMeta{
				Name: node.Name + "-gpu", OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID}},
			},
			Spec: resourcev1.ResourceSliceSpec{
				Driver: draDriver, NodeName: &node.Name, Pool: resourcev1.ResourcePool{Name: node.Name, Generation: 1, ResourceSliceCount: 1},
				Devices: []resourcev1.Device{{Name: "gpu-0", Attributes: map[resourcev1.QualifiedName]resourcev1.DeviceAttribute{"type": {StringValue: new("gpu")}}}},
			},
		}))
	})
}

func (s *site) nodesWithSlices(g Gomega) []string {
	list := &resourcev1.ResourceSliceList{}
	g.Expect(s.home.Client.List(s.t.Context(), list)).To(Succeed())
	var nodes []string
	for _, slice := range list.Items {
		if slice.Spec.NodeName != nil {
			nodes = append(nodes, *slice.Spec.NodeName)
		}
	}
	return nodes
}
