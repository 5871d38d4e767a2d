//go:build e2e && linux

package e2e

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/e2e/rack"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/e2e/sandbox"
)

// member is a host with a pod, and what the next cycle is to do to its Node.
type member struct {
	*rack.Host
	web workload
	// keptFor is the reason of the condition NodeKept, or empty if the Node is to be deleted.
	keptFor string
	// losesRange says that the Node is to come back with another pod range.
	losesRange bool
	// before is the Node as it last went to sleep.
	before *corev1.Node
}

// membership is a pool that sleeps and wakes as a whole, beside Nodes that stay up.
type membership struct {
	site    *site
	pool    *pool
	members []*member
	// peers have a pod on each Node that stays up.
	peers []workload
}

// The hosts share a rack and a pool, since most of a cycle is waiting.
func TestWokenHostsReachOtherPodsAndKeepTheirVolumes(t *testing.T) {
	sandbox.StartEarly(t)
	onSite(t, func(s *site) {
		clashes := s.watchPodRanges()
		s.home.InstallLocalPathProvisioner()
		m := s.adoptMembers("deleted", "kept", "suspended", "renumbered", "storage")
		deleted, kept, suspended, renumbered, storage := m.members[0], m.members[1], m.members[2], m.members[3], m.members[4]

		s.patchHost(kept.Host, `{"nodePolicy":"Keep"}`)
		s.patchHost(suspended.Host, `{"sleepState":"Suspend"}`)
		volume := s.makeLocalVolume(storage.Host)
		kept.keptFor, suspended.keptFor, storage.keptFor = "NodePolicy", "SleepState", "LocalVolume"

		s.step("a record has no pod range, and a volume outlives a sleep", func() {
			m.sleep()
			s.forgetPodRange(renumbered.Host)
			renumbered.losesRange = true
			m.wake()
			volume.expectReadByANewPod()
		})

		s.step("another Node takes a pod range, and a claim is deleted during a sleep", func() {
			m.sleep()
			m.addPeerWithRange(renumbered.before.Spec.PodCIDR)
			volume.deleteClaimOfSleepingHost()
			m.wake()
			volume.awaitRemoved()
		})

		s.step("the new range is remembered, and a Node without a volume is deleted again", func() {
			renumbered.losesRange, storage.keptFor = false, ""
			m.sleep()
			m.wake()
		})

		s.Expect(clashes()).To(BeEmpty())
		thrice := func(down, up rack.Event) OmegaMatcher {
			return HaveExactElements(append([]rack.Event{rack.SwitchedOn}, slices.Repeat([]rack.Event{down, up}, 3)...))
		}
		s.Expect(suspended.History()).To(thrice(rack.Suspended, rack.Resumed))
		for _, host := range []*member{deleted, kept, renumbered, storage} {
			s.Expect(host.History()).To(thrice(rack.ShutDown, rack.Woken), host.Name)
		}
	}, rack.BusyboxImage, rack.LocalPathImage)
}

// adoptMembers returns when the pod on each host exchanges traffic with one on the control plane.
func (s *site) adoptMembers(names ...string) *membership {
	s.t.Helper()
	var options []rack.HostOptions
	for _, name := range names {
		options = append(options, rack.HostOptions{Name: name, Images: []rack.Image{rack.BusyboxImage}})
	}
	s.hosts = s.home.AddHosts(options...)
	m := &membership{site: s}
	m.peers = []workload{s.deploy("peer", 1, on(s.home.ControlPlane), withShell, func(pod *corev1.PodSpec) {
		pod.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	})}
	for _, host := range s.hosts {
		m.members = append(m.members, &member{Host: host, web: s.deploy(host.Name, 1, on(host), withShell)})
	}
	m.pool = s.adopt(workers, s.hosts)
	m.awaitTraffic()
	return m
}

func (m *membership) sleep() {
	s := m.site
	s.t.Helper()
	for _, host := range m.members {
		host.before = s.node(s, host.Host)
	}
	m.pool.scale(0)
	for _, host := range m.members {
		s.Eventually(func(g Gomega) {
			kept := meta.FindStatusCondition(s.powerHost(g, host.Host).Status.Conditions, "NodeKept")
			if host.keptFor == "" {
				g.Expect(s.home.Client.Get(s.t.Context(), client.ObjectKey{Name: host.Name}, &corev1.Node{})).To(MatchError(apierrors.IsNotFound, "NotFound"))
				g.Expect(kept).To(BeNil())
			} else {
				g.Expect(kept).To(And(haveStatusTrue(), HaveField("Reason", host.keptFor)))
			}
		}).Should(Succeed(), host.Name)
	}
}

func (m *membership) wake() {
	s := m.site
	s.t.Helper()
	m.pool.scale(len(m.members))
	m.awaitTraffic()
	for _, host := range m.members {
		node := s.node(s, host.Host)
		sameNode, newRange := node.UID == host.before.UID, node.Spec.PodCIDR != host.before.Spec.PodCIDR
		s.Expect(sameNode).To(Equal(host.keptFor != ""), "whether %s is the same Node", host.Name)
		s.Expect(newRange).To(Equal(host.losesRange), "whether %s has a new pod range", host.Name)
		host.web.expectInRangeOf(host.Host)
	}
}

func (m *membership) awaitTraffic() {
	m.site.t.Helper()
	for _, host := range m.members {
		for _, peer := range m.peers {
			m.site.awaitTraffic(host.web, peer)
		}
	}
}

// forgetPodRange leaves the record of a sleeping host as v0.1.0 wrote it: with flannel's annotations, and no range.
func (s *site) forgetPodRange(host *rack.Host) {
	s.t.Helper()
	s.kubectl(`patch powerhostrecord/%s --type=merge --patch='{"spec":{"node":{"podCIDRs":null}}}'`, host.Name)
	record := &infrav1.PowerHostRecord{}
	s.Expect(s.get(host.Name, record)).To(Succeed())
	s.Expect(record.Spec.Node.Annotations).To(HaveKey("flannel.alpha.coreos.com/backend-data"))
}

// addPeerWithRange gives a free range to a new host, as a controller manager that has restarted would.
func (m *membership) addPeerWithRange(podRange string) {
	s := m.site
	s.t.Helper()
	const name = "newcomer"
	s.Expect(s.home.Client.Create(s.t.Context(), &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       corev1.NodeSpec{PodCIDR: podRange, PodCIDRs: []string{podRange}},
	})).To(Succeed())
	host := s.home.AddHosts(rack.HostOptions{Name: name, Images: []rack.Image{rack.BusyboxImage}})[0]
	peer := s.deploy(name, 1, on(host), withShell)
	s.awaitTraffic(peer, m.peers[0])
	m.peers = append(m.peers, peer)
}
