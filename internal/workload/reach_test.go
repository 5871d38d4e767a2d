package workload

import (
	"context"
	"fmt"
	"io"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

func TestOnlyAMissingAnswerCastsDoubtOnTheConnection(t *testing.T) {
	g := NewWithT(t)
	nodes := corev1.Resource("nodes")
	for _, err := range []error{io.EOF, context.DeadlineExceeded, apierrors.NewServiceUnavailable("no backend")} {
		g.Expect(unanswered(fmt.Errorf("reading Node a: %w", err))).To(BeTrue(), "%v", err)
	}
	g.Expect(unanswered(nil)).To(BeFalse())
	for _, err := range []error{apierrors.NewNotFound(nodes, "a"), apierrors.NewForbidden(nodes, "a", io.EOF), apierrors.NewTooManyRequests("wait", 1)} {
		g.Expect(unanswered(fmt.Errorf("reading Node a: %w", err))).To(BeFalse(), "%v", err)
	}
}

func TestTimeSpentWaitingForAnAnswerCountsAsOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, cluster, began := NewWithT(t), &Cluster{}, time.Now()
		time.Sleep(10 * time.Second)
		cluster.Failed(context.DeadlineExceeded, began)
		time.Sleep(2 * time.Second)
		cluster.Failed(io.EOF, began.Add(11*time.Second))
		g.Expect(cluster.lostSince).To(Equal(began))
		g.Expect(cluster.unansweredAt).To(Equal(time.Now()))
	})
}
