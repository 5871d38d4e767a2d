package checker

import (
	"cmp"
	"reflect"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/cluster-api/util"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// findRelatives finds the hosts whose fate depends on others: twins, and those behind a relay.
func (c *Checker) findRelatives() {
	c.world.relayed = nil
	for _, h := range c.hosts {
		if h.twins = nil; h.host == nil {
			continue
		}
		for _, other := range c.hosts {
			if other != h && other.host != nil && sameMachine(h.host, other.host) {
				h.twins = append(h.twins, other)
			}
		}
		if !deleting(h.host) && onlyByCard(h.host) && h.host.Spec.Power.WakeOnLAN.Relay != nil {
			c.world.relayed = append(c.world.relayed, h)
		}
	}
}

func sameMachine(a, b *infrav1.PowerHost) bool {
	p, q := &a.Spec.Power, &b.Spec.Power
	return (a.NodeName() == b.NodeName() && a.Spec.ClusterName == b.Spec.ClusterName) ||
		(p.WakeOnLAN != nil && q.WakeOnLAN != nil && strings.EqualFold(p.WakeOnLAN.MACAddress, q.WakeOnLAN.MACAddress)) ||
		(p.IPMI != nil && q.IPMI != nil && p.IPMI.Address == q.IPMI.Address) ||
		(p.Redfish != nil && reflect.DeepEqual(p.Redfish, q.Redfish))
}

// precedes reports whether h keeps the machine that it shares with other.
func (h *Host) precedes(other *Host) bool {
	if mine, theirs := h.record.Claim != nil, other.record.Claim != nil; mine != theirs {
		return mine
	}
	return cmp.Or(h.host.CreationTimestamp.Compare(other.host.CreationTimestamp.Time), cmp.Compare(h.host.Name, other.host.Name)) < 0
}

// onlyByCard reports whether nothing but a magic packet wakes the host.
func onlyByCard(host *infrav1.PowerHost) bool {
	p := &host.Spec.Power
	if p.WakeOnLAN == nil || p.HetznerRobot != nil || p.Job.Does(infrav1.JobWake) || (p.HTTP != nil && !p.HasPlug()) {
		return false
	}
	return host.Spec.SleepState == infrav1.SleepSuspend || (p.Redfish == nil && p.IPMI == nil && p.HTTP == nil)
}

// reviewRelays finds the hosts whose sleep would leave some host without a relay.
func (c *Checker) reviewRelays(now time.Time) {
	last := map[*Host]bool{}
	for _, needy := range c.world.relayed {
		selector := labels.ValidatedSetSelector(needy.host.Spec.Power.WakeOnLAN.Relay.NodeSelector)
		var staying []string
		concerned := []*Host{needy}
		for name, node := range c.world.nodes {
			if !selector.Matches(labels.Set(node.Labels)) {
				continue
			}
			h := c.byNode[name]
			if h != nil {
				concerned = append(concerned, h)
			}
			if util.IsNodeReady(node) && (h == nil || h.record == noRecord || h.standing&saidAwake != 0) {
				staying = append(staying, name)
			}
		}
		for _, h := range concerned {
			last[h] = last[h] || len(staying) == 0 || (len(staying) == 1 && staying[0] == h.name)
		}
	}
	for _, h := range c.hosts {
		h.stand(h.standing&^lastRelay|lastRelay.when(last[h] && h.node != nil), now)
	}
}
