package clusterpart

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/reconciler"
)

// teardownPoll is how often a deleted part of a Cluster checks the hosts that it waits for.
const teardownPoll = time.Second

// reconcileDelete keeps the part, and with it the way to the Nodes, until the hosts have been let go of.
func reconcileDelete(ctx context.Context, s *scope) (requeueAfter time.Duration, err error) {
	held, whyNone, err := s.heldHosts(ctx)
	if err != nil {
		return 0, err
	}
	if held == 0 {
		reconciler.LogDecision(ctx, "remove the finalizer", whyNone)
		return 0, s.RemoveFinalizer(ctx, s.Object)
	}
	message := fmt.Sprintf("Waiting up to 90 s for %d hosts to lose their Machines, and their Nodes the provider's marks. Nothing is switched off.", held)
	reconciler.LogDecision(ctx, "keep the finalizer", clusterv1.DeletingReason, "message", message)
	return teardownPoll, s.patch(ctx, func() {
		reconciler.SetCondition(s.Object, s.Condition, false, clusterv1.DeletingReason, message)
	})
}

// heldHosts counts the hosts that the part waits for.
func (s *scope) heldHosts(ctx context.Context) (held int, whyNone string, err error) {
	switch {
	case s.cluster == nil:
		return 0, "there is no Cluster", nil
	case s.Clock.Now().After(s.TeardownDeadline(s.Object)):
		return 0, "the teardown has timed out", nil
	case !s.EndsHosts && !objects.Deleting(s.cluster):
		// A namespace's objects are deleted in any order, and caches hear of that in any order.
		namespace, err := objects.Find[corev1.Namespace](ctx, s.Uncached, "", s.cluster.Namespace)
		if namespace == nil || !objects.Deleting(namespace) {
			return 0, "the Cluster keeps its hosts", err
		}
	}
	hosts, err := s.Hosts(ctx, s.cluster.Namespace)
	for _, host := range hosts {
		if host.ClusterName() == s.cluster.Name && !host.Released() {
			held++
		}
	}
	return held, "every host has been let go of", err
}
