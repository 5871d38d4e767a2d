// Package power defines what a power method can do for a host, and runs those
// calls in the background. Each method lives in a package of its own.
package power

import (
	"context"
	"fmt"
)

// Waker starts a host. Wake is safe to repeat, and does nothing to a running host.
type Waker interface {
	Wake(ctx context.Context) (Report, error)
}

// Sleeper shuts a host down cleanly. Sleep returns once the host has taken the
// request, which does not prove that it will go down.
type Sleeper interface {
	Sleep(ctx context.Context, request SleepRequest) (Report, error)
}

// Checker tries a method's credentials, and changes nothing on the host.
type Checker interface {
	Check(ctx context.Context) (Report, error)
}

// Prober finds out whether a host's address answers. An error means that the
// question could not be asked, not that the host is down.
type Prober interface {
	Probe(ctx context.Context) (Answer, error)
}

// SleepRequest says which run of the host is to end.
type SleepRequest struct {
	// BootID is the boot ID of the Node that was drained. A method that can read
	// the host's own refuses to shut down any other.
	BootID string
}

// Report is what a successful call has to say.
type Report struct {
	// Detail says where a signal went: "192.0.2.255:9 from eth0".
	Detail string
	// Warning describes a side step that failed without failing the call.
	Warning string
	// HostKey is the SSH host key that was accepted, in authorized_keys format.
	HostKey string
}

// Answer is how a host's address responded to a connection.
type Answer string

const (
	// Open means that the connection was accepted: an operating system is running.
	Open Answer = "Open"
	// Refused means that something turned the connection down. That is a system
	// that is starting or stopping, or a management engine that shares the
	// address of a host that is off.
	Refused Answer = "Refused"
	// Silent means that nothing responded.
	Silent Answer = "Silent"
)

// Fault is a failure in words that a user can act on. It never holds a secret.
type Fault struct {
	// Reason is a condition reason of the API.
	Reason string
	// Message gives the cause and the next step.
	Message string
	// MaybeDelivered is set when a shutdown request may have reached the host
	// in spite of the failure.
	MaybeDelivered bool
}

// Faultf returns a Fault with a formatted message.
func Faultf(reason, format string, args ...any) *Fault {
	return &Fault{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func (f *Fault) Error() string { return f.Message }
