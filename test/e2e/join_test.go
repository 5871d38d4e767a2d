//go:build e2e && linux

package e2e

import (
	"crypto/tls"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/e2e/rack"
)

// noteBootstrap counts the runs of a host's bootstrap data, apart from what kubeadm does.
const noteBootstrap = `{"preKubeadmCommands":["echo ran >>/var/log/bootstrap.log"]}`

func TestJoinOnceAndWakeEverAfter(t *testing.T) {
	skipIfShort(t)
	onKubeadmSite(t, func(s *site) {
		hosts := s.addHosts("host", 5, rack.HostOptions{Unjoined: true})
		// The last stays on, as one that has just been installed.
		s.putToSleep(hosts[:4]...)
		s.shell().Run(`kubectl apply -f "$RELEASE/kubeadm-join-rbac.yaml"`)

		scenario := func(label string, host *rack.Host, run func(*site, *pool, *rack.Host), variables ...string) func(*site) {
			p := s.joinPool(label, host, variables...)
			return func(s *site) {
				p.site = s
				p.configure("noted", noteBootstrap)
				s.enrollUnjoined(label, host)
				run(s, p, host)
				s.expectNoTokenOn(host)
			}
		}
		s.sideBySide(map[string]func(*site){
			"only the first scale-up joins":          scenario("steady", hosts[0], onlyTheFirstScaleUpJoins),
			"an expired certificate recovers":        scenario("expired", hosts[1], expiredCertificateRecovers),
			"a failing command is reported":          scenario("failing", hosts[2], failingCommandIsReported),
			"a pre-joined host needs only a wake":    scenario("early", hosts[3], prejoinedHostNeedsOnlyAWake, "POOL_PREJOIN=Enabled"),
			"a changed configuration is joined anew": scenario("changed", hosts[4], changedConfigurationJoinsAgain),
		})
		s.expectNoTokenShown()

		authority := &corev1.Secret{}
		s.Expect(s.get(clusterName+"-ca", authority)).To(Succeed())
		s.Expect(string(authority.Data[corev1.TLSCertKey])).To(ContainSubstring("BEGIN CERTIFICATE"))
		s.Expect(tls.X509KeyPair(authority.Data[corev1.TLSCertKey], authority.Data[corev1.TLSPrivateKeyKey])).Error().
			To(HaveOccurred(), "Cluster API must not have the CA's key.")
	})
}

// expectBootstraps checks every call of kubeadm so far, and that noteBootstrap ran once for each join.
func (s *site) expectBootstraps(host *rack.Host, kubeadmCalls ...string) {
	s.t.Helper()
	s.Expect(host.KubeadmCalls()).To(Equal(kubeadmCalls))
	joins := slices.DeleteFunc(slices.Clone(kubeadmCalls), func(call string) bool { return call != "join" })
	s.Expect(strings.Fields(host.SSH("cat /var/log/bootstrap.log"))).To(HaveLen(len(joins)), "runs of the bootstrap data")
}

func onlyTheFirstScaleUpJoins(s *site, p *pool, host *rack.Host) {
	s.step("the first scale-up", func() { p.scale(1) })
	s.expectBootstraps(host, "join")
	s.expectNoTokenOn(host)
	s.Eventually(func(g Gomega) {
		status := s.powerHost(g, host).Status
		g.Expect(status.ClusterName).To(Equal(clusterName))
		g.Expect(status.Kubelet.Version).To(Equal(s.node(g, host).Status.NodeInfo.KubeletVersion))
		g.Expect(status.Kubelet.CertificateExpiry.Time).To(BeTemporally("~", time.Now().AddDate(1, 0, 0), 48*time.Hour))
	}).Should(Succeed())

	const laterScaleUps = 5
	for range laterScaleUps {
		p.scale(0)
		s.step("a later scale-up", func() { p.scale(1) })
		s.expectBootstraps(host, "join")
	}
	s.Expect(p.wakes()).To(Equal(1 + laterScaleUps))
}

func changedConfigurationJoinsAgain(s *site, p *pool, host *rack.Host) {
	registerWith := func(label string) string {
		return `{"preKubeadmCommands":["echo ran >>/var/log/bootstrap.log"],` +
			`"joinConfiguration":{"nodeRegistration":{"kubeletExtraArgs":[{"name":"node-labels","value":"` + label + `=true"}]}}}`
	}
	p.configure("old", registerWith("old"))
	p.scale(1)
	s.expectBootstraps(host, "join")
	s.Expect(s.node(s, host).Labels).To(HaveKey("old"))
	s.kubectl("label node/%s owner=alice", host.Name)
	web := s.deploy("web", 1, func(pod *corev1.PodSpec) { pod.NodeSelector = map[string]string{"owner": "alice"} })
	web.awaitOn(p.hosts)
	before := p.machineNames(s)

	s.step("a changed configuration", func() {
		p.configure("new", registerWith("new"))
		s.Eventually(func(g Gomega) {
			g.Expect(p.machineNames(g)).NotTo(ContainElement(BeElementOf(before)))
			p.expectSize(g, 1)
		}).Should(Succeed())
	})
	s.expectBootstraps(host, "join", "reset", "join")
	s.Expect(s.node(s, host).Labels).To(And(HaveKeyWithValue("owner", "alice"), HaveKey("new"), Not(HaveKey("old"))))
	web.awaitOn(p.hosts)
}

func expiredCertificateRecovers(s *site, p *pool, host *rack.Host) {
	p.scale(1)
	p.scale(0)
	host.ExpireKubeletCertificate()
	s.patchHost(host, `{"timeouts":{"wakeSeconds":30}}`)

	s.step("an expired certificate", func() { p.scale(1) })
	s.expectBootstraps(host, "join", "reset", "join")
	s.Eventually(func(g Gomega) {
		status := s.powerHost(g, host).Status
		g.Expect(status.Kubelet.CertificateExpiry.Time).To(BeTemporally(">", time.Now()))
		g.Expect(status.Conditions).To(ContainElement(And(
			HaveField("Type", infrav1.KubeletValidCondition), HaveField("Status", metav1.ConditionTrue))))
	}).Should(Succeed())
}

func failingCommandIsReported(s *site, p *pool, host *rack.Host) {
	p.configure("broken", `{"preKubeadmCommands":["ls /srv/missing"]}`)
	s.step("a failing command", func() {
		s.kubectl("scale machinedeployment/%s --replicas=1", p.name)
		s.Eventually(s.hostReady).WithArguments(host).Should(HaveValue(And(
			HaveField("Status", metav1.ConditionFalse),
			HaveField("Reason", infrav1.JoinFailedReason),
			HaveField("Message", And(ContainSubstring("ls /srv/missing"), ContainSubstring("No such file or directory"))))))
	})
	s.rack.Logf("%s says: %s", host.Name, s.hostReady(s, host).Message)
	s.Expect(host.KubeadmCalls()).NotTo(ContainElement("join"))

	s.step("a mended command", func() {
		p.configure("mended", noteBootstrap)
		p.awaitSize(1)
	})
	s.expectBootstraps(host, "join")
	s.Eventually(s.hostReady).WithArguments(host).Should(haveStatusTrue())
}

func prejoinedHostNeedsOnlyAWake(s *site, p *pool, host *rack.Host) {
	s.step("a pre-join", func() {
		s.Eventually(func(g Gomega) {
			g.Expect(host.KubeadmCalls()).To(HaveExactElements("join"))
			g.Expect(s.powerHost(g, host).Status.ClusterName).To(Equal(clusterName))
			p.expectSize(g, 0)
		}).Should(Succeed())
	})
	s.Expect(p.wakes()).To(Equal(1))

	s.step("the first scale-up after a pre-join", func() { p.scale(1) })
	s.expectBootstraps(host, "join")
	s.Expect(p.wakes()).To(Equal(2))
}
