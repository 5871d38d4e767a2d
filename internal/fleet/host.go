package fleet

import (
	"cmp"

	"k8s.io/utils/ptr"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// Host is a PowerHost and its record, which is nil until the host has been taken up.
type Host struct {
	*infrav1.PowerHost
	Record *infrav1.PowerHostRecord
}

// Claim returns the host's claim, or nil.
func (h Host) Claim() *infrav1.Claim {
	if h.Record == nil {
		return nil
	}
	return h.Record.Spec.Claim
}

// Claimed reports whether the host has a claim, at any stage.
func (h Host) Claimed() bool { return h.Claim() != nil }

// MachineName returns the Machine of its claim, or nothing.
func (h Host) MachineName() string { return ptr.Deref(h.Claim(), infrav1.Claim{}).MachineName }

// Provisioned reports whether its Machine has got the host, and not given it back.
func (h Host) Provisioned() bool { return h.Claimed() && h.Claim().Stage == infrav1.ClaimProvisioned }

// NodeIsGone reports whether the host was last seen without a Node.
func (h Host) NodeIsGone() bool { return h.Node() == nil || !h.Node().AbsentSince.IsZero() }

// Node returns the host's remembered Node, or nil.
func (h Host) Node() *infrav1.RememberedNode {
	if h.Record == nil {
		return nil
	}
	return h.Record.Spec.Node
}

// ClusterName returns the Cluster that the host is in, or nothing if it is free for any.
func (h Host) ClusterName() string {
	if availability := h.Availability(); availability != nil {
		return cmp.Or(h.Spec.ClusterName, availability.ClusterName)
	}
	// A record of an earlier release has no availability until its host has been observed.
	if membership := h.Membership(); membership != nil {
		return cmp.Or(h.Spec.ClusterName, membership.ClusterName)
	}
	return h.Spec.ClusterName
}

// Availability returns what the host's controller tells the others, or nil until it has observed the host.
func (h Host) Availability() *infrav1.Availability {
	if h.Record == nil {
		return nil
	}
	return h.Record.Spec.Availability
}

// Released reports whether a host that is out of scope has been let go of, or was never taken up.
func (h Host) Released() bool {
	obstacle := ptr.Deref(h.Availability(), infrav1.Availability{}).Obstacle
	// A missing control plane has the same reason, and the marks can then still be taken off.
	gone := obstacle == infrav1.ClusterNotFoundReason && h.Claim() == nil && h.Record.Spec.ManagedSince.IsZero()
	return h.Record == nil || obstacle == infrav1.ReleasedReason || gone
}

// Membership returns the join that the provider has made, or nil.
func (h Host) Membership() *infrav1.Membership {
	if h.Record == nil {
		return nil
	}
	return h.Record.Spec.Membership
}

// Joined reports whether a wake is enough to make the host a Node of its cluster.
func (h Host) Joined() bool {
	membership := h.Membership()
	return h.Spec.Join == nil || (h.ClusterName() != "" && membership != nil && membership.Stage == infrav1.JoinDone && !membership.Expired)
}

// WithoutKubelet reports whether a host may be claimed although all that says it is awake is its address.
func (h Host) WithoutKubelet() bool {
	return h.Availability() != nil && h.Availability().WithoutKubelet
}

// State returns the host's state by its record.
func (h Host) State() infrav1.HostState {
	if h.Record == nil {
		return infrav1.StateUnknown
	}
	return cmp.Or(h.Record.Spec.State, infrav1.StateUnknown)
}

// LearnedHostKey returns the SSH host key of the last login, or nothing.
func (h Host) LearnedHostKey() string {
	if h.Record == nil {
		return ""
	}
	return h.Record.Spec.SSHHostKey
}

// Timings returns how long the host has taken to wake and to sleep.
func (h Host) Timings() infrav1.Timings {
	if h.Record == nil {
		return infrav1.Timings{}
	}
	return h.Record.Spec.Timings
}

// Shed returns the note of a ceiling that needs the host to sleep, or nil.
func (h Host) Shed() *infrav1.Shed {
	if h.Record == nil {
		return nil
	}
	return h.Record.Spec.Shed
}

// IsShed reports whether the host has such a note, and has not answered that it cannot go.
func (h Host) IsShed() bool { return h.Shed() != nil && h.Shed().Obstacle == "" }
