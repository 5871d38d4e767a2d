package probe

import (
	"context"
	"net"
	"os"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

func TestOnlyErrorsThatComeFromTheHostAreAnswers(t *testing.T) {
	const remote, couldNotAsk = "192.0.2.11", power.Answer("")
	connect := func(errno syscall.Errno) error { return os.NewSyscallError("connect", errno) }
	for name, tc := range map[string]struct {
		ip   string
		err  error
		want power.Answer
	}{
		"refused":                  {remote, connect(syscall.ECONNREFUSED), power.Refused},
		"reset":                    {remote, connect(syscall.ECONNRESET), power.Refused},
		"refused on loopback":      {"127.1.2.3", connect(syscall.ECONNREFUSED), power.Silent},
		"refused on IPv6 loopback": {"::1", connect(syscall.ECONNREFUSED), power.Silent},
		"socket deadline":          {remote, os.ErrDeadlineExceeded, power.Silent},
		"dialer deadline":          {remote, context.DeadlineExceeded, power.Silent},
		"kernel timeout":           {remote, connect(syscall.ETIMEDOUT), power.Silent},
		"no ARP reply":             {remote, connect(syscall.EHOSTUNREACH), power.Silent},
		"no such name":             {"", &net.DNSError{IsNotFound: true}, power.Silent},
		"DNS timeout":              {"", &net.DNSError{IsTimeout: true, UnwrapErr: context.DeadlineExceeded}, couldNotAsk},
		"DNS server failure":       {"", &net.DNSError{IsTemporary: true}, couldNotAsk},
		"no route to the network":  {remote, connect(syscall.ENETUNREACH), couldNotAsk},
		"out of sockets":           {remote, connect(syscall.EMFILE), couldNotAsk},
		"out of ports":             {remote, connect(syscall.EAGAIN), couldNotAsk},
		"local firewall":           {remote, connect(syscall.EPERM), couldNotAsk},
		"cancelled":                {remote, context.Canceled, couldNotAsk},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			answer, ok := classify(&net.OpError{Op: "dial", Addr: &net.TCPAddr{IP: net.ParseIP(tc.ip)}, Err: tc.err})
			g.Expect(ok).To(Equal(tc.want != couldNotAsk))
			if ok {
				g.Expect(answer).To(Equal(tc.want))
			}
		})
	}
}

func newHost(t *testing.T) (*sim.Host, *Method) {
	t.Helper()
	host, err := sim.New(sim.Options{})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(host.Close)
	return host, New(host.Address(), host.SSHPort())
}

func TestProbeFollowsTheHostsPower(t *testing.T) {
	g := NewWithT(t)
	host, method := newHost(t)
	g.Expect(method.Probe(t.Context())).To(Equal(power.Silent))
	host.PressPowerButton()
	g.Eventually(method.Probe, "10s").WithContext(t.Context()).Should(Equal(power.Open))
	host.PullPlug()
	g.Expect(method.Probe(t.Context())).To(Equal(power.Silent))
}

func TestCallersDeadlineIsNotSilence(t *testing.T) {
	_, method := newHost(t)
	ctx, cancel := context.WithDeadline(t.Context(), time.Now())
	defer cancel()
	NewWithT(t).Expect(method.Probe(ctx)).Error().To(HaveField("Reason", infrav1.HostUnreachableReason))
}

func TestEmptyAddressIsAFault(t *testing.T) {
	host, _ := newHost(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	NewWithT(t).Expect(New("", host.SSHPort()).Probe(ctx)).Error().To(MatchError(ContainSubstring("Set spec.address")))
}
