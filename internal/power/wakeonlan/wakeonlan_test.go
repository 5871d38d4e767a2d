package wakeonlan

import (
	"context"
	"fmt"
	"net"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

func newHost(t *testing.T, secureOn []byte) (*sim.Host, Config) {
	t.Helper()
	host, err := sim.New(sim.Options{SecureOn: secureOn})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(host.Close)
	return host, Config{MAC: host.MAC(), Addresses: []string{host.Address()}, Port: host.WakePort(), SecureOn: secureOn}
}

func TestMagicPacketWakesTheHost(t *testing.T) {
	for name, tc := range map[string]struct {
		secureOn []byte
		explicit bool
	}{
		"route worked out":   {},
		"route given":        {explicit: true},
		"six-byte SecureOn":  {secureOn: []byte{1, 2, 3, 4, 5, 6}},
		"four-byte SecureOn": {secureOn: []byte{1, 2, 3, 4}},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			host, config := newHost(t, tc.secureOn)
			if tc.explicit {
				config.Addresses, config.BroadcastAddress, config.Interface = nil, host.Address(), "lo"
			}
			g.Expect(New(config).Wake(t.Context())).To(HaveField("Detail", fmt.Sprintf("%s:%d from lo", host.Address(), host.WakePort())))
			g.Eventually(host.State, "10s").Should(Equal(sim.Up))
		})
	}
}

func TestMagicPacketTravelsOverIPv6(t *testing.T) {
	g := NewWithT(t)
	conn, err := net.ListenUDP("udp6", &net.UDPAddr{IP: net.IPv6loopback})
	if err != nil {
		t.Skipf("no IPv6 loopback: %v", err)
	}
	defer conn.Close()
	g.Expect(conn.SetDeadline(time.Now().Add(10 * time.Second))).To(Succeed())

	config := Config{MAC: net.HardwareAddr{2, 0, 0, 0, 0, 1}, BroadcastAddress: "::1", Port: conn.LocalAddr().(*net.UDPAddr).Port}
	g.Expect(New(config).Wake(t.Context())).To(HaveField("Detail", HavePrefix("[::1]:")))
	g.Expect(conn.Read(make([]byte, 200))).To(Equal(102))
}

func TestCancelledWakeSendsNothing(t *testing.T) {
	g := NewWithT(t)
	host, config := newHost(t, nil)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	g.Expect(New(config).Wake(ctx)).Error().To(HaveField("Reason", infrav1.WakeFailedReason))
	g.Consistently(host.Stats).Should(BeZero())
}

func TestMalformedMACIsAFault(t *testing.T) {
	_, config := newHost(t, nil)
	config.MAC = config.MAC[:5]
	NewWithT(t).Expect(New(config).Wake(t.Context())).Error().To(HaveField("Message", ContainSubstring("macAddress")))
}
