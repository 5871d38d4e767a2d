package integration

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/lab"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

// newLinkedSite returns a site whose workload cluster is reached through a link that can be cut.
func newLinkedSite(t *testing.T) (*site, *lab.Link) {
	t.Helper()
	s := newBareSite(t)
	link, err := theLab.NewLink(s.ctx)
	s.Expect(err).NotTo(HaveOccurred())
	s.setKubeconfig(theLab, func(cluster *clientcmdapi.Cluster, _ *clientcmdapi.AuthInfo) {
		cluster.Server = link.URL()
	})
	s.addCluster(fromSecret)
	return s, link
}

func TestWhileTheClusterIsUnreachableWakesGoOutAndNothingSleeps(t *testing.T) {
	s, link := newLinkedSite(t)
	idle := s.runningHost("idle")
	idle.edit(func(h *infrav1.PowerHost) { h.Labels["pool"] = "none" })
	h := s.sleepingHost("a", wakeSeconds(10))
	s.addPool(0)
	s.Eventually(h.ready).Should(says("True/Asleep"))

	link.Set(lab.Refusing)
	s.Eventually(h.ready).Should(says("False/ClusterUnreachable"))
	idle.annotate(infrav1.OverrideAnnotation, "AlwaysOff")
	s.scale(1)
	s.Eventually(h.State).Should(Equal(sim.Up))
	s.Eventually(h.machineName).ShouldNot(BeEmpty())
	machine := h.machineName()
	s.Consistently(h.machineName).WithTimeout(15*time.Second).Should(Equal(machine), "the wake's deadline did not stand still")
	s.Expect(idle.shutdowns()).To(BeZero())
	s.Expect(s.powerMachines()).To(ConsistOf(HaveField("Spec.ProviderID", BeEmpty())))

	link.Set(lab.Connected)
	s.waitRunning(1)
	s.Expect(h.record().Failure).To(BeNil())
	idle.waitAsleep()
}

// The health probe takes at least 5 s to fail, and the cache looks well until it has.
func TestWakeInTheFirstSecondsOfAnOutageGoesOutAndIsNoFailure(t *testing.T) {
	s, link := newLinkedSite(t)
	h := s.usedHost()
	s.Eventually(h.ready).Should(says("True/Asleep"))
	h.edit(func(h *infrav1.PowerHost) { h.Spec.Timeouts.WakeSeconds = 2 })

	link.Set(lab.Refusing)
	h.annotate(infrav1.OverrideAnnotation, "AlwaysOn")
	s.Eventually(h.State).Should(Equal(sim.Up))
	s.Eventually(h.ready).Should(says("False/ClusterUnreachable"))
	s.Expect(h.record().Failure).To(BeNil())
	s.Expect(s.events(h.object.Name)).NotTo(ContainElement(infrav1.WakeTimedOutReason))
}
