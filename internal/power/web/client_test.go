package web_test

import (
	"compress/gzip"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/icholy/digest"
	. "github.com/onsi/gomega"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/web"
)

const (
	field         = "spec.power.http"
	maybe, unsent = true, false
)

var insecure = infrav1.TLS{Verification: infrav1.TLSVerificationInsecureSkip}

func hello(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hello") }

// serve returns the URL of a server, which speaks TLS if it has a config.
func serve(t *testing.T, config *tls.Config, handler http.HandlerFunc) string {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	if server.TLS = config; config != nil {
		server.StartTLS()
	} else {
		server.Start()
	}
	t.Cleanup(server.Close)
	return server.URL
}

// serveRaw answers one connection with some bytes. The channel closes when the client hangs up.
func serveRaw(t *testing.T, answer string) (address string, hungUp <-chan struct{}) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = listener.Close() })
	done := make(chan struct{})
	go func() {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		_, _ = conn.Read(make([]byte, 4096))
		_, _ = io.WriteString(conn, answer)
		_, _ = io.Copy(io.Discard, conn)
		close(done)
	}()
	return listener.Addr().String(), done
}

func newClient(t *testing.T, settings infrav1.TLS) *http.Client {
	client, err := web.NewClient(settings, field)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return client
}

// send has a secret in the query and in a header.
func send(ctx context.Context, client *http.Client, method, url string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, method, url+"?password=hunter2", http.NoBody)
	if err != nil {
		return "", err
	}
	request.Header.Set("Authorization", "Bearer hunter2")
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

func get(t *testing.T, settings infrav1.TLS, url string) (string, error) {
	return send(t.Context(), newClient(t, settings), http.MethodGet, url)
}

func expectFault(t *testing.T, err error, reason string, delivered bool, words ...string) {
	t.Helper()
	g := NewWithT(t)
	g.Expect(err).To(HaveOccurred())
	fault := web.Explain(err, "the plug", field)
	g.Expect(fault.Reason).To(Equal(reason), fault.Message)
	g.Expect(fault.MaybeDelivered).To(Equal(delivered), fault.Message)
	for _, word := range append(words, "the plug") {
		g.Expect(fault.Message).To(ContainSubstring(word))
	}
	g.Expect(fault.Message).NotTo(MatchRegexp(`hunter2|127\.0\.0\.1`))
}

func TestBodyIsCappedAlsoAfterDecompression(t *testing.T) {
	url := serve(t, nil, func(w http.ResponseWriter, r *http.Request) {
		encoding, digits, _ := strings.Cut(r.URL.Path[1:], "/")
		size, _ := strconv.Atoi(digits)
		var body io.Writer = w
		if encoding == "gzip" {
			w.Header().Set("Content-Encoding", "gzip")
			zip := gzip.NewWriter(w)
			defer zip.Close()
			body = zip
		}
		_, _ = body.Write(make([]byte, size))
	})
	for _, encoding := range []string{"plain", "gzip"} {
		g := NewWithT(t)
		body, err := get(t, infrav1.TLS{}, fmt.Sprint(url, "/", encoding, "/", web.MaxBody))
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(len(body) - web.MaxBody).To(BeZero())
		body, err = get(t, infrav1.TLS{}, fmt.Sprint(url, "/", encoding, "/", web.MaxBody+1))
		expectFault(t, err, infrav1.DeviceFailedReason, maybe, "larger than 4 MiB")
		g.Expect(len(body) - web.MaxBody).To(BeZero())
	}
}

func TestMisbehavingDeviceCostsBoundedTimeAndNoSocket(t *testing.T) {
	for name, test := range map[string]struct {
		scheme, answer, reason string
		delivered              bool
	}{
		"silent in the handshake": {"https", "", infrav1.DeviceUnreachableReason, unsent},
		"silent":                  {"http", "", infrav1.DeviceUnreachableReason, maybe},
		"silent in the body":      {"http", "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n", infrav1.DeviceUnreachableReason, maybe},
		"garbage":                 {"http", "hunter2 \xff\r\n\r\n", infrav1.DeviceFailedReason, maybe},
		"huge headers":            {"http", "HTTP/1.1 200 OK\r\nX: " + strings.Repeat("x", 128<<10), infrav1.DeviceFailedReason, maybe},
		"switching protocols":     {"http", "HTTP/1.1 101 OK\r\nConnection: Upgrade\r\nUpgrade: x\r\n\r\n", infrav1.DeviceFailedReason, maybe},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			address, hungUp := serveRaw(t, test.answer)
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			_, err := send(ctx, newClient(t, insecure), http.MethodGet, test.scheme+"://"+address)
			expectFault(t, err, test.reason, test.delivered)
			NewWithT(t).Eventually(hungUp, "5s").Should(BeClosed())
		})
	}
}

func TestIdleConnectionIsSoonClosed(t *testing.T) {
	g := NewWithT(t)
	address, hungUp := serveRaw(t, "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")
	g.Expect(get(t, infrav1.TLS{}, "http://"+address)).To(Equal("ok"))
	g.Eventually(hungUp, "5s").Should(BeClosed())
}

func TestRefusedConnectionIsUndeliveredUnlessItIsARepeat(t *testing.T) {
	var server *httptest.Server
	server = httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/off" {
			_ = server.Listener.Close()
			panic(http.ErrAbortHandler)
		}
	}))
	server.Start()
	defer server.Close()
	client := newClient(t, infrav1.TLS{})
	NewWithT(t).Expect(send(t.Context(), client, http.MethodGet, server.URL)).To(BeEmpty())
	_, err := send(t.Context(), client, http.MethodGet, server.URL+"/off")
	expectFault(t, err, infrav1.DeviceUnreachableReason, maybe)
	_, err = send(t.Context(), client, http.MethodGet, server.URL+"/off")
	expectFault(t, err, infrav1.DeviceUnreachableReason, unsent, "refused")
}

func TestUnknownNameIsExplainedWithoutTheURL(t *testing.T) {
	fault := web.Explain(&url.Error{URL: "http://plug/?password=hunter2", Err: &net.DNSError{IsNotFound: true}}, "the plug", field)
	g := NewWithT(t)
	g.Expect(fault.Reason).To(Equal(infrav1.DeviceUnreachableReason))
	g.Expect(fault.Message).To(And(ContainSubstring("cannot be resolved"), Not(ContainSubstring("hunter2"))))
}

func TestRedirectsStayOnTheDevice(t *testing.T) {
	var arrivals atomic.Int32
	echo := func(w http.ResponseWriter, r *http.Request) {
		arrivals.Add(1)
		w.Header().Set("Content-Type", "text/plain")
		_, _ = fmt.Fprint(w, r.Method, " ", r.Header.Get("Authorization") != "", r.Referer()) //nolint:gosec // No browser reads the echo.
	}
	plain, secure := serve(t, nil, echo), serve(t, &tls.Config{}, echo)
	for name, test := range map[string]struct {
		from           *tls.Config
		method         string
		status         int
		to, refusedFor string
	}{
		"same origin":     {nil, http.MethodGet, 301, "/end", ""},
		"POST kept":       {nil, http.MethodPost, 308, "/end", ""},
		"up to HTTPS":     {nil, http.MethodPost, 307, secure, ""},
		"POST to GET":     {nil, http.MethodPost, 302, "/end", "turn it into a GET"},
		"see other":       {nil, http.MethodPut, 303, "/end", "turn it into a GET"},
		"other host":      {nil, http.MethodGet, 307, strings.Replace(secure, "127.0.0.1", "localhost", 1), "another host"},
		"other port":      {nil, http.MethodGet, 307, plain, "another port"},
		"other TLS port":  {&tls.Config{}, http.MethodGet, 307, secure, "another port"},
		"down to HTTP":    {&tls.Config{}, http.MethodGet, 307, plain, "other than HTTPS"},
		"round in a ring": {nil, http.MethodGet, 307, "/", "again and again"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			arrivals.Store(0)
			url := serve(t, test.from, func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/end" {
					echo(w, r)
					return
				}
				http.Redirect(w, r, test.to, test.status)
			})
			body, err := send(t.Context(), newClient(t, insecure), test.method, url)
			if test.refusedFor == "" {
				g.Expect(body, err).To(Equal(test.method + " true"))
				return
			}
			expectFault(t, err, infrav1.DeviceFailedReason, maybe, test.refusedFor)
			g.Expect(arrivals.Load()).To(BeZero())
		})
	}
}

func TestFailureAfterARedirectMayHaveBeenDelivered(t *testing.T) {
	_, err := get(t, infrav1.TLS{}, serve(t, nil, http.RedirectHandler(serve(t, &tls.Config{}, hello), http.StatusFound).ServeHTTP))
	expectFault(t, err, infrav1.TLSFailedReason, maybe)
}

func TestTransportWorksUnderDigestAuthentication(t *testing.T) {
	url := serve(t, &tls.Config{}, func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.Header.Get("Authorization"), "Digest ") {
			w.Header().Set("WWW-Authenticate", `Digest realm="plug", nonce="1", qop="auth", algorithm=SHA-256`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		_, _ = w.Write(make([]byte, web.MaxBody+1))
	})
	try := func(settings infrav1.TLS) error {
		client := newClient(t, settings)
		client.Transport = &digest.Transport{Username: "admin", Password: "hunter2", Transport: client.Transport}
		_, err := send(t.Context(), client, http.MethodGet, url)
		return err
	}
	expectFault(t, try(insecure), infrav1.DeviceFailedReason, maybe, "larger than")
	expectFault(t, try(infrav1.TLS{}), infrav1.TLSFailedReason, unsent, "fingerprint")
}
