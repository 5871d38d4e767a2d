package powerhost

import (
	"context"
	"fmt"
	"io"
	"testing"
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
	g := NewWithT(t)
	began := time.Now()
	var host tracker
	host.noteFailure(context.DeadlineExceeded, began, began.Add(10*time.Second))
	host.noteFailure(io.EOF, began.Add(11*time.Second), began.Add(12*time.Second))
	g.Expect(host.lostSince).To(Equal(began))
	g.Expect(host.unansweredAt).To(Equal(began.Add(12 * time.Second)))
}
