package powerhost

import (
	"context"
	"errors"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/cluster-api/controllers/clustercache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// answerPatience is how long a cluster that has left a request unanswered has for the next.
const answerPatience = 2 * time.Second

// unanswered tells a request that found no working API server from one that was turned down.
func unanswered(err error) bool {
	var status apierrors.APIStatus
	return err != nil && (!errors.As(err, &status) || status.Status().Code >= http.StatusInternalServerError)
}

// noteFailure has the next view doubt the connection, if a reconcile failed for want of an answer.
func (t *tracker) noteFailure(err error, began, now time.Time) {
	if !unanswered(err) {
		return
	}
	t.unansweredAt = now
	if t.lostSince.IsZero() {
		t.lostSince = began
	}
}

// checkAnswers fails while the cluster has not answered since one of the host's
// requests went unanswered. ClusterCache takes up to 15 s to notice a cut, and
// until then its cache looks well, so a wake would wait for a Node that cannot be written.
func (r *Reconciler) checkAnswers(ctx context.Context, v *view, probed time.Time) error {
	t := v.tracker
	if t.unansweredAt.IsZero() {
		return nil
	}
	if !probed.After(t.unansweredAt) {
		workload, err := r.Workloads.GetUncachedClient(ctx, client.ObjectKeyFromObject(v.cluster))
		if err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(ctx, answerPatience)
		defer cancel()
		if unanswered(workload.Get(ctx, client.ObjectKey{Name: v.host.NodeName()}, &corev1.Node{})) {
			return clustercache.ErrClusterNotConnected
		}
	}
	t.unansweredAt = time.Time{}
	return nil
}
