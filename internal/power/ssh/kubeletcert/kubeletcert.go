// Package kubeletcert reads when a host's kubelet certificate runs out.
package kubeletcert

import (
	"crypto/x509"
	"encoding/pem"
	"time"
)

// Script prints the kubelet's client certificate, if there is one. It needs root.
//
// The private key is in the same file, so nothing is printed until a block has
// both begun and ended as a certificate.
const Script = `# powerhost certificate
for file in /var/lib/kubelet/pki/kubelet-client-current.pem /var/lib/k0s/kubelet/pki/kubelet-client-current.pem \
	/var/lib/rancher/k3s/agent/client-kubelet.crt /var/lib/rancher/rke2/agent/client-kubelet.crt; do
	[ -f "$file" ] || continue
	block=
	while read -r line || [ -n "$line" ]; do
		case $line in
		'-----BEGIN CERTIFICATE-----') block=$line ;;
		'-----END CERTIFICATE-----') [ -z "$block" ] || { printf '\n%s\n%s\n' "$block" "$line"; break 2; } ;;
		*-*) block= ;;
		*) [ -z "$block" ] || block="$block
$line" ;;
		esac
	done <"$file"
done
`

// Expiry returns the end of the certificate that Script printed, or zero.
func Expiry(stdout string) time.Time {
	block, _ := pem.Decode([]byte(stdout))
	if block == nil {
		return time.Time{}
	}
	certificate, err := x509.ParseCertificate(block.Bytes)
	if err != nil {
		return time.Time{}
	}
	return certificate.NotAfter
}
