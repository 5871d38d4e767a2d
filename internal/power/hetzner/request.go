package hetzner

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/web"
)

// Robot's error codes.
const (
	codeRateLimit = "RATE_LIMIT_EXCEEDED"
	codeNoServer  = "SERVER_NOT_FOUND"
	codeNoWOL     = "WOL_NOT_AVAILABLE"
	codeNoReset   = "RESET_NOT_AVAILABLE"
)

// Codes of our own.
const (
	codeOddStatus = "the operating status is not known"
	codeNoBudget  = "the request was not sent"
	codeWithheld  = "a repeat was kept for other servers"
)

// quotable are the other codes of these requests. Nothing else of an answer reaches a message.
var quotable = regexp.MustCompile(`^(WOL_FAILED|RESET_FAILED|RESET_MANUAL_ACTIVE|INVALID_INPUT|INTERNAL_ERROR)$`)

// request is one of the only three that are ever sent. In particular, no other type of reset is.
type request struct{ method, resource, form string }

var (
	readState   = request{http.MethodGet, "reset", ""}
	sendPacket  = request{http.MethodPost, "wol", ""}
	pressButton = request{http.MethodPost, "reset", "type=power"}
)

// answer is the body of any of them.
type answer struct {
	WOL   *struct{} `json:"wol"`
	Reset *struct {
		ServerNumber int64 `json:"server_number"`
		// Type is a list for a GET, and a string for a POST.
		Type            json.RawMessage `json:"type"`
		OperatingStatus string          `json:"operating_status"`
	} `json:"reset"`
	Error struct {
		Code     string `json:"code"`
		Interval int64  `json:"interval"`
	} `json:"error"`
}

// failure is a Fault, with what the pacing needs to know.
type failure struct {
	*power.Fault
	status int
	code   string
	// free is set if Robot has neither done nor counted anything.
	free bool
}

func (b *budget) exhausted(code string) *failure {
	return &failure{code: code, free: true, Fault: power.Faultf(infrav1.RateLimitedReason,
		"The Robot account has no %s to spare; it gets %d an hour. This is tried again when it has. Wake servers less often.", b.what, b.limit)}
}

// send makes a request if that leaves keep in its budget.
func (m *Method) send(ctx context.Context, r request, b *budget, keep int) (answer, *failure) {
	var takenAt time.Time
	var taken bool
	m.account.locked(func(now time.Time) { takenAt, taken = now, b.take(now, keep) })
	if !taken {
		return answer{}, b.exhausted(codeNoBudget)
	}
	got, failed := m.exchange(ctx, r)
	if failed == nil {
		return got, nil
	}
	m.account.locked(func(now time.Time) {
		if failed.code == codeRateLimit {
			quiet := time.Hour
			if seconds := got.Error.Interval; seconds > 0 {
				quiet = time.Duration(min(seconds, 24*60*60)) * time.Second
			}
			b.quietUntil, failed = now.Add(quiet), b.exhausted(codeRateLimit)
		}
		if failed.free {
			b.refund(takenAt)
		}
	})
	return answer{}, failed
}

func (m *Method) exchange(ctx context.Context, r request) (answer, *failure) {
	target := "Robot at " + m.base.Host
	address := m.base.JoinPath(r.resource, strconv.FormatInt(m.number, 10))
	request, err := http.NewRequestWithContext(ctx, r.method, address.String(), strings.NewReader(r.form))
	if err != nil {
		return answer{}, &failure{free: true, Fault: power.Faultf(infrav1.MethodInvalidReason, "%s.address is not a valid URL. Correct it.", field)}
	}
	request.SetBasicAuth(m.login.Username, m.login.Password)
	if r.method == http.MethodPost {
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	response, err := m.client.Do(request)
	if err != nil {
		fault := web.Explain(err, target, field)
		return answer{}, &failure{Fault: fault, free: !fault.MaybeDelivered}
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusUnauthorized {
		return answer{}, &failure{free: true, Fault: power.Faultf(infrav1.AuthenticationFailedReason,
			"Robot refused %s. Give a web service user's, not the account's own. Three bad logins block this IP address for 10 minutes.", m.login)}
	}
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return answer{}, &failure{Fault: web.Explain(err, target, field)}
	}
	var got answer
	err = json.Unmarshal(body, &got)
	if response.StatusCode/100 != 2 {
		return got, m.refusal(response.StatusCode, got.Error.Code)
	}
	if err != nil || (r == sendPacket && got.WOL == nil) || (r != sendPacket && got.Reset == nil) || (r == readState && got.Reset.ServerNumber != m.number) {
		return answer{}, &failure{Fault: power.Faultf(infrav1.DeviceFailedReason, "The answer of %s is not Robot's for server %d. Check %s.address.", m.base.Host, m.number, field)}
	}
	return got, nil
}

func (m *Method) refusal(status int, code string) *failure {
	f := &failure{status: status, code: code}
	said := strconv.Itoa(status)
	if quotable.MatchString(code) {
		said += " " + code
	}
	switch {
	case status == http.StatusTooManyRequests:
		// Not Robot's way to say it, but a proxy's.
		f.code = codeRateLimit
	case code == codeNoServer:
		f.Fault = power.Faultf(infrav1.DeviceFailedReason, "Robot has no server %d for %s. Correct %s.serverNumber.", m.number, m.login, field)
	case status/100 == 3:
		f.Fault = power.Faultf(infrav1.DeviceFailedReason, "The answer of %s is a redirect. Give the final address in %s.address.", m.base.Host, field)
	case status == http.StatusServiceUnavailable:
		f.Fault = power.Faultf(infrav1.DeviceUnreachableReason, "Robot answered 503, as it does during maintenance. This is tried again later.")
	default:
		f.Fault = power.Faultf(infrav1.DeviceFailedReason, "Robot answered %s for server %d. Look at the server in Robot.", said, m.number)
	}
	return f
}
