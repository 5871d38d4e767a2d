package release

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/lab"
)

// joinToken is what the kubeadm bootstrap provider writes.
func joinToken(id string) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "bootstrap-token-" + id},
		Type:       corev1.SecretTypeBootstrapToken,
		StringData: map[string]string{
			"token-id": id, "token-secret": "0123456789abcdef", "expiration": "2099-01-01T00:00:00Z",
			"usage-bootstrap-signing": "true", "usage-bootstrap-authentication": "true",
			"auth-extra-groups": "system:bootstrappers:kubeadm:default-node-token",
		},
	}
}

// refusal drops the empty object that a typed client returns with its error.
func refusal[T any](_ T, err error) error { return err }

func TestJoinRightsWriteOnlyTokensForNewNodes(t *testing.T) {
	t.Parallel()
	g, ctx := NewWithT(t), t.Context()
	c := startCluster(t, lab.Options{WithoutClusterAPI: true})
	secretsAs := func(user string) corev1client.SecretInterface {
		config := rest.CopyConfig(c.Config)
		config.Impersonate.UserName = user
		return kubernetes.NewForConfigOrDie(config).CoreV1().Secrets(metav1.NamespaceSystem)
	}
	c.apply(t, metav1.NamespaceSystem, readFile(t, releaseFile("kubeadm-join-rbac.yaml")))
	dryRun := metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}
	other := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "other"}}

	for id, namespace := range map[string]string{"local0": "powerhost-system", "remote": metav1.NamespaceSystem} {
		secrets := secretsAs("system:serviceaccount:" + namespace + ":powerhost-workload")
		g.Eventually(func() error { return refusal(secrets.Create(ctx, other, dryRun)) }).Should(MatchError(ContainSubstring("only bootstrap tokens")))
		g.Expect(refusal(secrets.List(ctx, metav1.ListOptions{}))).To(MatchError(ContainSubstring("cannot list")))
		for _, key := range []string{"expiration", "auth-extra-groups"} {
			token := joinToken(id)
			token.StringData[key] = ""
			g.Expect(refusal(secrets.Create(ctx, token, dryRun))).To(MatchError(ContainSubstring("a token must expire")), key)
		}

		g.Expect(secrets.Create(ctx, joinToken(id), metav1.CreateOptions{})).Error().NotTo(HaveOccurred())
		token, err := secrets.Get(ctx, joinToken(id).Name, metav1.GetOptions{})
		g.Expect(err).NotTo(HaveOccurred())
		token.Data["expiration"] = []byte("2099-01-01T00:15:00Z")
		token, err = secrets.Update(ctx, token, metav1.UpdateOptions{})
		g.Expect(err).NotTo(HaveOccurred())
		token.Data["token-secret"] = []byte("fedcba9876543210")
		g.Expect(refusal(secrets.Update(ctx, token, metav1.UpdateOptions{}))).To(MatchError(ContainSubstring("only the expiration")))
	}
	g.Expect(secretsAs("").Create(ctx, other, dryRun)).Error().NotTo(HaveOccurred(), "the policy binds nobody else")
}
