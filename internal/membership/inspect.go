package membership

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/join"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

const (
	// justNow is how old an inspection may be that lets a host sleep or be reset.
	justNow = 10 * time.Second
	// inspectWithoutKubelet is how often a member that stays without its kubelet is looked into.
	inspectWithoutKubelet = 10 * time.Minute
	// inspectRunning is how often a running kubelet's certificate is read, since it rotates.
	inspectRunning = 24 * time.Hour
)

// inspectFrom is when the last thing happened that an inspection must come after.
func (s *Snapshot) inspectFrom() time.Time {
	from := power.Latest(s.Record.StateSince.Time, s.Calls.Run.Finished)
	switch {
	case s.Record.Membership != nil:
		return power.Latest(from, s.Record.Membership.Since.Time)
	case s.claimAt(infrav1.ClaimPending):
		return power.Latest(from, s.Record.Claim.Since.Time)
	}
	return from
}

func (s *Snapshot) inspectedAfter(t time.Time) bool {
	return s.Calls.Inspect.Fault == nil && s.Calls.Inspect.Started.After(t)
}

// JustInspected reports whether the host has been looked into within the last seconds.
func JustInspected(s *Snapshot) bool {
	return s.inspectedAfter(s.inspectFrom()) && s.Now.Sub(s.Calls.Inspect.Finished) < justNow
}

// BootID returns the boot that a login has found in the host's present state, or nothing.
func BootID(s *Snapshot) string {
	if s.Join == nil || !s.inspectedAfter(s.Record.StateSince.Time) {
		return ""
	}
	return s.Calls.Inspection.BootID
}

// Inspections says when a host is to be looked into: once for each boot or claim, and again now and then.
// With now, a decision waits for one of the last few seconds.
func Inspections(s *Snapshot, now bool) *join.Inspections {
	if s.Join == nil || !s.InCharge {
		return nil
	}
	order := &join.Inspections{Since: s.inspectFrom()}
	awake := s.in(infrav1.StateAwake) || (s.in(infrav1.StateWaking) && !s.KubeletAlive) || (s.ShutdownOverdue && s.KubeletDead)
	switch {
	case now:
		order.Interval = justNow
	case !awake, !s.reachesHost(), s.at(infrav1.JoinRunning), s.at(infrav1.JoinResetting), s.at(infrav1.JoinReset):
		return nil
	case s.KubeletDead && s.Record.Membership != nil:
		order.Interval = inspectWithoutKubelet
	case s.KubeletAlive:
		order.Interval = inspectRunning
	}
	return order
}

// learnFromInspection notes a member's certificate, or whether a host without a membership is still in no cluster.
func learnFromInspection(s *Snapshot) Step {
	seen, vacancy := s.Calls.Inspection, s.Record.Vacancy
	switch {
	case !s.inspectedAfter(s.inspectFrom()):
	case s.at(infrav1.JoinDone):
		return learnCertificate(s)
	case vacancy == nil:
	case seen.Member, vacancy.BootID != "" && vacancy.BootID != seen.BootID:
		return Step{Why: "someone has joined or restarted it", Edit: func(record *infrav1.PowerHostRecordSpec) { record.Vacancy = nil }}
	case vacancy.BootID != seen.BootID:
		return Step{Why: "it has shown to be in no cluster", Edit: func(record *infrav1.PowerHostRecordSpec) { record.Vacancy.BootID = seen.BootID }}
	}
	return Step{}
}

func learnCertificate(s *Snapshot) Step {
	expiry, known := s.Calls.Inspection.CertificateExpiry, s.Record.Membership.Expired
	// A kubelet that lives has renewed its certificate, or needs none.
	ranOut := !expiry.IsZero() && expiry.Before(s.Calls.Inspect.Started)
	expired := ranOut && !s.KubeletAlive && (s.KubeletDead || known)
	if expired == known && expiry.Equal(s.Record.CertificateExpiry.Time) {
		return Step{}
	}
	return Step{Why: "its kubelet's certificate has been read", Edit: func(record *infrav1.PowerHostRecordSpec) {
		record.CertificateExpiry, record.Membership.Expired = metav1.NewTime(expiry), expired
	}}
}
