package chaos

import (
	"context"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/checker"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

// operate plays a person who does what the hosts' conditions ask for, and undoes what other people did.
func (s *storm) operate(ctx context.Context) {
	for pause(ctx, time.Second) {
		list := &infrav1.PowerHostList{}
		if admin.List(ctx, list, client.InNamespace(s.name)) != nil {
			continue
		}
		enrolled := map[string]*infrav1.PowerHost{}
		for i := range list.Items {
			enrolled[list.Items[i].Name] = &list.Items[i]
		}
		for _, h := range s.hosts {
			// What fails is tried again in the next round.
			if remedy, err := s.remedy(ctx, h, enrolled[h.Name()]); remedy != "" && err == nil {
				s.checker.Note(h.Name(), "operator: "+remedy)
				s.count("operator: " + remedy)
			}
		}
	}
}

func (s *storm) remedy(ctx context.Context, h *host, object *infrav1.PowerHost) (string, error) {
	if object == nil {
		return "enrols a host again", h.enrol(ctx)
	}
	ready := ptr.Deref(meta.FindStatusCondition(object.Status.Conditions, clusterv1.ReadyCondition), metav1.Condition{})
	claimable := conditions.GetReason(object, infrav1.ClaimableCondition)
	switch {
	case strings.Contains(ready.Message, "start the host by hand") && !h.wakeOnLAN && h.State() == sim.Off:
		h.start()
		return "starts a host behind a plug", nil
	case claimable == infrav1.RestingReason && !s.patient.Load():
		object.Spec.Priority = new(1 - ptr.Deref(object.Spec.Priority, 0))
		return "ends a rest by an edit", admin.Update(ctx, object)
	}

	node := &corev1.Node{}
	err := admin.Get(ctx, client.ObjectKey{Name: h.Name()}, node)
	switch {
	case err == nil && h.KubeletRunning() && checker.Announce(node):
		// This is flannel's part, and no remedy.
		return "", admin.Update(ctx, node, client.FieldOwner("flanneld"))
	case err == nil && node.Spec.Unschedulable && h.cordons.Load() == 0:
		if checker.Uncordon(node); !node.Spec.Unschedulable {
			return "lifts a cordon", admin.Update(ctx, node, client.FieldOwner("kubectl"))
		}
	case !apierrors.IsNotFound(err):
	case claimable == infrav1.CordonedReason && h.cordons.Load() == 0 && !h.KubeletRunning():
		h.start()
		return "starts a host to lift its cordon", nil
	// A PowerHost that is enrolled again knows of no Node to put back, and asks for the kubelet to be started.
	case object.Status.Kubelet.Version == "" && h.KubeletRunning() && ready.Status == metav1.ConditionFalse:
		h.ail("restart", func(a *ailing) { a.NoKubelet = true })
		h.ail("restart", nil)
		return "restarts a kubelet that has no Node", nil
	}
	return "", nil
}
