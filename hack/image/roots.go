package main

import (
	"encoding/pem"

	"golang.org/x/crypto/x509roots/fallback/bundle"
)

// rootsPath is the first place where Go looks for certificate authorities on Linux.
const rootsPath = "/etc/ssl/certs/ca-certificates.crt"

// roots returns Mozilla's certificate authorities as go.sum pins them, since the build machine's own would vary.
func roots() []byte {
	var certificates []byte
	for root := range bundle.Roots() {
		// PEM cannot say that an authority is only partly trusted.
		if root.Constraint == nil {
			certificates = append(certificates, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return certificates
}
