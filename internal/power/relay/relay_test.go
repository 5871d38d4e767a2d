package relay

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/fake"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/podrun"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/wakeonlan"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

var lan = map[string]string{"lan": "b"}

type rig struct {
	*WithT
	*Method
	t       *testing.T
	client  *fake.Clientset
	sleeper *sim.Host
}

func newRig(t *testing.T) rig {
	t.Helper()
	t.Parallel()
	r := rig{WithT: NewWithT(t), t: t, client: fake.NewClientset()}
	r.SetDefaultEventuallyTimeout(10 * time.Second)
	secureOn := []byte{1, 2, 3, 4}
	r.sleeper = r.newHost(sim.Options{SecureOn: secureOn})
	var err error
	r.Method, err = New(Config{
		Workload: podrun.Workload{Image: "manager:1", Connect: func(context.Context) (kubernetes.Interface, error) { return r.client, nil }},
		NodeName: "own", NodeSelector: lan,
		Packet: wakeonlan.Config{MAC: r.sleeper.MAC(), Addresses: []string{r.sleeper.Address()}, Port: r.sleeper.WakePort(), SecureOn: secureOn},
	})
	r.Expect(err).NotTo(HaveOccurred())
	r.silence = 2 * time.Second
	return r
}

func (r rig) newHost(options sim.Options) *sim.Host {
	host, err := sim.New(options)
	r.Expect(err).NotTo(HaveOccurred())
	r.t.Cleanup(host.Close)
	return host
}

func (r rig) node(name string, labels map[string]string, spec corev1.NodeSpec, faults sim.Faults) *sim.Host {
	r.Expect(r.client.Tracker().Add(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}, Spec: spec})).To(Succeed())
	host := r.newHost(sim.Options{Name: name, Client: r.client, RunPod: sim.RunAgent})
	host.SetFaults(faults)
	host.PressPowerButton()
	r.Eventually(func() (*corev1.Node, error) {
		return r.client.CoreV1().Nodes().Get(r.t.Context(), name, metav1.GetOptions{})
	}).Should(HaveField("Status.Conditions", Not(BeEmpty())))
	return host
}

func TestNodeThatStaysAwakeSendsThePacket(t *testing.T) {
	r := newRig(t)
	r.node("a-cordoned", lan, corev1.NodeSpec{Unschedulable: true}, sim.Faults{})
	r.node("b-unclaimed", lan, corev1.NodeSpec{Taints: []corev1.Taint{{Key: infrav1.UnclaimedTaint}}}, sim.Faults{})
	r.node("c-steady", lan, corev1.NodeSpec{}, sim.Faults{})
	r.Expect(r.Wake(t.Context())).To(HaveField("Detail", HaveSuffix("from lo on Node c-steady")))
	r.Eventually(r.sleeper.State).Should(Equal(sim.Up))
	r.Expect(r.client.CoreV1().Secrets(podrun.NodeNamespace).List(t.Context(), metav1.ListOptions{})).To(HaveField("Items", BeEmpty()))
}

func TestOwnForeignAndUnreadyNodesAreNoRelays(t *testing.T) {
	r := newRig(t)
	r.node("own", lan, corev1.NodeSpec{}, sim.Faults{})
	r.node("elsewhere", map[string]string{"lan": "a"}, corev1.NodeSpec{}, sim.Faults{})
	r.node("unready", lan, corev1.NodeSpec{}, sim.Faults{NodeNotReady: true})
	r.Expect(r.Wake(t.Context())).Error().To(And(HaveField("Reason", infrav1.NoRelayReason), MatchError(ContainSubstring("lan=b"))))
}

func TestDeadNodeThatIsStillReadyIsPassedOverAndRemembered(t *testing.T) {
	r := newRig(t)
	dead := r.node("a-dead", lan, corev1.NodeSpec{}, sim.Faults{})
	dead.PullPlug()
	r.node("b-cordoned", lan, corev1.NodeSpec{Unschedulable: true}, sim.Faults{})
	r.Expect(r.Wake(t.Context())).To(HaveField("Detail", HaveSuffix("b-cordoned")))

	dead.PressPowerButton()
	r.Eventually(dead.KubeletRunning).Should(BeTrue())
	r.Expect(r.Wake(t.Context())).To(HaveField("Detail", HaveSuffix("b-cordoned")))
}

func TestFailureOfEveryRelayNamesTheSameOne(t *testing.T) {
	r := newRig(t)
	r.config.Packet.Addresses = []string{"nowhere.invalid"}
	r.node("a", lan, corev1.NodeSpec{Unschedulable: true}, sim.Faults{})
	r.node("b", lan, corev1.NodeSpec{}, sim.Faults{})
	for range 2 {
		r.Expect(r.Wake(t.Context())).Error().To(And(HaveField("Reason", infrav1.WakeFailedReason), MatchError(HavePrefix("Relay a: No broadcast network"))))
	}
}

func TestSelectorMustSelect(t *testing.T) {
	for _, selector := range []map[string]string{nil, {"lan": "a,b=c"}} {
		NewWithT(t).Expect(New(Config{Workload: podrun.Workload{Image: "manager:1"}, NodeSelector: selector})).Error().To(MatchError(ContainSubstring("nodeSelector")))
	}
}
