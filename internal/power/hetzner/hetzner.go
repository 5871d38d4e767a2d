// Package hetzner wakes and observes a dedicated server through Hetzner's Robot
// web service, within its hourly limits however often it is called.
package hetzner

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/web"
)

const (
	field          = "spec.power.hetznerRobot"
	defaultAddress = "https://robot-ws.your-server.de"
)

// Config is one host's hetznerRobot method.
type Config struct {
	Spec  infrav1.HetznerRobot
	Login power.Login
	// Accounts is the same for all hosts of a process.
	Accounts *Accounts
}

// Method wakes and observes one server. Every error is a *power.Fault.
type Method struct {
	client  *http.Client
	base    *url.URL
	login   power.Login
	number  int64
	account *account
	server  *server
}

var (
	_ power.Waker    = (*Method)(nil)
	_ power.Observer = (*Method)(nil)
)

// New returns a Method. It does no I/O. Its error is a *power.Fault.
func New(config Config) (*Method, error) {
	base, err := url.Parse(cmp.Or(strings.TrimSpace(config.Spec.Address), defaultAddress))
	switch {
	case err != nil, base.Scheme != "https" && base.Scheme != "http", base.Hostname() == "", base.User != nil, base.RawQuery != "", base.Fragment != "":
		return nil, power.Faultf(infrav1.MethodInvalidReason, "%s.address is not an https:// or http:// URL without credentials and query. Correct it.", field)
	case config.Spec.ServerNumber < 1:
		return nil, power.Faultf(infrav1.MethodInvalidReason, "%s.serverNumber is not a server's number. Copy it from Robot.", field)
	case config.Accounts == nil:
		return nil, power.Faultf(infrav1.MethodInvalidReason, "%s was set up without its account's limits. Report this as a bug.", field)
	// Neither login could work, and each try counts towards Robot's block.
	case config.Login.Username == "", strings.Contains(config.Login.Username, ":"):
		return nil, power.Faultf(infrav1.SecretInvalidReason, "The key \"username\" of Secret %s is empty or has a colon. Give the name of a web service user.", config.Login.SecretName)
	case config.Login.Password == "":
		return nil, power.Faultf(infrav1.SecretInvalidReason, "The key \"password\" of Secret %s is empty. Correct it.", config.Login.SecretName)
	}
	client, err := web.NewClient(config.Spec.TLS, field)
	if err != nil {
		return nil, err
	}
	// Following a redirect would send a request that no budget counted, or press the button twice.
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	m := &Method{client: client, base: base, login: config.Login, number: config.Spec.ServerNumber}
	m.account, m.server = config.Accounts.lookUp(accountKey{strings.ToLower(base.Host), config.Login.Username}, m.number)
	return m, nil
}
