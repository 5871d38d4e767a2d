// Package web is the HTTP client of every power method that speaks HTTP. It
// trusts a device as the spec says, and otherwise as little as it can.
package web

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// MaxBody is the most that is read of one answer, after decompression.
const MaxBody = 4 << 20

const (
	maxHeaders = 64 << 10
	// idleTimeout lets the requests of one call share a handshake, which takes a
	// BMC seconds. It is short because nobody closes a client.
	idleTimeout      = time.Second
	connectTimeout   = 10 * time.Second
	handshakeTimeout = 15 * time.Second
)

var (
	errTooLarge = errors.New("the answer is too large")
	errUpgraded = errors.New("the device switched protocols")
)

// NewClient returns a client for one device. Field is the method's place in the
// spec, such as "spec.power.redfish". The error is a *power.Fault.
//
// The client has no overall timeout: each request needs a context that ends.
// Its Transport may be wrapped by another that passes errors on.
func NewClient(settings infrav1.TLS, field string) (*http.Client, error) {
	config, err := tlsConfig(settings, field)
	if err != nil {
		return nil, err
	}
	return &http.Client{
		CheckRedirect: checkRedirect,
		Transport: &transport{
			legacy: settings.Profile == infrav1.TLSProfileLegacy,
			// No Proxy: the manager's is meant for the internet, and would see the credentials.
			base: &http.Transport{
				DialContext:            (&net.Dialer{Timeout: connectTimeout}).DialContext,
				TLSClientConfig:        config,
				TLSHandshakeTimeout:    handshakeTimeout,
				IdleConnTimeout:        idleTimeout,
				MaxResponseHeaderBytes: maxHeaders,
			},
		},
	}, nil
}

// transport caps each answer, and notes how far a failed request got.
type transport struct {
	base   *http.Transport
	legacy bool
}

// transportError is a failed round trip, with what its cause does not tell.
type transportError struct {
	cause error
	// unsent is set if no byte of the request can have left.
	unsent bool
	// inHandshake is set if TLS was started and not established.
	inHandshake bool
	legacy      bool
}

func (e *transportError) Error() string { return e.cause.Error() }
func (e *transportError) Unwrap() error { return e.cause }

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	// The cause alone would mislead: net/http repeats a request whose connection
	// broke, so that even a refused connection can follow a delivery.
	var connected, inHandshake atomic.Bool
	ctx := httptrace.WithClientTrace(request.Context(), &httptrace.ClientTrace{
		TLSHandshakeStart: func() { inHandshake.Store(true) },
		TLSHandshakeDone:  func(_ tls.ConnectionState, err error) { inHandshake.Store(err != nil) },
		GotConn:           func(httptrace.GotConnInfo) { connected.Store(true) },
	})
	response, err := t.base.RoundTrip(request.WithContext(ctx))
	if err != nil {
		// This also ends a dial or handshake, which would outlive its request.
		t.base.CloseIdleConnections()
		redirected := request.Response != nil
		return nil, &transportError{cause: err, unsent: !connected.Load() && !redirected, inHandshake: inHandshake.Load(), legacy: t.legacy}
	}
	if response.StatusCode == http.StatusSwitchingProtocols {
		// Such a body is the bare connection, and no context ends a read of it.
		_ = response.Body.Close()
		return nil, errUpgraded
	}
	response.Body = &cappedBody{ReadCloser: response.Body, left: MaxBody}
	return response, nil
}

// CloseIdleConnections serves the client's method of that name.
func (t *transport) CloseIdleConnections() { t.base.CloseIdleConnections() }

// cappedBody fails where an io.LimitReader would pass half an answer for the whole.
type cappedBody struct {
	io.ReadCloser
	left int
}

func (b *cappedBody) Read(p []byte) (int, error) {
	if b.left < 0 {
		return 0, errTooLarge
	}
	n, err := b.ReadCloser.Read(p[:min(len(p), b.left+1)])
	if b.left -= n; b.left < 0 {
		return n - 1, errTooLarge
	}
	return n, err
}
