package workload

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/placement"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/podrun"
)

// PendingPods selects the only pods that are watched and cached. It goes by their phase, since
// one with a nodeName never meets the scheduler, and waits for a sleeping host all the same.
var PendingPods = fields.OneTermEqualSelector("status.phase", string(corev1.PodPending))

// waits leaves out the provider's own pods, which are sent to hosts that come and go.
func waits(object any) bool {
	if gone, is := object.(toolscache.DeletedFinalStateUnknown); is {
		object = gone.Obj
	}
	pod, is := object.(*corev1.Pod)
	return is && placement.MayWait(pod) && pod.Labels[podrun.PurposeLabel] == ""
}

// WaitingPods returns those that may wait for a host. They share memory with the
// cache. From the first call on a connection, changed hears of each change to them.
func (c *Cluster) WaitingPods(ctx context.Context, connection *Connection, changed func()) ([]corev1.Pod, error) {
	if err := c.all.connections.Watch(ctx, c.key, podWatcher{c, changed}); err != nil {
		return nil, err
	}
	pods := &corev1.PodList{}
	err := connection.Cached.List(ctx, pods, client.UnsafeDisableDeepCopy)
	return slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return !waits(&pod) }), err
}

type podWatcher struct {
	cluster *Cluster
	changed func()
}

func (podWatcher) Name() string          { return "powerhost-pods" }
func (podWatcher) Object() client.Object { return &corev1.Pod{} }

func (w podWatcher) Watch(informers cache.Cache) error {
	informer, err := informers.GetInformer(w.cluster.all.lifetime, w.Object(), cache.BlockUntilSynced(false))
	if err == nil {
		_, err = informer.AddEventHandler(toolscache.FilteringResourceEventHandler{FilterFunc: waits, Handler: toolscache.ResourceEventHandlerFuncs{
			AddFunc: func(any) { w.changed() }, UpdateFunc: func(any, any) { w.changed() }, DeleteFunc: func(any) { w.changed() },
		}})
	}
	return err
}
