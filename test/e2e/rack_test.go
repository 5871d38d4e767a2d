//go:build e2e && linux

package e2e

import (
	"net"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/sys/unix"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/e2e/rack"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/e2e/sandbox"
)

const privilegedPod = `apiVersion: v1
kind: Pod
metadata: {name: privileged}
spec:
  nodeName: host-1
  hostPID: true
  containers:
  - name: workload
    image: ` + rack.WorkloadImageName + `
    securityContext: {privileged: true, runAsUser: 0}
`

// The other tests prove nothing unless the rack behaves like hardware, and must not run unless it is harmless.
func TestRackBehavesLikeHardware(t *testing.T) {
	skipIfShort(t)
	sandbox.Run(t, func(box sandbox.Sandbox) {
		r := rack.New(t, box)
		cluster := r.StartCluster(rack.ClusterOptions{Name: "home", Timing: rack.BriskTiming})
		hosts := cluster.AddHosts(rack.HostOptions{Name: "host-1"}, rack.HostOptions{Name: "far-1", LAN: rack.FarLAN, BMC: true})
		host, far := hosts[0], hosts[1]
		shell, ssh := cluster.Workstation, host.SSH

		confined := t.Run("a host cannot reach the real machine's power or kernel settings", func(t *testing.T) {
			g := NewWithT(t)
			for _, program := range []string{"systemctl", "poweroff", "halt", "reboot", "shutdown"} {
				g.Expect(ssh("readlink -f $(command -v " + program + ")")).To(Equal("/opt/lab/power"))
			}
			g.Expect(mayHave(g, host, "/proc/self", unix.CAP_SYS_BOOT)).To(BeFalse())
			g.Expect(ssh("for path in /sys/power/* /run/systemd /run/dbus /run/initctl; do test ! -e $path || echo $path; done")).To(BeEmpty())
			g.Expect(ssh("find /proc/sys/vm /proc/sys/kernel /proc/sysrq-trigger -writable 2>/dev/null || true")).To(BeEmpty())
			g.Expect(shell.Run("ip route show default")).To(BeEmpty())
		})
		confined = confined && t.Run("nor can a privileged pod that shares its host's processes", func(t *testing.T) {
			g := NewWithT(t)
			shell.With("POD=" + privilegedPod).Run(`kubectl -n kube-system create -f - <<<"$POD"
				kubectl -n kube-system wait --for=condition=Ready --timeout=3m pod/privileged`)
			pod := workloadProcess(host)
			g.Expect(mayHave(g, host, pod, unix.CAP_SYS_ADMIN)).To(BeTrue(), "The pod is not privileged.")
			g.Expect(mayHave(g, host, pod, unix.CAP_SYS_BOOT)).To(BeFalse())

			// These paths lead through the pod's own mounts, so they show what it sees.
			root, hostRoot := pod+"/root", pod+"/root/proc/1/root"
			g.Expect(ssh("stat -Lc %d:%i " + hostRoot)).To(Equal(ssh("stat -c %d:%i /")))
			g.Expect(ssh("cat " + hostRoot + "/proc/sys/kernel/random/boot_id")).To(Equal(host.BootID()))
			for _, program := range []string{"systemctl", "poweroff"} {
				// The agent searches the PATH of process 1 first.
				g.Expect(ssh(`env "$(grep -z ^PATH= ` + hostRoot + `/proc/1/environ | tr -d '\0')" chroot ` + hostRoot +
					" sh -c 'readlink -f $(command -v " + program + ")'")).To(Equal("/opt/lab/power"))
			}
			for _, dir := range []string{root, hostRoot} {
				g.Expect(ssh("cd "+dir+" && test -d sys/kernel && test -d proc/sys/vm && { "+
					"find sys/power -mindepth 1; find sys/kernel/mm proc/sys/vm proc/sys/kernel proc/sysrq-trigger -writable; true; } 2>/dev/null")).To(BeEmpty(), dir)
			}
			shell.Run("kubectl -n kube-system delete pod/privileged")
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
			expectSilent(t, host)

			broadcastMagicPacket(t, rack.NearLAN, host)
			cluster.AwaitReady(host)
			g.Expect(ssh("cat /proc/sys/kernel/random/boot_id")).To(And(Equal(host.BootID()), Not(Equal(firstBoot))))
		})

		t.Run("a suspended host is frozen and silent, and only a broadcast on its own LAN resumes it", func(t *testing.T) {
			g := NewWithT(t)
			boot := far.BootID()
			far.SSH("while sleep 0.1; do echo; done >>/var/log/ticks 2>&1 &")
			ticks := func() ([]byte, error) { return os.ReadFile(filepath.Join(r.LogDir, far.Name, "ticks")) }
			far.SSH("ethtool -s eth0 wol g && systemctl suspend")
			g.Eventually(far.IsOn).Should(BeFalse())
			expectSilent(t, far)
			frozen, err := ticks()
			g.Expect(err).NotTo(HaveOccurred())
			expectOutOfEarshot(g, host, far)
			g.Expect(ticks()).To(Equal(frozen))

			broadcastMagicPacket(t, rack.FarLAN, far)
			g.Eventually(ticks).ShouldNot(Equal(frozen))
			g.Expect(far.SSH("cat /proc/sys/kernel/random/boot_id")).To(Equal(boot))
			g.Expect(far.Commands()).To(HaveExactElements("systemctl suspend"))
			g.Expect(far.History()).To(HaveExactElements(rack.SwitchedOn, rack.Suspended, rack.Resumed))
		})

		t.Run("ipmitool switches a host through its BMC", func(t *testing.T) {
			g := NewWithT(t)
			power := func(command string) string {
				return shell.With("BMC="+far.BMCAddress, "BMC_USER="+rack.BMCUsername, "IPMI_PASSWORD="+rack.BMCPassword).
					Run(`ipmitool -I lanplus -C 3 -L OPERATOR -H "$BMC" -U "$BMC_USER" -E chassis power ` + command)
			}
			before := len(far.History())
			power("soft")
			g.Eventually(power).WithArguments("status").Should(ContainSubstring("is off"))
			power("on")
			cluster.AwaitReady(far)
			g.Expect(power("status")).To(ContainSubstring("is on"))
			power("off")
			g.Eventually(far.IsOn).Should(BeFalse())
			g.Expect(far.History()[before:]).To(HaveExactElements(rack.ShutDown, rack.StartedByBMC, rack.LostPower))
		})

		t.Run("a host notices a shutdown under a workload, and a card that was not armed stays off", func(t *testing.T) {
			g := NewWithT(t)
			shell.Run("kubectl run busy --image=" + rack.WorkloadImageName + ` --overrides='{"spec":{"nodeName":"host-1"}}'`)
			shell.Run("kubectl wait --for=condition=Ready --timeout=3m pod/busy")
			ssh("poweroff")
			g.Eventually(host.IsOn, patience).Should(BeFalse())

			heard := host.MagicPackets()
			g.Expect(cluster.ControlPlane.Send(rack.NearLAN.Broadcast(), rack.MagicPacket(host.MAC))).To(Succeed())
			g.Eventually(host.MagicPackets, patience).Should(Equal(heard + 1))
			g.Expect(host.History()).To(HaveExactElements(rack.SwitchedOn, rack.ShutDown, rack.Woken, rack.ShutDownBusy))
		})
	})
}

// workloadProcess is the directory in the host's /proc of the one workload that runs there.
func workloadProcess(host *rack.Host) string {
	return host.SSH(`dirname "$(grep -slx workload /proc/[0-9]*/comm)"`)
}

// mayHave reports whether a capability is in the bounding set of a process, given by its directory in /proc.
func mayHave(g Gomega, host *rack.Host, process string, capability int) bool {
	bounding, err := strconv.ParseUint(host.SSH("grep CapBnd "+process+"/status | cut -f2"), 16, 64)
	g.Expect(err).NotTo(HaveOccurred())
	return bounding&(1<<capability) != 0
}

func expectSilent(t *testing.T, host *rack.Host) {
	t.Helper()
	NewWithT(t).Expect((&net.Dialer{Timeout: 2 * time.Second}).DialContext(t.Context(), "tcp", net.JoinHostPort(host.Address, "22"))).
		Error().To(Or(MatchError(os.IsTimeout, "a timeout"), MatchError(syscall.EHOSTUNREACH)))
}

// expectOutOfEarshot has a host of the near LAN try every way to send a magic packet to one of the far LAN.
func expectOutOfEarshot(g Gomega, near, far *rack.Host) {
	heard := far.MagicPackets()
	for _, to := range []string{rack.NearLAN.Broadcast(), rack.FarLAN.Broadcast(), net.IPv4bcast.String(), far.Address} {
		g.Expect(near.Send(to, rack.MagicPacket(far.MAC))).To(Succeed())
	}
	g.Consistently(far.MagicPackets, 2*time.Second).Should(Equal(heard))
}

// broadcastMagicPacket sends from the router, which is on both LANs.
func broadcastMagicPacket(t *testing.T, lan rack.LAN, host *rack.Host) {
	t.Helper()
	g := NewWithT(t)
	conn, err := net.DialUDP("udp4", nil, &net.UDPAddr{IP: net.ParseIP(lan.Broadcast()), Port: 9})
	g.Expect(err).NotTo(HaveOccurred())
	defer conn.Close()
	g.Expect(conn.Write(rack.MagicPacket(host.MAC))).Error().NotTo(HaveOccurred())
}
