package agent

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/wakeonlan"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

func TestWakeSendsSeveralPacketsWithThePassword(t *testing.T) {
	g := NewWithT(t)
	host, err := sim.New(sim.Options{SecureOn: []byte{1, 2, 3, 4}})
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(host.Close)
	args := WakeArgs(wakeonlan.Config{MAC: host.MAC(), Addresses: []string{host.Address()}, Port: host.WakePort()})

	ctx, cancel := context.WithTimeout(t.Context(), packetInterval+time.Second)
	defer cancel()
	g.Expect(Run(ctx, Host{}, args[1:], "01020304")).To(And(HaveField("Reason", ""), HaveField("Detail", HaveSuffix("from lo"))))
	g.Eventually(host.Stats).Should(And(HaveField("MagicPackets", 2), HaveField("Boots", 1)))
}

func TestWakeArgumentsCarryAllButThePassword(t *testing.T) {
	packet := wakeonlan.Config{MAC: mac, Addresses: []string{"a,b", "::1"}, BroadcastAddress: "127.0.0.1", Port: 7, Interface: "--port=1", Relayed: true}
	secret := packet
	secret.SecureOn = []byte{1, 2, 3, 4}
	NewWithT(t).Expect(parseWake(WakeArgs(secret)[2:])).To(Equal(packet))
}

func TestRelayWithoutAWayBlamesItselfAndNotTheManager(t *testing.T) {
	args := WakeArgs(wakeonlan.Config{MAC: mac, BroadcastAddress: "127.0.0.1", Interface: "missing0"})
	NewWithT(t).Expect(Run(t.Context(), Host{}, args[1:], "")).To(failWith(infrav1.WakeFailedReason, "on the relay.*nodeSelector"))
}
