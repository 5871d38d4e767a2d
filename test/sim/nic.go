package sim

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"net"
	"slices"
	"sync"
)

// usedAddresses keeps the hosts of one process apart; chance does so between processes.
var usedAddresses sync.Map

// nic is the part of a host that listens while the rest is off.
type nic struct {
	address string
	port    int
	mac     net.HardwareAddr
	magic   []byte
	conn    *net.UDPConn
}

func newNIC(secureOn []byte) (*nic, error) {
	ip := unusedLoopbackIP()
	conn, err := net.ListenUDP("udp4", &net.UDPAddr{IP: ip})
	if err != nil {
		return nil, fmt.Errorf("listening for magic packets: %w", err)
	}
	local, ok := conn.LocalAddr().(*net.UDPAddr)
	if !ok {
		_ = conn.Close()
		return nil, fmt.Errorf("unexpected local address %v", conn.LocalAddr())
	}
	// 0x02 marks a locally administered address, which no real card has.
	mac := net.HardwareAddr(slices.Concat([]byte{0x02}, randomBytes(2), ip[1:]))
	return &nic{
		address: ip.String(),
		port:    local.Port,
		mac:     mac,
		magic:   slices.Concat(bytes.Repeat([]byte{0xff}, 6), bytes.Repeat(mac, 16), secureOn),
		conn:    conn,
	}, nil
}

// listen calls wake for each magic packet until the card is closed.
func (n *nic) listen(wake func()) {
	packet := make([]byte, 1500)
	for {
		size, err := n.conn.Read(packet)
		if err != nil {
			return
		}
		// A card looks for the pattern anywhere in the frame.
		if bytes.Contains(packet[:size], n.magic) {
			wake()
		}
	}
}

func (n *nic) close() { _ = n.conn.Close() }

func unusedLoopbackIP() net.IP {
	for {
		ip := net.IP(append([]byte{127}, randomBytes(3)...))
		// Real services live in 127.0.0.0/16.
		if ip[1] == 0 || ip[3] == 0 || ip[3] == 255 {
			continue
		}
		if _, used := usedAddresses.LoadOrStore(ip.String(), struct{}{}); !used {
			return ip
		}
	}
}

func randomBytes(n int) []byte {
	b := make([]byte, n)
	_, _ = rand.Read(b)
	return b
}
