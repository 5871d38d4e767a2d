package agent

import (
	"context"
	"net"
	"strconv"
	"time"

	"github.com/spf13/pflag"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/wakeonlan"
)

const (
	// Nothing acknowledges a packet, and the next pod is seconds away.
	packets        = 4
	packetInterval = 2 * time.Second
)

// WakeArgs are the arguments that have the agent send this packet. They leave out SecureOn.
func WakeArgs(packet wakeonlan.Config) []string {
	args := []string{Subcommand, "wake", "--mac=" + packet.MAC.String()}
	for _, address := range packet.Addresses {
		args = append(args, "--address="+address)
	}
	if packet.BroadcastAddress != "" {
		args = append(args, "--broadcast-address="+packet.BroadcastAddress)
	}
	if packet.Port != 0 {
		args = append(args, "--port="+strconv.Itoa(packet.Port))
	}
	if packet.Interface != "" {
		args = append(args, "--interface="+packet.Interface)
	}
	return args
}

func parseWake(args []string) (wakeonlan.Config, error) {
	packet := wakeonlan.Config{Relayed: true}
	var mac string
	err := parseFlags(args, func(flags *pflag.FlagSet) {
		flags.StringVar(&mac, "mac", "", "")
		flags.StringArrayVar(&packet.Addresses, "address", nil, "")
		flags.StringVar(&packet.BroadcastAddress, "broadcast-address", "", "")
		flags.IntVar(&packet.Port, "port", 0, "")
		flags.StringVar(&packet.Interface, "interface", "", "")
	})
	if err == nil {
		packet.MAC, err = net.ParseMAC(mac)
	}
	return packet, err
}

// wake succeeds if the first packet leaves: the rest only make up for losses.
func wake(ctx context.Context, waker power.Waker, interval time.Duration) (power.Report, error) {
	report, err := waker.Wake(ctx)
	if err != nil {
		return power.Report{}, err
	}
	for range packets - 1 {
		select {
		case <-ctx.Done():
			return report, nil
		case <-time.After(interval):
			_, _ = waker.Wake(ctx)
		}
	}
	return report, nil
}
