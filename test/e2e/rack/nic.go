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
// network stack behind it. It hears broadcasts, and answers nothing.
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
	r.t.Cleanup(func() {
		_ = tap.Close()
		<-done
		h.CutPower()
	})
	go func() {
		defer close(done)
		h.listen(tap)
	}()
}

func (h *Host) listen(tap *os.File) {
	broadcast, magic := bytes.Repeat([]byte{0xff}, 6), MagicPacket(h.MAC)
	buffer := make([]byte, 2048)
	for {
		size, err := tap.Read(buffer)
		if err != nil {
			return
		}
		if frame := buffer[:size]; bytes.HasPrefix(frame, broadcast) && bytes.Contains(frame[len(broadcast):], magic) {
			h.hearMagicPacket()
		}
	}
}

func (h *Host) hearMagicPacket() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.magicPackets++
	if _, err := os.Stat(h.path("var/wake-on-lan")); err != nil || h.broken {
		return
	}
	var err error
	switch {
	case h.boot == nil:
		err = h.start(Woken)
	case h.boot.frozen != nil:
		err = h.resume()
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
