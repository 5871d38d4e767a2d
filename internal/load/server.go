package load

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	"golang.org/x/net/http/httpguts"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/web"
)

// server is a Prometheus, for one Read. Its errors are sentences, with nothing
// that the server sent: the address may be that of something else.
type server struct {
	api.Client
	// name is as "Prometheus at host:9090", and field as "spec.load.signals[0].prometheus".
	name, field   string
	authorization string
	// status and broken are how the last request ended, which the library does not pass on.
	status int
	broken bool
	// warned is set once an answer came with a warning that it may be incomplete.
	warned bool
}

func connect(ctx context.Context, request Request) (*server, error) {
	signal, s := request.Signal.Prometheus, &server{field: request.Field + ".prometheus"}
	address, err := url.Parse(signal.Address)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Hostname() == "" || address.User != nil || address.RawQuery != "" {
		return nil, faultf("%s.address is not an http:// or https:// URL without a query or credentials. Correct it.", s.field)
	}
	s.name = "Prometheus at " + address.Host
	if s.authorization, err = authorization(ctx, request); err != nil {
		return nil, err
	}
	httpClient, err := web.NewClient(signal.TLS, s.field)
	if err != nil {
		return nil, err
	}
	s.Client, err = api.NewClient(api.Config{Address: signal.Address, Client: httpClient})
	return s, err
}

func authorization(ctx context.Context, request Request) (string, error) {
	name := request.Signal.Prometheus.CredentialsRef.Name
	if name == "" {
		return "", nil
	}
	secret := &corev1.Secret{}
	switch err := request.Secrets.Get(ctx, client.ObjectKey{Namespace: request.Namespace, Name: name}, secret); {
	case apierrors.IsNotFound(err):
		return "", faultf(`Secret %s, which %s.prometheus.credentialsRef names, does not exist in this namespace. Create it with the key "token", or with "username" and "password".`, name, request.Field)
	case err != nil:
		return "", faultf("Secret %s cannot be read: %v.", name, err)
	}
	if _, bearer := secret.Data["token"]; bearer {
		token, err := power.SecretText(name, secret.Data, "token")
		if token = strings.TrimSpace(token); err == nil && (token == "" || !httpguts.ValidHeaderFieldValue(token)) {
			err = faultf(`The key "token" of Secret %s is empty or has a control character. Correct it.`, name)
		}
		return "Bearer " + token, err
	}
	login, err := power.ParseLogin(name, secret.Data)
	if strings.Contains(login.Username, ":") {
		err = faultf(`The key "username" of Secret %s has a colon, which Basic authentication cannot send. Correct it.`, name)
	}
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(login.Username+":"+login.Password)), err
}

// Do serves the library's client.
func (s *server) Do(ctx context.Context, request *http.Request) (*http.Response, []byte, error) {
	if s.authorization != "" {
		request.Header.Set("Authorization", s.authorization)
	}
	response, body, err := s.Client.Do(ctx, request)
	if s.broken = err != nil; !s.broken {
		s.status = response.StatusCode
	}
	return response, body, err
}

// query sends no time, so that the server's own clock says what is now.
func (s *server) query(ctx context.Context, text string) (model.Value, error) {
	value, warnings, err := promv1.NewAPI(s).Query(ctx, text, time.Time{}, promv1.WithTimeout(Timeout), promv1.WithLookbackDelta(StaleAfter))
	if err != nil {
		return nil, s.explain(err)
	}
	// Some versions send their advice on style among the warnings.
	s.warned = s.warned || slices.ContainsFunc(warnings, func(warning string) bool { return !strings.HasPrefix(warning, "PromQL info:") })
	return value, nil
}

var parseError = regexp.MustCompile(`\b(\d{1,4}):(\d{1,4}): parse error`)

func (s *server) explain(err error) error {
	if s.broken {
		return web.Explain(err, s.name, s.field)
	}
	refusal, found := errors.AsType[*promv1.Error](err)
	if !found {
		refusal = &promv1.Error{}
	}
	switch at := parseError.FindStringSubmatch(refusal.Msg); {
	case s.status == http.StatusUnauthorized, s.status == http.StatusForbidden:
		return faultf("%s refuses access (HTTP %d). Check %s.credentialsRef and its Secret.", s.name, s.status, s.field)
	case at != nil:
		return faultf("%s cannot parse the query at line %s, column %s. Correct %s.query.", s.name, at[1], at[2], s.field)
	case refusal.Type == promv1.ErrBadData, refusal.Type == promv1.ErrExec:
		return faultf("%s cannot evaluate the query. Run %s.query there to see why.", s.name, s.field)
	case s.status >= http.StatusInternalServerError, s.status == http.StatusTooManyRequests:
		return faultf("%s is not ready, or gave up on the query (HTTP %d). Read its log.", s.name, s.status)
	default:
		return faultf("The answer of %s (HTTP %d) is not a number or an instant vector. Check %s.query, and that the address ends before /api/v1.", s.name, s.status, s.field)
	}
}

// faultf returns sentences as an error.
func faultf(format string, args ...any) error {
	return fmt.Errorf(format, args...)
}
