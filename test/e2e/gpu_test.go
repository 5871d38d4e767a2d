//go:build e2e && linux

package e2e

import (
	"context"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/e2e/rack"
)

const (
	gpu corev1.ResourceName = "nvidia.com/gpu"
	// gpuDelay spans many of the autoscaler's scans, in each of which it could wake a host too many.
	gpuDelay = 20 * time.Second
)

var gpuTaint = corev1.Taint{Key: "example.com/gpu", Value: "present", Effect: corev1.TaintEffectNoSchedule}

// fitGPU does what a device plugin would: a while after each boot, it adds a GPU to the host's Node.
func (s *site) fitGPU(host *rack.Host) {
	var (
		registered string
		since      time.Time
		plugin     sync.WaitGroup
	)
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"status":{"capacity":{%[1]q:"1"},"allocatable":{%[1]q:"1"}}}`, gpu))
	// An error only means that the Node is not there, or that the next round must try again.
	advertise := func(ctx context.Context) {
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
		if time.Since(since) >= gpuDelay && node.Status.Capacity.Name(gpu, resource.DecimalSI).IsZero() &&
			s.home.Client.Status().Patch(ctx, node, patch) == nil {
			s.rack.Logf("%s: its GPU has appeared", host.Name)
		}
	}
	plugin.Go(func() { wait.UntilWithContext(s.t.Context(), advertise, time.Second) })
	s.t.Cleanup(plugin.Wait)
}

func needingGPU(pod *corev1.PodSpec) {
	pod.Containers[0].Resources.Limits = corev1.ResourceList{gpu: resource.MustParse("1")}
	pod.Tolerations = []corev1.Toleration{{Key: gpuTaint.Key, Operator: corev1.TolerationOpExists}}
}
