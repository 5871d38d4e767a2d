package ssh

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/crypto/ssh"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// connection is a login to a host.
type connection struct {
	config  Config
	socket  net.Conn
	client  *ssh.Client
	hostKey string
	// unbind keeps the connection from ending with its context. It reports whether that came in time.
	unbind func() bool
	// maybeForced is set once the key may have run a forced command.
	maybeForced bool
}

// noLogins is what pam_nologin says while systemd starts or stops the system. sshd then refuses good credentials.
var noLogins = regexp.MustCompile(`System is (booting up|going down)`)

func (c Config) target() string { return net.JoinHostPort(c.Address, strconv.Itoa(c.Port)) }

// bind ends the connection with a context. The library has no timeout beyond the TCP connect; closing the socket ends every wait.
func (c *connection) bind(ctx context.Context) {
	c.unbind = context.AfterFunc(ctx, func() { _ = c.socket.Close() })
}

func (c *connection) close() {
	c.unbind()
	_ = c.socket.Close()
}

// connect returns a connection that ends with the context.
func connect(ctx context.Context, config Config) (c *connection, err error) {
	if config.Lockout == nil {
		return logIn(ctx, config)
	}
	err = config.Lockout.Login(ctx, func() (err error) {
		c, err = logIn(ctx, config)
		return err
	})
	return c, err
}

func logIn(ctx context.Context, config Config) (*connection, error) {
	if config.Address == "" {
		// The dialer would take it for this machine.
		return nil, power.Faultf(infrav1.HostUnreachableReason, "The host has no address to log in to. Set spec.address.")
	}
	known, err := parseKnownKeys(config)
	if err != nil {
		return nil, err
	}
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", config.target())
	if err != nil {
		return nil, config.unreachable(err)
	}
	c := &connection{config: config, socket: socket}
	c.bind(ctx)

	// The callback runs on another goroutine, and again at each later key exchange.
	accepted := make(chan ssh.PublicKey, 1)
	attempt := login{credentials: config.Credentials}
	conn, channels, requests, err := ssh.NewClientConn(socket, config.target(), &ssh.ClientConfig{
		User:         config.Credentials.username,
		AuthCallback: attempt.next,
		BannerCallback: func(banner string) error {
			attempt.closedBecause = cmp.Or(attempt.closedBecause, noLogins.FindString(banner))
			return nil
		},
		HostKeyAlgorithms: known.algorithms(),
		HostKeyCallback: func(_ string, _ net.Addr, key ssh.PublicKey) error {
			select {
			case accepted <- key:
			default:
			}
			return known.verify(config.target(), key)
		},
	})
	if err != nil {
		c.close()
		return nil, config.explainHandshake(ctx, err, attempt)
	}
	c.client, c.hostKey = ssh.NewClient(conn, channels, requests), keyText(<-accepted)
	if config.OnHostKey != nil {
		config.OnHostKey(c.hostKey)
	}
	return c, nil
}

func (c *connection) report() power.Report {
	return power.Report{Detail: c.config.target(), HostKey: c.hostKey}
}

func (c Config) explainHandshake(ctx context.Context, err error, attempt login) *power.Fault {
	if fault, ok := errors.AsType[*power.Fault](err); ok {
		return fault
	}
	if ctx.Err() != nil {
		return c.unreachable(ctx.Err())
	}
	if attempt.closedBecause != "" {
		return power.Faultf(infrav1.HostUnreachableReason, "%s takes no logins just now (%s). If that lasts, look at its console.", c.target(), attempt.closedBecause)
	}
	_, broken := errors.AsType[*net.OpError](err)
	if !attempt.began || broken || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return c.unreachable(err)
	}

	secret := c.Credentials.secretName
	refused := func(format string, args ...any) *power.Fault {
		return power.Faultf(infrav1.AuthenticationFailedReason, "%s "+format, append([]any{c.target()}, args...)...)
	}
	switch {
	case errors.Is(err, errUnanswerable):
		return refused("asks for more than the password of Secret %q. It may be wrong or expired, or need a second factor; renew it, or use %q.", secret, privateKeyKey)
	case attempt.triedKey && attempt.triedPassword:
		return refused("turned down both the private key and the password of Secret %q. Check them and its %q.", secret, usernameKey)
	case attempt.triedKey:
		return refused("turned down the private key of Secret %q. Check its %q, and that the public key %s is in that user's authorized_keys.",
			secret, usernameKey, ssh.FingerprintSHA256(c.Credentials.signer.PublicKey()))
	case attempt.triedPassword:
		return refused("turned down the login of Secret %q. Check its %q and %q; sshd by default refuses root a password.", secret, usernameKey, passwordKey)
	}
	return refused("allows only the login methods %q, and Secret %q has nothing for them. Give it %q or %q to match.",
		c.quote(strings.Join(attempt.allowed, ",")), secret, privateKeyKey, passwordKey)
}

func (c Config) unreachable(err error) *power.Fault {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		// Our own port is new each time, and would make each message a new one.
		err = op.Err
	}
	return power.Faultf(infrav1.HostUnreachableReason,
		"Cannot reach SSH at %s: %s. Check spec.address and spec.power.ssh.port, that sshd runs, and that no firewall is in the way.",
		c.target(), c.quote(err.Error()))
}
