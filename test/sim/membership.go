package sim

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const certificateLifetime = 365 * 24 * time.Hour

// Registration is what a join makes of the kubelet.
type Registration struct {
	// KubeletVersion is left as it is if empty.
	KubeletVersion string
	// Labels and Taints replace those of Options.
	Labels map[string]string
	Taints []corev1.Taint
}

// membership is what a host's disk holds of its cluster.
type membership struct {
	joined bool
	// owner is the PowerHost that the last join noted.
	owner  string
	expiry time.Time
	// next applies at the next join.
	next *Registration
	runs map[string]*run
}

func newMembership(joined bool) membership {
	return membership{joined: joined, expiry: time.Now().Add(certificateLifetime), runs: map[string]*run{}}
}

// Joined reports whether the host has credentials for the cluster of Options.Client.
func (h *Host) Joined() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.membership.joined
}

// SetJoinTime applies from the next join.
func (h *Host) SetJoinTime(d time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.options.JoinTime = d
}

// SetNextRegistration applies from the next join that succeeds.
func (h *Host) SetNextRegistration(r Registration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	r.Labels, r.Taints = maps.Clone(r.Labels), slices.Clone(r.Taints)
	h.membership.next = &r
}

// SetCertificateExpiry changes the present certificate. Once that time is past, a
// kubelet that runs goes on, but none starts until a join gives it another year.
func (h *Host) SetCertificateExpiry(expiry time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.membership.expiry = expiry
	h.syncKubelet()
}

// The methods below need h.mu to be held.

func (h *Host) hasCredentials() bool { return h.membership.joined || h.faults.ForeignMembership }

func (h *Host) kubeletCanRun() bool {
	return h.membership.joined && (h.kubelet != nil || time.Now().Before(h.membership.expiry))
}

func (h *Host) join() {
	if next := h.membership.next; next != nil {
		h.options.Labels, h.options.Taints = next.Labels, next.Taints
		if next.KubeletVersion != "" {
			h.options.KubeletVersion = next.KubeletVersion
		}
	}
	h.membership.joined, h.membership.expiry, h.membership.next = true, time.Now().Add(certificateLifetime), nil
	h.syncKubelet()
}

// certificate returns the kubelet's in PEM, or nothing.
func (h *Host) certificate() string {
	if !h.membership.joined {
		return ""
	}
	key := ed25519.NewKeyFromSeed(randomBytes(ed25519.SeedSize))
	template := &x509.Certificate{NotBefore: h.membership.expiry.Add(-certificateLifetime), NotAfter: h.membership.expiry}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		panic(err)
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}
