package agent

import (
	"context"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// hostRoot is the host's root for a privileged pod that shares its processes. For any
// other it is the pod's own, whose /sys has the interfaces of the pod's network.
const hostRoot = "/proc/1/root"

// ThisHost returns the machine that the process runs on.
func ThisHost() Host { return Host{Root: hostRoot, Exec: execOnHost, Slept: slept, WakeOn: readWakeOn} }

func execOnHost(ctx context.Context, program string, args, env []string) (Exit, error) {
	cmd := exec.CommandContext(ctx, program, args...) //nolint:gosec // The agent names the program, and no shell reads the arguments.
	cmd.Env, cmd.Dir, cmd.WaitDelay = env, "/", time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Chroot: hostRoot}
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		return Exit{}, err
	}
	exit := Exit{Status: cmd.ProcessState.ExitCode(), Output: string(output)}
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		exit.Status = 128 + int(status.Signal())
	}
	return exit, nil
}

// slept compares the clock that counts suspended time with the one that does not.
func slept() time.Duration {
	var all, awake unix.Timespec
	// Every kernel that runs a kubelet has both clocks.
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &all)
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &awake)
	return time.Duration(all.Nano() - awake.Nano())
}
