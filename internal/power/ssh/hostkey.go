package ssh

import (
	"bytes"
	"context"
	"io"
	"net"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

var hostKeyAlgorithms = []string{
	ssh.KeyAlgoED25519,
	ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521,
	ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256,
}

// knownKeys are the keys that a host may show. With none, it may show any.
type knownKeys struct {
	keys []ssh.PublicKey
	// origin names them in messages.
	origin string
}

func parseKnownKeys(config Config) (knownKeys, error) {
	text, known := config.PinnedHostKey, knownKeys{origin: "the pinned host key"}
	if text == "" {
		text, known.origin = config.LearnedHostKey, "the host key learned at the first login"
	}
	if text == "" {
		return known, nil
	}
	// The value is not quoted: it may be a private key that was pasted by mistake.
	invalid := power.Faultf(infrav1.HostKeyInvalidReason,
		"Cannot read %s. Set spec.power.ssh.hostKey to a public key such as \"ssh-ed25519 AAAA...\", or to the output of ssh-keyscan.", known.origin)
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if line == "" || strings.HasPrefix(line, "#") {
			continue
		}
		key, ok := parseKeyLine(line)
		if !ok {
			return knownKeys{}, invalid
		}
		known.keys = append(known.keys, key)
	}
	if len(known.keys) == 0 {
		return knownKeys{}, invalid
	}
	return known, nil
}

func parseKeyLine(line string) (ssh.PublicKey, bool) {
	// Neither a @revoked key nor a @cert-authority is a key to expect from the host.
	if strings.HasPrefix(line, "@") {
		return nil, false
	}
	// The host names of a known_hosts line are read as options, and ignored.
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line))
	_, certificate := key.(*ssh.Certificate)
	return key, err == nil && !certificate
}

// algorithms puts those of the known keys first, or a host with several keys
// would mismatch. The rest follow, so that a changed key can be shown to the user.
func (k knownKeys) algorithms() []string {
	var known, others []string
	for _, algorithm := range hostKeyAlgorithms {
		keyType := algorithm
		if algorithm == ssh.KeyAlgoRSASHA512 || algorithm == ssh.KeyAlgoRSASHA256 {
			keyType = ssh.KeyAlgoRSA
		}
		if slices.ContainsFunc(k.keys, func(key ssh.PublicKey) bool { return key.Type() == keyType }) {
			known = append(known, algorithm)
		} else {
			others = append(others, algorithm)
		}
	}
	return append(known, others...)
}

func (k knownKeys) verify(target string, offered ssh.PublicKey) error {
	matches := func(key ssh.PublicKey) bool { return bytes.Equal(key.Marshal(), offered.Marshal()) }
	if len(k.keys) == 0 || slices.ContainsFunc(k.keys, matches) {
		return nil
	}
	return power.Faultf(infrav1.HostKeyMismatchReason,
		"%s offered the host key %s, which is not %s. No credentials were sent. If the change is expected, set spec.power.ssh.hostKey to %q.",
		target, ssh.FingerprintSHA256(offered), k.origin, keyText(offered))
}

func keyText(key ssh.PublicKey) string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))
}

// HostKey returns the key that the host shows, and whether it is one of those that are known. It sends no credentials.
func (m *Method) HostKey(ctx context.Context) (key ssh.PublicKey, known bool, err error) {
	keys, err := parseKnownKeys(m.config)
	if err != nil {
		return nil, false, err
	}
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", m.config.target())
	if err != nil {
		return nil, false, m.config.unreachable(err)
	}
	c := &connection{config: m.config, socket: socket}
	c.bind(ctx)
	defer c.close()
	shown := make(chan ssh.PublicKey, 1)
	_, _, _, err = ssh.NewClientConn(socket, m.config.target(), &ssh.ClientConfig{ //nolint:dogsled // It never succeeds.
		HostKeyAlgorithms: keys.algorithms(),
		HostKeyCallback: func(_ string, _ net.Addr, key ssh.PublicKey) error {
			shown <- key
			return io.EOF
		},
	})
	select {
	case key := <-shown:
		return key, keys.verify("", key) == nil, nil
	default:
		return nil, false, m.config.explainHandshake(ctx, err, login{})
	}
}
