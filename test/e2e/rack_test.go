//go:build e2e && linux

package e2e

import (
	"bytes"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/sys/unix"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/e2e/rack"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/e2e/sandbox"
)

// The other tests prove nothing unless the rack behaves like hardware, and must not run unless it is harmless.
func TestRackBehavesLikeHardware(t *testing.T) {
	sandbox.Run(t, func(box sandbox.Sandbox) {
		r := rack.New(t, box)
		cluster := r.StartCluster(rack.ClusterOptions{Name: "home", Timing: rack.BriskTiming})
		host := cluster.AddHosts(rack.HostOptions{Name: "host-1"})[0]
		shell := cluster.Workstation.With("KEY="+r.SSHKeyFile, "ADDRESS="+host.Address)
		ssh := func(command string) string {
			return strings.TrimSpace(shell.With("COMMAND=" + command).Run(
				`ssh -F none -o UserKnownHostsFile=known_hosts -o StrictHostKeyChecking=accept-new -i "$KEY" "root@$ADDRESS" "$COMMAND"`))
		}

		confined := t.Run("a host cannot reach the real machine's power or kernel settings", func(t *testing.T) {
			g := NewWithT(t)
			for _, program := range []string{"systemctl", "poweroff", "halt", "reboot", "shutdown"} {
				g.Expect(ssh("readlink -f $(command -v " + program + ")")).To(Equal("/opt/lab/power"))
			}
			bounding, err := strconv.ParseUint(ssh("grep CapBnd /proc/self/status | cut -f2"), 16, 64)
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(bounding & (1 << unix.CAP_SYS_BOOT)).To(BeZero())
			g.Expect(ssh("for path in /sys/power/* /run/systemd /run/dbus /run/initctl; do test ! -e $path || echo $path; done")).To(BeEmpty())
			g.Expect(ssh("find /proc/sys/vm /proc/sys/kernel /proc/sysrq-trigger -writable 2>/dev/null || true")).To(BeEmpty())
			g.Expect(shell.Run("ip route show default")).To(BeEmpty())
		})
		if !confined {
			return
		}

		t.Run("baseline is the default Pod Security level", func(t *testing.T) {
			NewWithT(t).Expect(shell.Try(`kubectl run probe --image=none --dry-run=server --overrides='{"spec":{"hostNetwork":true}}'`)).
				Error().To(MatchError(ContainSubstring(`violates PodSecurity "baseline`)))
		})

		t.Run("a host is silent while off and boots afresh on a broadcast", func(t *testing.T) {
			g := NewWithT(t)
			firstBoot := host.BootID()
			g.Expect(ssh("cat /proc/sys/kernel/random/boot_id")).To(Equal(firstBoot))
			ssh("ethtool -s eth0 wol g && systemctl poweroff")
			g.Eventually(host.IsOn, patience).Should(BeFalse())
			g.Expect((&net.Dialer{Timeout: 2 * time.Second}).DialContext(t.Context(), "tcp", net.JoinHostPort(host.Address, "22"))).
				Error().To(Or(MatchError(os.IsTimeout, "a timeout"), MatchError(syscall.EHOSTUNREACH)))

			broadcastMagicPacket(t, host.MAC)
			cluster.AwaitReady(host)
			g.Expect(ssh("cat /proc/sys/kernel/random/boot_id")).To(And(Equal(host.BootID()), Not(Equal(firstBoot))))
		})

		t.Run("a host notices a shutdown under a workload, and a card that was not armed stays off", func(t *testing.T) {
			g := NewWithT(t)
			shell.Run("kubectl run busy --image=" + rack.WorkloadImageName + " && kubectl wait --for=condition=Ready --timeout=3m pod/busy")
			ssh("poweroff")
			g.Eventually(host.IsOn, patience).Should(BeFalse())

			heard := host.MagicPackets()
			broadcastMagicPacket(t, host.MAC)
			g.Eventually(host.MagicPackets, patience).Should(Equal(heard + 1))
			g.Expect(host.History()).To(HaveExactElements(rack.SwitchedOn, rack.ShutDown, rack.Woken, rack.ShutDownBusy))
		})
	})
}

func broadcastMagicPacket(t *testing.T, mac net.HardwareAddr) {
	t.Helper()
	g := NewWithT(t)
	conn, err := net.DialUDP("udp4", nil, &net.UDPAddr{IP: net.IPv4(192, 0, 2, 255), Port: 9})
	g.Expect(err).NotTo(HaveOccurred())
	defer conn.Close()
	g.Expect(conn.Write(slices.Concat(bytes.Repeat([]byte{0xff}, 6), bytes.Repeat(mac, 16)))).Error().NotTo(HaveOccurred())
}
