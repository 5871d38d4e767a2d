// Package ipmibmc is a BMC for tests: OpenIPMI's ipmi_sim, wired to a chassis in the test's
// process, behind a proxy that counts and damages packets. It needs no privileges.
//
// ipmi_sim offers cipher suite 3 but not 17, and has no DCMI.
package ipmibmc

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/chassis"
)

// requireVariable, set to 1, makes a missing program a failure.
const requireVariable = "POWERHOST_REQUIRE_IPMI"

// Options describe a BMC.
type Options struct {
	// Chassis is the machine that the BMC switches.
	Chassis chassis.Chassis
	// Username and Password are those of a user with the Operator privilege.
	// ipmi_sim takes up to 15 and 16 bytes, without spaces or quotes.
	Username, Password string
	// Listen is the BMC's UDP address. The default is a free port of 127.0.0.1.
	Listen string
}

// BMC is a running ipmi_sim. Its methods are safe for concurrent use.
type BMC struct {
	*proxy
	// port is ipmi_sim's own, on 127.0.0.1.
	port int
	// secret is the password of the user that ipmitool logs in as. No other BMC takes it.
	secret string
}

// Start runs a BMC until the test ends. Without ipmi_sim or ipmitool it skips the test.
func Start(t testing.TB, options Options) *BMC {
	t.Helper()
	requirePrograms(t)
	var (
		b   BMC
		err error
	)
	// Another process can take the port between its choice and ipmi_sim's start.
	for range 3 {
		if err = b.startSimulator(t, options); err == nil {
			break
		}
	}
	if err != nil {
		t.Fatalf("Starting ipmi_sim: %v", err)
	}
	if b.proxy, err = startProxy(t.Context(), cmp.Or(options.Listen, "127.0.0.1:0"), b.port); err != nil {
		t.Fatalf("Starting the BMC's proxy: %v", err)
	}
	t.Cleanup(b.stop)
	return &b
}

func requirePrograms(t testing.TB) {
	t.Helper()
	for _, program := range []string{"ipmi_sim", "ipmitool"} {
		if _, err := exec.LookPath(program); err == nil {
			continue
		}
		message := fmt.Sprintf("%s needs %s. Install Debian's openipmi and ipmitool, or their like.", t.Name(), program)
		if os.Getenv(requireVariable) == "1" {
			t.Fatal(message)
		}
		fmt.Fprintln(os.Stderr, "SKIPPED:", message)
		t.Skip(message)
	}
}

// PowerByIPMITool returns what ipmitool reads: "on" or "off". Faults and counters do not see it.
func (b *BMC) PowerByIPMITool() (string, error) {
	out, err := b.ipmitool(context.Background(), "chassis", "power", "status")
	return strings.TrimPrefix(out, "Chassis Power is "), err
}

// OpenSessions asks ipmi_sim how many sessions it holds, the half-open ones too.
// It forgets one after 30 seconds without a packet.
func (b *BMC) OpenSessions() (int, error) {
	// The third byte of Get Session Info counts them, with the one that asks.
	out, err := b.ipmitool(context.Background(), "raw", "0x06", "0x3d", "0x00")
	fields := strings.Fields(out)
	if err != nil || len(fields) < 3 {
		return 0, cmp.Or(err, fmt.Errorf("ipmitool printed %q", out))
	}
	count, err := strconv.ParseUint(fields[2], 16, 8)
	return int(count) - 1, err
}

func (b *BMC) ipmitool(ctx context.Context, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, "ipmitool", append([]string{
		"-I", "lanplus", "-C", "3", "-H", "127.0.0.1", "-p", strconv.Itoa(b.port), "-U", inspector, "-P", b.secret,
	}, args...)...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("ipmitool %s: %w: %s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}
