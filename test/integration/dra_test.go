package integration

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/pool"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

const draDriver = "gpu.nvidia.com"

// publishGPU does what a DRA driver does on its Node.
func (h *host) publishGPU() {
	h.site.t.Helper()
	slice := &resourcev1.ResourceSlice{ObjectMeta: metav1.ObjectMeta{Name: h.Name() + "-gpu"}, Spec: resourcev1.ResourceSliceSpec{
		Driver: draDriver, NodeName: new(h.Name()), Devices: []resourcev1.Device{{Name: "gpu-0"}},
		Pool: resourcev1.ResourcePool{Name: h.Name(), Generation: 1, ResourceSliceCount: 1},
	}}
	h.site.create(slice)
}

func (s *site) standIns() []resourcev1.ResourceSlice {
	list, id := &resourcev1.ResourceSliceList{}, pool.StandInID(s.name, infrav1.TargetReference{Kind: infrav1.MachineDeploymentKind, Name: poolName})
	s.Expect(admin.List(s.ctx, list, client.MatchingLabels{infrav1.StandInLabel: id})).To(Succeed())
	return list.Items
}

func TestAdoptPoolsMIGAndDRAHostsApartAndLeavesOutEveryControlPlane(t *testing.T) {
	s := newBareSite(t)
	labelled := func(key, value string) hostOption { return hardware(func(o *sim.Options) { o.Labels[key] = value }) }
	plain, dra := s.newHost("cpu").boot(), s.newHost("dra").boot()
	dra.publishGPU()
	mig := s.newHost("mig", hardware(func(o *sim.Options) {
		o.Allocatable = corev1.ResourceList{gpu: resource.MustParse("0"), "nvidia.com/mig-1g.10gb": resource.MustParse("7")}
	})).boot()
	k0s := s.newHost("k0s", labelled("node.k0sproject.io/role", "control-plane")).boot()
	microK8s := s.newHost("microk8s", labelled("microk8s.io/cluster", "true")).boot()

	run := s.adopt("--agent-image", agentImage, "--scaling", "Autoscaler")
	s.Expect(run.stderr).To(And(
		ContainSubstring("Host %s, in pool %s:", plain.Name(), adoptedPool),
		ContainSubstring("Host %s, in pool %s-dra-nvidia-gpu-x1:", dra.Name(), adoptedPool),
		ContainSubstring("Host %s, in pool %s-nvidia-mig-1g-10gb-x7:", mig.Name(), adoptedPool),
		ContainSubstring("Left out %s: it runs the control plane", k0s.Name()),
		ContainSubstring("Left out %s: it runs the control plane", microK8s.Name())))
	s.Expect(strings.Count(run.stdout, "\nkind: PowerHost\n")).To(Equal(3))
	s.feed(run.stdout, "apply")
	s.waitRunning(3)
}
