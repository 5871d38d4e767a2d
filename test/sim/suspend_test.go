package sim_test

import (
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

func podOnHost(name string, policy corev1.RestartPolicy) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: "default"},
		Spec:       corev1.PodSpec{NodeName: "host-1", RestartPolicy: policy, Containers: []corev1.Container{{Name: "app"}}},
	}
}

func TestResumeContinuesTheSameBootAndKubelet(t *testing.T) {
	for command, state := range map[string]sim.State{"systemctl suspend": sim.Suspended, "systemctl hibernate": sim.Hibernated} {
		t.Run(command, func(t *testing.T) {
			c := newCluster(t, podOnHost("app", corev1.RestartPolicyAlways))
			g, host := newHost(t, c.options())
			start(g, host)
			g.Eventually(c.pod).WithArguments("app").Should(beReady())
			bootID := host.BootID()

			g.Expect(run(host, "root", command)).To(BeEmpty())
			g.Eventually(host.State).Should(Equal(state))
			g.Expect(host.HasPower()).To(Equal(state == sim.Suspended))
			g.Expect(host.KubeletRunning()).To(BeFalse())
			g.Expect(run(host, "root", "true")).Error().To(MatchError(ContainSubstring("refused")))
			g.Expect(c.CoreV1().Nodes().Delete(t.Context(), "host-1", metav1.DeleteOptions{})).To(Succeed())

			send(g, host, magicPacket(host.MAC()))
			g.Eventually(host.KubeletRunning).Should(BeTrue())
			g.Expect(host.BootID()).To(Equal(bootID))
			g.Expect(host.Stats()).To(And(HaveField("Boots", 1), HaveField("Suspends", 1), HaveField("Resumes", 1), HaveField("Shutdowns", 0)))
			g.Consistently(func() error { _, err := c.node(); return err }, "300ms").Should(HaveOccurred())
			g.Expect(c.pod("app")).To(HaveField("Status.ContainerStatuses", ConsistOf(HaveField("RestartCount", int32(0)))))
		})
	}
}

func TestOpenConnectionHangsUntilTheResume(t *testing.T) {
	g, host := newHost(t, sim.Options{})
	host.SetFaults(sim.Faults{DropOnShutdown: true})
	start(g, host)
	ended := make(chan error, 1)
	go func() {
		_, err := run(host, "root", "systemctl suspend")
		ended <- err
	}()
	g.Eventually(host.State).Should(Equal(sim.Suspended))
	g.Consistently(ended).ShouldNot(Receive())
	host.PressPowerButton()
	g.Eventually(ended).Should(Receive(Succeed()))
}

func TestChassisObeysTheHostsFaults(t *testing.T) {
	var announced atomic.Int32
	g, host := newHost(t, sim.Options{OnShutdown: func() { announced.Add(1) }})
	host.SetFaults(sim.Faults{IgnoreWake: true})
	host.PowerOn()
	host.SoftOff()
	g.Expect(host.Stats()).To(BeZero())

	host.SetFaults(sim.Faults{IgnoreShutdown: true})
	host.PowerOn()
	g.Eventually(host.State).Should(Equal(sim.Up))
	host.SoftOff()
	g.Expect(host.State()).To(Equal(sim.Up))

	host.SetFaults(sim.Faults{})
	host.SoftOff()
	g.Eventually(host.HasPower).Should(BeFalse())
	g.Expect(host.Stats().Shutdowns).To(Equal(2))
	g.Expect(announced.Load()).To(BeEquivalentTo(2))
}

func TestOneOffPodEndsAsRunPodSays(t *testing.T) {
	c := newCluster(t, podOnHost("fails", corev1.RestartPolicyNever), podOnHost("other", corev1.RestartPolicyNever))
	options := c.options()
	options.RunPod = func(_ *sim.Host, pod *corev1.Pod) (bool, int32, string) { return pod.Name == "fails", 3, "no luck" }
	g, host := newHost(t, options)
	start(g, host)
	g.Eventually(c.pod).WithArguments("fails").Should(And(HaveField("Status.Phase", corev1.PodFailed),
		HaveField("Status.ContainerStatuses", ConsistOf(HaveField("State.Terminated", And(HaveField("ExitCode", int32(3)), HaveField("Message", "no luck")))))))
	g.Eventually(c.pod).WithArguments("other").Should(HaveField("Status.Phase", corev1.PodRunning))
}
