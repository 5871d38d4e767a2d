package job

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
	clocktesting "k8s.io/utils/clock/testing"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

type rig struct {
	*WithT
	*Method
	cluster *fake.Clientset
	now     *clocktesting.FakeClock
	// status is what each new pod has at once, and created are those pods.
	status  corev1.PodStatus
	created []*corev1.Pod
}

func exited(code int32, message string) corev1.PodStatus {
	return corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{
		{Name: "main", State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code, Message: message}}},
	}}
}

func newRig(t *testing.T, spec corev1.PodSpec) *rig {
	t.Helper()
	if spec.Containers == nil {
		spec.Containers = []corev1.Container{{Name: "main"}}
	}
	r := &rig{WithT: NewWithT(t), now: clocktesting.NewFakeClock(time.Now()), status: exited(0, ""), cluster: fake.NewClientset(&corev1.PodTemplate{
		ObjectMeta: metav1.ObjectMeta{Namespace: "lab", Name: "pdu"},
		Template:   corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Finalizers: []string{"a/b"}}, Spec: spec},
	})}
	r.cluster.PrependReactor("create", "pods", func(action clienttesting.Action) (bool, runtime.Object, error) {
		pod := action.(clienttesting.CreateAction).GetObject().(*corev1.Pod)
		pod.Status, r.created = r.status, append(r.created, pod)
		return false, nil, nil
	})
	var err error
	r.Method, err = New(Config{Client: r.cluster, Host: &infrav1.PowerHost{
		ObjectMeta: metav1.ObjectMeta{Namespace: "lab", Name: "host-1", UID: "uid"},
		Spec: infrav1.PowerHostSpec{NodeName: "node-1", Address: "$(SECRET)", Power: infrav1.PowerMethods{
			WakeOnLAN: &infrav1.WakeOnLAN{MACAddress: "0011.22AA.BBCC"},
			Job:       &infrav1.Job{PodTemplateRef: infrav1.PodTemplateReference{Name: "pdu"}, TimeoutSeconds: 1},
		}},
	}})
	r.Expect(err).NotTo(HaveOccurred())
	r.clock = r.now
	return r
}

func TestEveryContainerLearnsTheHostAndActionAsText(t *testing.T) {
	container := corev1.Container{
		Name: "main", TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		Env: []corev1.EnvVar{{Name: "URL", Value: "$(POWERHOST_NAME)"}, {Name: "POWERHOST_ACTION", Value: "Wake"}},
	}
	r := newRig(t, corev1.PodSpec{InitContainers: []corev1.Container{{Name: "init", Env: container.Env}}, Containers: []corev1.Container{container}})
	r.Expect(r.Sleep(t.Context(), power.SleepRequest{BootID: "boot", State: infrav1.SleepSuspend})).To(HaveField("Detail", "a pod of PodTemplate pdu"))

	pod := r.created[0]
	r.Expect([]corev1.Container{pod.Spec.InitContainers[0], pod.Spec.Containers[0]}).To(HaveEach(And(
		HaveField("TerminationMessagePolicy", corev1.TerminationMessageReadFile),
		HaveField("Env", Equal([]corev1.EnvVar{
			{Name: "POWERHOST_ACTION", Value: "Sleep"}, {Name: "POWERHOST_SLEEP_STATE", Value: "Suspend"},
			{Name: "POWERHOST_NAME", Value: "host-1"}, {Name: "POWERHOST_NAMESPACE", Value: "lab"},
			{Name: "POWERHOST_NODE_NAME", Value: "node-1"}, {Name: "POWERHOST_ADDRESS", Value: "$$(SECRET)"},
			{Name: "POWERHOST_MAC_ADDRESS", Value: "00:11:22:aa:bb:cc"}, {Name: "POWERHOST_BOOT_ID", Value: "boot"},
			{Name: "URL", Value: "$(POWERHOST_NAME)"},
		})))))
	r.Expect(pod).To(And(HaveField("Finalizers", BeEmpty()), HaveField("OwnerReferences", ConsistOf(HaveField("UID", BeEquivalentTo("uid")))),
		HaveField("Spec.RestartPolicy", corev1.RestartPolicyNever), HaveField("Spec.ActiveDeadlineSeconds", HaveValue(BeEquivalentTo(1)))))
}

func TestPodIsKeptOffTheHostsOwnNode(t *testing.T) {
	term := corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: "lan", Operator: corev1.NodeSelectorOpExists}}}
	required := &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term, term}}
	for _, affinity := range []*corev1.Affinity{nil, {NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: required}}} {
		r := newRig(t, corev1.PodSpec{Affinity: affinity})
		r.Expect(r.Wake(t.Context())).Error().NotTo(HaveOccurred())
		r.Expect(r.created[0].Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms).To(HaveEach(
			HaveField("MatchFields", ConsistOf(corev1.NodeSelectorRequirement{Key: "metadata.name", Operator: corev1.NodeSelectorOpNotIn, Values: []string{"node-1"}}))))
	}
	r := newRig(t, corev1.PodSpec{NodeName: "node-1"})
	r.Expect(r.Wake(t.Context())).Error().To(MatchError(ContainSubstring("own Node")))
}

func TestWakeRunsOnePodAMinuteUnlessASleepCameBetween(t *testing.T) {
	for _, code := range []int32{0, 1} {
		r := newRig(t, corev1.PodSpec{})
		r.status = exited(code, "")
		wake := func(pods int) {
			_, err := r.Wake(t.Context())
			r.Expect(err == nil).To(Equal(code == 0))
			r.Expect(r.created).To(HaveLen(pods))
		}
		wake(1)
		r.now.Step(wakeSpacing - time.Second)
		wake(1)
		r.now.Step(time.Second)
		wake(2)
		_, _ = r.Sleep(t.Context(), power.SleepRequest{})
		wake(4)
	}
}

func TestFailedSleepMayHaveBeenDeliveredOnlyIfThePodCouldRun(t *testing.T) {
	r := newRig(t, corev1.PodSpec{})
	r.status = exited(7, "outlet 3 is locked")
	r.Expect(r.Sleep(t.Context(), power.SleepRequest{})).Error().To(And(HaveField("MaybeDelivered", true), MatchError(ContainSubstring("exit code 7: outlet 3 is locked"))))
	r.status = corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse}}}
	r.Expect(r.Sleep(t.Context(), power.SleepRequest{})).Error().To(And(HaveField("MaybeDelivered", false), MatchError(ContainSubstring("cannot be scheduled"))))
}

func TestTemplateIsReadAtEachCallAndOnlyForDeclaredActions(t *testing.T) {
	r := newRig(t, corev1.PodSpec{})
	r.job.Actions = []infrav1.JobAction{infrav1.JobSleep}
	r.Expect(r.Wake(t.Context())).Error().To(HaveField("Reason", infrav1.NotSupportedReason))
	r.Expect(r.Sleep(t.Context(), power.SleepRequest{})).Error().NotTo(HaveOccurred())
	r.Expect(r.cluster.CoreV1().PodTemplates("lab").Delete(t.Context(), "pdu", metav1.DeleteOptions{})).To(Succeed())
	r.Expect(r.Sleep(t.Context(), power.SleepRequest{})).Error().To(And(HaveField("Reason", infrav1.MethodInvalidReason), MatchError(ContainSubstring("PodTemplate pdu"))))
	r.Expect(r.created).To(HaveLen(1))
}
