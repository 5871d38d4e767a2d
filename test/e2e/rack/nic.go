//go:build e2e && linux

package rack

import (
	"bytes"
	"net"
	"os"
	"slices"

	. "github.com/onsi/gomega"
	"golang.org/x/sys/unix"
)

// plugInCard gives the host the part of its card that has standby power: a port of the bridge with no
// network stack behind it. It hears broadcasts, and answers nothing. A virtual host has all its traffic there.
func (h *Host) plugInCard() {
	r, port := h.rack, h.port+"-standby"
	fd, err := unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	r.g.Expect(err).NotTo(HaveOccurred())
	request, err := unix.NewIfreq(port)
	r.g.Expect(err).NotTo(HaveOccurred())
	request.SetUint16(unix.IFF_TAP | unix.IFF_NO_PI)
	r.g.Expect(unix.IoctlIfreq(fd, unix.TUNSETIFF, request)).To(Succeed())
	r.run("ip", "link", "set", port, "master", h.lan.bridge(), "up")

	tap, done := os.NewFile(uintptr(fd), port), make(chan struct{})
	h.tap = tap
	r.t.Cleanup(func() {
		_ = tap.Close()
		<-done
		h.CutPower()
	})
	go func() {
		defer close(done)
		h.listen()
	}()
}

func (h *Host) listen() {
	broadcast := bytes.Repeat([]byte{0xff}, 6)
	buffer := make([]byte, 2048)
	for {
		size, err := h.tap.Read(buffer)
		if err != nil {
			return
		}
		h.deliver(buffer[:size])
		if content, found := bytes.CutPrefix(buffer[:size], broadcast); found {
			h.hearBroadcast(content)
		}
	}
}

func (h *Host) hearBroadcast(content []byte) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !bytes.Contains(content, MagicPacket(h.card)) {
		return
	}
	h.magicPackets++
	var err error
	switch {
	case h.broken || !h.board.isArmed():
	case h.boot == nil:
		err = h.start(Woken)
	case h.boot.suspended:
		h.boot.suspended = false
		h.record(Resumed)
		err = h.board.resume()
	}
	if err != nil {
		h.rack.t.Errorf("%s did not wake: %v", h.Name, err)
	}
}

// MagicPacket is what wakes the card with that address.
func MagicPacket(mac net.HardwareAddr) []byte {
	return slices.Concat(bytes.Repeat([]byte{0xff}, 6), bytes.Repeat(mac, 16))
}

// MagicPackets counts those that the card has heard for its own address, whether or not they woke the host.
func (h *Host) MagicPackets() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.magicPackets
}
