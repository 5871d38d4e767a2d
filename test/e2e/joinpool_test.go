//go:build e2e && linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/e2e/rack"
)

// enrollUnjoined applies the released template for a host that the provider may join.
func (s *site) enrollUnjoined(label string, hosts ...*rack.Host) {
	s.t.Helper()
	for _, host := range hosts {
		s.shell().With("POOL_NAME="+label, "HOST_NAME="+host.Name, "HOST_ADDRESS="+host.Address, "HOST_MAC="+host.MAC.String()).
			Run(`clusterctl generate yaml --from "$RELEASE/host-join.yaml" | kubectl -n "$NAMESPACE" apply -f -`)
	}
}

// putToSleep does what whoever installed the hosts would do last.
func (s *site) putToSleep(hosts ...*rack.Host) {
	s.t.Helper()
	for _, host := range hosts {
		host.SSH("ethtool -s eth0 wol g && systemctl poweroff")
	}
	for _, host := range hosts {
		s.Eventually(host.IsOn).Should(BeFalse())
	}
}

// joinPool applies the released template, and returns a pool of no Machines, whose one host is not enrolled yet.
func (s *site) joinPool(label string, host *rack.Host, variables ...string) *pool {
	s.t.Helper()
	p := &pool{site: s, name: clusterName + "-" + label, hosts: []*rack.Host{host}}
	s.shell().With(variables...).With("POOL_NAME="+label, "API_SERVER_ENDPOINT="+s.home.Address+":443", "KUBERNETES_VERSION="+s.home.Version()).
		Run(`clusterctl generate cluster "$CLUSTER_NAME" --infrastructure powerhost --flavor kubeadm-join --target-namespace "$NAMESPACE" |
			sed '/^kind: MachineDeployment$/,/^spec:$/ s/^spec:$/&\n  replicas: 0/' | kubectl apply -f -`)
	return p
}

// configure gives the pool a copy of its first KubeadmConfigTemplate, with JSON merged into the KubeadmConfig's spec.
func (p *pool) configure(revision, spec string) {
	p.site.t.Helper()
	name := p.name + "-" + revision
	p.site.shell().With("POOL="+p.name, "NAME="+name,
		fmt.Sprintf(`PATCH={"metadata":{"name":%q,"uid":null,"resourceVersion":null,"annotations":null},"spec":{"template":{"spec":%s}}}`, name, spec),
	).Run(`
		kubectl -n "$NAMESPACE" get "kubeadmconfigtemplate/$POOL" -o yaml |
			kubectl patch --local -f - --type=merge --patch="$PATCH" -o yaml | kubectl create -f -
		kubectl -n "$NAMESPACE" patch "machinedeployment/$POOL" --type=merge \
			--patch='{"spec":{"template":{"spec":{"bootstrap":{"configRef":{"name":"'"$NAME"'"}}}}}}'`)
}

// sideBySide runs subtests at once, however few processors there are. They mostly wait.
func (s *site) sideBySide(tests map[string]func(*site)) {
	var running sync.WaitGroup
	for name, test := range tests {
		running.Go(func() {
			s.t.Run(name, func(t *testing.T) {
				own := *s
				own.t, own.WithT = t, NewWithT(t)
				test(&own)
			})
		})
	}
	running.Wait()
}

func (s *site) hostReady(g Gomega, host *rack.Host) *metav1.Condition {
	return meta.FindStatusCondition(s.powerHost(g, host).Status.Conditions, clusterv1.ReadyCondition)
}

// tokens returns the secret half of every bootstrap token that the cluster has.
func (s *site) tokens() []string {
	s.t.Helper()
	secrets := &corev1.SecretList{}
	s.Expect(s.home.Client.List(s.t.Context(), secrets, client.InNamespace(metav1.NamespaceSystem),
		client.MatchingFields{"type": string(corev1.SecretTypeBootstrapToken)})).To(Succeed())
	var tokens []string
	for _, secret := range secrets.Items {
		tokens = append(tokens, string(secret.Data["token-secret"]))
	}
	s.Expect(tokens).To(HaveEach(HaveLen(16)))
	return tokens
}

// expectNoTokenOn searches all that a running host can write to, but for its images.
func (s *site) expectNoTokenOn(host *rack.Host) {
	s.t.Helper()
	search := "grep -rlsF -D skip --exclude-dir={proc,sys,usr,opt,containerd}"
	for _, token := range s.tokens() {
		search += " -e " + token
	}
	// The decoy shows that the search works.
	s.Expect(host.SSH(fmt.Sprintf("echo %s >/run/decoy; bash -c '%s /'; rm /run/decoy", s.tokens()[0], search))).
		To(Equal("/run/decoy"), "the files of %s with a token", host.Name)
}

// expectNoTokenShown searches the provider's logs, its objects, and the events.
func (s *site) expectNoTokenShown() {
	s.t.Helper()
	texts := map[string]string{
		"the objects": s.kubectl("get -o yaml powerhosts,powerhostrecords,powermachines,powerpools,machines,events"),
	}
	logs, err := filepath.Glob(filepath.Join(s.rack.LogDir, "*", "pods", "powerhost-system_*", "*", "*.log"))
	s.Expect(err).NotTo(HaveOccurred())
	s.Expect(logs).NotTo(BeEmpty())
	for _, path := range logs {
		log, err := os.ReadFile(path)
		s.Expect(err).NotTo(HaveOccurred())
		texts[path] = string(log)
	}
	for _, token := range s.tokens() {
		for where, text := range texts {
			s.Expect(text).NotTo(ContainSubstring(token), where)
		}
	}
}
