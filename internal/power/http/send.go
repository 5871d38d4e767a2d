package http

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/web"
)

// tasmotaRefusal is Tasmota's answer to a wrong password, which can come with the
// status 200. Its words are translated, so only their shape is matched.
var tasmotaRefusal = regexp.MustCompile(`^\{"WARNING":"[^"]*=<[^">]+>&[^"]*=<[^">]+>"\}\s*$`)

// answer is what came back. Its status is 0 if nothing did.
type answer struct {
	status int
	body   []byte
}

// send makes one request. Its Fault quotes nothing of the answer but the status.
func (m *Method) send(ctx context.Context, r *request) (answer, *power.Fault) {
	request, err := http.NewRequestWithContext(ctx, r.method, r.url, strings.NewReader(r.body))
	if err != nil {
		return answer{}, invalidf(r.name+".url", "is not a valid URL. Correct it.")
	}
	request.Header = r.header.Clone()
	if host := r.header.Get("Host"); host != "" {
		request.Host = host
	}
	response, err := m.client.Do(request)
	if err != nil {
		return answer{}, r.explain(err)
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return answer{status: response.StatusCode}, m.refusal(r, response.StatusCode)
	}
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return answer{}, r.explain(err)
	}
	if tasmotaRefusal.Match(body) {
		return answer{}, m.refusal(r, http.StatusUnauthorized)
	}
	if r.authenticated {
		m.accepted.Store(true)
	}
	return answer{status: response.StatusCode, body: body}, nil
}

func (r *request) explain(err error) *power.Fault {
	switch {
	case errors.Is(err, errNoChallenge):
		return invalidf("authentication", "is Digest, which %s does not offer with MD5 or SHA-2. Try Basic.", r.host)
	case errors.Is(err, errNonceLost):
		return power.Faultf(infrav1.DeviceFailedReason, "The device at %s refused a Digest nonce of its own. The next try takes a new one; if this lasts, restart the device.", r.host)
	}
	fault := web.Explain(err, r.host, field)
	if errors.As(err, &unsentError{}) {
		fault.MaybeDelivered = false
	}
	return fault
}

func (m *Method) refusal(r *request, status int) *power.Fault {
	said := fmt.Sprintf("The device at %s answered %s.%s with %s.", r.host, field, r.name, strings.TrimSpace(fmt.Sprint(status, " ", http.StatusText(status))))
	switch {
	// Some devices say 403 to a wrong login. To one that has worked, it is about rights.
	case r.authenticated && status == http.StatusForbidden && !m.accepted.Load():
		return power.Faultf(infrav1.AuthenticationFailedReason, "%s Correct the credentials in Secret %s, or give them the right to make that request.",
			said, m.credentials.secretName)
	case r.authenticated && status == http.StatusUnauthorized:
		return power.Faultf(infrav1.AuthenticationFailedReason, "The device at %s refused the credentials in Secret %s. Correct them, or %s.authentication.",
			r.host, m.credentials.secretName, field)
	case status == http.StatusUnauthorized:
		return invalidf(r.name, "sends nothing from a Secret, and %s wants a login. Set authentication and credentialsRef, or add a placeholder.", r.host)
	case status == http.StatusForbidden:
		return power.Faultf(infrav1.DeviceFailedReason, "%s Give the user or token the right to make that request.", said)
	case status == http.StatusTooManyRequests:
		return power.Faultf(infrav1.RateLimitedReason, "%s It is tried again later; check what else polls the device.", said)
	}
	fault := power.Faultf(infrav1.DeviceFailedReason, "%s Check that request, and the device's log.", said)
	// Only a 4xx says that nothing was done: a gateway's 504 does not.
	fault.MaybeDelivered = status/100 != 4
	return fault
}
