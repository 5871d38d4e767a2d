// Package redfishbmc is a simulated BMC that speaks Redfish over TLS on
// loopback and drives a chassis. It knows nothing of the provider.
package redfishbmc

import (
	"cmp"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/chassis"
)

// Options describe a BMC.
type Options struct {
	Chassis            chassis.Chassis
	Username, Password string
	// SystemID is the ID of the system that drives the chassis. The default is "1".
	SystemID string
	// Siblings are further systems, listed before that one. They drive nothing.
	Siblings []Sibling
	// ResetTypes are offered in place of the usual ones.
	ResetTypes []string
	// Listing says where the reset types are listed.
	Listing Listing
	// EnvironmentMetrics puts the watts in that resource, and leaves out Power.
	EnvironmentMetrics bool
	// LegacyTLS offers only TLS 1.2 with RSA key exchange.
	LegacyTLS bool
	// Recording is served unchanged in place of the built-in resources, from
	// files named <path>/index.json. SystemID still says what drives the chassis.
	Recording fs.FS
}

// Sibling is another system of the BMC. It is always on.
type Sibling struct {
	ID     string
	Resets bool
}

// Listing is a place for the list of reset types.
type Listing int

// The places.
const (
	Inline Listing = iota
	ActionInfo
	Nowhere
)

// Reset is a reset request that passed the login, whether or not it was obeyed.
type Reset struct{ System, Type string }

// BMC is a running simulator. It is safe for concurrent use.
type BMC struct {
	options     Options
	server      *http.Server
	address     string
	fingerprint string

	mu           sync.Mutex
	faults       Faults
	watts        *float64
	requests     int
	failedLogins int
	connections  int
	accepted     int
	sessions     map[string]bool
	resets       []Reset
}

// New starts a BMC with a self-signed certificate of its own.
func New(options Options) (*BMC, error) {
	if options.Chassis == nil {
		return nil, errors.New("a BMC needs a chassis")
	}
	options.SystemID = cmp.Or(options.SystemID, "1")
	config, err := serverTLS(options.LegacyTLS)
	if err != nil {
		return nil, err
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	b := &BMC{
		options:     options,
		address:     listener.Addr().String(),
		fingerprint: strings.ReplaceAll(fmt.Sprintf("% X", sha256.Sum256(config.Certificates[0].Certificate[0])), " ", ":"),
		sessions:    map[string]bool{},
	}
	b.server = &http.Server{
		Handler:           b,
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          log.New(io.Discard, "", 0),
		ConnState:         b.countConnection,
	}
	go func() { _ = b.server.Serve(tls.NewListener(listener, config)) }()
	return b, nil
}

func serverTLS(legacy bool) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	var key crypto.Signer
	var err error
	if legacy {
		config.MaxVersion, config.CipherSuites = tls.VersionTLS12, []uint16{tls.TLS_RSA_WITH_AES_128_CBC_SHA}
		key, err = rsa.GenerateKey(rand.Reader, 2048)
	} else {
		key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	}
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore:   time.Now().Add(-time.Hour),
		NotAfter:    time.Now().AddDate(1, 0, 0),
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	config.Certificates = []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}
	return config, nil
}

func (b *BMC) countConnection(_ net.Conn, state http.ConnState) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch state {
	case http.StateNew:
		b.connections++
		b.accepted++
	case http.StateClosed:
		b.connections--
	}
}

// Address is the BMC's host:port.
func (b *BMC) Address() string { return b.address }

// Fingerprint is the SHA-256 of its certificate, as AB:CD:….
func (b *BMC) Fingerprint() string { return b.fingerprint }

// Close stops the BMC, and ends the requests that hang. It is safe to repeat.
func (b *BMC) Close() { _ = b.server.Close() }

// SetFaults replaces the faults. The zero value mends the BMC.
func (b *BMC) SetFaults(faults Faults) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.faults = faults
}

// SetWatts sets the reading, whatever the power state. It is null until then.
func (b *BMC) SetWatts(watts float64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.watts = &watts
}

// Requests counts all HTTP requests.
func (b *BMC) Requests() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.requests
}

// FailedLogins counts the requests that were answered with 401.
func (b *BMC) FailedLogins() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.failedLogins
}

// OpenSessions counts the Redfish sessions that were created and not deleted.
func (b *BMC) OpenSessions() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.sessions)
}

// OpenConnections counts the TCP connections that are open.
func (b *BMC) OpenConnections() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.connections
}

// Connections counts the TCP connections that were ever opened.
func (b *BMC) Connections() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.accepted
}

// Resets returns the reset requests, the oldest first.
func (b *BMC) Resets() []Reset {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.resets)
}
