package ipmibmc

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/chassis"
)

const inspector = "inspector"

const lanConfig = `name "bmc"
set_working_mc 0x20
startlan 1
  addr 127.0.0.1 %d
  priv_limit admin
  allowed_auths_operator md5
  allowed_auths_admin md5
  guid 0123456789abcdef0123456789abcdef
endlan
chassis_control "/bin/sh hook"
user 2 true "%s" "%s" operator 63 md5
user 3 true "%s" "%s" admin 63 md5
`

const emulation = `mc_setbmc 0x20
mc_add 0x20 0 no-device-sdrs 0x23 9 8 0x9f 0x1291 0xf02
sel_enable 0x20 100 0x0a
mc_enable 0x20
`

// The hook inherits two pipes to the test, so it too ends with it. ipmi_sim runs one hook at a time.
const hook = `echo "$*" >&3 && read -r status reply <&4 || exit 1
echo "$reply"
exit "$status"
`

func (b *BMC) startSimulator(t testing.TB, options Options) (err error) {
	t.Helper()
	if len(options.Username) > 15 || len(options.Password) > 16 || strings.ContainsAny(options.Username+options.Password, "\" \t\n") {
		return errors.New("it takes a user name of up to 15 bytes and a password of up to 16, without spaces or quotes")
	}
	if b.port, err = freePort(); err != nil {
		return err
	}
	b.secret = rand.Text()[:16]
	dir := t.TempDir()
	config := fmt.Sprintf(lanConfig, b.port, options.Username, options.Password, inspector, b.secret)
	for name, content := range map[string]string{"lan.conf": config, "sim.emu": emulation, "hook": hook} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			return err
		}
	}

	requests, hookOut, err := os.Pipe()
	if err != nil {
		return err
	}
	hookIn, replies, err := os.Pipe()
	if err != nil {
		return errors.Join(err, requests.Close(), hookOut.Close())
	}
	// The test's own context ends before its cleanups, which may still need the BMC.
	running, kill := context.WithCancel(context.WithoutCancel(t.Context()))
	var output bytes.Buffer
	cmd := exec.CommandContext(running, "ipmi_sim", "-c", "lan.conf", "-f", "sim.emu", "-s", ".", "-n")
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = dir, &output, &output, []*os.File{hookOut, hookIn}
	cmd.SysProcAttr, cmd.WaitDelay = childAttributes(), time.Second

	var (
		workers sync.WaitGroup
		exit    error
	)
	workers.Go(func() { serveHook(t, options.Chassis, requests, replies) })
	workers.Go(func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		exit = cmd.Run()
		kill()
		for _, pipe := range []*os.File{requests, hookOut, hookIn, replies} {
			_ = pipe.Close()
		}
	})
	stop := func() {
		kill()
		workers.Wait()
	}
	if err := b.awaitSimulator(running); err != nil {
		stop()
		return fmt.Errorf("%w: %s", errors.Join(err, exit), &output)
	}
	t.Cleanup(stop)
	return nil
}

func (b *BMC) awaitSimulator(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	for {
		_, err := b.ipmitool(ctx, "mc", "guid")
		if err == nil || ctx.Err() != nil {
			return err
		}
		time.Sleep(20 * time.Millisecond)
	}
}

func serveHook(t testing.TB, machine chassis.Chassis, requests io.Reader, replies io.Writer) {
	for lines := bufio.NewScanner(requests); lines.Scan(); {
		reply := "0"
		switch request := lines.Text(); request {
		case "get power":
			reply = "0 power:0"
			if machine.HasPower() {
				reply = "0 power:1"
			}
		case "set power 1":
			machine.PowerOn()
		case "set power 0":
			machine.CutPower()
		case "set shutdown 1":
			machine.SoftOff()
		default:
			t.Errorf("The BMC was asked to %q, which no client of this project may do.", request)
			reply = "1"
		}
		if _, err := fmt.Fprintln(replies, reply); err != nil {
			return
		}
	}
}

func freePort() (int, error) {
	conn, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return 0, err
	}
	return conn.LocalAddr().(*net.UDPAddr).Port, conn.Close()
}
