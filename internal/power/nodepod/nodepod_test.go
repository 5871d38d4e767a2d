package nodepod

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/fake"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/podrun"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

type rig struct {
	*WithT
	*Method
	t      *testing.T
	client *fake.Clientset
	host   *sim.Host
}

func newRig(t *testing.T, faults sim.Faults) rig {
	t.Helper()
	t.Parallel()
	r := rig{WithT: NewWithT(t), t: t, client: fake.NewClientset()}
	r.SetDefaultEventuallyTimeout(10 * time.Second)
	var err error
	r.host, err = sim.New(sim.Options{Name: "node-1", Client: r.client, RunPod: sim.RunAgent})
	r.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(r.host.Close)
	r.host.SetFaults(faults)
	r.host.PressPowerButton()
	r.Eventually(r.host.State).Should(Equal(sim.Up))
	r.Method, err = New(Config{
		Workload: podrun.Workload{Image: "manager:1", Connect: func(context.Context) (kubernetes.Interface, error) { return r.client, nil }},
		Host:     types.NamespacedName{Namespace: "default", Name: "host-1"}, NodeName: "node-1", ArmMAC: r.host.MAC(),
	})
	r.Expect(err).NotTo(HaveOccurred())
	r.silence, r.linger = 2*time.Second, 2*time.Second
	return r
}

func (r rig) sleep(state infrav1.SleepState) (power.Report, error) {
	return r.Sleep(r.t.Context(), power.SleepRequest{BootID: r.host.BootID(), State: state})
}

func (r rig) pods() (*corev1.PodList, error) {
	return r.client.CoreV1().Pods(podrun.NodeNamespace).List(r.t.Context(), metav1.ListOptions{})
}

func TestHostSleepsOnceAndStaysUpAfterItsWake(t *testing.T) {
	for state, want := range map[infrav1.SleepState]sim.State{"": sim.Off, infrav1.SleepSuspend: sim.Suspended, infrav1.SleepHibernate: sim.Hibernated} {
		t.Run(string(want), func(t *testing.T) {
			r := newRig(t, sim.Faults{})
			r.Expect(r.sleep(state)).To(Equal(power.Report{Detail: "a pod on Node node-1"}))
			r.Eventually(r.host.State).Should(Equal(want))
			r.Expect(r.pods()).To(HaveField("Items", BeEmpty()))
			r.host.PressPowerButton()
			r.Eventually(r.host.State).Should(Equal(sim.Up))
			r.Consistently(r.host.State, "500ms").Should(Equal(sim.Up))
		})
	}
}

func TestPodWhoseEndIsNeverReportedCountsAsTaken(t *testing.T) {
	r := newRig(t, sim.Faults{DropOnShutdown: true})
	r.Expect(r.sleep(infrav1.SleepPowerOff)).Error().NotTo(HaveOccurred())
	r.Expect(r.host.State()).To(Equal(sim.Off))
}

func TestPodWhoseStartIsNeverReportedMayHaveBeenDelivered(t *testing.T) {
	r := newRig(t, sim.Faults{NoPodStatus: true})
	r.Expect(r.sleep(infrav1.SleepPowerOff)).Error().To(And(HaveField("MaybeDelivered", true), MatchError(ContainSubstring("no word"))))
	r.Eventually(r.host.State).Should(Equal(sim.Off))
	r.Expect(r.pods()).To(HaveField("Items", BeEmpty()))
}

func TestAgentsRefusalAndWarningReachTheCaller(t *testing.T) {
	r := newRig(t, sim.Faults{CannotSuspend: true, NoEthtool: true})
	r.Expect(r.sleep(infrav1.SleepSuspend)).Error().To(And(HaveField("Reason", infrav1.NotSupportedReason), HaveField("MaybeDelivered", false)))
	for _, bootID := range []string{"", "another"} {
		r.Expect(r.Sleep(t.Context(), power.SleepRequest{BootID: bootID})).Error().To(And(HaveField("Reason", infrav1.WrongHostReason), HaveField("MaybeDelivered", false)))
	}
	r.Expect(r.host.State()).To(Equal(sim.Up))
	r.Expect(r.sleep(infrav1.SleepPowerOff)).To(HaveField("Warning", ContainSubstring("not armed")))
}

func TestOrderExpiresByTheHostsClockAndCanBeRevoked(t *testing.T) {
	r := newRig(t, sim.Faults{NoKubelet: true})
	r.silence = time.Minute
	r.Expect(r.client.Tracker().Add(&coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Namespace: corev1.NamespaceNodeLease, Name: "node-1"},
		Spec:       coordinationv1.LeaseSpec{RenewTime: &metav1.MicroTime{Time: time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC)}},
	})).To(Succeed())
	done := make(chan error, 1)
	go func() {
		_, err := r.sleep(infrav1.SleepPowerOff)
		done <- err
	}()
	r.Eventually(r.pods).Should(HaveField("Items", ConsistOf(And(
		HaveField("Labels", HaveKeyWithValue("cluster.x-k8s.io/drain", "skip")),
		HaveField("Spec.Containers", ConsistOf(HaveField("Args", ContainElement("--expires=2001-01-01T00:01:30Z"))))))))
	// Unlike an API server, the fake does not tell a watch of a deletion since the list.
	r.Eventually(r.client.Actions).Should(ContainElement(And(HaveField("GetVerb()", "watch"), HaveField("GetNamespace()", podrun.NodeNamespace))))

	successor, err := New(r.config)
	r.Expect(err).NotTo(HaveOccurred())
	r.Expect(successor.Revoke(t.Context())).To(Succeed())
	r.Eventually(done).Should(Receive(HaveField("MaybeDelivered", true)))
	r.host.SetFaults(sim.Faults{})
	r.Consistently(r.host.Stats, "500ms").Should(HaveField("Shutdowns", 0))
}

func TestUnknownImageNamesTheFlag(t *testing.T) {
	NewWithT(t).Expect(New(Config{NodeName: "node-1"})).Error().To(And(HaveField("Reason", infrav1.MethodInvalidReason), MatchError(ContainSubstring("--agent-image"))))
}
