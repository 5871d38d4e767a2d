package agent

import (
	"fmt"
	"net"
	"net/netip"

	"github.com/spf13/pflag"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/hostcmd"
)

// InspectArgs are the arguments that have the agent report the card that carries
// address. Its pod needs the host's network, and CAP_NET_ADMIN to read the setting.
func InspectArgs(address netip.Addr) []string {
	return []string{Subcommand, "inspect", "--address=" + address.String()}
}

func inspect(host Host, args []string) (*hostcmd.Card, error) {
	var address netip.Addr
	if err := parseFlags(args, func(flags *pflag.FlagSet) { flags.TextVar(&address, "address", netip.Addr{}, "") }); err != nil {
		return nil, err
	}
	holders, err := holdersOf(address)
	if err != nil {
		return nil, power.Faultf(infrav1.PodFailedReason, "the host's interfaces cannot be listed: %v", err)
	}
	card, err := hostcmd.FindCard(host.list(hostcmd.LinkFiles), holders, host.WakeOn)
	if err != nil {
		return nil, power.Faultf(infrav1.NotSupportedReason, "%v", err)
	}
	return &card, nil
}

func holdersOf(address netip.Addr) ([]string, error) {
	interfaces, err := net.Interfaces()
	if err != nil {
		return nil, err
	}
	var holders []string
	for _, candidate := range interfaces {
		addresses, err := candidate.Addrs()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", candidate.Name, err)
		}
		for _, held := range addresses {
			if network, ok := held.(*net.IPNet); ok && network.IP.Equal(address.AsSlice()) {
				holders = append(holders, candidate.Name)
			}
		}
	}
	return holders, nil
}
