package node

import (
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// reports is false of a name: it follows its host to a new address.
func reports(addresses []corev1.NodeAddress, address string) bool {
	wanted, err := netip.ParseAddr(address)
	return err == nil && slices.ContainsFunc(addresses, func(reported corev1.NodeAddress) bool {
		ip, _ := netip.ParseAddr(reported.Address)
		return ip == wanted
	})
}

// DoubtAddress says why a host's spec.address seems to be another machine's, if it does.
// A kubelet need not report every address of its host, so that alone is no sign.
func DoubtAddress(host *infrav1.PowerHost, remembered *infrav1.RememberedNode, nodes []corev1.Node) power.AddressDoubt {
	address := host.Spec.Address
	if remembered == nil || reports(remembered.Addresses, address) {
		return power.AddressDoubt{}
	}
	for i := range nodes {
		if other := &nodes[i]; other.Name != host.NodeName() && reports(other.Status.Addresses, address) {
			return power.AddressDoubt{Certain: true, Why: fmt.Sprintf("Node %s reports the address %s, and Node %s does not", other.Name, address, host.NodeName())}
		}
	}
	if remembered.FormerAddress == address {
		return power.AddressDoubt{Why: fmt.Sprintf("Node %s used to report the address %s, and no longer does", host.NodeName(), address)}
	}
	return power.AddressDoubt{}
}
