//go:build e2e && linux

package rack

import (
	"errors"
	"fmt"
	"net"
	"runtime"

	"golang.org/x/sys/unix"
)

// LAN is a bridge and its subnet. Like most routers, the rack's forwards no broadcast.
type LAN int

const (
	// NearLAN has the control planes, and every host that asks for no other.
	NearLAN LAN = iota
	// FarLAN is behind the router.
	FarLAN
)

// Broadcast is the subnet's broadcast address.
func (l LAN) Broadcast() string { return l.address(255) }

// Router is the test's own address, which hosts can reach.
func (l LAN) Router() string { return l.address(1) }

func (l LAN) bridge() string { return fmt.Sprintf("lan%d", l) }

func (l LAN) address(number int) string {
	return fmt.Sprintf("%s.%d", [...]string{NearLAN: "192.0.2", FarLAN: "198.51.100"}[l], number)
}

func (r *Rack) addLAN(l LAN) {
	// Without an address of its own, a bridge takes that of a port, and changes it as hosts come and go.
	r.run("ip", "link", "add", l.bridge(), "address", fmt.Sprintf("02:00:00:00:%02x:01", int(l)), "up", "type", "bridge")
	r.run("ip", "address", "add", l.Router()+"/24", "dev", l.bridge())
}

// Send sends a datagram from a running host to port 9 of an address, as a pod on its network could.
func (h *Host) Send(address string, payload []byte) error {
	h.mu.Lock()
	running := h.boot
	h.mu.Unlock()
	if running == nil {
		return fmt.Errorf("%s is off", h.Name)
	}
	network, err := unix.Open(fmt.Sprintf("/proc/%d/ns/net", running.init.Pid), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(network)

	result := make(chan error)
	go func() {
		// The thread stays locked, so that no other goroutine ever runs in the host's network.
		runtime.LockOSThread()
		if err := unix.Setns(network, unix.CLONE_NEWNET); err != nil {
			result <- err
			return
		}
		conn, err := net.DialUDP("udp4", nil, &net.UDPAddr{IP: net.ParseIP(address), Port: 9})
		if err == nil {
			_, err = conn.Write(payload)
			err = errors.Join(err, conn.Close())
		}
		result <- err
	}()
	return <-result
}
