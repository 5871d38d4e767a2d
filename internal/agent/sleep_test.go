package agent

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

const bootID = "11111111-2222-3333-4444-555555555555"

var mac = net.HardwareAddr{2, 0, 0, 0, 0, 0xab}

// machine is a host in a temporary directory, whose programs only answer.
type machine struct {
	*WithT
	root     string
	programs map[string]Exit
	ran      []string
	onRun    func()
	slept    time.Duration
	attempts int
}

func newMachine(t *testing.T) *machine {
	t.Helper()
	m := &machine{WithT: NewWithT(t), root: t.TempDir(), onRun: func() {}, programs: map[string]Exit{
		"/usr/bin/systemctl": {}, "/usr/sbin/ethtool": {}, "/sbin/poweroff": {},
	}}
	m.write(bootIDFile, bootID+"\n")
	m.write("/sys/class/net/br0/address", mac.String()+"\n")
	m.write("/sys/class/net/eno1/address", mac.String()+"\n")
	m.write("/sys/class/net/eno1/device/uevent", "DRIVER=igb\nPCI_CLASS=20000\n")
	return m
}

func (m *machine) write(name, content string) {
	path := filepath.Join(m.root, name)
	m.Expect(os.MkdirAll(filepath.Dir(path), 0o700)).To(Succeed())
	m.Expect(os.WriteFile(path, []byte(content), 0o600)).To(Succeed())
}

func (m *machine) host() Host {
	return Host{Root: m.root, Slept: func() time.Duration { return m.slept },
		Exec: func(ctx context.Context, program string, args, _ []string) (Exit, error) {
			exit, installed := m.programs[program]
			if !installed {
				return Exit{}, os.ErrNotExist
			}
			if ctx.Err() != nil {
				return Exit{}, ctx.Err()
			}
			m.ran = append(m.ran, strings.Join(append([]string{program}, args...), " "))
			m.onRun()
			return exit, nil
		}}
}

func (m *machine) order(state infrav1.SleepState) SleepOrder {
	m.attempts++
	return SleepOrder{BootID: bootID, Attempt: fmt.Sprint("attempt-", m.attempts), State: state, Issued: time.Now(), Expires: time.Now().Add(time.Minute)}
}

// obey has a context that has ended, as it has once the pod is being deleted.
func (m *machine) obey(order SleepOrder, secureOn string) Result {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	result, ok := ParseResult(string(Run(ctx, m.host(), order.Args()[1:], secureOn).Encode()))
	m.Expect(ok).To(BeTrue())
	return result
}

func failWith(reason, pattern string) types.GomegaMatcher {
	return And(HaveField("Reason", reason), HaveField("Message", MatchRegexp(pattern)))
}

func TestSleepArmsTheCardAndRunsTheHostsSystemctl(t *testing.T) {
	for _, state := range []infrav1.SleepState{infrav1.SleepPowerOff, infrav1.SleepSuspend, infrav1.SleepHibernate} {
		m := newMachine(t)
		order := m.order(state)
		order.ArmMAC = mac
		m.Expect(m.obey(order, "deadbeef0001")).To(BeZero())
		m.Expect(m.ran).To(HaveExactElements(
			"/usr/sbin/ethtool -s eno1 wol gs sopass de:ad:be:ef:00:01", "/usr/bin/systemctl "+strings.ToLower(string(state))))
	}
}

func TestHostsOwnPathComesFirst(t *testing.T) {
	m := newMachine(t)
	m.write("/proc/1/environ", "HOME=/\x00PATH=.:/opt/bin\x00")
	m.programs["/opt/bin/systemctl"], m.programs["systemctl"] = Exit{}, Exit{}
	m.Expect(m.obey(m.order(infrav1.SleepPowerOff), "")).To(BeZero())
	m.Expect(m.ran).To(HaveExactElements("/opt/bin/systemctl poweroff"))
}

func TestFailureToArmWarnsWithoutThePassword(t *testing.T) {
	m := newMachine(t)
	m.programs["/usr/sbin/ethtool"] = Exit{Status: 1, Output: "bad sopass de:ad:be:ef:00:01\n"}
	order := m.order(infrav1.SleepPowerOff)
	order.ArmMAC = mac
	m.Expect(m.obey(order, "deadbeef0001")).To(And(HaveField("Reason", ""), HaveField("Warning", ContainSubstring("eno1 (exit status 1: bad sopass [redacted])"))))
	m.Expect(m.ran).To(ContainElement("/usr/bin/systemctl poweroff"))
}

func TestPodStartedAgainAfterTheNextBootDoesNothing(t *testing.T) {
	for name, tc := range map[string]struct{ own, ordered string }{
		"another boot":    {"99999999-2222-3333-4444-555555555555", bootID},
		"no ID given":     {bootID, ""},
		"neither has one": {"", ""},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			m.write(bootIDFile, tc.own)
			order := m.order(infrav1.SleepPowerOff)
			order.BootID, order.ArmMAC = tc.ordered, mac
			m.Expect(m.obey(order, "")).To(failWith(infrav1.WrongHostReason, "left running"))
			m.Expect(m.ran).To(BeEmpty())
		})
	}
}

func TestNoOrderFromBeforeASuspensionActsAfterTheResume(t *testing.T) {
	m := newMachine(t)
	first, rival := m.order(infrav1.SleepSuspend), m.order(infrav1.SleepSuspend)
	m.Expect(m.obey(first, "")).To(BeZero())
	m.Expect(m.obey(first, "")).To(failWith(infrav1.ShutdownFailedReason, "carried out before"))
	m.Expect(m.obey(rival, "")).To(failWith(infrav1.ShutdownFailedReason, "older than the host's last sleep"))

	expired := m.order(infrav1.SleepSuspend)
	expired.Expires = time.Now().Add(-time.Second)
	m.Expect(m.obey(expired, "")).To(failWith(infrav1.ShutdownFailedReason, "too late"))
	m.Expect(m.ran).To(HaveLen(1))

	m.Expect(m.obey(m.order(infrav1.SleepSuspend), "")).To(BeZero())
	m.Expect(m.ran).To(HaveLen(2))
}

func TestAgentThatWasSuspendedHalfwayStops(t *testing.T) {
	m := newMachine(t)
	m.onRun = func() { m.slept += 5 * time.Second }
	order := m.order(infrav1.SleepSuspend)
	order.ArmMAC = mac
	m.Expect(m.obey(order, "")).To(failWith(infrav1.ShutdownFailedReason, "last sleep"))
	m.Expect(m.ran).To(HaveExactElements(HavePrefix("/usr/sbin/ethtool")))
}

func TestRefusedCommandVoidsNoOtherOrder(t *testing.T) {
	m := newMachine(t)
	first, retry := m.order(infrav1.SleepPowerOff), m.order(infrav1.SleepPowerOff)
	m.programs["/usr/bin/systemctl"] = Exit{Status: 1}
	m.Expect(m.obey(first, "")).To(HaveField("Reason", infrav1.ShutdownFailedReason))
	m.programs["/usr/bin/systemctl"] = Exit{}
	m.Expect(m.obey(retry, "")).To(BeZero())
}

func TestHostWithoutAWritableRunIsLeftRunning(t *testing.T) {
	m := newMachine(t)
	m.write("/run", "")
	m.Expect(m.obey(m.order(infrav1.SleepSuspend), "")).To(failWith(infrav1.ShutdownFailedReason, "/run/powerhost"))
	m.Expect(m.ran).To(BeEmpty())
}

func TestPoweroffStandsInOnlyForAMissingSystemctl(t *testing.T) {
	for name, tc := range map[string]struct {
		state     infrav1.SleepState
		systemctl *Exit
		want      types.GomegaMatcher
		fallsBack bool
	}{
		"no systemd":             {infrav1.SleepPowerOff, nil, BeZero(), true},
		"no systemd, suspend":    {infrav1.SleepSuspend, nil, failWith(infrav1.NotSupportedReason, "no systemctl"), false},
		"cannot suspend":         {infrav1.SleepSuspend, &Exit{1, "Sleep verb not supported"}, failWith(infrav1.NotSupportedReason, "Sleep verb not supported"), false},
		"inhibited":              {infrav1.SleepPowerOff, &Exit{1, "Operation inhibited"}, And(failWith(infrav1.ShutdownFailedReason, "inhibited"), HaveField("MaybeDelivered", false)), false},
		"bus went first":         {infrav1.SleepPowerOff, &Exit{1, "Connection reset by peer"}, HaveField("MaybeDelivered", true), false},
		"killed by the shutdown": {infrav1.SleepPowerOff, &Exit{Status: 143}, BeZero(), false},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			delete(m.programs, "/usr/bin/systemctl")
			if tc.systemctl != nil {
				m.programs["/usr/bin/systemctl"] = *tc.systemctl
			}
			m.Expect(m.obey(m.order(tc.state), "")).To(tc.want)
			m.Expect(strings.Contains(strings.Join(m.ran, " "), "/sbin/poweroff")).To(Equal(tc.fallsBack))
		})
	}
}

func TestUnreadableOrdersRunNothing(t *testing.T) {
	m := newMachine(t)
	valid := strings.Join(m.order(infrav1.SleepPowerOff).Args()[1:], " ")
	for _, line := range []string{
		"", "reboot", "sleep", "wake", valid + " now", valid + " --state=Reboot", valid + " --state=",
		valid + " --attempt=../x", valid + " --expires=soon", valid + " --arm-mac=x", valid + " --force",
	} {
		m.Expect(Run(t.Context(), m.host(), strings.Fields(line), "")).To(failWith(infrav1.PodFailedReason, "--agent-image"), line)
	}
	m.Expect(m.ran).To(BeEmpty())
}
