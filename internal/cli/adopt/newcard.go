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
	// found is empty if the inspection failed, which is no news about a host that works.
	found hostcmd.Card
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
	if err != nil || c.found.MAC == "" || c.found.MAC == mac.String() || slices.Contains(c.found.Others, mac.String()) {
		return
	}
	p.notef("Warning: host %s has a new network card, %s on %s, and the one that is to wake it, %s, is gone or has no link. Correct that, and run adopt again: "+
		`kubectl -n %s patch powerhost %[1]s --type merge -p '{"spec":{"power":{"wakeOnLAN":{"macAddress":"%[2]s"}}}}'`,
		c.host.Name, c.found.MAC, c.found.Name, mac, p.namespace)
}
