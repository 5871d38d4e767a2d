//go:build e2e && linux

package rack

import (
	"bytes"
	"net"
	"os"
	"slices"
	"time"
)

// stackedVLAN is that of a host with HostOptions.Stacked. The rack tags its frames as a switch would,
// since the real machine's kernel may have no VLANs.
const stackedVLAN = 7

// addressBytes is where a frame's tag goes: after its two addresses.
const addressBytes = 12

func (h *Host) vlanTag() []byte {
	if !h.stacked {
		return nil
	}
	return []byte{0x81, 0x00, 0x00, stackedVLAN}
}

// deliver passes a frame from the LAN to the card of a virtual host that runs. As on a real cable, it may be lost.
func (h *Host) deliver(frame []byte) {
	h.mu.Lock()
	board, virtual := h.board.(*virtualBoard)
	var cable *os.File
	if virtual && h.boot != nil && !h.boot.suspended {
		cable = board.cable
	}
	h.mu.Unlock()
	if cable == nil {
		return
	}
	// A card that takes no frames must not hold up the magic packets behind them.
	_ = cable.SetWriteDeadline(time.Now().Add(20 * time.Millisecond))
	_, _ = cable.Write(slices.Concat(frame[:addressBytes], h.vlanTag(), frame[addressBytes:]))
}

// carryFrames passes those of a virtual host to the LAN, until the cable is closed.
func (h *Host) carryFrames(cable *os.File) {
	buffer := make([]byte, 2048)
	for {
		size, err := cable.Read(buffer)
		if err != nil {
			return
		}
		if rest, onVLAN := bytes.CutPrefix(buffer[addressBytes:max(size, addressBytes)], h.vlanTag()); onVLAN {
			_, _ = h.tap.Write(slices.Concat(buffer[:addressBytes], rest))
		}
	}
}

// SwapCard gives a virtual host that is off a card with another address, and returns that. MAC stays what it was.
func (h *Host) SwapCard() net.HardwareAddr {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.card = slices.Clone(h.card)
	h.card[3]++
	return h.card
}
