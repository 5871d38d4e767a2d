package web_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/web"
)

// issue returns a certificate for 127.0.0.1, self-signed if there is no parent.
func issue(t *testing.T, parent *tls.Certificate, edits ...func(*x509.Certificate)) tls.Certificate {
	g := NewWithT(t)
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	g.Expect(err).NotTo(HaveOccurred())
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: rand.Text()}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotAfter: time.Now().Add(time.Hour), BasicConstraintsValid: true, IsCA: parent == nil,
	}
	for _, edit := range edits {
		edit(template)
	}
	if parent == nil {
		parent = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent.Leaf, key.Public(), parent.PrivateKey)
	g.Expect(err).NotTo(HaveOccurred())
	leaf, err := x509.ParseCertificate(der)
	g.Expect(err).NotTo(HaveOccurred())
	return tls.Certificate{Certificate: append([][]byte{der}, parent.Certificate...), PrivateKey: key, Leaf: leaf}
}

func expired(c *x509.Certificate)  { c.NotAfter = time.Now().Add(-time.Hour) }
func nameless(c *x509.Certificate) { c.IPAddresses = nil }

func serveWith(t *testing.T, certificate tls.Certificate) string {
	return serve(t, &tls.Config{Certificates: []tls.Certificate{certificate}}, hello)
}

func pemOf(c tls.Certificate) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Leaf.Raw}))
}

func pinOf(c tls.Certificate) string {
	return strings.ReplaceAll(fmt.Sprintf("% X", sha256.Sum256(c.Leaf.Raw)), " ", ":")
}

func TestUntrustedCertificateIsShownByItsFingerprint(t *testing.T) {
	ca := issue(t, nil)
	bundle := infrav1.TLS{CABundle: pemOf(ca)}
	for name, test := range map[string]struct {
		served   tls.Certificate
		settings infrav1.TLS
		cause    string
	}{
		"by default":       {issue(t, nil), infrav1.TLS{}, "not signed by a trusted authority"},
		"other authority":  {issue(t, nil), bundle, "not signed by a trusted authority"},
		"expired":          {issue(t, &ca, expired), bundle, "expired"},
		"other name":       {issue(t, &ca, nameless), bundle, "not valid for that address"},
		"pin of its chain": {issue(t, &ca), infrav1.TLS{Fingerprint: pinOf(ca)}, "not the pinned one"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := get(t, test.settings, serveWith(t, test.served))
			expectFault(t, err, infrav1.TLSFailedReason, unsent, test.cause, pinOf(test.served), field+".tls.fingerprint")
		})
	}
}

func TestBundleIsReadInEveryForm(t *testing.T) {
	ca := issue(t, nil)
	url, text := serveWith(t, issue(t, &ca)), pemOf(ca)
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	encoded := base64.StdEncoding.EncodeToString([]byte(crlf))
	for _, bundle := range []string{
		text, crlf, "\ufeff" + text, strings.ReplaceAll("\n"+text, "\n", "\n  "), "# Ours\n" + pemOf(issue(t, nil)) + text,
		encoded, encoded[:76] + "\n " + encoded[76:] + "\n",
	} {
		NewWithT(t).Expect(get(t, infrav1.TLS{CABundle: bundle}, url)).To(Equal("hello"))
	}
}

func TestPinIsReadInEverySpellingAndOverridesNamesAndDates(t *testing.T) {
	served := issue(t, nil, expired, nameless)
	url, pin := serveWith(t, served), pinOf(served)
	for _, prefix := range []string{"", "sha256:", "SHA-256: ", "sha256 Fingerprint=", "SHA256="} {
		for _, digits := range []string{pin, pin + ":", strings.ToLower(strings.ReplaceAll(pin, ":", "")), strings.ReplaceAll(pin, ":", " ")} {
			NewWithT(t).Expect(get(t, infrav1.TLS{Fingerprint: prefix + digits}, url)).To(Equal("hello"))
		}
	}
}

func TestUnusableSettingsNameTheirField(t *testing.T) {
	ca := issue(t, nil)
	for word, settings := range map[string]infrav1.TLS{
		".tls.caBundle":    {CABundle: "bm90IFBFTQ=="},
		".tls.fingerprint": {Fingerprint: pinOf(ca)[3:]},
		".tls takes only":  {Fingerprint: pinOf(ca), Verification: infrav1.TLSVerificationInsecureSkip},
	} {
		_, err := web.NewClient(settings, field)
		g := NewWithT(t)
		g.Expect(err).To(MatchError(ContainSubstring(field + word)))
		g.Expect(power.AsFault(err).Reason).To(Equal(infrav1.MethodInvalidReason))
	}
}

func TestOldDeviceNeedsTheLegacyProfile(t *testing.T) {
	legacy := insecure
	legacy.Profile = infrav1.TLSProfileLegacy
	for name, config := range map[string]*tls.Config{
		"TLS 1.0":          {MinVersion: tls.VersionTLS10, MaxVersion: tls.VersionTLS10},
		"TLS 1.1":          {MinVersion: tls.VersionTLS11, MaxVersion: tls.VersionTLS11},
		"RSA key exchange": {MaxVersion: tls.VersionTLS12, CipherSuites: []uint16{tls.TLS_RSA_WITH_AES_256_GCM_SHA384}},
	} {
		t.Run(name, func(t *testing.T) {
			url := serve(t, config, hello)
			_, err := get(t, insecure, url)
			expectFault(t, err, infrav1.TLSFailedReason, unsent, field+".tls.profile to Legacy")
			NewWithT(t).Expect(get(t, legacy, url)).To(Equal("hello"))
		})
	}
	_, err := get(t, legacy, serve(t, &tls.Config{MaxVersion: tls.VersionTLS12, CipherSuites: []uint16{tls.TLS_RSA_WITH_RC4_128_SHA}}, hello)) //nolint:gosec // The client must refuse it.
	expectFault(t, err, infrav1.TLSFailedReason, unsent, "even with profile Legacy")
}

func TestPlainPortIsNotTakenForOldTLS(t *testing.T) {
	_, err := get(t, insecure, strings.Replace(serve(t, nil, hello), "http:", "https:", 1))
	expectFault(t, err, infrav1.TLSFailedReason, unsent, "is not TLS")
}
