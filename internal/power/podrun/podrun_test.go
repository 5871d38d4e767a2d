package podrun

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// newRunner returns a Runner whose pods have this status from their creation.
func newRunner(status corev1.PodStatus) (Runner, *fake.Clientset, Task) {
	client := fake.NewClientset()
	client.PrependReactor("create", "pods", func(action clienttesting.Action) (bool, runtime.Object, error) {
		action.(clienttesting.CreateAction).GetObject().(*corev1.Pod).Status = status
		return false, nil, nil
	})
	r := Runner{Client: client, Namespace: "ns", Host: types.NamespacedName{Namespace: "a", Name: "b"}, Purpose: Relay, Advice: "Mend it."}
	task := r.AgentTask("image:1", "node", nil, nil)
	task.Timeout = time.Minute
	return r, client, task
}

func inState(state corev1.ContainerState) corev1.PodStatus {
	return corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{Name: "agent", Image: "image:1", State: state}}}
}

func waiting(reason, message string) corev1.PodStatus {
	return inState(corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}})
}

func exited(code int32, message string) corev1.PodStatus {
	return inState(corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code, Message: message}})
}

var running = inState(corev1.ContainerState{Running: &corev1.ContainerStateRunning{}})

func podsOf(t *testing.T, r Runner) []corev1.Pod {
	t.Helper()
	list, err := r.Client.CoreV1().Pods(r.Namespace).List(t.Context(), metav1.ListOptions{})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return list.Items
}

func TestRunSaysWhyAPodFailedInTheSameWordsAndDeletesIt(t *testing.T) {
	for name, tc := range map[string]struct {
		status   corev1.PodStatus
		progress Progress
		message  string
	}{
		"exit code":    {exited(3, "no\nluck\xff"), Ended, `exit code 3: no luck`},
		"image":        {waiting("ErrImagePull", "read tcp 192.0.2.1:40000->192.0.2.2:443"), NotRun, "cannot pull the image image:1"},
		"missing key":  {waiting("CreateContainerConfigError", `secret "x" not found`), NotRun, `secret "x" not found`},
		"admission":    {corev1.PodStatus{Phase: corev1.PodFailed, Reason: "OutOfpods", Message: "Pod was rejected"}, NotRun, "OutOfpods: Pod was rejected"},
		"dead kubelet": {corev1.PodStatus{}, Unheard, "no word from its kubelet"},
		"slow start":   {waiting("ContainerCreating", ""), Unheard, "did not start in time"},
		"no end":       {running, Started, "did not end in time"},
		"unschedulable": {corev1.PodStatus{Conditions: []corev1.PodCondition{
			{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Message: "0/3 nodes are available"}}}, NotRun, "0/3 nodes"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := NewWithT(t)
			r, _, task := newRunner(tc.status)
			task.Timeout = time.Second
			outcome := r.Run(t.Context(), task)
			g.Expect(outcome).To(And(HaveField("Progress", tc.progress),
				HaveField("Fault.Reason", infrav1.PodFailedReason), HaveField("Fault.Message", ContainSubstring(tc.message))))
			g.Expect(r.Run(t.Context(), task)).To(Equal(outcome))
			g.Expect(podsOf(t, r)).To(BeEmpty())
		})
	}
}

func TestOnlyAPodLeftToFinishKeepsItsGracePeriod(t *testing.T) {
	for name, tc := range map[string]struct {
		status corev1.PodStatus
		graced bool
	}{"running": {running, true}, "silent": {corev1.PodStatus{}, false}, "ended": {exited(0, ""), false}} {
		t.Run(name, func(t *testing.T) {
			r, client, task := newRunner(tc.status)
			task.Silence, task.Linger = 500*time.Millisecond, 50*time.Millisecond
			r.Run(t.Context(), task)
			last := client.Actions()[len(client.Actions())-1].(clienttesting.DeleteAction)
			NewWithT(t).Expect(last.GetDeleteOptions().GracePeriodSeconds == nil).To(Equal(tc.graced))
		})
	}
}

func TestCancelledRunDeletesItsPod(t *testing.T) {
	g := NewWithT(t)
	r, _, task := newRunner(corev1.PodStatus{})
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan Outcome, 1)
	go func() { done <- r.Run(ctx, task) }()
	g.Eventually(podsOf, "10s").WithArguments(t, r).Should(HaveLen(1))
	cancel()
	g.Eventually(done, "2s").Should(Receive(HaveField("Progress", Unheard)))
	g.Expect(podsOf(t, r)).To(BeEmpty())
}

func TestRunOutlivesABrokenWatchAndNoticesADeletion(t *testing.T) {
	g := NewWithT(t)
	r, client, task := newRunner(running)
	client.PrependWatchReactor("pods", func(clienttesting.Action) (bool, watch.Interface, error) { return true, watch.NewEmptyWatch(), nil })
	done := make(chan Outcome, 1)
	go func() { done <- r.Run(t.Context(), task) }()
	g.Eventually(client.Actions, "10s").Should(ContainElement(HaveField("GetVerb()", "watch")))
	g.Expect(r.Sweep(t.Context())).To(Succeed())
	g.Eventually(done, "10s").Should(Receive(And(HaveField("Progress", Started), HaveField("Fault.Message", ContainSubstring("deleted")))))
}

func TestStuckPodThatCannotBeDeletedMayYetRun(t *testing.T) {
	r, client, task := newRunner(waiting("ImagePullBackOff", ""))
	client.PrependReactor("delete", "pods", func(clienttesting.Action) (bool, runtime.Object, error) { return true, nil, errors.New("EOF") })
	NewWithT(t).Expect(r.Run(t.Context(), task)).To(HaveField("Progress", Unheard))
}

func TestOnlyAnUnansweredCreationMayHaveRun(t *testing.T) {
	for progress, refuse := range map[Progress]func(name string) error{
		NotRun: func(name string) error {
			return apierrors.NewForbidden(corev1.Resource("pods"), name, errors.New("quota"))
		},
		Unheard: func(name string) error { return errors.New("lost " + name) },
	} {
		g := NewWithT(t)
		r, client, task := newRunner(running)
		client.PrependReactor("create", "pods", func(action clienttesting.Action) (bool, runtime.Object, error) {
			return true, nil, refuse(action.(clienttesting.CreateAction).GetObject().(*corev1.Pod).Name)
		})
		outcome := r.Run(t.Context(), task)
		g.Expect(outcome.Progress).To(Equal(progress))
		g.Expect(r.Run(t.Context(), task)).To(Equal(outcome))
	}
}

func TestSweepTakesOnlyItsOwnHostAndPurpose(t *testing.T) {
	g := NewWithT(t)
	r, client, task := newRunner(running)
	otherHost, otherPurpose := r, r
	otherHost.Host.Name, otherPurpose.Purpose = strings.Repeat("b", 253), NodeSleep
	for _, owner := range []Runner{r, r, otherHost, otherPurpose} {
		g.Expect(client.CoreV1().Pods("ns").Create(t.Context(), owner.complete(task), metav1.CreateOptions{})).NotTo(BeNil())
	}
	g.Expect(r.Sweep(t.Context())).To(Succeed())
	g.Expect(podsOf(t, r)).To(And(HaveLen(2), HaveEach(HaveField("Name", Not(HavePrefix(r.name()))))))
}
