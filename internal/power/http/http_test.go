package http

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/resource"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/webdevice/loopback"
)

func build(t *testing.T, config Config) *Method {
	t.Helper()
	m, err := New(config)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	m.lag = 80 * time.Millisecond
	return m
}

func serve(t *testing.T, handler http.HandlerFunc) *loopback.Server {
	server := loopback.Start(handler)
	t.Cleanup(server.Close)
	return server
}

func answering(t *testing.T, body string) *loopback.Server {
	return serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) })
}

// bareMachine declares only powerOn and shutdown.
func bareMachine(url string) Config {
	return Config{Spec: infrav1.HTTP{
		Device:   infrav1.DeviceMachine,
		PowerOn:  infrav1.HTTPRequest{URL: url + "/on"},
		Shutdown: &infrav1.HTTPRequest{URL: url + "/shutdown", Method: http.MethodPost},
	}}
}

func readingAt(url, path string) infrav1.HTTPReading {
	return infrav1.HTTPReading{HTTPRequest: infrav1.HTTPRequest{URL: url}, JSONPath: path}
}

func (c *Config) authenticate(kind infrav1.HTTPAuthentication) {
	c.Spec.Authentication, c.SecretName = kind, "device"
	c.Secret = map[string][]byte{"username": []byte("me\n"), "password": []byte("hunter 2&$(token)\r\n"), "token": []byte("Sesame\n")}
}

func reason(err error) string {
	if fault, ok := errors.AsType[*power.Fault](err); ok {
		return fault.Reason
	}
	return fmt.Sprint(err)
}

func failWith(want string) OmegaMatcher { return WithTransform(reason, Equal(want)) }

func TestNewNamesWhatIsWrong(t *testing.T) {
	const url = "http://127.0.0.1"
	headers := func(pairs ...string) func(*Config) {
		return func(c *Config) {
			c.Spec.PowerOn.Headers = map[string]string{}
			for i := 0; i < len(pairs); i += 2 {
				c.Spec.PowerOn.Headers[pairs[i]] = pairs[i+1]
			}
		}
	}
	path := func(text string) func(*Config) {
		return func(c *Config) { c.Spec.State = &infrav1.HTTPState{HTTPReading: readingAt(url, text)} }
	}
	offBelow := func(device infrav1.HTTPDevice, watts string) func(*Config) {
		return func(c *Config) {
			c.Spec.Device, c.Spec.Watts = device, &infrav1.HTTPWatts{HTTPReading: readingAt(url, ""), OffBelow: new(resource.MustParse(watts))}
		}
	}
	for name, c := range map[string]struct {
		spoil func(*Config)
		names string
	}{
		"no device":               {func(c *Config) { c.Spec.Device = "" }, "http.device"},
		"placeholder in the host": {func(c *Config) { c.Spec.PowerOn.URL = "http://$(token).invalid/" }, "powerOn.url has a placeholder"},
		"placeholder in the path": {func(c *Config) { c.Spec.Shutdown.URL = url + "/$(token)" }, "shutdown.url has a placeholder"},
		"placeholder in the body": {func(c *Config) { c.Spec.PowerOn.Body = "$(password)" }, "powerOn.body has a placeholder"},
		"placeholder as a name":   {headers("$(token)", "x"), "headers has a placeholder"},
		"placeholder as a path":   {path(".$(token)"), "jsonPath has a placeholder"},
		"placeholder, no Secret":  {func(c *Config) { *c = bareMachine(url + "?t=$(token)") }, "there is no Secret"},
		"Placeholders, none":      {func(c *Config) { c.Spec.Authentication = infrav1.AuthenticationPlaceholders }, "no request has one"},
		"authentication alone":    {func(c *Config) { c.SecretName = "" }, "go together"},
		"a fragment":              {func(c *Config) { c.Spec.PowerOn.URL = url + "?key=hunter#2" }, "%23"},
		"a login in the URL":      {func(c *Config) { c.Spec.PowerOn.URL = "http://me:hunter@127.0.0.1" }, "powerOn.url"},
		"a bad port":              {func(c *Config) { c.Spec.PowerOn.URL = url + ":x?key=hunter" }, "powerOn.url"},
		"another method":          {func(c *Config) { c.Spec.PowerOn.Method = http.MethodDelete }, "powerOn.method"},
		"a line as a name":        {headers("X-Key: hunter", ""), "powerOn.headers"},
		"two lines as a value":    {headers("X-Key", "hunter\r\nX: y"), "X-Key"},
		"a header twice":          {headers("X-Key", "a", "x-key", "b"), "twice"},
		"two authorizations":      {headers("authorization", "hunter"), "Bearer authentication sets too"},
		"a length":                {headers("Content-Length", "1"), "follows from the body"},
		"a broken path":           {path(".a["), "state.jsonPath"},
		"a literal for a path":    {path(`.a "off"`), "state.jsonPath"},
		"a template for a path":   {path("{.a}{.b}"), "state.jsonPath"},
		"a value in two lists": {func(c *Config) {
			c.Spec.State = &infrav1.HTTPState{HTTPReading: readingAt(url, ""), OnValues: []string{"up"}, OffValues: []string{"UP"}}
		}, "offValues"},
		"offBelow of 0":         {offBelow(infrav1.DevicePlug, "0"), "offBelow is not above 0"},
		"offBelow of a Machine": {offBelow(infrav1.DeviceMachine, "5"), "only for a Plug"},
		"a bad fingerprint":     {func(c *Config) { c.Spec.TLS.Fingerprint = "no" }, "http.tls.fingerprint"},
		"no token":              {func(c *Config) { delete(c.Secret, "token") }, `no key "token"`},
		"an empty token":        {func(c *Config) { c.Secret["token"] = []byte(" \n") }, `"token" of Secret device is empty`},
		"a token with a bell":   {func(c *Config) { c.Secret["token"] = []byte("hunter\a") }, "control character"},
		"a name with a colon": {func(c *Config) {
			c.Spec.Authentication, c.Secret["username"] = infrav1.AuthenticationBasic, []byte("a:b")
		}, "colon"},
	} {
		t.Run(name, func(t *testing.T) {
			config := bareMachine(url)
			config.authenticate(infrav1.AuthenticationBearer)
			c.spoil(&config)
			NewWithT(t).Expect(New(config)).Error().To(And(
				Or(failWith(infrav1.MethodInvalidReason), failWith(infrav1.SecretInvalidReason)),
				MatchError(And(ContainSubstring(c.names), Not(ContainSubstring("hunter")), Not(ContainSubstring("%!"))))))
		})
	}
}

func TestARequestIsSentAsDeclared(t *testing.T) {
	for name, c := range map[string]struct {
		kind    infrav1.HTTPAuthentication
		request infrav1.HTTPRequest
		want    []string
	}{
		"GET without a body": {request: infrav1.HTTPRequest{URL: "/cm?cmnd=Power On;x=%20$(other)"}, want: []string{"GET /cm?cmnd=Power%20On;x=%20$(other) "}},
		"POST with a body": {
			request: infrav1.HTTPRequest{Body: `{"run":"$(date)"}`},
			want:    []string{"POST / ", "Content-Type: application/json", `{"run":"$(date)"}`},
		},
		"its own method and headers": {
			request: infrav1.HTTPRequest{Method: http.MethodPut, Body: "ON", Headers: map[string]string{"content-type": "text/plain", "host": "plug.example"}},
			want:    []string{"PUT / ", "Content-Type: text/plain", "Host: plug.example"},
		},
		"Basic":  {kind: infrav1.AuthenticationBasic, want: []string{"Authorization: Basic bWU6aHVudGVyIDImJCh0b2tlbik="}},
		"Bearer": {kind: infrav1.AuthenticationBearer, want: []string{"Authorization: Bearer Sesame\r"}},
		"placeholders beside Bearer": {
			kind:    infrav1.AuthenticationBearer,
			request: infrav1.HTTPRequest{URL: "/?u=$(username)&p=$(password)", Headers: map[string]string{"X-Key": "$(username)=$(password)"}},
			want:    []string{"/?u=me&p=hunter%202%26%24%28token%29 ", "X-Key: me=hunter 2&$(token)\r", "Bearer Sesame"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			g, got := NewWithT(t), make(chan string, 1)
			config := bareMachine(serve(t, func(w http.ResponseWriter, r *http.Request) {
				var wire strings.Builder
				_ = r.Write(&wire)
				got <- wire.String()
				w.WriteHeader(http.StatusAccepted)
			}).URL())
			c.request.URL = strings.TrimSuffix(config.Spec.PowerOn.URL, "/on") + c.request.URL
			config.Spec.PowerOn = c.request
			if c.kind != "" {
				config.authenticate(c.kind)
			}
			g.Expect(build(t, config).Wake(t.Context())).Error().NotTo(HaveOccurred())
			wire := <-got
			for _, want := range c.want {
				g.Expect(wire).To(ContainSubstring(want))
			}
		})
	}
}

func TestWhatIsNotDeclaredIsNotSupported(t *testing.T) {
	g, device := NewWithT(t), answering(t, "")
	config := bareMachine(device.URL())
	notSupported := failWith(infrav1.NotSupportedReason)
	g.Expect(build(t, config).Sleep(t.Context(), power.SleepRequest{State: infrav1.SleepSuspend})).Error().To(notSupported)
	config.Spec.Shutdown = nil
	m := build(t, config)
	g.Expect(m.Sleep(t.Context(), power.SleepRequest{})).Error().To(notSupported)
	g.Expect(m.Cut(t.Context())).Error().To(notSupported)
	g.Expect(m.Observe(t.Context())).Error().To(notSupported)
	g.Expect(m.Watts(t.Context())).Error().To(notSupported)
	config.Spec.Device = infrav1.DevicePlug
	g.Expect(build(t, config).Observe(t.Context())).To(Equal(power.Untold))
	g.Expect(device.Requests()).To(BeZero())
}
