package fleet

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// NeedsRelay reports whether only a relay can wake the host.
func NeedsRelay(host *infrav1.PowerHost) bool {
	p := host.Spec.Power
	if p.WakeOnLAN == nil || p.WakeOnLAN.Relay == nil || p.HetznerRobot != nil || p.Job.Does(infrav1.JobWake) || (p.HTTP != nil && !p.HasPlug()) {
		return false
	}
	// Neither a BMC nor a plug resumes a suspended host.
	return host.Spec.SleepState == infrav1.SleepSuspend || (p.Redfish == nil && p.IPMI == nil && p.HTTP == nil)
}

// Relays reports whether a Node with these labels could relay for a host that needs that.
func Relays(node labels.Set, host *infrav1.PowerHost) bool {
	return labels.ValidatedSetSelector(host.Spec.Power.WakeOnLAN.Relay.NodeSelector).Matches(node)
}

// LastRelayOf names a host among needy that could not be woken if the host
// named leaving, whose Node has these labels, went to sleep. It may be that host
// itself. Staying are the labels of the other Nodes that are awake and not on
// their way to sleep. A needy host that is awake counts too: it may go dark,
// and would otherwise have to stay awake in the relay's place.
func LastRelayOf(leaving string, node labels.Set, needy []*infrav1.PowerHost, staying []labels.Set) string {
	var stranded []string
	for _, host := range needy {
		concerned := host.Name == leaving || Relays(node, host)
		if concerned && !slices.ContainsFunc(staying, func(other labels.Set) bool { return Relays(other, host) }) {
			stranded = append(stranded, host.Name)
		}
	}
	if len(stranded) == 0 {
		return ""
	}
	return slices.Min(stranded)
}
