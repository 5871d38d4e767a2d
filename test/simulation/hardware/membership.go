package hardware

import (
	"cmp"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"math/big"
	"strings"
	"time"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/join"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/join/wire"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/ssh/kubeletcert"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

const (
	certificateLifetime = 365 * 24 * time.Hour
	resetTime           = 3 * time.Second
)

// membership is what a host's disk holds of its cluster.
type membership struct {
	joined bool
	// owner is the PowerHost that the last join noted.
	owner  string
	expiry time.Time
	// pinned keeps the certificate from being rotated.
	pinned bool
	// certificate is the one for expiry, once it has been asked for.
	certificate string
	next        *sim.Registration
	runs        map[string]*run
}

// run is a join or a reset. It belongs to a boot, and to no connection.
type run struct {
	bootID string
	reply  wire.Reply
}

func (r *run) running() bool { return r.reply.State == string(join.Running) }

func failed(cause wire.Cause, output string) wire.Reply {
	return wire.Reply{State: string(join.Failed), Cause: cause, Index: 1, Status: 1, Output: output}
}

// Joined reports whether the host has credentials for the cluster.
func (h *Host) Joined() bool { return h.membership.joined }

// SetJoinTime applies from the next join.
func (h *Host) SetJoinTime(d time.Duration) { h.options.JoinTime = d }

// SetNextRegistration applies from the next join that succeeds.
func (h *Host) SetNextRegistration(r sim.Registration) { h.membership.next = &r }

// SetCertificateExpiry gives the host a certificate that is not rotated. Once that time is
// past, a kubelet that runs goes on, but none starts until a join gives it another year.
func (h *Host) SetCertificateExpiry(expiry time.Time) {
	h.membership.expiry, h.membership.certificate, h.membership.pinned = expiry, "", true
	h.enter(h.state)
}

func (h *Host) issueCertificate() {
	h.membership.expiry, h.membership.certificate, h.membership.pinned = time.Now().Add(certificateLifetime), "", false
}

// rotateCertificate is what a kubelet does in the last fifth of its certificate's life.
func (h *Host) rotateCertificate() {
	if left := time.Until(h.membership.expiry); !h.membership.pinned && left > 0 && left < certificateLifetime/5 {
		h.issueCertificate()
	}
}

func (h *Host) hasCredentials() bool { return h.membership.joined || h.faults.ForeignMembership }

func (h *Host) certificateExpiry() time.Time {
	if !h.membership.joined {
		return time.Time{}
	}
	return h.membership.expiry.Truncate(time.Second)
}

// certificate returns the kubelet's in PEM, or nothing.
func (h *Host) certificate() string {
	m := &h.membership
	if !m.joined {
		return ""
	}
	if m.certificate == "" {
		key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
		template := &x509.Certificate{SerialNumber: big.NewInt(1), NotBefore: m.expiry.Add(-certificateLifetime), NotAfter: m.expiry}
		der, err := x509.CreateCertificate(nil, template, template, key.Public(), key)
		if err != nil {
			panic(err)
		}
		m.certificate = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
	}
	return m.certificate
}

// imitate answers a script of the manager by its first line.
func (h *Host) imitate(script string) (string, error) {
	if script == kubeletcert.Script {
		return h.certificate(), nil
	}
	header, ok := wire.ParseHeader(script)
	if !ok || !strings.HasSuffix(script, wire.Trailer) {
		return "", power.Faultf(infrav1.HostUnreachableReason, "Only the manager's scripts are simulated.")
	}
	if header.Verb == wire.Inspect {
		reply := wire.Reply{BootID: h.bootID, State: wire.Vacant}
		if h.hasCredentials() {
			reply.State = wire.Member
		}
		return h.certificate() + reply.String(), nil
	}
	if header.Verb == wire.Start && h.membership.runs[header.ID] == nil {
		h.startRun(header)
	}
	reply := wire.Reply{State: wire.Unseen}
	if r := h.membership.runs[header.ID]; r != nil {
		if r.running() && r.bootID != h.bootID {
			r.reply = failed(wire.Rebooted, "")
		}
		reply = r.reply
	}
	reply.BootID, reply.Address = h.bootID, h.address
	return reply.String(), nil
}

func (h *Host) startRun(header wire.Header) {
	isReset := header.Kind == string(join.Reset)
	r := &run{bootID: h.bootID, reply: wire.Reply{State: string(join.Running)}}
	for _, other := range h.membership.runs {
		switch {
		case !other.running() || other.bootID != h.bootID:
		case isReset:
			other.reply = failed(wire.Ended, "")
		default:
			r.reply = failed(wire.Busy, "")
		}
	}
	h.membership.runs[header.ID] = r
	switch ours := h.membership.owner == header.Owner && !h.faults.ForeignMembership; {
	case !r.running():
	case isReset && ours:
		h.stats.Resets++
		h.report(ResetStarted, infrav1.MethodSSH)
		h.finishLater(r, resetTime, h.finishReset)
	case h.hasCredentials():
		r.reply = wire.Reply{State: string(join.Refused), Cause: wire.HasCredentials, Path: "/etc/kubernetes/kubelet.conf"}
	case isReset:
		r.reply = wire.Reply{State: string(join.Succeeded)}
	default:
		h.stats.Joins++
		h.report(JoinStarted, infrav1.MethodSSH)
		h.membership.owner = header.Owner
		h.finishLater(r, h.options.JoinTime, h.finishJoin)
	}
}

func (h *Host) finishLater(r *run, wait time.Duration, finish func() wire.Reply) {
	h.fleet.loop.After(wait, func() {
		if h.state != Off && h.bootID == r.bootID && r.running() {
			r.reply = finish()
		}
	})
}

func (h *Host) finishJoin() wire.Reply {
	if h.faults.FailJoin {
		return failed(wire.RunCmd, "simulated failure of the join\n")
	}
	if next := h.membership.next; next != nil {
		h.options.Labels, h.options.Taints, h.options.KubeletVersion = next.Labels, next.Taints, cmp.Or(next.KubeletVersion, h.options.KubeletVersion)
	}
	h.membership.joined, h.membership.next = true, nil
	h.issueCertificate()
	h.enter(h.state)
	return wire.Reply{State: string(join.Succeeded)}
}

func (h *Host) finishReset() wire.Reply {
	if h.faults.FailReset {
		return failed(wire.ResetCommand, "simulated failure of the reset\n")
	}
	h.membership.joined, h.membership.owner = false, ""
	h.enter(h.state)
	return wire.Reply{State: string(join.Succeeded)}
}
