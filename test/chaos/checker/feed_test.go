package checker

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// restarting is an API server whose first watch breaks off, and which is slow to turn the second down.
type restarting struct {
	client.WithWatch
	watches int
	broke   time.Time
	done    func()
}

func (r *restarting) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	list.SetResourceVersion("1")
	return nil
}

func (r *restarting) Watch(context.Context, client.ObjectList, ...client.ListOption) (watch.Interface, error) {
	r.watches++
	switch r.watches {
	case 1:
		node := &corev1.Node{}
		node.ResourceVersion = "2"
		first := watch.NewFakeWithChanSize(1, false)
		first.Add(node)
		first.Stop()
		r.broke = time.Now()
		return first, nil
	case 2:
		time.Sleep(3 * transit)
	default:
		r.done()
	}
	return nil, apierrors.NewTooManyRequests("storage is (re)initializing", 1)
}

func TestGapBeginsWhenTheLastWorkingWatchEnded(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	server := &restarting{done: cancel}
	c := New(Options{Client: server})
	c.follow(ctx, source{list: &corev1.NodeList{}})

	during := server.broke.Add(2 * transit)
	NewWithT(t).Expect(c.feed.gaps.cover(during, during)).To(BeTrue(), "gaps: %v", c.feed.gaps)
}
