package ssh

import (
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/crypto/ssh"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

func newKey(t *testing.T, passphrase string) (string, ssh.PublicKey) {
	t.Helper()
	g := NewWithT(t)
	_, private, err := ed25519.GenerateKey(nil)
	g.Expect(err).NotTo(HaveOccurred())
	block, err := ssh.MarshalPrivateKey(private, "")
	if passphrase != "" {
		block, err = ssh.MarshalPrivateKeyWithPassphrase(private, "", []byte(passphrase))
	}
	g.Expect(err).NotTo(HaveOccurred())
	public, err := ssh.NewPublicKey(private.Public())
	g.Expect(err).NotTo(HaveOccurred())
	return string(pem.EncodeToMemory(block)), public
}

func TestUnusableSecretIsNamedWithItsKey(t *testing.T) {
	locked, public := newKey(t, password)
	for name, tc := range map[string]struct{ user, key, password, want string }{
		"no username":           {"\n", "", password, `"username"`},
		"two lines of username": {"root\n" + password, "", password, `line break.*"username"`},
		"nothing to offer":      {"root", "", "\n", `"ssh-privatekey" or "password"`},
		"passphrase":            {"root", locked, password, `"ssh-privatekey".*passphrase`},
		"public key":            {"root", keyText(public), "", `"ssh-privatekey" a public key`},
		"not a key":             {"root", password, "", `"ssh-privatekey".*not a readable private key`},
	} {
		t.Run(name, func(t *testing.T) {
			data := map[string][]byte{usernameKey: []byte(tc.user), privateKeyKey: []byte(tc.key), passwordKey: []byte(tc.password)}
			NewWithT(t).Expect(ParseCredentials("login", data)).Error().To(beFault(infrav1.SecretInvalidReason, `Secret "login".*`+tc.want))
		})
	}
}

func TestPrintedCredentialsHoldNoSecret(t *testing.T) {
	g := NewWithT(t)
	config := Config{Credentials: credentials(g, "root", passwordKey, password)}
	g.Expect(fmt.Sprintf("%v %+v %#v", config, config, config)).NotTo(ContainSubstring(password))
}
