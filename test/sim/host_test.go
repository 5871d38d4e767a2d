package sim_test

import (
	"bytes"
	"errors"
	"net"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/crypto/ssh"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

const password = "open sesame"

func newHost(t *testing.T, options sim.Options) (*WithT, *sim.Host) {
	t.Helper()
	g := NewWithT(t)
	g.SetDefaultEventuallyTimeout(10 * time.Second)
	options.Name, options.Password = "host-1", password
	host, err := sim.New(options)
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(host.Close)
	return g, host
}

func start(g *WithT, host *sim.Host) {
	host.PressPowerButton()
	g.Eventually(host.State).Should(Equal(sim.Up))
}

func magicPacket(mac net.HardwareAddr, secureOn ...byte) []byte {
	return slices.Concat(bytes.Repeat([]byte{0xff}, 6), bytes.Repeat(mac, 16), secureOn)
}

// send returns once the host has counted the last of the packets, which must be valid.
func send(g *WithT, host *sim.Host, packets ...[]byte) {
	before := host.Stats().MagicPackets
	conn, err := net.DialUDP("udp4", nil, &net.UDPAddr{IP: net.ParseIP(host.Address()), Port: host.WakePort()})
	g.Expect(err).NotTo(HaveOccurred())
	for _, packet := range packets {
		g.Expect(conn.Write(packet)).To(Equal(len(packet)))
	}
	g.Expect(conn.Close()).To(Succeed())
	g.Eventually(host.Stats).Should(HaveField("MagicPackets", BeNumerically(">", before)))
}

func run(host *sim.Host, user, command string) (string, error) {
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(host.HostKey()))
	if err != nil {
		return "", err
	}
	client, err := ssh.Dial("tcp", net.JoinHostPort(host.Address(), strconv.Itoa(host.SSHPort())), &ssh.ClientConfig{
		User:              user,
		Auth:              []ssh.AuthMethod{ssh.Password(password)},
		HostKeyCallback:   ssh.FixedHostKey(key),
		HostKeyAlgorithms: []string{key.Type()},
	})
	if err != nil {
		return "", err
	}
	defer func() { _ = client.Close() }()
	session, err := client.NewSession()
	if err != nil {
		return "", err
	}
	output, err := session.CombinedOutput(command)
	return string(output), err
}

func TestOnlyItsOwnMagicPacketCounts(t *testing.T) {
	g, host := newHost(t, sim.Options{SecureOn: []byte{1, 2, 3, 4}})
	send(g, host,
		magicPacket(net.HardwareAddr{2, 0, 0, 0, 0, 0}, 1, 2, 3, 4),
		magicPacket(host.MAC()),
		magicPacket(host.MAC(), 4, 3, 2, 1),
		magicPacket(host.MAC(), 1, 2, 3, 4)[1:],
		magicPacket(host.MAC(), 1, 2, 3, 4))
	g.Eventually(host.State).Should(Equal(sim.Up))
	g.Expect(host.Stats()).To(Equal(sim.Stats{Boots: 1, MagicPackets: 1}))
}

func TestDeadHostIgnoresMagicPackets(t *testing.T) {
	g, host := newHost(t, sim.Options{})
	host.SetFaults(sim.Faults{IgnoreWake: true})
	send(g, host, magicPacket(host.MAC()))
	g.Expect(host.State()).To(Equal(sim.Off))
}

func TestPacketsAreLostDuringShutdown(t *testing.T) {
	g, host := newHost(t, sim.Options{ShutdownTime: time.Second})
	start(g, host)
	g.Expect(run(host, "root", "poweroff")).To(BeEmpty())
	send(g, host, magicPacket(host.MAC()))
	g.Eventually(host.State).Should(Equal(sim.Off))
	g.Expect(host.Stats().Boots).To(Equal(1))
}

func TestSSHAnswersOnlyWhileUpAndEachBootHasItsOwnID(t *testing.T) {
	const command = "cat /proc/sys/kernel/random/boot_id"
	g, host := newHost(t, sim.Options{})
	g.Expect(run(host, "root", command)).Error().To(MatchError(syscall.ECONNREFUSED))
	start(g, host)
	first := host.BootID()
	g.Expect(run(host, "root", command)).To(Equal(first + "\n"))

	host.Reboot()
	g.Eventually(host.State).Should(Equal(sim.Up))
	g.Expect(run(host, "root", command)).To(And(HaveLen(37), Not(HavePrefix(first))))

	host.PullPlug()
	g.Expect(run(host, "root", command)).Error().To(MatchError(syscall.ECONNREFUSED))
}

func TestPullingThePlugEndsABoot(t *testing.T) {
	g, host := newHost(t, sim.Options{BootTime: 20 * time.Millisecond})
	host.PressPowerButton()
	host.PullPlug()
	g.Consistently(host.State).Should(Equal(sim.Off))
}

func TestCommandsActAsOnARealHost(t *testing.T) {
	const noStatus = -1
	for name, tc := range map[string]struct {
		user, command     string
		faults            sim.Faults
		status, shutdowns int
		state             sim.State
	}{
		"root":             {"root", "systemctl poweroff", sim.Faults{}, 0, 1, sim.ShuttingDown},
		"sudo":             {"ops", "sudo -n poweroff", sim.Faults{}, 0, 1, sim.ShuttingDown},
		"no privilege":     {"ops", "systemctl poweroff", sim.Faults{}, 1, 0, sim.Up},
		"sudo password":    {"ops", "sudo -n poweroff", sim.Faults{SudoNeedsPassword: true}, 1, 0, sim.Up},
		"unknown command":  {"root", "uptime", sim.Faults{}, 127, 0, sim.Up},
		"ignored shutdown": {"root", "poweroff", sim.Faults{IgnoreShutdown: true}, 0, 1, sim.Up},
		"dropped":          {"root", "poweroff", sim.Faults{DropOnShutdown: true}, noStatus, 1, sim.ShuttingDown},
		"arming a bridge":  {"root", "ethtool -s br0 wol g", sim.Faults{}, 75, 0, sim.Up},
	} {
		t.Run(name, func(t *testing.T) {
			g, host := newHost(t, sim.Options{User: tc.user, ShutdownTime: time.Hour})
			host.SetFaults(tc.faults)
			start(g, host)

			status := 0
			_, err := run(host, tc.user, tc.command)
			if exit, ok := errors.AsType[*ssh.ExitError](err); ok {
				status = exit.ExitStatus()
			} else if err != nil {
				status = noStatus
			}
			g.Expect(status).To(Equal(tc.status))
			g.Expect(host.State()).To(Equal(tc.state))
			g.Expect(host.Stats()).To(Equal(sim.Stats{Boots: 1, Logins: 1, Sessions: 1, Shutdowns: tc.shutdowns, Commands: []string{tc.command}}))
		})
	}
}

func TestDisarmedCardWakesOnlyIfArmedDuringTheLastBoot(t *testing.T) {
	g, host := newHost(t, sim.Options{})
	host.SetFaults(sim.Faults{WakeDisarmsOnBoot: true})
	start(g, host)
	g.Expect(run(host, "root", "ethtool -s eth0 wol g")).To(BeEmpty())
	host.PullPlug()
	send(g, host, magicPacket(host.MAC()))
	g.Eventually(host.State).Should(Equal(sim.Up))

	host.PullPlug()
	send(g, host, magicPacket(host.MAC()))
	g.Expect(host.State()).To(Equal(sim.Off))
}
