package integration

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	gomegatypes "github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	capisecret "sigs.k8s.io/cluster-api/util/secret"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/lab"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

const renewAfter = "powerhost.cluster.x-k8s.io/renew-after"

var fromSecret = controlplanev1.AdoptedControlPlaneSpec{
	Source: controlplanev1.SourceSecret, KubeconfigRef: controlplanev1.KubeconfigReference{Name: "admin", Key: "config"},
}

func (s *site) available() string {
	controlPlane := get[controlplanev1.AdoptedControlPlane](s, s.name, clusterName)
	if controlPlane == nil {
		return ""
	}
	return describe(controlPlane.Status.Conditions, clusterv1.AvailableCondition)
}

// kubeconfig returns the kubeconfig that Cluster API reads, or nothing.
func (s *site) kubeconfig() string {
	if secret := get[corev1.Secret](s, s.name, clusterName+"-kubeconfig"); secret != nil {
		return string(secret.Data["value"])
	}
	return ""
}

// setKubeconfig stores the administrator's kubeconfig of a lab, after edit.
func (s *site) setKubeconfig(of *lab.Lab, edit func(*clientcmdapi.Cluster, *clientcmdapi.AuthInfo)) {
	s.t.Helper()
	config, err := clientcmd.LoadFromFile(of.Kubeconfig)
	s.Expect(err).NotTo(HaveOccurred())
	if current := config.Contexts[config.CurrentContext]; edit != nil {
		edit(config.Clusters[current.Cluster], config.AuthInfos[current.AuthInfo])
	}
	text, err := clientcmd.Write(*config)
	s.Expect(err).NotTo(HaveOccurred())
	s.setSecret("admin", map[string]string{"config": string(text)})
}

func TestLocalSourceNeedsTheNamespaceLabelAndRenewsItsToken(t *testing.T) {
	s := newBareSite(t)
	s.kubectl("label", "namespace", s.name, controlplanev1.AdoptLocalClusterLabel+"-")
	s.addCluster(controlplanev1.AdoptedControlPlaneSpec{Source: controlplanev1.SourceLocal})
	s.Eventually(s.available).Should(says("False/NamespaceNotAllowed"))
	s.Expect(s.kubeconfig()).To(BeEmpty())

	_, command, _ := strings.Cut(s.available(), "run: kubectl ")
	s.kubectl(strings.Fields(command)...)
	s.Eventually(s.available).Should(says("True/Available"))
	s.Eventually(s.kubeconfig).ShouldNot(BeEmpty())
	first := s.kubeconfig()

	secret := &corev1.Secret{ObjectMeta: s.meta(clusterName + "-kubeconfig")}
	s.change(secret, func() {
		due, err := time.Parse(time.RFC3339, secret.Annotations[renewAfter])
		s.Expect(err).NotTo(HaveOccurred())
		s.Expect(due).To(BeTemporally("~", time.Now().Add(30*time.Minute), 2*time.Minute))
		secret.Annotations[renewAfter] = time.Now().Add(-time.Second).Format(time.RFC3339)
	})
	s.Expect(secret.Type).To(Equal(clusterv1.ClusterSecretType))
	s.Eventually(s.kubeconfig).ShouldNot(Equal(first))

	config, err := clientcmd.RESTConfigFromKubeConfig([]byte(s.kubeconfig()))
	s.Expect(err).NotTo(HaveOccurred())
	holder, err := client.New(config, client.Options{})
	s.Expect(err).NotTo(HaveOccurred())
	s.Expect(holder.List(s.ctx, &corev1.NodeList{})).To(Succeed())
	s.Expect(holder.List(s.ctx, &corev1.SecretList{})).To(MatchError(apierrors.IsForbidden, "IsForbidden"))
	s.Expect(strings.Contains(s.manager.Log(), config.BearerToken)).To(BeFalse())

	s.kubectl("label", "namespace", s.name, controlplanev1.AdoptLocalClusterLabel+"-")
	s.Eventually(s.kubeconfig).Should(BeEmpty())
}

func TestAuthoritySecretServesAWorkersJoinAndSparesTheUsersOwn(t *testing.T) {
	s := newSite(t)
	authority := &corev1.Secret{ObjectMeta: s.meta(clusterName + "-ca")}
	stored := func() *corev1.Secret { return get[corev1.Secret](s, s.name, authority.Name) }
	key := func(matcher gomegatypes.GomegaMatcher) gomegatypes.GomegaMatcher {
		return And(Not(BeNil()), HaveField("Data", HaveKeyWithValue("tls.key", WithTransform(func(b []byte) string { return string(b) }, matcher))))
	}
	s.Eventually(stored).Should(key(ContainSubstring("placeholder")))

	// This is how the kubeadm bootstrap provider reads it.
	certificates := capisecret.NewCertificatesForWorker("")
	s.Expect(certificates.Lookup(s.ctx, admin, client.ObjectKey{Namespace: s.name, Name: clusterName})).To(Succeed())
	s.Expect(certificates.EnsureAllExist()).To(Succeed())
	s.Expect(certificates[0].Hashes()).NotTo(BeEmpty())
	s.Expect(certificates[0].KeyPair.Cert).To(Equal(theLab.Config.CAData))
	s.Expect(stored().OwnerReferences).To(ConsistOf(HaveField("Kind", controlplanev1.AdoptedControlPlaneKind)), "for clusterctl move and the garbage collector")

	s.change(authority, func() { authority.Data["tls.key"] = []byte("the real one") })
	s.Eventually(stored).Should(HaveField("OwnerReferences", BeEmpty()))
	s.Consistently(stored).WithTimeout(2 * time.Second).Should(key(Equal("the real one")))
	s.Expect(s.available()).To(says("True/Available"))

	s.delete(authority)
	s.Eventually(stored).Should(key(ContainSubstring("placeholder")))
	s.delete(&clusterv1.Cluster{ObjectMeta: s.meta(clusterName)})
	s.waitGone(authority)
}

func TestLocalSourceRefusesAnotherCluster(t *testing.T) {
	s := newSite(t)
	s.Eventually(s.available).Should(says("True/Available"))
	controlPlane := &controlplanev1.AdoptedControlPlane{ObjectMeta: s.meta(clusterName)}
	s.Eventually(func() map[string]string {
		return get[controlplanev1.AdoptedControlPlane](s, s.name, clusterName).Annotations
	}).
		Should(HaveKeyWithValue(controlplanev1.ClusterUIDAnnotation, string(get[corev1.Namespace](s, "", "kube-system").UID)))
	s.change(controlPlane, func() { controlPlane.Annotations[controlplanev1.ClusterUIDAnnotation] = "another" })
	s.Eventually(s.available).Should(says("False/WrongCluster", "source Secret"))
}

func TestHostsAreNotTouchedThroughAConnectionToAnotherCluster(t *testing.T) {
	s := newSite(t)
	h := s.runningHost("a")
	s.Eventually(h.ready).Should(says("True/NeverClaimed"))
	// The host comes to rest, so that nothing but the annotation can have it looked at again.
	h.staysUp()
	controlPlane := &controlplanev1.AdoptedControlPlane{ObjectMeta: s.meta(clusterName)}
	s.change(controlPlane, func() {
		metav1.SetMetaDataAnnotation(&controlPlane.ObjectMeta, controlplanev1.ClusterUIDAnnotation, "another")
	})
	s.Eventually(h.ready).Should(says("False/ClusterUnreachable"))
	h.annotate(infrav1.OverrideAnnotation, "AlwaysOff")
	h.staysUp()
	s.Expect(h.marks()).To(BeEmpty())
}

func TestUnusableKubeconfigsAreRefusedWithTheCause(t *testing.T) {
	s := newBareSite(t)
	s.addCluster(fromSecret)
	s.Eventually(s.available).Should(says("False/SecretNotFound", "kubectl -n "+s.name+" create secret"))
	s.setSecret("admin", map[string]string{"value": "x"})
	s.Eventually(s.available).Should(says("False/KubeconfigInvalid", `no key "config"`))
	s.setSecret("admin", map[string]string{"config": "users: " + password})
	s.Eventually(s.available).Should(says("False/KubeconfigInvalid", "not valid YAML"))
	s.setKubeconfig(theLab, func(_ *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) {
		user.Exec = &clientcmdapi.ExecConfig{Command: "false"}
	})
	s.Eventually(s.available).Should(says("False/KubeconfigInvalid", "exec plugin"))
	s.setKubeconfig(theLab, func(_ *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) { user.TokenFile = "token" })
	s.Eventually(s.available).Should(says("False/KubeconfigInvalid", "--flatten"))
	s.setKubeconfig(theLab, func(_ *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) { user.Token = password })
	s.Eventually(s.available).Should(says("False/ClusterUnreachable", "Unauthorized"))
	s.Expect(s.kubeconfig()).To(BeEmpty())

	s.setSecret(clusterName+"-kubeconfig", map[string]string{"value": "someone else's"})
	s.setKubeconfig(theLab, nil)
	s.Eventually(s.available).Should(says("False/KubeconfigConflict"))
	s.Expect(s.kubeconfig()).To(Equal("someone else's"))
	s.delete(&corev1.Secret{ObjectMeta: s.meta(clusterName + "-kubeconfig")})
	s.Eventually(s.available).Should(says("True/Available"))
}

func TestRemoteClusterIsScaledAndNoOtherTakesItsPlace(t *testing.T) {
	s := newBareSite(t)
	remote, err := lab.Start(s.ctx, lab.Options{WithoutClusterAPI: true})
	s.Expect(err).NotTo(HaveOccurred())
	defer func() { s.Expect(remote.Stop()).To(Succeed()) }()
	remoteClient, err := kubernetes.NewForConfig(remote.Config)
	s.Expect(err).NotTo(HaveOccurred())
	s.setKubeconfig(remote, nil)
	s.addCluster(fromSecret)

	var cordoned atomic.Bool
	h := s.claimedHost(keepNode, hardware(func(o *sim.Options) {
		name := o.Name
		o.Client, o.OnShutdown = remoteClient, func() {
			node, err := remoteClient.CoreV1().Nodes().Get(s.ctx, name, metav1.GetOptions{})
			cordoned.Store(err == nil && node.Spec.Unschedulable)
		}
	}))
	h.Checked.InAnotherCluster()
	s.Expect(h.node()).To(BeNil(), "the Node is in the management cluster")
	s.scale(0)
	s.waitRunning(0)
	h.waitAsleep()
	s.Expect(cordoned.Load()).To(BeTrue())
	s.Expect(remote.Kubectl(s.ctx, "", "get", "nodes")).To(ContainSubstring(h.Name()))

	adopted := s.kubeconfig()
	s.setKubeconfig(theLab, nil)
	s.Eventually(s.available).Should(says("False/WrongCluster"))
	s.Expect(s.kubeconfig()).To(Equal(adopted))

	cluster := &clusterv1.Cluster{ObjectMeta: s.meta(clusterName)}
	s.delete(cluster)
	s.waitGone(cluster)
}

func TestWatchFilterLeavesOtherObjectsAlone(t *testing.T) {
	s := newBareSite(t)
	s.managerArgs = []string{"--watch-filter=mine"}
	s.restartManager()
	mine, other := s.newHost("a"), s.sleepingHost("b")
	mine.object.Labels[clusterv1.WatchLabel] = "mine"
	mine.enrol()
	s.Eventually(mine.ready).Should(says("False/ClusterNotFound"))
	s.Expect(other.status()).To(BeZero())
}
