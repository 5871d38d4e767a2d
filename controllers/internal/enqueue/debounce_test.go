package enqueue

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
)

func TestDebouncedEventsMakeOneRequestThatFurtherOnesDoNotPutOff(t *testing.T) {
	g := NewWithT(t)
	requests := priorityqueue.New[ctrl.Request]("")
	defer requests.ShutDown()
	events := new(Debouncer).Debounce(handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []ctrl.Request { return []ctrl.Request{{}} }))

	began := time.Now()
	g.Eventually(func() int {
		events.Update(t.Context(), event.UpdateEvent{ObjectOld: &corev1.Node{}, ObjectNew: &corev1.Node{}}, requests)
		return requests.Len()
	}).WithTimeout(time.Minute).Should(Equal(1))
	g.Expect(time.Since(began)).To(BeNumerically(">=", debouncePeriod))
}

func TestEventsAreDebouncedForLongerInALargeFleet(t *testing.T) {
	for hosts, want := range map[int64]time.Duration{0: time.Second, 200: time.Second, 1000: 5 * time.Second} {
		debouncer := &Debouncer{}
		debouncer.hosts.Store(hosts)
		NewWithT(t).Expect(debouncer.delay(nil).by).To(Equal(want))
	}
}
