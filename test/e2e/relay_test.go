//go:build e2e && linux

package e2e

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/e2e/rack"
)

func TestRelayWakesAnotherLANAndTheLastOneStaysAwake(t *testing.T) {
	skipIfShort(t)
	onSite(t, func(s *site) {
		agents := s.allowNodePods()
		hosts := s.addHosts("far", 2, rack.HostOptions{LAN: rack.FarLAN, Images: []rack.Image{rack.ProviderImage}})
		pool := s.adopt(workers, hosts)
		for _, host := range hosts {
			s.home.Workstation.Run("kubectl label node " + host.Name + " example.com/lan=far")
			s.patchHost(host, `{"power":{"wakeOnLAN":{"relay":{"nodeSelector":{"example.com/lan":"far"}}}}}`)
		}

		for cycle := 1; cycle <= cycles; cycle++ {
			var relay, sleeper *rack.Host
			s.step("down, but for the last relay", func() {
				s.kubectl("scale machinedeployment/%s --replicas=0", pool.name)
				s.Eventually(func(g Gomega) { relay, sleeper = pool.expectOnlyTheRelay(g) }).Should(Succeed())
			})
			if cycle == 1 {
				s.step("the manager's packets do not arrive, and the relay stays", func() {
					s.expectManagerOn(s.home.ControlPlane)
					s.switchesNothing(func() { expectOutOfEarshot(s, s.home.ControlPlane, sleeper) })
					pool.expectOnlyTheRelay(s)
				})
			}
			s.step("up", func() {
				relayBefore, sleeperBefore, lastPod := relay.History(), sleeper.History(), agents.lastOn(relay)
				pool.scale(2)
				s.Expect(relay.History()).To(Equal(relayBefore))
				s.Expect(sleeper.History()).To(Equal(append(sleeperBefore, rack.Woken)))
				s.Expect(agents.lastOn(relay)).NotTo(BeIdenticalTo(lastPod), "No pod has run on the relay.")
			})
		}

		s.Expect(slices.Concat(hosts[0].Commands(), hosts[1].Commands())).To(HaveLen(cycles))
		s.Eventually(agents.present).Should(BeEmpty(), "The relay's pods are left over.")
	})
}

// expectOnlyTheRelay holds when a pool of two has no Machine, one host sleeps, and the other says why it does not.
func (p *pool) expectOnlyTheRelay(g Gomega) (relay, sleeper *rack.Host) {
	g.Expect(p.machineNames(g)).To(BeEmpty())
	awake, asleep := p.awake(), p.asleep()
	g.Expect(awake).To(HaveLen(1))
	g.Expect(asleep).To(HaveLen(1))
	relay, sleeper = awake[0], asleep[0]
	g.Expect(p.site.powerHost(g, sleeper).Status.State).To(Equal(infrav1.StateAsleep))
	g.Expect(meta.FindStatusCondition(p.site.powerHost(g, relay).Status.Conditions, clusterv1.ReadyCondition)).
		To(And(haveStatusTrue(), HaveField("Reason", infrav1.LastRelayReason)))
	return relay, sleeper
}

func (s *site) expectManagerOn(host *rack.Host) {
	s.t.Helper()
	pods := &corev1.PodList{}
	s.Expect(s.home.Client.List(s.t.Context(), pods, client.InNamespace("powerhost-system"))).To(Succeed())
	s.Expect(pods.Items).To(HaveEach(And(HaveField("Spec.NodeName", host.Name), HaveField("Spec.HostNetwork", true))))
}
