// Package power defines what a power method can do for a host, and runs those
// calls in the background. Each method lives in a package of its own.
package power

import (
	"context"
	"errors"
	"fmt"
	"time"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// Waker starts a host. Wake is safe to repeat, and does nothing to a running host.
type Waker interface {
	Wake(ctx context.Context) (Report, error)
}

// Sleeper puts a host to sleep cleanly. Sleep returns once the host has taken
// the request, which does not prove that it will go down. It never starts a host.
type Sleeper interface {
	Sleep(ctx context.Context, request SleepRequest) (Report, error)
}

// Preflighter is a Sleeper that can ask the host whether it may sleep. Its Sleep asks too.
type Preflighter interface {
	// Preflight changes nothing on the host. If that objects, the Fault is a veto.
	Preflight(ctx context.Context, request SleepRequest) error
}

// Revoker is a Sleeper whose request can outlive its call, and the manager.
type Revoker interface {
	// Revoke withdraws every such request of this host, whoever made it.
	Revoke(ctx context.Context) error
}

// Cutter takes a host's power away at once. Cut is safe to repeat.
type Cutter interface {
	Cut(ctx context.Context) (Report, error)
}

// Observer reads whether a host has power. With an error there is no State.
type Observer interface {
	Observe(ctx context.Context) (State, error)
}

// Meter reads what a host draws. A device without a reading returns nil, and no error.
type Meter interface {
	Watts(ctx context.Context) (*float64, error)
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

// SleepRequest says which run of the host is to end, and how.
type SleepRequest struct {
	// BootID is the boot ID of the Node that was drained. A method that can read
	// the host's own refuses to put any other to sleep.
	BootID string
	// State is how to sleep. Empty means PowerOff, which is all that a BMC is asked for.
	State infrav1.SleepState
	// NeedsCard is set when nothing but a magic packet could wake the host.
	NeedsCard bool
	// EvenIfInUse leaves logins and inhibitor locks unasked.
	EvenIfInUse bool
}

// State is what a device says of its host's power.
type State string

const (
	// On is a host that has power.
	On State = "On"
	// Off is a host that has none.
	Off State = "Off"
	// Changing is a host on its way from one to the other.
	Changing State = "Changing"
	// Untold is a device that works and cannot tell, such as a plug that is on.
	Untold State = "Untold"
)

// Report is what a successful call has to say.
type Report struct {
	// Detail says where a signal went: "192.0.2.255:9 from eth0".
	Detail string
	// Warning describes a side step that failed without failing the call.
	Warning string
	// HostKey is the SSH host key that was accepted, in authorized_keys format.
	HostKey string
	// CertificateExpiry is that of the kubelet's client certificate, if it could be read.
	CertificateExpiry time.Time

	// Methods, and no single method, fills in the rest.

	// Method is the method that made the call.
	Method infrav1.PowerMethod
	// PassedOver is the failure of a better one.
	PassedOver *Fault
	// Forced is set when the power was cut in place of a shutdown.
	Forced bool
	// Answered is set when the host's address took a connection.
	Answered bool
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
	// Heard is set with it when the host was seen to be there as the request left.
	Heard bool
	// Untried is set when a host was not asked to sleep, for its own good.
	Untried bool
	// Veto is set when the host itself has a reason to stay awake, which no method may overrule.
	Veto bool
	// Method is the method that failed. Methods fills it in.
	Method infrav1.PowerMethod
}

// Faultf returns a Fault with a formatted message.
func Faultf(reason, format string, args ...any) *Fault {
	return &Fault{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Vetof returns a veto with a formatted message.
func Vetof(reason, format string, args ...any) *Fault {
	return &Fault{Reason: reason, Message: fmt.Sprintf(format, args...), Veto: true}
}

func (f *Fault) Error() string { return f.Message }

func (f *Fault) orNil() error {
	if f == nil {
		return nil
	}
	return f
}

// AsFault returns the Fault in err. Of any other error nothing is known, so it
// assumes the worst: that the request got through.
func AsFault(err error) *Fault {
	if fault, ok := errors.AsType[*Fault](err); ok {
		return fault
	}
	return &Fault{Reason: infrav1.HostUnreachableReason, Message: err.Error(), MaybeDelivered: true}
}
