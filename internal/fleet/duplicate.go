package fleet

import (
	"cmp"
	"fmt"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// Identity is something that only one host may have.
type Identity struct {
	// Key is equal for hosts that are the same machine.
	Key string
	// What names the shared thing in a message.
	What string
	// SameNode is set if hosts with this identity also have one Node.
	SameNode bool
}

// NodeKey returns the key of the identity that a Node gives its host.
func NodeKey(namespace, cluster, node string) string {
	return fmt.Sprintf("node/%s/%s/%s", namespace, cluster, node)
}

// Identities returns what tells a host from all others.
func Identities(host *infrav1.PowerHost) []Identity {
	identities := []Identity{{Key: NodeKey(host.Namespace, host.Spec.ClusterName, host.NodeName()), What: "Node name", SameNode: true}}
	if host.Spec.Power.WakeOnLAN == nil {
		return identities
	}
	if mac, err := host.Spec.Power.WakeOnLAN.MAC(); err == nil {
		// Namespaces may be sites whose virtual machines share MAC addresses, so
		// across them it takes the Node name too.
		identities = append(identities,
			Identity{Key: fmt.Sprintf("machine/%s/%s", mac, host.NodeName()), What: "MAC address and Node name", SameNode: true},
			Identity{Key: fmt.Sprintf("mac/%s/%s", host.Namespace, mac), What: "MAC address"})
	}
	return identities
}

// Precedes reports whether a keeps an identity that it shares with b. The older
// does, unless the other has a Machine: clusterctl move makes all hosts new.
func Precedes(a, b Host) bool {
	claimed := func(host Host) bool { return host.Claim() != nil }
	if claimed(a) != claimed(b) {
		return claimed(a)
	}
	return cmp.Or(
		a.CreationTimestamp.Compare(b.CreationTimestamp.Time),
		cmp.Compare(a.Namespace, b.Namespace),
		cmp.Compare(a.Name, b.Name),
	) < 0
}
