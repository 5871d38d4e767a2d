package join

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestInspectReadsTheCertificateAndNeverTheKey(t *testing.T) {
	const key = "-----BEGIN EC PRIVATE KEY-----\nprivatepart\n-----END EC PRIVATE KEY-----\n"
	expiry := time.Date(2031, 5, 6, 7, 8, 9, 0, time.UTC)
	signer := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	template := &x509.Certificate{NotAfter: expiry}
	der, err := x509.CreateCertificate(rand.Reader, template, template, signer.Public(), signer)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	certificate := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))

	const kubeadm = "/var/lib/kubelet/pki/kubelet-client-current.pem"
	for name, tc := range map[string]struct {
		path, content string
		want          time.Time
	}{
		"key last":  {kubeadm, certificate + key, expiry},
		"key first": {kubeadm, key + strings.TrimSpace(certificate), expiry},
		"torn":      {kubeadm, certificate[:100] + key + certificate[100:], time.Time{}},
		"k3s":       {"/var/lib/rancher/k3s/agent/client-kubelet.crt", certificate + certificate, expiry},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBox(t)
			b.write(tc.path, tc.content)
			b.Expect(Inspect(t.Context(), b)).To(Equal(Inspection{BootID: "first-boot", Member: true, CertificateExpiry: tc.want}))
			b.Expect(b.RunAsRoot(t.Context(), inspectScript())).NotTo(ContainSubstring("privatepart"))
		})
	}
}
