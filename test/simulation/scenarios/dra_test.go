package scenarios

import (
	"testing"

	. "github.com/onsi/gomega"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/pool"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation"
)

const draDriver = "gpu.nvidia.com"

// publishGPU does what a DRA driver does on its Node.
func (s poolSite) publishGPU(h *simulation.Host) {
	s.T.Helper()
	slice := &resourcev1.ResourceSlice{ObjectMeta: metav1.ObjectMeta{Name: h.Name() + "-gpu"}, Spec: resourcev1.ResourceSliceSpec{
		Driver: draDriver, NodeName: new(h.Name()), Devices: []resourcev1.Device{{Name: "gpu-0"}},
		Pool: resourcev1.ResourcePool{Name: h.Name(), Generation: 1, ResourceSliceCount: 1},
	}}
	s.Create(slice)
}

func (s poolSite) standIns() []resourcev1.ResourceSlice {
	list, id := &resourcev1.ResourceSliceList{}, pool.StandInID(simulation.Namespace, infrav1.TargetReference{Kind: infrav1.MachineDeploymentKind, Name: simulation.PoolName})
	s.Expect(s.Client.List(s.T.Context(), list, client.MatchingLabels{infrav1.StandInLabel: id})).To(Succeed())
	return list.Items
}

func TestStandInDevicesLastOnlyWhileTheirPoolIsAtZero(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		h := s.NewHost("a").Boot()
		s.publishGPU(h)
		h.Enrol()
		s.AddPool(1)
		s.WaitRunning(1)
		addPowerPool := func() *infrav1.PowerPool {
			return s.addPowerPool(simulation.PoolName, infrav1.MachineDeploymentKind, infrav1.PowerPoolSpec{Scaling: infrav1.ScalingAutoscaler})
		}
		powerPool := addPowerPool()
		s.Eventually(func() map[string]string {
			return simulation.Get[infrav1.PowerPool](s.Site, simulation.Namespace, simulation.PoolName).Annotations
		}).Should(HaveKey(infrav1.AdoptedAnnotation))
		s.Eventually(s.deploymentAnnotations).Should(HaveKeyWithValue("capacity.cluster-autoscaler.kubernetes.io/dra-driver", draDriver))
		s.Expect(s.standIns()).To(BeEmpty())

		oneGPU := ConsistOf(HaveField("Spec", And(HaveField("Driver", draDriver), HaveField("Devices", HaveLen(1)))))
		s.Scale(0)
		s.Eventually(s.standIns).Should(oneGPU)
		first := s.standIns()[0]
		s.Expect(s.deploymentAnnotations()[labelsKey]).To(ContainSubstring("%s=%s", infrav1.StandInLabel, first.Labels[infrav1.StandInLabel]))
		h.WaitAsleep()
		s.WaitRunning(0)
		s.Expect(s.standIns()).To(ConsistOf(HaveField("UID", first.UID)), "It must not be written anew at each reconcile.")

		s.Scale(1)
		s.Eventually(s.standIns).Should(BeEmpty())
		s.WaitRunning(1)
		s.Expect(h.Node().Labels).NotTo(HaveKey(infrav1.StandInLabel))
		s.Scale(0)
		s.Eventually(s.standIns).Should(oneGPU)
		h.WaitAsleep()

		s.Delete(powerPool)
		s.WaitGone(powerPool)
		s.Expect(s.standIns()).To(BeEmpty())

		addPowerPool()
		s.Eventually(s.standIns).Should(oneGPU)
		cluster := &clusterv1.Cluster{ObjectMeta: s.Meta(simulation.ClusterName)}
		s.Delete(cluster)
		s.WaitGone(cluster)
		s.Expect(s.standIns()).To(BeEmpty())
	})
}
