package ssh

import (
	"context"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	"golang.org/x/crypto/ssh"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

const password = "open sesame"

var secureOn = []byte{0xde, 0xad, 0xbe, 0xef, 0x00, 0x01}

func credentials(g *WithT, user, key, value string) Credentials {
	c, err := ParseCredentials("login", map[string][]byte{usernameKey: []byte(user), key: []byte(value)})
	g.Expect(err).NotTo(HaveOccurred())
	return c
}

// runningHost returns a host that is up, and a Config that logs in to it by password.
func runningHost(t *testing.T, options sim.Options, faults sim.Faults) (*WithT, *sim.Host, Config) {
	t.Helper()
	g := NewWithT(t)
	if options.User == "" {
		options.User = "root"
	}
	options.Password, options.ShutdownTime = password, time.Hour
	host, err := sim.New(options)
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(host.Close)
	host.SetFaults(faults)
	host.PressPowerButton()
	g.Eventually(host.State, "10s").Should(Equal(sim.Up))
	return g, host, Config{Address: host.Address(), Port: host.SSHPort(), Credentials: credentials(g, options.User, passwordKey, password)}
}

func beFault(reason, pattern string) types.GomegaMatcher {
	return And(HaveField("Reason", reason), HaveField("Message", And(MatchRegexp(pattern), Not(ContainSubstring(password)))))
}

func notDelivered() types.GomegaMatcher { return HaveField("MaybeDelivered", false) }

func TestCheckLogsInWithoutASession(t *testing.T) {
	g, host, config := runningHost(t, sim.Options{ForcedCommand: "poweroff"}, sim.Faults{})
	g.Expect(New(config).Check(t.Context())).To(HaveField("HostKey", host.HostKey()))
	g.Expect(host.Stats()).To(Equal(sim.Stats{Boots: 1, Logins: 1}))
}

func TestCredentialsWorkAsEditorsSaveThem(t *testing.T) {
	private, public := newKey(t, "")
	for name, tc := range map[string]struct {
		key, value  string
		interactive bool
	}{
		"password with a newline": {passwordKey, password + "\n", false},
		"keyboard-interactive":    {passwordKey, password + "\r\n", true},
		"key with CRLF":           {privateKeyKey, strings.ReplaceAll(private, "\n", "\r\n"), false},
	} {
		t.Run(name, func(t *testing.T) {
			g, host, config := runningHost(t, sim.Options{AuthorizedKey: public, KeyboardInteractiveOnly: tc.interactive}, sim.Faults{})
			config.Credentials = credentials(g, "root\n", tc.key, tc.value)
			g.Expect(New(config).Check(t.Context())).Error().NotTo(HaveOccurred())
			g.Expect(host.Stats()).To(Equal(sim.Stats{Boots: 1, Logins: 1}))
		})
	}
}

func TestRefusedLoginCostsOneAttemptAtMost(t *testing.T) {
	private, _ := newKey(t, "")
	for name, tc := range map[string]struct {
		key, value, hostPassword string
		interactive              bool
		message                  string
		attempts                 int
	}{
		"wrong password":             {passwordKey, password, "other", false, `Secret "login".*"password"`, 1},
		"wrong interactive password": {passwordKey, password, "other", true, `Secret "login".*"password"`, 1},
		"unknown key":                {privateKeyKey, private, "other", false, `SHA256:.*authorized_keys`, 1},
		"passwords are turned off":   {passwordKey, password, "", false, `only the login methods "publickey"`, 0},
	} {
		t.Run(name, func(t *testing.T) {
			g, host, config := runningHost(t, sim.Options{KeyboardInteractiveOnly: tc.interactive}, sim.Faults{})
			host.SetPassword(tc.hostPassword)
			config.Credentials = credentials(g, "root", tc.key, tc.value)
			g.Expect(New(config).Check(t.Context())).Error().To(beFault(infrav1.AuthenticationFailedReason, tc.message))
			g.Expect(host.Stats()).To(Equal(sim.Stats{Boots: 1, FailedLogins: tc.attempts}))
		})
	}
}

func TestPinnedKeyOfAnyTypeAndSpellingMatches(t *testing.T) {
	_, host, config := runningHost(t, sim.Options{RSAHostKey: true}, sim.Faults{})
	keys := host.HostKeys()
	_, other := newKey(t, "")
	config.LearnedHostKey = keyText(other)
	for name, tc := range map[string]struct{ pinned, accepted string }{
		"Ed25519 with a comment": {keys[0] + " root@host\n", keys[0]},
		"ECDSA":                  {keys[1], keys[1]},
		"RSA":                    {keys[2], keys[2]},
		"hashed known_hosts":     {"|1|c2FsdA==|aGFzaA== " + keys[1], keys[1]},
		"ssh-keyscan":            {fmt.Sprintf("# host:22 SSH-2.0\r\n[host]:2222 %s\r\nhost,192.0.2.1 %s\r\n", keys[2], keys[1]), keys[1]},
	} {
		t.Run(name, func(t *testing.T) {
			config.PinnedHostKey = tc.pinned
			NewWithT(t).Expect(New(config).Check(t.Context())).To(HaveField("HostKey", tc.accepted))
		})
	}
}

func TestUnreadablePinnedKeyTrustsNobody(t *testing.T) {
	_, host, config := runningHost(t, sim.Options{}, sim.Faults{})
	private, _ := newKey(t, "")
	for name, pinned := range map[string]string{
		"fingerprint":    "SHA256:uNiVztksCsDhcc0u9e8BujQXVUpKZIDTMczCvj3tD2s",
		"cut short":      host.HostKey()[:40],
		"only a comment": "# host:22 SSH-2.0\n",
		"revoked":        "@revoked host " + host.HostKey(),
		"private key":    private,
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			config.PinnedHostKey = pinned
			g.Expect(New(config).Check(t.Context())).Error().To(And(
				beFault(infrav1.HostKeyInvalidReason, "spec.power.ssh.hostKey"), Not(MatchError(ContainSubstring(pinned)))))
			g.Expect(host.Stats().Logins).To(BeZero())
		})
	}
}

func TestChangedHostKeyGetsNoCredentialsUntilItIsPinned(t *testing.T) {
	_, rsaHost, _ := runningHost(t, sim.Options{RSAHostKey: true}, sim.Faults{})
	g, host, config := runningHost(t, sim.Options{}, sim.Faults{})
	old := host.HostKey()
	host.RotateHostKey()
	offered, _ := parseKeyLine(host.HostKey())

	for _, learned := range []string{old, rsaHost.HostKeys()[2]} {
		config.LearnedHostKey = learned
		g.Expect(New(config).Sleep(t.Context(), power.SleepRequest{})).Error().To(And(
			beFault(infrav1.HostKeyMismatchReason, "spec.power.ssh.hostKey"), notDelivered(),
			MatchError(ContainSubstring(host.HostKey())), MatchError(ContainSubstring(ssh.FingerprintSHA256(offered)))))
	}
	g.Expect(host.Stats()).To(Equal(sim.Stats{Boots: 1}))

	config.PinnedHostKey = host.HostKey()
	g.Expect(New(config).Check(t.Context())).To(HaveField("HostKey", host.HostKey()))
}

func TestHostThatIsOffIsUnreachable(t *testing.T) {
	g, host, config := runningHost(t, sim.Options{}, sim.Faults{})
	host.PullPlug()
	g.Expect(New(config).Sleep(t.Context(), power.SleepRequest{})).Error().To(And(beFault(infrav1.HostUnreachableReason, "refused"), notDelivered()))
}

func TestContextBoundsASilentHandshake(t *testing.T) {
	g := NewWithT(t)
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	g.Expect(err).NotTo(HaveOccurred())
	defer listener.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()

	config := Config{Address: "127.0.0.1", Port: listener.Addr().(*net.TCPAddr).Port}
	g.Expect(New(config).Check(ctx)).Error().To(beFault(infrav1.HostUnreachableReason, "deadline exceeded|timeout"))
}

func TestSleepRunsPlainCommandsAndTheHostGoesDown(t *testing.T) {
	for name, tc := range map[string]struct {
		user   string
		faults sim.Faults
		want   []string
	}{
		"root":               {"root", sim.Faults{}, []string{"ethtool -s eth0 wol g", askLogind, "systemctl poweroff"}},
		"sudo":               {"ops", sim.Faults{}, []string{"sudo -n ethtool -s eth0 wol g", askLogind, "sudo -n systemctl poweroff"}},
		"no exit status":     {"root", sim.Faults{DropOnShutdown: true}, []string{"ethtool -s eth0 wol g", askLogind, "systemctl poweroff"}},
		"unreadable boot ID": {"root", sim.Faults{NoBootID: true}, []string{"ethtool -s eth0 wol g", askLogind, "systemctl poweroff"}},
		"no systemd":         {"root", sim.Faults{NoSystemctl: true}, []string{"ethtool -s eth0 wol g", askLogind, "systemctl poweroff", findSystemctl, "poweroff"}},
		"no systemd, sudo": {"ops", sim.Faults{NoSystemctl: true},
			[]string{"sudo -n ethtool -s eth0 wol g", askLogind, "sudo -n systemctl poweroff", findSystemctl, "sudo -n poweroff"}},
	} {
		t.Run(name, func(t *testing.T) {
			g, host, config := runningHost(t, sim.Options{User: tc.user}, tc.faults)
			config.ArmMAC = host.MAC()
			g.Expect(New(config).Sleep(t.Context(), power.SleepRequest{BootID: host.BootID()})).To(And(
				HaveField("Detail", config.target()), HaveField("HostKey", host.HostKey()), HaveField("Warning", "")))
			g.Expect(host.Stats().Commands).To(Equal(append([]string{readBootID, listInterfaces}, tc.want...)))
			g.Expect(host.State()).To(Equal(sim.ShuttingDown))
		})
	}
}

func TestAnotherBootIsLeftAlone(t *testing.T) {
	g, host, config := runningHost(t, sim.Options{}, sim.Faults{})
	config.ArmMAC = host.MAC()
	g.Expect(New(config).Sleep(t.Context(), power.SleepRequest{BootID: "11111111-2222-3333-4444-555555555555"})).Error().To(And(
		beFault(infrav1.WrongHostReason, "spec.address"), notDelivered()))
	g.Expect(host.Stats().Commands).To(Equal([]string{readBootID}))
}

func TestRefusedShutdownShowsWhatTheHostSaid(t *testing.T) {
	for name, tc := range map[string]struct {
		faults          sim.Faults
		reason, message string
	}{
		"sudo wants a password": {sim.Faults{SudoNeedsPassword: true}, infrav1.SudoFailedReason, "a password is required.*NOPASSWD"},
		"no sudo":               {sim.Faults{NoSudo: true}, infrav1.SudoFailedReason, "sudo: not found"},
		"a refusal":             {sim.Faults{RefuseShutdown: true}, infrav1.ShutdownFailedReason, "Transaction is destructive"},
	} {
		t.Run(name, func(t *testing.T) {
			g, host, config := runningHost(t, sim.Options{User: "ops"}, tc.faults)
			g.Expect(New(config).Sleep(t.Context(), power.SleepRequest{})).Error().To(And(beFault(tc.reason, tc.message), notDelivered()))
			g.Expect(host.Stats().Commands).NotTo(ContainElement("sudo -n poweroff"))
			g.Expect(host.State()).To(Equal(sim.Up))
		})
	}
}

func TestCancelledSleepSendsNoShutdown(t *testing.T) {
	for _, during := range []string{readBootID, listInterfaces, "ethtool -s eth0 wol g", askLogind} {
		t.Run(during, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			g, host, config := runningHost(t, sim.Options{OnCommand: func(command string) {
				if command == during {
					cancel()
				}
			}}, sim.Faults{})
			config.ArmMAC = host.MAC()
			g.Expect(New(config).Sleep(ctx, power.SleepRequest{})).Error().To(And(beFault(infrav1.HostUnreachableReason, "canceled"), notDelivered()))
			g.Consistently(host.Stats).Should(HaveField("Shutdowns", 0))
		})
	}
}

func TestShutdownThatOutlastsTheContextMayHaveBeenDelivered(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	g, _, config := runningHost(t, sim.Options{OnShutdown: func() {
		cancel()
		<-t.Context().Done()
	}}, sim.Faults{})
	g.Expect(New(config).Sleep(ctx, power.SleepRequest{})).Error().To(HaveField("MaybeDelivered", true))
}

func TestForcedCommandShutsTheHostDown(t *testing.T) {
	g, host, config := runningHost(t, sim.Options{ForcedCommand: "poweroff"}, sim.Faults{})
	g.Expect(New(config).Sleep(t.Context(), power.SleepRequest{BootID: host.BootID()})).Error().NotTo(HaveOccurred())
	g.Expect(host.State()).To(Equal(sim.ShuttingDown))
}

func TestForcedCommandThatEndsTheConnectionMayHaveBeenDelivered(t *testing.T) {
	g, host, config := runningHost(t, sim.Options{ForcedCommand: "poweroff"}, sim.Faults{DropOnShutdown: true})
	g.Expect(New(config).Sleep(t.Context(), power.SleepRequest{})).Error().To(HaveField("MaybeDelivered", true))
	g.Expect(host.State()).To(Equal(sim.ShuttingDown))
}
