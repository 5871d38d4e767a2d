// Package probe tells whether a host's address answers a TCP connection.
package probe

import (
	"context"
	"errors"
	"net"
	"os"
	"strconv"
	"syscall"
	"time"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

const timeout = 2 * time.Second

// Method probes one port of one host.
type Method struct {
	address string
	port    int
}

var _ power.Prober = (*Method)(nil)

// New returns a Method for an IP address or DNS name.
func New(address string, port int) *Method {
	return &Method{address: address, port: port}
}

// Probe connects and hangs up. Every error is a *power.Fault.
func (m *Method) Probe(ctx context.Context) (power.Answer, error) {
	if m.address == "" {
		// The dialer would take it for this machine.
		return "", power.Faultf(infrav1.HostUnreachableReason, "The host has no address to probe. Set spec.address.")
	}
	target := net.JoinHostPort(m.address, strconv.Itoa(m.port))
	conn, err := (&net.Dialer{Timeout: timeout}).DialContext(ctx, "tcp", target)
	if err == nil {
		_ = conn.Close()
		return power.Open, nil
	}
	if answer, ok := classify(err); ok && !ended(ctx) {
		return answer, nil
	}
	return "", power.Faultf(infrav1.HostUnreachableReason,
		"Cannot tell whether %s answers: %v. Check spec.address, and the manager's network and DNS.", target, err)
}

// ended also reads the deadline, which a socket can notice before the context does.
func ended(ctx context.Context) bool {
	deadline, ok := ctx.Deadline()
	return ctx.Err() != nil || ok && !time.Now().Before(deadline)
}

// classify returns false for an error that says nothing about the host.
func classify(err error) (power.Answer, bool) {
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		// A DHCP server withdraws the name of a host that is off.
		return power.Silent, dns.IsNotFound
	}
	switch {
	case errors.Is(err, syscall.ECONNREFUSED) && isLoopback(err):
		// That refusal comes from our own kernel.
		return power.Silent, true
	case errors.Is(err, syscall.ECONNREFUSED), errors.Is(err, syscall.ECONNRESET):
		return power.Refused, true
	case errors.Is(err, syscall.EHOSTUNREACH), errors.Is(err, syscall.EHOSTDOWN), errors.Is(err, syscall.ETIMEDOUT),
		errors.Is(err, context.DeadlineExceeded), errors.Is(err, os.ErrDeadlineExceeded):
		return power.Silent, true
	}
	return "", false
}

func isLoopback(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	if !ok {
		return false
	}
	address, ok := op.Addr.(*net.TCPAddr)
	return ok && address.IP.IsLoopback()
}
