package adopt

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	gossh "golang.org/x/crypto/ssh"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/hostcmd"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/ssh"
)

// loginTime is ample for a host that answers at all.
const loginTime = 15 * time.Second

type overSSH struct {
	options     sshOptions
	credentials ssh.Credentials
	known       knownHosts
	timeout     time.Duration

	// A key's forced command may be a shutdown, and nothing tells of it beforehand.
	// So hosts take turns until one has run what it was asked to, and none follows one that has not.
	mu      sync.Mutex
	proven  bool
	suspect string
}

func newOverSSH(o options, credentials ssh.Credentials) (*overSSH, error) {
	known, err := readKnownHosts(o.knownHosts)
	return &overSSH{options: *o.ssh, credentials: credentials, known: known, timeout: o.timeout}, err
}

func (s *overSSH) findCard(ctx context.Context, c *candidate) (hostcmd.Card, error) {
	config := ssh.Config{
		Address: c.address.String(), Port: int(s.options.port), Credentials: s.credentials,
		PinnedHostKey: s.known.keysOf(c.address.String(), c.node.Name, int(s.options.port)),
	}
	// This opens no session, so the wait for hosts that are out of reach is shared.
	loginCtx, cancel := context.WithTimeout(ctx, min(s.timeout, loginTime))
	defer cancel()
	report, err := ssh.New(config).Check(loginCtx)
	if err != nil {
		return hostcmd.Card{}, s.explain(err)
	}
	key, _, _, _, err := gossh.ParseAuthorizedKey([]byte(report.HostKey))
	if err != nil || s.known.revokes(key) {
		return hostcmd.Card{}, fmt.Errorf("its host key is revoked in %s. Give it a new one", s.known.file)
	}
	if config.PinnedHostKey == "" {
		c.remarkf("Its host key %s was not known, and is pinned as it was seen.", gossh.FingerprintSHA256(key))
	}
	c.hostKey, config.PinnedHostKey = report.HostKey, report.HostKey

	card, err := s.inTurn(c.node.Name, func() (hostcmd.Card, error) {
		ctx, cancel := context.WithTimeout(ctx, s.timeout)
		defer cancel()
		return ssh.New(config).FindCard(ctx, c.address, c.node.Status.NodeInfo.BootID)
	})
	return card, s.explain(err)
}

var errNotTried = errors.New("it was not tried")

func (s *overSSH) inTurn(node string, find func() (hostcmd.Card, error)) (hostcmd.Card, error) {
	s.mu.Lock()
	if s.proven {
		s.mu.Unlock()
		return find()
	}
	defer s.mu.Unlock()
	if s.suspect != "" {
		return hostcmd.Card{}, fmt.Errorf("%w, since %s did not run the first command", errNotTried, s.suspect)
	}
	card, err := find()
	if _, noLogin := errors.AsType[*power.Fault](err); errors.Is(err, ssh.ErrNoBootID) {
		s.suspect = node
	} else if !noLogin {
		s.proven = true
	}
	return card, err
}

// explain gives the next step in terms of flags, where the method's own is in terms of a PowerHost.
func (s *overSSH) explain(err error) error {
	fault, isFault := errors.AsType[*power.Fault](err)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, ssh.ErrNoBootID), errors.Is(err, errNotTried):
		return fmt.Errorf("%w. If the key has a forced command, that has run; pass --inspect pod", err)
	case !isFault:
		return withoutCard(err)
	case fault.Reason == infrav1.HostKeyMismatchReason:
		return fmt.Errorf("its host key is not the one in %s, so no credentials were sent. If the change is expected, correct that file", s.known.file)
	case fault.Reason == infrav1.AuthenticationFailedReason && s.options.keyFile != "":
		return fmt.Errorf("it turned down the login as %q. Check --ssh-user, and that the key is in that user's authorized_keys", s.options.user)
	case fault.Reason == infrav1.HostUnreachableReason:
		cause, _, _ := strings.Cut(fault.Message, ". ")
		return fmt.Errorf("%s. Check --ssh-port, or pass --inspect pod if only the cluster can reach it", cause)
	}
	return err
}
