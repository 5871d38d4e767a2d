package http

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/icholy/digest"
	. "github.com/onsi/gomega"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/webdevice/loopback"
)

func TestAFailedShutdownSaysWhetherItMayHaveArrived(t *testing.T) {
	for name, c := range map[string]struct {
		faults            loopback.Faults
		closed, withState bool
		reason            string
		maybe             bool
	}{
		"connection refused":  {closed: true, reason: infrav1.DeviceUnreachableReason},
		"no answer":           {faults: loopback.Faults{Hang: true}, reason: infrav1.DeviceUnreachableReason, maybe: true},
		"no state before it":  {faults: loopback.Faults{Hang: true}, withState: true, reason: infrav1.DeviceUnreachableReason},
		"a login is wanted":   {faults: loopback.Faults{Status: http.StatusUnauthorized}, reason: infrav1.MethodInvalidReason},
		"not found":           {faults: loopback.Faults{Status: http.StatusNotFound}, reason: infrav1.DeviceFailedReason},
		"too many requests":   {faults: loopback.Faults{Status: http.StatusTooManyRequests}, reason: infrav1.RateLimitedReason},
		"a gateway's timeout": {faults: loopback.Faults{Status: http.StatusGatewayTimeout}, reason: infrav1.DeviceFailedReason, maybe: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			device := answering(t, "")
			device.SetFaults(c.faults)
			config := bareMachine(device.URL())
			if c.withState {
				config.Spec.State = &infrav1.HTTPState{HTTPReading: readingAt(device.URL(), "")}
			}
			if c.closed {
				device.Close()
			}
			ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
			defer cancel()
			NewWithT(t).Expect(build(t, config).Sleep(ctx, power.SleepRequest{})).Error().To(And(failWith(c.reason), HaveField("MaybeDelivered", c.maybe)))
		})
	}
}

func TestARefusalIsSuccessIfTheStateThenMatches(t *testing.T) {
	for _, c := range []struct {
		status        int
		before, after string
		want          OmegaMatcher
		requests      int
	}{
		{http.StatusConflict, "off", "on", Succeed(), 3},
		{http.StatusInternalServerError, "off", "on", Succeed(), 3},
		{http.StatusBadRequest, "off", "off", MatchError(ContainSubstring("400 Bad Request")), 3},
		{http.StatusBadRequest, "changing", "", Succeed(), 1},
		{http.StatusUnauthorized, "off", "on", failWith(infrav1.AuthenticationFailedReason), 2},
		{http.StatusForbidden, "off", "off", MatchError(ContainSubstring("the right to")), 3},
	} {
		g, state := NewWithT(t), c.before
		device := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/on" {
				state = c.after
				w.WriteHeader(c.status)
			}
			_, _ = io.WriteString(w, state)
		})
		config := bareMachine(device.URL())
		config.authenticate(infrav1.AuthenticationBearer)
		config.Spec.State = &infrav1.HTTPState{HTTPReading: readingAt(device.URL(), "")}
		_, err := build(t, config).Wake(t.Context())
		g.Expect(err).To(c.want, "%+v", c)
		g.Expect(device.Requests()).To(Equal(c.requests), "%+v", c)
	}
}

func TestA403IsARefusedLoginUntilTheLoginHasWorked(t *testing.T) {
	device := answering(t, "")
	device.SetFaults(loopback.Faults{Status: http.StatusForbidden})
	config := bareMachine(device.URL())
	config.authenticate(infrav1.AuthenticationBasic)
	NewWithT(t).Expect(build(t, config).Wake(t.Context())).Error().To(And(failWith(infrav1.AuthenticationFailedReason), MatchError(ContainSubstring("the right to"))))
}

func TestDigestSendsTheBodyAgainAndSignsEachRedirect(t *testing.T) {
	g, done := NewWithT(t), make(chan string, 1)
	challenge := &digest.Challenge{Realm: "pdu", Nonce: "n", QOP: []string{"auth"}}
	config := bareMachine(serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch answer, err := digest.ParseCredentials(r.Header.Get("Authorization")); {
		case err != nil || answer.URI != r.RequestURI:
			w.Header().Set("WWW-Authenticate", challenge.String())
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/on":
			http.Redirect(w, r, "/moved", http.StatusTemporaryRedirect)
		default:
			body, _ := io.ReadAll(r.Body)
			done <- string(body)
		}
	}).URL())
	config.authenticate(infrav1.AuthenticationDigest)
	config.Spec.PowerOn.Body = `{"on":true}`
	g.Expect(build(t, config).Wake(t.Context())).Error().NotTo(HaveOccurred())
	g.Expect(done).To(Receive(Equal(`{"on":true}`)))
}

func TestAChallengeThatCannotBeMetIsNoFailedLogin(t *testing.T) {
	for challenge, want := range map[string]string{
		`Basic realm="plug"`:                         infrav1.MethodInvalidReason,
		`Digest realm="plug", nonce="n", stale=true`: infrav1.DeviceFailedReason,
	} {
		g := NewWithT(t)
		device := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("WWW-Authenticate", challenge)
			w.WriteHeader(http.StatusUnauthorized)
		})
		config := bareMachine(device.URL())
		config.authenticate(infrav1.AuthenticationDigest)
		g.Expect(build(t, config).Wake(t.Context())).Error().To(failWith(want))
		g.Expect(device.Requests()).To(BeNumerically("<=", 3))
	}
}

func TestASelfSignedDeviceIsTrustedByItsFingerprint(t *testing.T) {
	g := NewWithT(t)
	device := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer device.Close()
	config := bareMachine(device.URL)
	g.Expect(build(t, config).Sleep(t.Context(), power.SleepRequest{})).Error().To(And(failWith(infrav1.TLSFailedReason), HaveField("MaybeDelivered", false)))
	config.Spec.TLS.Fingerprint = fmt.Sprintf("%x", sha256.Sum256(device.Certificate().Raw))
	g.Expect(build(t, config).Sleep(t.Context(), power.SleepRequest{})).To(HaveField("Detail", strings.TrimPrefix(device.URL, "https://")))
}
