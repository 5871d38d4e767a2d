package inventory

import (
	"hash/maphash"
	"net"
	"slices"
	"strings"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/sheet"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/ipmi"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/redfish"
)

// refuseDuplicates reports each thing that a host shares with an earlier one.
func (i *inventory) refuseDuplicates(e *entry) {
	identities := identitiesOf(e)
	var reported []string
	for _, identity := range identities {
		if owner := i.owners[maphash.String(i.seed, identity.Twin)]; owner != 0 && !slices.Contains(reported, identity.What) {
			reported = append(reported, identity.What)
			i.Fault(e.line, "duplicate %s: the host on line %d has the same; correct or remove one", identity.What, owner)
		}
	}
	for _, identity := range identities {
		if key := maphash.String(i.seed, identity.Key); i.owners[key] == 0 {
			i.owners[key] = int32(e.line) //nolint:gosec // A file has fewer lines.
		}
	}
}

// refuseReplacing reports each host that exists with a setting that keeps it or its Node
// running, and that applying the output would take away.
func refuseReplacing(existing []infrav1.PowerHost) func(*inventory, *entry) {
	byName := make(map[string]*infrav1.PowerHost, len(existing))
	for n := range existing {
		byName[existing[n].Name] = &existing[n]
	}
	return func(i *inventory, e *entry) {
		host := byName[e.host.Name]
		if host == nil {
			return
		}
		const exists = "the PowerHost %s exists with %s %s, which applying this could remove; leave the host out of the file"
		switch pool := host.Labels[poolLabel]; {
		case host.Spec.Mode != "" && host.Spec.Mode != infrav1.ModeAuto:
			i.Fault(e.line, exists, host.Name, "the mode", host.Spec.Mode)
		case host.Spec.NodePolicy == infrav1.NodePolicyKeep:
			i.Fault(e.line, exists, host.Name, "the nodePolicy", host.Spec.NodePolicy)
		case pool != "" && pool != e.host.Labels[poolLabel]:
			i.Fault(e.line, "the PowerHost %s exists in the pool %s, and leaving that could switch it off; give it that pool, or move it first with kubectl label", host.Name, sheet.Quote(pool))
		}
	}
}

// identitiesOf adds to those by which the manager would refuse a host the ones that it cannot tell.
func identitiesOf(e *entry) []fleet.Identity {
	var all []fleet.Identity
	own := func(what, text string) {
		if text != "" {
			all = append(all, fleet.Identity{Key: what + "=" + text, Twin: what + "=" + text, What: what + " " + sheet.Quote(text)})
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
