//go:build e2e && linux

package rack

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/sys/unix"
)

// suspendDelay lets systemctl return first, as systemd does.
const suspendDelay = 500 * time.Millisecond

// awaitSuspendRequests listens to the pipe that the host's systemctl writes to.
func (b *namespaceBoard) awaitSuspendRequests() {
	h := b.host
	r, path := h.rack, h.path("var/suspend")
	r.g.Expect(unix.Mkfifo(path, 0o600)).To(Succeed())
	// As one of its writers, the reader never meets its end.
	pipe, err := os.OpenFile(path, os.O_RDWR, 0)
	r.g.Expect(err).NotTo(HaveOccurred())

	var listener sync.WaitGroup
	listener.Go(func() {
		for requests := bufio.NewScanner(pipe); requests.Scan(); {
			event := Suspended
			if requests.Text() == "busy" {
				event = SuspendedBusy
			}
			time.Sleep(suspendDelay)
			if err := b.suspend(event); err != nil {
				r.t.Errorf("%s did not suspend: %v", h.Name, err)
			}
		}
	})
	r.t.Cleanup(func() {
		_ = pipe.Close()
		listener.Wait()
	})
}

// suspend uses signals: a process in a frozen cgroup of version 1 cannot be killed, and would outlive a
// test that crashed. Unlike a real suspension, it leaves the monotonic clock running.
func (b *namespaceBoard) suspend(event Event) error {
	h := b.host
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.boot == nil || h.boot.suspended {
		return nil
	}
	// A process can fork before its turn comes, so this goes on until a round finds no new one.
	for fresh := []int{h.boot.init.Pid}; len(fresh) > 0; {
		for _, pid := range fresh {
			_ = unix.Kill(pid, unix.SIGSTOP) // It fails only if the process is gone.
		}
		b.frozen = append(b.frozen, fresh...)
		var err error
		if fresh, err = otherChildren(b.frozen); err != nil {
			return err
		}
	}
	h.boot.suspended = true
	h.record(event)
	return ip("link", "set", h.port, "down")
}

func (b *namespaceBoard) resume() error {
	err := ip("link", "set", b.host.port, "up")
	for _, pid := range b.frozen {
		_ = unix.Kill(pid, unix.SIGCONT)
	}
	b.frozen = nil
	return err
}

// otherChildren returns the children of these processes that are not among them.
// It sees only the sandbox's processes, and all of a host's descend from its first.
func otherChildren(parents []int) ([]int, error) {
	entries, err := os.ReadDir("/proc")
	var children []int
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || slices.Contains(parents, pid) {
			continue
		}
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		var (
			state  string
			parent int
		)
		// These follow the name, which is in parentheses and may hold anything.
		_, err = fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &parent)
		if err == nil && slices.Contains(parents, parent) {
			children = append(children, pid)
		}
	}
	return children, err
}
