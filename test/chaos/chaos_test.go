package chaos

import (
	"context"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/checker"
)

const (
	// unaided is how long hosts have to recover by themselves. It covers the first rest after a failure.
	unaided = 80 * time.Second
	// settleLimit adds the time in which Cluster API and client-go try again.
	settleLimit = unaided + 100*time.Second
)

func TestPromisesHoldThroughEveryFault(t *testing.T) {
	t.Parallel()
	began := time.Now()
	say := func(what string) { t.Logf("%4.0fs: %s", time.Since(began).Seconds(), what) }
	s := newStorm(t)
	t.Logf("Seed %d, %d hosts. The faults are logged in %s.", *seed, len(s.hosts)+len(s.witnesses), s.log.Name())

	operating, dismiss := context.WithCancel(t.Context())
	var operator sync.WaitGroup
	operator.Go(func() { s.operate(operating) })
	defer operator.Wait()
	defer dismiss()
	defer func() { t.Logf("%+v%s", s.checker.Counts(), s.describeTally()) }()

	say("faults begin")
	s.rage()
	ended := time.Now()
	say("faults have stopped")
	if t.Failed() {
		return
	}

	s.settle(checker.Serving)
	say("every host serves")
	if *cycles > 0 {
		s.settle(checker.Sleeping)
		say("every host sleeps")
		s.settle(checker.Serving)
	}
	s.checkLeaks(ended)
	dismiss()
	s.removeAll()
	say("the Cluster is deleted, and its hosts run on")

	counts := s.checker.Counts()
	s.Expect(counts.Cycles).To(BeNumerically(">=", max(*cycles, 1)))
	// Each host may have been on its way to sleep when the API server went.
	s.Expect(counts.Unjudged).To(BeNumerically("<=", len(s.hosts)*s.tally()[apiServerRestarts]), "the checker has missed too much")
	s.Expect(s.neverStruck()).To(BeEmpty())
	s.Expect([]int{counts.NodesDeleted, counts.NodesOutOfService, counts.NodesPutBack, counts.Remediations}).
		To(HaveEach(BeNumerically(">", 0)), "promises 9 and 10 were not put to the test")
}

// settle scales every pool to all of its hosts or to none, and waits until they have followed.
func (s *storm) settle(goal checker.Goal) {
	ctx, cancel := context.WithTimeout(s.t.Context(), settleLimit)
	defer cancel()
	s.patient.Store(*cycles > 0)
	defer time.AfterFunc(unaided, func() { s.patient.Store(false) }).Stop()

	replicas := 0
	if goal == checker.Serving {
		replicas = *poolSize
	}
	for _, m := range models {
		s.Expect(s.scale(ctx, m, replicas)).To(Succeed())
	}
	goals := map[string]checker.Goal{s.witnesses[0].Name(): checker.Spare, s.witnesses[1].Name(): checker.Sleeping}
	for _, h := range s.hosts {
		goals[h.Name()] = goal
	}
	s.Expect(s.feed.CatchUp(ctx)).To(Succeed())
	if await(ctx, func() bool { return len(s.checker.Unsettled(goals)) == 0 }) {
		return
	}
	for _, v := range s.checker.Unsettled(goals) {
		s.t.Errorf("seed %d: %s", *seed, s.checker.Explain(v))
	}
	s.t.FailNow()
}

// removeAll deletes the Cluster or, with an even seed, its namespace, under hosts that all serve.
func (s *storm) removeAll() {
	ctx := s.t.Context()
	var doomed client.Object = &clusterv1.Cluster{ObjectMeta: s.meta(clusterName)}
	if *seed%2 == 0 {
		doomed = &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.name}}
	}
	s.Expect(admin.Delete(ctx, doomed)).To(Succeed())
	// The rest of a manifest follows at once.
	for _, kind := range []client.Object{&clusterv1.MachineDeployment{}, &clusterv1.MachineSet{}, &clusterv1.Machine{}} {
		s.Expect(admin.DeleteAllOf(ctx, kind, client.InNamespace(s.name))).To(Succeed())
	}
	s.Eventually(func() ([]clusterv1.Machine, error) {
		machines := &clusterv1.MachineList{}
		err := admin.List(ctx, machines, client.InNamespace(s.name))
		return machines.Items, err
	}).Should(BeEmpty())
	s.Expect(s.feed.CatchUp(ctx)).To(Succeed())
	for _, h := range s.hosts {
		s.Expect(h.KubeletRunning()).To(BeTrue(), "%s went down with its Cluster:\n%s", h.Name(), s.checker.History(h.Name(), time.Now()))
	}
}
