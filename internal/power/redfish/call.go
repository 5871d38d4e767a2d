package redfish

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"

	"github.com/stmcginnis/gofish"
	"github.com/stmcginnis/gofish/common"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/web"
)

// call is the requests of one call of a Method. Each has a gofish client of its
// own, because a client keeps the context that it was made with.
type call struct {
	*Method
	api *gofish.APIClient
	// admitted is set once the BMC has accepted the login.
	admitted bool
}

// begin does no I/O. Basic authentication opens no session, so none can leak.
func (m *Method) begin(ctx context.Context) (*call, error) {
	api, err := gofish.ConnectContext(ctx, gofish.ClientConfig{
		Endpoint:   m.address.origin(),
		Username:   m.login.Username,
		Password:   m.login.Password,
		BasicAuth:  true,
		HTTPClient: m.client,
	})
	if err != nil {
		return nil, undelivered(web.Explain(err, m.target, field))
	}
	return &call{Method: m, api: api}, nil
}

// transport adapts the HTTP client to gofish.
type transport struct{ base http.RoundTripper }

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	// A new gofish client asks for the service root before it has credentials.
	// Nothing in the root is needed, and it would double the cost of a poll.
	if request.URL.Path == common.DefaultServiceRoot && request.Header.Get("Authorization") == "" {
		return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: io.NopCloser(strings.NewReader("{}")), Request: request}, nil
	}
	// Given an HTTP client, gofish has each connection closed, and a handshake takes some BMCs seconds.
	request = request.Clone(request.Context())
	request.Close = false
	request.Header.Set("Connection", "keep-alive")
	response, err := t.base.RoundTrip(request)
	if err != nil || response.StatusCode < http.StatusMultipleChoices {
		return response, err
	}
	// If the body of a refusal cannot be read, gofish leaves it open and loses
	// the status, so that a failed login would not count as one.
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10))
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

// failure is a request that did not succeed.
type failure struct {
	*power.Fault
	// status is 0 unless the BMC answered with an error status.
	status int
	// unsupported is set if the BMC said that it does not offer the action.
	unsupported bool
	// unlicensed is set if it would with a licence.
	unlicensed bool
}

// endsCall is true if another request would be a second failed login, or as futile.
func (f *failure) endsCall() bool {
	return f.Reason != infrav1.DeviceFailedReason
}

func (f *failure) missing() bool {
	return f.status == http.StatusNotFound || f.status == http.StatusGone
}

func undelivered(fault *power.Fault) *power.Fault {
	fault.MaybeDelivered = false
	return fault
}

// read fetches the resource at a link. What names it in messages.
//
// The types that it fills are ours. gofish's fail on an oddity in any of a
// hundred unrelated fields, hide the action's links, and read null as 0.
func read[T any](c *call, link, what string) (*T, *failure) {
	path, ok := c.address.resolve(link)
	if !ok {
		return nil, c.badLink(what)
	}
	response, err := c.api.Get(path)
	var body []byte
	if err == nil {
		defer response.Body.Close()
		body, err = io.ReadAll(response.Body)
	}
	if err != nil {
		failed := c.explain(err, "a request for "+what)
		failed.MaybeDelivered = false
		return nil, failed
	}
	var resource *T
	if json.Unmarshal(bytes.TrimPrefix(body, []byte("\ufeff")), &resource) != nil || resource == nil {
		return nil, c.notRedfish("a request for " + what)
	}
	c.admitted = true
	return resource, nil
}

// post returns nil if the BMC took the request.
func (c *call) post(path string, request resetRequest, headers map[string]string) *failure {
	response, err := c.api.PostWithHeaders(path, request, headers)
	var body []byte
	if err == nil {
		defer response.Body.Close()
		body, err = io.ReadAll(response.Body)
	}
	if err != nil {
		return c.explain(err, string(request.ResetType))
	}
	// A login page comes with status 200 too.
	if len(bytes.TrimSpace(body)) > 0 && !json.Valid(body) {
		failed := c.notRedfish(string(request.ResetType))
		failed.MaybeDelivered = true
		return failed
	}
	return nil
}
