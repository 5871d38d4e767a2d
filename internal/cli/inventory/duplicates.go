package inventory

import (
	"net"
	"slices"
	"strings"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/ipmi"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/redfish"
)

// refuseDuplicates reports each thing that a host shares with an earlier one.
func (i *inventory) refuseDuplicates(e *entry) {
	identities := identitiesOf(e)
	var reported []string
	for _, identity := range identities {
		if owner := i.owners[identity.Twin]; owner != nil && !slices.Contains(reported, identity.What) {
			reported = append(reported, identity.What)
			i.fault(e.line, "duplicate %s: the host on line %d has the same; correct or remove one", identity.What, owner.line)
		}
	}
	for _, identity := range identities {
		if i.owners[identity.Key] == nil {
			i.owners[identity.Key] = e
		}
	}
}

// identitiesOf adds to those by which the manager would refuse a host the ones that it cannot tell.
func identitiesOf(e *entry) []fleet.Identity {
	var all []fleet.Identity
	own := func(what, text string) {
		if text != "" {
			all = append(all, fleet.Identity{Key: what + "=" + text, Twin: what + "=" + text, What: what + " " + quote(text)})
		}
	}
	own("name", e.host.Name)
	own("address", strings.TrimSuffix(e.host.Spec.Address, "."))

	power := e.host.Spec.Power
	for _, identity := range fleet.Identities(&e.host) {
		switch {
		case identity.SameNode:
			continue
		case strings.HasPrefix(identity.What, "device"):
			identity.What = "BMC"
		case power.WakeOnLAN != nil:
			identity.What += " " + power.WakeOnLAN.MACAddress
		}
		all = append(all, identity)
	}

	// One BMC usually speaks both protocols. On other ports, an address may lead to many.
	either := func(endpoint, usualPort, protocol, other string) {
		if host, port, err := net.SplitHostPort(endpoint); err == nil && port == usualPort {
			all = append(all, fleet.Identity{Key: protocol + "=" + host, Twin: other + "=" + host, What: "BMC"})
		}
	}
	if power.IPMI != nil {
		if endpoint, err := ipmi.Identity(*power.IPMI); err == nil {
			either(endpoint, "623", "ipmi", "redfish")
		}
	}
	if power.Redfish != nil {
		if endpoint, _, err := redfish.Identity(*power.Redfish); err == nil {
			either(endpoint, "443", "redfish", "ipmi")
		}
	}
	return all
}
