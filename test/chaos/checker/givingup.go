package checker

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

func outOfService(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == corev1.TaintNodeOutOfService })
}

// hostOfVolume returns the name of the host that a volume is tied to, or nothing.
func hostOfVolume(volume *corev1.PersistentVolume) string {
	if affinity := volume.Spec.NodeAffinity; affinity != nil && affinity.Required != nil {
		for _, term := range affinity.Required.NodeSelectorTerms {
			for _, requirement := range term.MatchExpressions {
				if requirement.Key == corev1.LabelHostname && len(requirement.Values) == 1 {
					return requirement.Values[0]
				}
			}
		}
	}
	return ""
}

// The functions below need the lock.

func (c *Checker) setTie(h *Host, tie string, there bool, now time.Time) {
	v := &h.view
	if _, known := v.ties[tie]; known == there {
		return
	}
	c.note(now, h.name, "tied by %s: %t", tie, there)
	if !there {
		delete(v.ties, tie)
		return
	}
	if v.ties == nil {
		v.ties = map[string]time.Time{}
	}
	v.ties[tie] = now
}

// followEvidence notes what the provider has admitted to know.
func (v *view) followEvidence(now time.Time) {
	v.awake.set(v.record.State == infrav1.StateAwake || v.record.State == infrav1.StateDraining, now)
	if shutdown := v.record.Shutdown; shutdown != nil && !shutdown.Unheard && !slices.ContainsFunc(v.sent, shutdown.SentTime.Time.Equal) {
		v.sent = append(v.sent, shutdown.SentTime.Time)
	}
}

// checkGivingUp judges a change that deletes a Node or frees its pods. A finalizer makes a deletion two changes.
func (c *Checker) checkGivingUp(h *Host, node *corev1.Node, ch change) {
	before, now := h.view.node, ch.seen
	if before == nil || before.UID != node.UID || deleting(before) || doomed(node) {
		return
	}
	deleted, tainted := ch.deleted || deleting(node), outOfService(node) && !outOfService(before)
	if (!deleted && !tainted) || c.feed.doubts(now.Add(-Recall), now) {
		return
	}

	// Cluster API deletes a Node some time after the provider has let its Machine go, and cannot be called back.
	decided := now
	if claim := h.view.record.Claim; deleted && claim != nil && claim.Stage == infrav1.ClaimReturned {
		decided = claim.Since.Time
	}
	what := "its Node was put out of service"
	if deleted {
		what = "its Node was deleted"
		c.counts.NodesDeleted++
		for tie, since := range h.view.ties {
			if decided.Sub(since) > Recall {
				c.violate(SameMember, h.name, now, "%s at %s, although it had %s", what, clock(now), tie)
			}
		}
	} else {
		c.counts.NodesOutOfService++
	}
	if doubt := doubtThatItIsOff(h, decided.Add(-transit), now); doubt != "" {
		c.violate(SilenceIsNoProof, h.name, now, "%s at %s, although %s", what, clock(now), doubt)
	}
}

// doubtThatItIsOff says why nothing proved the host off to a provider that looked at that time, or returns nothing.
// What came before the provider last found the host awake proves nothing.
func doubtThatItIsOff(h *Host, looked, now time.Time) string {
	v := &h.view
	// A host that no record has called awake is judged from its last boot.
	since := h.powered.last(looked).start.Add(time.Nanosecond)
	if len(v.awake) > 0 {
		since = v.awake.last(looked).start
	}
	recent := func(t time.Time) bool { return !t.Before(since.Add(-transit)) && !t.After(now) }
	switch {
	case h.running.cover(looked.Add(-Recall), now):
		return "its kubelet reported all the while"
	case slices.ContainsFunc(h.ordered, recent), slices.ContainsFunc(v.sent, recent):
		return ""
	case v.host == nil || !tellsPower(v.host.Spec.Power):
		return "the provider had not shut it down, and no device can tell that it is off"
	case h.powered.cover(since, now) && !h.lied.touch(since, now):
		return "the provider had not shut it down, and it had power"
	}
	return ""
}

func tellsPower(methods infrav1.PowerMethods) bool {
	return methods.Redfish != nil || methods.IPMI != nil || (methods.HTTP != nil && methods.HTTP.Watts != nil && methods.HTTP.Watts.OffBelow != nil)
}
