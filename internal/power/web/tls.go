package web

import (
	"bytes"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"strings"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// fingerprintPattern admits what the CRD admits.
var fingerprintPattern = regexp.MustCompile(`^(?i)(?:sha-?256(?: fingerprint)?[:=] ?)?((?:[0-9a-f]{2}[: ]?){32})$`)

var errNotPinned = errors.New("the certificate is not the pinned one")

func tlsConfig(settings infrav1.TLS, field string) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if settings.Profile == infrav1.TLSProfileLegacy {
		config.MinVersion = tls.VersionTLS10
		config.CipherSuites = legacySuites()
	}

	hasBundle, hasPin, skip := settings.CABundle != "", settings.Fingerprint != "", settings.Verification == infrav1.TLSVerificationInsecureSkip
	switch {
	case hasBundle && hasPin, skip && (hasBundle || hasPin):
		return nil, power.Faultf(infrav1.MethodInvalidReason, "%s.tls takes only one of caBundle, fingerprint and verification: InsecureSkip. Remove the others.", field)
	case hasBundle:
		if config.RootCAs = parseBundle(settings.CABundle); config.RootCAs == nil {
			return nil, power.Faultf(infrav1.MethodInvalidReason, "%s.tls.caBundle holds no certificate. Give PEM text, or that text in base64.", field)
		}
	case hasPin:
		pin := ParseFingerprint(settings.Fingerprint)
		if pin == nil {
			return nil, power.Faultf(infrav1.MethodInvalidReason, "%s.tls.fingerprint is not a SHA-256 fingerprint. Give 64 hexadecimal digits, with or without colons.", field)
		}
		// The pin stands in for the check of authority, names and dates.
		config.InsecureSkipVerify = true
		config.VerifyConnection = func(state tls.ConnectionState) error {
			// Only the leaf has proved that it holds its key.
			if sum := sha256.Sum256(state.PeerCertificates[0].Raw); !bytes.Equal(sum[:], pin) {
				return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: errNotPinned}
			}
			return nil
		}
	case skip:
		config.InsecureSkipVerify = true
	}
	return config, nil
}

// legacySuites adds AES with RSA key exchange or CBC-SHA256. RC4 and 3DES stay out.
func legacySuites() []uint16 {
	var ids []uint16
	for _, suite := range append(tls.CipherSuites(), tls.InsecureCipherSuites()...) {
		if !strings.Contains(suite.Name, "RC4") && !strings.Contains(suite.Name, "3DES") {
			ids = append(ids, suite.ID)
		}
	}
	return ids
}

// parseBundle returns nil if the text holds no certificate.
func parseBundle(text string) *x509.CertPool {
	if decoded, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(text), "")); err == nil {
		text = string(decoded)
	}
	// A PEM decoder overlooks a block that is indented or follows a byte order mark.
	var pem []byte
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		pem = append(pem, strings.TrimSpace(line)+"\n"...)
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(pem) {
		return nil
	}
	return pool
}

// ParseFingerprint returns nil if the text is not a fingerprint.
func ParseFingerprint(text string) []byte {
	match := fingerprintPattern.FindStringSubmatch(strings.TrimSpace(text))
	if match == nil {
		return nil
	}
	sum, err := hex.DecodeString(strings.NewReplacer(":", "", " ", "").Replace(match[1]))
	if err != nil {
		return nil
	}
	return sum
}

func fingerprint(certificate *x509.Certificate) string {
	return strings.ReplaceAll(fmt.Sprintf("% X", sha256.Sum256(certificate.Raw)), " ", ":")
}
