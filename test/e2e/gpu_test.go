//go:build e2e && linux

package e2e

import (
	"context"
	"fmt"
	"sync"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/e2e/rack"
)

const (
	gpu corev1.ResourceName = "nvidia.com/gpu"
	// gpuDelay spans many of the autoscaler's scans, in each of which it could wake a host too many.
	gpuDelay = 20 * time.Second
)

var gpuTaint = corev1.Taint{Key: "example.com/gpu", Value: "present", Effect: corev1.TaintEffectNoSchedule}

// fitGPU does what a device plugin would: a while after each boot, it adds one of a resource to the host's Node.
func (s *site) fitGPU(host *rack.Host, name corev1.ResourceName) {
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"status":{"capacity":{%[1]q:"1"},"allocatable":{%[1]q:"1"}}}`, name))
	s.afterEachBoot(host, func(ctx context.Context, node *corev1.Node) error {
		if !node.Status.Capacity.Name(name, resource.DecimalSI).IsZero() {
			return nil
		}
		return s.home.Client.Status().Patch(ctx, node, patch)
	})
}

// afterEachBoot calls advertise every second, from gpuDelay after a boot has registered until the host is off.
func (s *site) afterEachBoot(host *rack.Host, advertise func(context.Context, *corev1.Node) error) {
	var (
		registered, advertised string
		since                  time.Time
		plugin                 sync.WaitGroup
	)
	// An error only means that the Node is not there, or that the next round must try again.
	round := func(ctx context.Context) {
		node := &corev1.Node{}
		if s.home.Client.Get(ctx, client.ObjectKey{Name: host.Name}, node) != nil {
			return
		}
		boot := host.BootID()
		if boot == "" || node.Status.NodeInfo.BootID != boot {
			return
		}
		if boot != registered {
			registered, since = boot, time.Now()
		}
		if time.Since(since) >= gpuDelay && advertise(ctx, node) == nil && advertised != boot {
			advertised = boot
			s.rack.Logf("%s: its GPU has appeared", host.Name)
		}
	}
	plugin.Go(func() { wait.UntilWithContext(s.t.Context(), round, time.Second) })
	s.t.Cleanup(plugin.Wait)
}

// awaitCapacity waits until the provider has learned that each host of a pool has one of a resource.
func (s *site) awaitCapacity(p *pool, name corev1.ResourceName) {
	s.t.Helper()
	s.Eventually(func(g Gomega) {
		template := &infrav1.PowerMachineTemplate{}
		g.Expect(s.get(p.name, template)).To(Succeed())
		g.Expect(template.Status.Capacity.Name(name, resource.DecimalSI).Value()).To(BeEquivalentTo(1))
	}).Should(Succeed(), "%s is learned", name)
}

func needingGPU(pod *corev1.PodSpec) {
	pod.Containers[0].Resources.Limits = corev1.ResourceList{gpu: resource.MustParse("1")}
	pod.Tolerations = []corev1.Toleration{{Key: gpuTaint.Key, Operator: corev1.TolerationOpExists}}
}
