package lab

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"
)

const stopTimeout = 15 * time.Second

// Process is a program that the lab started. Its methods may be called concurrently and repeatedly.
type Process struct {
	name    string
	logPath string
	cmd     *exec.Cmd
	exited  chan struct{}
}

// command describes a Process to start.
type command struct {
	// name is that of the log, to which the output is appended.
	name string
	path string
	args []string
	env  []string
}

func (l *Lab) startProcess(c command) (*Process, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stopped {
		return nil, errStopped
	}

	// The name may be a subtest's, with slashes.
	logPath := filepath.Join(l.Dir, url.PathEscape(c.name)+".log")
	log, err := os.OpenFile(logPath, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	cmd := exec.Command(c.path, c.args...) //nolint:noctx // It outlives the context of its start.
	cmd.Env = append(childEnv(), c.env...)
	cmd.Stdout, cmd.Stderr = log, log
	wait, err := StartChild(cmd)
	if err != nil {
		return nil, err
	}
	p := &Process{name: c.name, logPath: logPath, cmd: cmd, exited: make(chan struct{})}
	go func() {
		<-wait //nolint:errcheck // The outcome is in cmd.ProcessState.
		close(p.exited)
	}()
	l.processes = append(l.processes, p)
	return p, nil
}

// StartChild starts a command that dies with this process. The channel delivers the result of its Wait.
func StartChild(cmd *exec.Cmd) (<-chan error, error) {
	cmd.SysProcAttr = childAttributes()
	started, wait := make(chan error), make(chan error, 1)
	go func() {
		// The parent-death signal fires when the thread that forked ends, so hold that thread.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			wait <- cmd.Wait()
		}
	}()
	return wait, <-started
}

// childEnv leaves out KUBECONFIG, proxies, POD_NAME and the like, which would point a child at
// something other than the lab.
func childEnv() []string {
	// The lab is short of processors sooner than of memory.
	env := []string{"GOGC=300"}
	for _, name := range []string{"PATH", "HOME", "TMPDIR", "GOCOVERDIR"} {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// Kill sends SIGKILL and waits until the process is gone.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // It fails only if the process is gone already.
	<-p.exited
}

// Stop sends SIGTERM and waits until the process is gone, killing it after 15 seconds.
func (p *Process) Stop() {
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // It fails only if the process is gone already.
	select {
	case <-p.exited:
	case <-time.After(stopTimeout):
		p.Kill()
	}
}

// Exited reports whether the process has ended, for whatever reason.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Log returns the output so far, that of earlier processes of the same name included.
func (p *Process) Log() string {
	data, err := os.ReadFile(p.logPath)
	if err != nil {
		return fmt.Sprintf("(no log: %v)", err)
	}
	return string(data)
}

// explain adds the end of the log to an error.
func (p *Process) explain(err error) error {
	lines := strings.Split(strings.TrimSpace(p.Log()), "\n")
	return fmt.Errorf("%w\n%s ends with:\n%s", err, p.logPath, strings.Join(lines[max(0, len(lines)-10):], "\n"))
}
