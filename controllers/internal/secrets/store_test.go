package secrets

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
)

func TestEverySecretThatCanHoldCredentialsIsWatched(t *testing.T) {
	for kind, watched := range map[corev1.SecretType]bool{
		corev1.SecretTypeOpaque: true, corev1.SecretTypeBasicAuth: true, corev1.SecretTypeSSHAuth: true, "cluster.x-k8s.io/secret": true,
		// The http method can send its token, which is filled in only after the Secret is made.
		corev1.SecretTypeServiceAccountToken: true,
		"helm.sh/release.v1":                 false,
	} {
		NewWithT(t).Expect(possibleCredentials().Matches(fields.Set{"type": string(kind)})).To(Equal(watched), string(kind))
	}
}
