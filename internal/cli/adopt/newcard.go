package adopt

import (
	"slices"

	"sigs.k8s.io/cluster-api/util"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/hostcmd"
)

// enrolledCard is a running host that a magic packet wakes. Someone may have changed its card.
type enrolledCard struct {
	*candidate
	host *infrav1.PowerHost
	// An err is no news about a host that works.
	found hostcmd.Card
	err   error
}

func (p *plan) enrolledCards() []*enrolledCard {
	// The key of a host that was enrolled in another way may have a forced command, which shuts it down.
	if p.inspect == inspectSSH && len(p.names) == 0 {
		return nil
	}
	var cards []*enrolledCard
	for _, host := range p.hosts {
		n := p.nodeNamed(host.NodeName())
		if host.Spec.Power.WakeOnLAN != nil && n != nil && p.asksFor(n) && util.IsNodeReady(n) && addressOf(n).IsValid() {
			cards = append(cards, &enrolledCard{candidate: &candidate{node: n, address: addressOf(n)}, host: host.PowerHost})
		}
	}
	return cards
}

func (p *plan) reviewCard(c *enrolledCard) {
	mac, err := c.host.Spec.Power.WakeOnLAN.MAC()
	switch {
	case c.err != nil && !p.refresh:
	case c.err == nil && err == nil && (c.found.MAC == mac.String() || slices.Contains(c.found.Others, mac.String())):
	case !p.refresh:
		p.notef("Warning: host %s has a new network card, %s on %s, and the one that is to wake it, %s, is gone or has no link. "+
			"To follow that: kubectl powerhost adopt %s --refresh | kubectl apply -f -", c.host.Name, c.found.MAC, c.found.Name, mac, c.node.Name)
	default:
		if c.judge(c.found, c.err, p.includeUnwakeable); c.failure == "" {
			c.failure = p.twin(c.candidate, nil)
		}
		if c.failure != "" {
			p.leftOut[c.node.Name] = c.failure
		} else {
			p.edit(c.host).Spec.Power.WakeOnLAN.MACAddress = c.mac.String()
		}
	}
}
