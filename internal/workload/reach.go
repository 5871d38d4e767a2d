package workload

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/controllers/clustercache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// reconnectGrace is how long a missing connection goes unremarked. There is
	// none for a moment after every start of the manager, and every new token.
	reconnectGrace = 6 * time.Second
	// probeInterval is ClusterCache's, so that the first health probe to fail is announced.
	probeInterval = 10 * time.Second
	// answerTimeout is how long a cluster that has left a request unanswered has for the next.
	answerTimeout = 2 * time.Second
	// RecheckInterval is how often a cluster is tried that has stopped answering. ClusterCache
	// announces a new connection, but not an old one that recovers.
	RecheckInterval = 2 * time.Second
)

var (
	// ErrReconnecting is a cluster that has only just been lost.
	ErrReconnecting = errors.New("waiting for a connection to the cluster")
	// ErrUnreachable is a cluster that does not answer, or is not the one that was adopted.
	ErrUnreachable = errors.New("the cluster cannot be reached")
)

type reachability struct {
	// watchedSince is when the unbroken view of the cluster began, and lostSince when it was lost.
	watchedSince, lostSince time.Time
	// unansweredAt is when a request last went unanswered, if the cluster has not answered since.
	unansweredAt time.Time
	recheck      *time.Timer
}

// Connection is the way to a cluster that answers.
type Connection struct {
	*link
	// WatchedSince is since when the cluster has been seen without a break.
	WatchedSince time.Time
}

func (c *Cluster) connect(ctx context.Context, cluster *clusterv1.Cluster) (*Connection, error) {
	link, err := c.currentLink(ctx)
	if err == nil {
		err = c.check(ctx, cluster, link)
	}
	if err != nil && !errors.Is(err, clustercache.ErrClusterNotConnected) {
		ctrl.LoggerFrom(ctx).Error(err, "Could not read from the workload cluster")
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	if err == nil {
		c.lostSince = time.Time{}
		c.setWatchedSince(cmp.Or(c.watchedSince, now))
		return &Connection{link: link, WatchedSince: c.watchedSince}, nil
	}
	if link != nil && c.recheck == nil {
		c.recheck = time.AfterFunc(RecheckInterval, func() { c.checkAgain(cluster) })
	}
	if c.lostSince = cmp.Or(c.lostSince, now); now.Sub(c.lostSince) < reconnectGrace {
		return nil, ErrReconnecting
	}
	c.setWatchedSince(time.Time{})
	return nil, ErrUnreachable
}

func (c *Cluster) checkAgain(cluster *clusterv1.Cluster) {
	c.mu.Lock()
	c.recheck = nil
	c.mu.Unlock()
	if c.all.lifetime.Err() == nil {
		// The followers hear of any change.
		_, _ = c.connect(c.all.lifetime, cluster)
	}
}

// setWatchedSince needs the lock.
func (c *Cluster) setWatchedSince(since time.Time) {
	if !since.Equal(c.watchedSince) {
		c.watchedSince = since
		for _, k := range c.kubelets {
			k.notify()
		}
	}
}

// check fails unless the cluster answers, is the right one, and is being watched.
func (c *Cluster) check(ctx context.Context, cluster *clusterv1.Cluster, link *link) error {
	health := c.all.connections.GetHealthCheckingState(ctx, c.key)
	if health.ConsecutiveFailures > 0 || !c.answers(ctx, link, health.LastProbeSuccessTime) {
		return clustercache.ErrClusterNotConnected
	}
	if err := c.checkIdentity(ctx, cluster, link); err != nil {
		return err
	}
	return c.watch(ctx, link)
}

// unanswered tells a request that found no working API server from one that was turned down.
func unanswered(err error) bool {
	var status apierrors.APIStatus
	return err != nil && (!errors.As(err, &status) || status.Status().Code >= http.StatusInternalServerError)
}

// Failed has the connection doubted, if work that began then has failed for want of an answer. ClusterCache
// takes up to 15 s to notice a cut, and until then its cache looks well, so a wake would wait for a Node that cannot be written.
func (c *Cluster) Failed(err error, began time.Time) {
	if !unanswered(err) {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unansweredAt, c.lostSince = time.Now(), cmp.Or(c.lostSince, began)
}

// answers is false while the cluster has not answered since a request went unanswered.
func (c *Cluster) answers(ctx context.Context, link *link, probed time.Time) bool {
	c.mu.Lock()
	doubted := c.unansweredAt
	c.mu.Unlock()
	if doubted.IsZero() {
		return true
	}
	if !probed.After(doubted) {
		_, err, _ := c.question.Do("", func() (any, error) {
			ctx, cancel := context.WithTimeout(ctx, answerTimeout)
			defer cancel()
			return nil, link.Uncached.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, &corev1.Namespace{})
		})
		if unanswered(err) {
			return false
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.unansweredAt.Equal(doubted) {
		c.unansweredAt = time.Time{}
	}
	return true
}
