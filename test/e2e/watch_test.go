//go:build e2e && linux

package e2e

import (
	"context"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// listAndWatch fills the list from the hosts' cluster, and returns every later change, in order, until the test ends.
func (s *site) listAndWatch(list client.ObjectList, namespace string) <-chan watch.Event {
	s.t.Helper()
	s.Expect(s.home.Client.List(s.t.Context(), list, client.InNamespace(namespace))).To(Succeed())
	watcher, err := watchtools.NewRetryWatcherWithContext(s.t.Context(), list.GetResourceVersion(), &toolscache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return s.home.Client.Watch(ctx, list, &client.ListOptions{Namespace: namespace, Raw: &options})
		},
	})
	s.Expect(err).NotTo(HaveOccurred())
	return watcher.ResultChan()
}
