//go:build e2e && linux

package rack

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"path/filepath"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

var adminUser = pkix.Name{CommonName: "admin", Organization: []string{"system:masters"}}

func nodeUser(name string) pkix.Name {
	return pkix.Name{CommonName: "system:node:" + name, Organization: []string{"system:nodes"}}
}

// authority is a cluster's certificate authority.
type authority struct {
	g           *WithT
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

// keyPair is in PEM.
type keyPair struct {
	certificate, key []byte
}

func newAuthority(g *WithT) authority {
	key := newKey(g)
	certificate, err := cert.NewSelfSignedCACert(cert.Config{CommonName: "lab"}, key)
	g.Expect(err).NotTo(HaveOccurred())
	return authority{g: g, certificate: certificate, key: key}
}

func (a authority) bundle() []byte { return encodeCertificate(a.g, a.certificate) }

func (a authority) issue(request *x509.Certificate) keyPair {
	return a.issueUntil(time.Now().Add(24*time.Hour), request)
}

func (a authority) issueUntil(expiry time.Time, request *x509.Certificate) keyPair {
	key := newKey(a.g)
	request.NotBefore, request.NotAfter = a.certificate.NotBefore, expiry
	request.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth, x509.ExtKeyUsageServerAuth}
	der, err := x509.CreateCertificate(rand.Reader, request, a.certificate, key.Public(), a.key)
	a.g.Expect(err).NotTo(HaveOccurred())
	return keyPair{certificate: encodeCertificate(a.g, &x509.Certificate{Raw: der}), key: encodeKey(a.g, key)}
}

func newKey(g *WithT) *ecdsa.PrivateKey {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	g.Expect(err).NotTo(HaveOccurred())
	return key
}

func encodeKey(g *WithT, key *ecdsa.PrivateKey) []byte {
	encoded, err := keyutil.MarshalPrivateKeyToPEM(key)
	g.Expect(err).NotTo(HaveOccurred())
	return encoded
}

func encodeCertificate(g *WithT, certificate *x509.Certificate) []byte {
	encoded, err := cert.EncodeCertificates(certificate)
	g.Expect(err).NotTo(HaveOccurred())
	return encoded
}

// installCredentials writes what the servers of the control plane start with.
func (c *Cluster) installCredentials(dir string) {
	serving := c.authority.issue(&x509.Certificate{IPAddresses: []net.IP{net.ParseIP(c.Address), net.ParseIP(c.ServiceAddress)}})
	// With this the API server vouches for its callers to metrics-server.
	proxyAuthority := newAuthority(c.rack.g)
	proxy := proxyAuthority.issue(&x509.Certificate{Subject: pkix.Name{CommonName: "front-proxy"}})
	for name, content := range map[string][]byte{
		"ca.crt":               c.authority.bundle(),
		"ca.key":               encodeKey(c.rack.g, c.authority.key),
		"tls.crt":              serving.certificate,
		"tls.key":              serving.key,
		"front-proxy-ca.crt":   proxyAuthority.bundle(),
		"front-proxy.crt":      proxy.certificate,
		"front-proxy.key":      proxy.key,
		"service-accounts.key": encodeKey(c.rack.g, newKey(c.rack.g)),
	} {
		c.rack.write(filepath.Join(dir, name), string(content))
	}
	for _, program := range []string{"kube-controller-manager", "kube-scheduler"} {
		c.writeKubeconfig(filepath.Join(dir, program+".kubeconfig"), pkix.Name{CommonName: "system:" + program})
	}
}

func (c *Cluster) writeKubeconfig(path string, user pkix.Name) {
	const name = "lab"
	identity := c.authority.issue(&x509.Certificate{Subject: user})
	c.rack.g.Expect(clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: "https://" + c.Address + ":443", CertificateAuthorityData: c.authority.bundle()}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {ClientCertificateData: identity.certificate, ClientKeyData: identity.key}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, path)).To(Succeed())
}
