package sim

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"strings"

	"golang.org/x/crypto/ssh"
)

// HostKey returns the Ed25519 host key in authorized_keys form.
func (h *Host) HostKey() string { return h.HostKeys()[0] }

// HostKeys returns the Ed25519, the ECDSA and, if there is one, the RSA host key.
func (h *Host) HostKeys() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	keys := make([]string, 0, len(h.hostKeys))
	for _, signer := range h.hostKeys {
		keys = append(keys, strings.TrimSpace(string(ssh.MarshalAuthorizedKey(signer.PublicKey()))))
	}
	return keys
}

// RotateHostKey replaces all host keys, as a reinstallation does.
func (h *Host) RotateHostKey() {
	keys := newHostKeys(h.options.RSAHostKey)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.hostKeys = keys
}

func newHostKeys(withRSA bool) []ssh.Signer {
	keys := []ssh.Signer{
		must(ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(randomBytes(ed25519.SeedSize)))),
		must(ssh.NewSignerFromKey(must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)))),
	}
	if withRSA {
		signer, _ := must(ssh.NewSignerFromKey(must(rsa.GenerateKey(rand.Reader, 2048)))).(ssh.AlgorithmSigner)
		// Like OpenSSH since 8.8, it does not sign with SHA-1.
		keys = append(keys, must(ssh.NewSignerWithAlgorithms(signer, []string{ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256})))
	}
	return keys
}

// must is for key generation, which fails only on wrong constants.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
