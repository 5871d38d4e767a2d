package powerpool

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/pool"
)

func TestOnlyItsOwnEntryOfATopologySetsATargetsReplicas(t *testing.T) {
	cluster := &clusterv1.Cluster{}
	cluster.Spec.Topology.Workers.MachineDeployments = []clusterv1.MachineDeploymentTopology{{Name: "fixed", Replicas: new(int32(0))}, {Name: "free"}}
	for entry, want := range map[string]bool{"fixed": true, "free": false, "": false} {
		deployment := &clusterv1.MachineDeployment{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{clusterv1.ClusterTopologyMachineDeploymentNameLabel: entry}}}
		NewWithT(t).Expect(pool.ReplicasSetBy(cluster, deployment)).To(Equal(want), entry)
	}
}

func TestPoolsWithLongNamesHaveTemporaryMachinesOfTheirOwn(t *testing.T) {
	g := NewWithT(t)
	nameFor := func(end string) string {
		return temporaryName(&infrav1.PowerPool{ObjectMeta: metav1.ObjectMeta{Name: strings.Repeat("ab.", 80) + end}})
	}
	g.Expect(nameFor("a")).NotTo(Equal(nameFor("b")))
	g.Expect(validation.IsDNS1123Subdomain(nameFor("a"))).To(BeEmpty())
	g.Expect(validation.IsValidLabelValue(nameFor("a") + "-abcde")).To(BeEmpty())
}

func TestPersonsAnnotationsForDevicesOutliveThePoolsOwn(t *testing.T) {
	const driver, count = "capacity.cluster-autoscaler.kubernetes.io/dra-driver", "capacity.cluster-autoscaler.kubernetes.io/gpu-count"
	learned := map[string]string{infrav1.DevicesAnnotation: "true", driver: "gpu.nvidia.com", count: "2"}
	g, deployment := NewWithT(t), &clusterv1.MachineDeployment{}

	target{Object: deployment}.setAnnotations("gpus", learned)
	g.Expect(deployment.Annotations).To(And(HaveKeyWithValue(driver, "gpu.nvidia.com"), HaveKeyWithValue(count, "2")))
	target{Object: deployment}.setAnnotations("gpus", nil)
	g.Expect(deployment.Annotations).To(BeEmpty())

	deployment.Annotations = map[string]string{count: "8"}
	target{Object: deployment}.setAnnotations("gpus", learned)
	g.Expect(deployment.Annotations).To(Equal(map[string]string{count: "8", infrav1.PoolAnnotation: "gpus"}))
	target{Object: deployment}.setAnnotations("gpus", nil)
	g.Expect(deployment.Annotations).To(Equal(map[string]string{count: "8"}))
}
