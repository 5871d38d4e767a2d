package apiserver

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/checker"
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
		time.Sleep(3 * time.Second)
	default:
		r.done()
	}
	return nil, apierrors.NewTooManyRequests("storage is (re)initializing", 1)
}

func TestGapBeginsWhenTheLastWorkingWatchEnded(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	server := &restarting{done: cancel}
	f := New(checker.New(checker.Options{}), Options{Client: server})
	var gapStart, gapEnd time.Time
	f.missed = func(start, end time.Time) { gapStart, gapEnd = start, end }
	f.follow(ctx, source{list: &corev1.NodeList{}})

	g := NewWithT(t)
	g.Expect(gapStart).To(BeTemporally("~", server.broke, time.Second))
	g.Expect(gapEnd).To(BeTemporally(">", server.broke.Add(3*time.Second)))
}
