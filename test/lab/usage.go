package lab

import (
	"fmt"
	"strings"
	"time"

	"github.com/prometheus/procfs"
)

// Usage is what a process has used so far.
type Usage struct {
	CPU time.Duration
	// PeakMemory is its largest resident set, in bytes.
	PeakMemory uint64
}

// Usage returns what the process has used, as the kernel counts it.
func (p *Process) Usage() (Usage, error) {
	process, err := procfs.NewProc(p.cmd.Process.Pid)
	if err != nil {
		return Usage{}, fmt.Errorf("%s: %w", p.name, err)
	}
	stat, err := process.Stat()
	if err != nil {
		return Usage{}, fmt.Errorf("%s: %w", p.name, err)
	}
	status, err := process.NewStatus()
	return Usage{CPU: time.Duration(stat.CPUTime() * float64(time.Second)), PeakMemory: status.VmHWM}, err
}

// Sockets counts those that the process has open.
func (p *Process) Sockets() (int, error) {
	process, err := procfs.NewProc(p.cmd.Process.Pid)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", p.name, err)
	}
	targets, err := process.FileDescriptorTargets()
	var sockets int
	for _, target := range targets {
		if strings.HasPrefix(target, "socket:") {
			sockets++
		}
	}
	return sockets, err
}

// CPU returns the processor time of each running program, by its name.
func (l *Lab) CPU() map[string]time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	times := map[string]time.Duration{}
	for _, process := range l.processes {
		if usage, err := process.Usage(); err == nil && !process.Exited() {
			times[process.name] += usage.CPU
		}
	}
	return times
}
