package ipmibmc

import (
	"net"
	"os/exec"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/chassis"
)

func TestIPMIToolSwitchesTheChassis(t *testing.T) {
	g := NewWithT(t)
	machine := &chassis.Bare{}
	const password = "all-16-$of-them."
	bmc := Start(t, Options{Chassis: machine, Username: "operator", Password: password})
	host, port, err := net.SplitHostPort(bmc.Address())
	g.Expect(err).NotTo(HaveOccurred())

	for _, step := range []struct{ command, state string }{{"on", "on"}, {"soft", "off"}, {"on", "on"}, {"off", "off"}} {
		out, err := exec.CommandContext(t.Context(), "ipmitool", "-I", "lanplus", "-C", "3", "-L", "OPERATOR",
			"-H", host, "-p", port, "-U", "operator", "-P", password, "chassis", "power", step.command).CombinedOutput()
		g.Expect(err).NotTo(HaveOccurred(), string(out))
		g.Expect(bmc.PowerByIPMITool()).To(Equal(step.state))
	}
	g.Expect(machine.Actions()).To(Equal([]chassis.Action{chassis.PowerOn, chassis.SoftOff, chassis.PowerOn, chassis.CutPower}))
	g.Expect(bmc.LoginAttempts()).To(Equal(4))
	g.Expect(bmc.OpenSessions()).To(BeZero())
}

func TestSimulatorEndsWithItsTest(t *testing.T) {
	requirePrograms(t)
	var port int
	t.Run("with a BMC", func(t *testing.T) {
		port = Start(t, Options{Chassis: &chassis.Bare{}, Username: "operator", Password: "secret"}).port
	})
	conn, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	_ = conn.Close()
}
