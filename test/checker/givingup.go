package checker

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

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

func (h *Host) setTie(tie string, there bool, now time.Time) {
	if _, known := h.ties[tie]; known == there {
		return
	}
	h.note(now, flag{"tied by " + tie, there})
	if !there {
		delete(h.ties, tie)
		return
	}
	if h.ties == nil {
		h.ties = map[string]time.Time{}
	}
	h.ties[tie] = now
}

// checkGivingUp judges a change that deletes a Node or frees its pods. A finalizer makes a deletion two changes.
func (c *Checker) checkGivingUp(h *Host, node *corev1.Node, ch Change) {
	before, now := h.node, ch.At
	if before == nil || before.UID != node.UID || deleting(before) || byPerson(node, ch) || (h.standing&writtenOff != 0 && !h.running.touch(now, now)) {
		return
	}
	deleted := ch.Deleted || deleting(node)
	tainted := hasTaint(node, corev1.TaintNodeOutOfService) && !hasTaint(before, corev1.TaintNodeOutOfService)
	if (!deleted && !tainted) || c.doubts(now.Add(-c.options.Recall), now) {
		return
	}

	// Cluster API deletes a Node some time after the provider has let its Machine go, and cannot be called back.
	decided := now
	if deleted && claimStage(h.record) == infrav1.ClaimReturned && ch.Author != Provider {
		decided = h.returnedAt
	}
	deed, among, read := "its Node was put out of service", notInCharge, c.readAfter(decided)
	wasReset := joinStage(h.record) == infrav1.JoinReset && !h.traits[Joined].cover(read, now)
	if deleted {
		deed = "its Node was deleted"
		c.counts.NodesDeleted++
	} else {
		c.counts.NodesOutOfService++
	}
	if deleted && !wasReset {
		leftControlPlane := h.record.Membership != nil && h.record.Membership.Bootstrap.ControlPlane
		among |= repairRecorded | keepsNode.when(!leftControlPlane)
		for tie, since := range h.ties {
			if decided.Sub(since) > c.options.Recall {
				c.broke(h, SameMember, deed, "it had "+tie, now)
			}
		}
	}
	c.object(h, deed, h.throughout(among, read, decided), now)
	if doubt := c.doubtThatItIsOff(h, read, now); doubt != "" && !wasReset {
		c.broke(h, SilenceIsNoProof, deed, doubt, now)
	}
}

// doubtThatItIsOff says why nothing proved the host off to a provider that looked at that time, or returns nothing.
// What came before the provider last found the host awake proves nothing.
func (c *Checker) doubtThatItIsOff(h *Host, looked, now time.Time) string {
	// A host that no record has called awake is judged from its last boot.
	since := h.powered.last(looked).start.Add(time.Nanosecond)
	if awake := h.times(saidAwake); len(awake) > 0 {
		since = awake.last(looked).start
	}
	recent := since.Add(-c.options.Transit)
	switch {
	case h.running.cover(looked.Add(-c.options.Recall), now):
		return "its kubelet reported all the while"
	case h.ordered.within(recent, now), h.sent.within(recent, now):
		return ""
	case h.ever(hasPlug, looked, now) && h.traits[Lying].touch(looked, now):
		// Even one without a meter is believed when it says that its relay is open.
	case h.host == nil || !tellsPower(&h.host.Spec.Power):
		return "the provider had not shut it down, and no device can tell that it is off"
	case h.times(deviceDoubted).cover(looked, now):
		return "the provider had not shut it down, and knew the device to be another machine's"
	case h.powered.cover(since, now) && !h.traits[Lying].touch(since, now) && !h.traits[Miswired].touch(since, now):
		return "the provider had not shut it down, and it had power"
	}
	return ""
}

func tellsPower(methods *infrav1.PowerMethods) bool {
	if http := methods.HTTP; http != nil && ((http.Watts != nil && http.Watts.OffBelow != nil) || (!methods.HasPlug() && http.State != nil)) {
		return true
	}
	return methods.Redfish != nil || methods.IPMI != nil || methods.HetznerRobot != nil
}
