package web

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"strings"
	"syscall"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// Explain turns an error of a client, or of reading a body, into a Fault. Target
// names the device, as "192.0.2.5:443" or "the BMC at 192.0.2.5:443", and field
// is as for NewClient. MaybeDelivered is set unless the request never left.
//
// Nothing of the error's text is repeated: it can hold a URL with credentials,
// whatever the device sent, and a port that differs each time.
func Explain(err error, target, field string) *power.Fault {
	trip, found := errors.AsType[*transportError](err)
	if !found {
		trip = &transportError{}
	}
	fault := describe(err, trip, target, field)
	fault.MaybeDelivered = !trip.unsent
	return fault
}

func describe(err error, trip *transportError, target, field string) *power.Fault {
	unreachable := func(cause string) *power.Fault {
		return power.Faultf(infrav1.DeviceUnreachableReason, "No answer from %s: %s. Check the address in %s, and that the manager can reach it.", target, cause, field)
	}
	if redirect, found := errors.AsType[redirectError](err); found {
		return power.Faultf(infrav1.DeviceFailedReason, "The answer of %s redirects %s. Give the final address in %s.", target, string(redirect), field)
	}
	if untrusted, found := errors.AsType[*tls.CertificateVerificationError](err); found && len(untrusted.UnverifiedCertificates) > 0 {
		return describeCertificate(untrusted, target, field)
	}
	if _, found := errors.AsType[*net.DNSError](err); found {
		return unreachable("its name cannot be resolved")
	}
	socket, onSocket := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, errTooLarge):
		return power.Faultf(infrav1.DeviceFailedReason, "The answer of %s is larger than %d MiB. Check the address in %s.", target, MaxBody>>20, field)
	case errors.Is(err, context.Canceled):
		return unreachable("the request was called off")
	case timedOut(err):
		return unreachable("the request timed out")
	case errors.Is(err, syscall.ECONNREFUSED):
		return unreachable("the connection was refused")
	case onSocket && socket.Op == "dial":
		return unreachable("there is no route to it")
	case trip.inHandshake:
		return describeHandshake(trip, target, field)
	case onSocket, errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return unreachable("the connection broke")
	case trip.unsent:
		return power.Faultf(infrav1.DeviceFailedReason, "The request for %s is not valid HTTP. Check %s and its Secret.", target, field)
	default:
		return power.Faultf(infrav1.DeviceFailedReason, "The answer of %s cannot be read as HTTP. Check the scheme and port in %s.", target, field)
	}
}

// timedOut looks at every layer, since a url.Error asks only the next.
func timedOut(err error) bool {
	for layer := err; layer != nil; layer = errors.Unwrap(layer) {
		if timeout, ok := layer.(interface{ Timeout() bool }); ok && timeout.Timeout() {
			return true
		}
	}
	return false
}

func describeCertificate(err *tls.CertificateVerificationError, target, field string) *power.Fault {
	cause := "is not signed by a trusted authority"
	if errors.Is(err, errNotPinned) {
		cause = "is not the pinned one"
	} else if _, found := errors.AsType[x509.HostnameError](err); found {
		cause = "is not valid for that address"
	} else if invalid, found := errors.AsType[x509.CertificateInvalidError](err); found && invalid.Reason == x509.Expired {
		cause = "has expired or is not yet valid"
	}
	return power.Faultf(infrav1.TLSFailedReason, "The certificate of %s %s. Its SHA-256 fingerprint is %s. If that is the device's own, put it in %s.tls.fingerprint.",
		target, cause, fingerprint(err.UnverifiedCertificates[0]), field)
}

func describeHandshake(trip *transportError, target, field string) *power.Fault {
	header, isHeader := errors.AsType[tls.RecordHeaderError](trip)
	switch {
	// Conn is set only if the very first bytes were not TLS.
	case isHeader && header.Conn != nil:
		return power.Faultf(infrav1.TLSFailedReason, "The answer of %s is not TLS. Check the scheme and port in %s.", target, field)
	// crypto/tls gives this error no type.
	case strings.Contains(trip.Error(), "failed to parse certificate"):
		return power.Faultf(infrav1.TLSFailedReason, "The certificate of %s is malformed. Give the device a new one.", target)
	case trip.legacy:
		return power.Faultf(infrav1.TLSFailedReason, "The TLS handshake with %s failed, even with profile Legacy. Update the device's firmware, or check its TLS settings.", target)
	default:
		return power.Faultf(infrav1.TLSFailedReason, "The TLS handshake with %s failed. If the device is old, set %s.tls.profile to Legacy.", target, field)
	}
}
