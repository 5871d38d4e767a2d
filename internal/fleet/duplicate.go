package fleet

import (
	"cmp"
	"fmt"
	"net"
	"strconv"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/ipmi"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/redfish"
)

// Identity is something that only one host may have.
type Identity struct {
	// Key is what the host is known by, and Twin what the same machine would be
	// known by. They differ only where one host can be more exact than the other.
	Key, Twin string
	// What names the shared thing in a message.
	What string
	// SameNode is set if hosts with this identity also have one Node.
	SameNode bool
}

// NodeKey returns the key of the identity that a Node gives its host. The cluster of a host with join is empty.
func NodeKey(namespace, cluster, node string) string {
	return fmt.Sprintf("node/%s/%s/%s", namespace, cluster, node)
}

// Identities returns what tells a host from all others.
func Identities(host *infrav1.PowerHost) []Identity {
	identities := []Identity{{Key: NodeKey(host.Namespace, host.Spec.ClusterName, host.NodeName()), What: "Node name", SameNode: true}}
	// A host with join may come to be in any Cluster of its namespace.
	anyCluster := func(joins bool) string { return fmt.Sprintf("name/%s/%s/%t", host.Namespace, host.NodeName(), joins) }
	joins := host.Spec.Join != nil
	identities = append(identities, Identity{Key: anyCluster(joins), Twin: anyCluster(!joins), What: "Node name", SameNode: true})
	power := host.Spec.Power
	if power.WakeOnLAN != nil {
		if mac, err := power.WakeOnLAN.MAC(); err == nil {
			// Namespaces may be sites whose virtual machines share MAC addresses, so
			// across them it takes the Node name too.
			identities = append(identities,
				Identity{Key: fmt.Sprintf("machine/%s/%s", mac, host.NodeName()), What: "MAC address and Node name", SameNode: true},
				Identity{Key: fmt.Sprintf("mac/%s/%s", host.Namespace, mac), What: "MAC address"})
		}
	}
	// A device that was copied from another host's manifest would switch that host off.
	device := func(method infrav1.PowerMethod, parts ...string) {
		identities = append(identities, Identity{Key: fmt.Sprintf("%s/%s/%q", method, host.Namespace, parts), What: "device in spec.power." + string(method)})
	}
	if power.Redfish != nil {
		if endpoint, system, err := redfish.Identity(*power.Redfish); err == nil {
			device(infrav1.MethodRedfish, endpoint, system)
			// A host that names no system means the only one there is.
			side := func(named bool) string { return fmt.Sprintf("bmc/%s/%s/%t", host.Namespace, endpoint, named) }
			identities = append(identities, Identity{Key: side(system != ""), Twin: side(system == ""), What: "device in spec.power.redfish"})
		}
	}
	if power.IPMI != nil {
		if endpoint, err := ipmi.Identity(*power.IPMI); err == nil {
			device(infrav1.MethodIPMI, endpoint)
		}
	}
	if robot := power.HetznerRobot; robot != nil {
		device(infrav1.MethodHetznerRobot, strconv.FormatInt(robot.ServerNumber, 10))
	}
	if power.HTTP != nil {
		for _, request := range []*infrav1.HTTPRequest{&power.HTTP.PowerOn, power.HTTP.Shutdown, power.HTTP.PowerOff} {
			if request != nil {
				device(infrav1.MethodHTTP, request.URL, request.Body, fmt.Sprint(request.Headers))
			}
		}
	}
	for i := range identities {
		identities[i].Twin = cmp.Or(identities[i].Twin, identities[i].Key)
	}
	return identities
}

// Precedes reports whether a keeps an identity that it shares with b. The older
// does, unless the other has a Machine: clusterctl move makes all hosts new.
func Precedes(a, b Host) bool {
	if a.Claimed() != b.Claimed() {
		return a.Claimed()
	}
	return cmp.Or(
		a.CreationTimestamp.Compare(b.CreationTimestamp.Time),
		cmp.Compare(a.Namespace, b.Namespace),
		cmp.Compare(a.Name, b.Name),
	) < 0
}

// SameBMC reports whether both methods are there, and lead to one address.
func SameBMC(byIPMI *infrav1.IPMI, byRedfish *infrav1.Redfish) bool {
	if byIPMI == nil || byRedfish == nil {
		return false
	}
	a, _ := ipmi.Identity(*byIPMI)
	b, _, _ := redfish.Identity(*byRedfish)
	a, _, _ = net.SplitHostPort(a)
	b, _, _ = net.SplitHostPort(b)
	return a != "" && a == b
}
