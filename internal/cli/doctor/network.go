package doctor

import (
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/cluster-api/util"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

func relayed(host survey.Host) bool {
	return host.Spec.Power.WakeOnLAN != nil && host.Spec.Power.WakeOnLAN.Relay != nil
}

// lostPacket returns how bad it is that a host's magic packet does not arrive.
func lostPacket(host survey.Host) severity {
	p := host.Spec.Power
	// A BMC or a plug does not resume a suspended host.
	starts := host.Spec.SleepState != infrav1.SleepSuspend && (p.Redfish != nil || p.IPMI != nil || p.HTTP != nil)
	if starts || p.HetznerRobot != nil || (p.HTTP != nil && !p.HasPlug()) || p.Job.Does(infrav1.JobWake) {
		return warning
	}
	return failed
}

func checkManagerNetwork(s *snapshot) []finding {
	var findings []finding
	for _, host := range s.Hosts {
		packet := host.Spec.Power.WakeOnLAN
		if packet == nil || relayed(host) {
			continue
		}
		managers := s.managers(host.Namespace)
		if len(managers) == 0 {
			findings = append(findings, s.unseen("the provider's manager"))
		}
		for _, manager := range managers {
			o := named(deploymentKind, manager)
			to, err := netip.ParseAddr(packet.BroadcastAddress)
			switch {
			case manager.Spec.Template.Spec.HostNetwork:
			case err == nil && to.IsGlobalUnicast():
				findings = append(findings, hostObject(host).
					unchecked("The manager is on the pod network, so the magic packet to %s arrives only if its Node and each router forward it.", to).
					fix("Try it on one host with kubectl powerhost test. If that fails, put the manager on the host network."))
			default:
				findings = append(findings, hostObject(host).
					finding(lostPacket(host), "Its magic packet is a broadcast, which does not leave the pod network that %s is on.", o).
					fix("Put the manager on the host network, or give the host a relay. To make it last, install without POWERHOST_HOST_NETWORK=false, or with the chart's hostNetwork=true.").
					run(o.patch(`{"spec":{"template":{"spec":{"hostNetwork":true}}}}`)))
			}
		}
	}
	return findings
}

func checkRelays(s *snapshot) []finding {
	var findings []finding
	for _, c := range s.clusters {
		for _, host := range s.hostsOf(c) {
			if !relayed(host) {
				continue
			}
			if err := c.workload.nodes.err; err != nil {
				findings = append(findings, c.object().unread("Its Nodes", err))
				continue
			}
			selector := labels.SelectorFromValidatedSet(host.Spec.Power.WakeOnLAN.Relay.NodeSelector)
			if !slices.ContainsFunc(c.workload.nodes.value, func(node corev1.Node) bool {
				// The last relay of a LAN stays awake, and so needs none.
				return selector.Matches(labels.Set(node.Labels)) && util.IsNodeReady(&node)
			}) {
				findings = append(findings, hostObject(host).finding(lostPacket(host), "No Ready Node has the labels %s, so nothing can relay its magic packet.", selector).
					fix("Label a Node on the host's LAN that stays awake, start one by hand, or correct wakeOnLAN.relay.nodeSelector."))
			}
		}
	}
	return findings
}
