package ipmibmc

import (
	"context"
	"crypto/rand"
	"net"
	"sync"
	"time"
)

// Faults are ways to misbehave. The zero value is a sound BMC.
type Faults struct {
	// Hang drops every request.
	Hang bool
	// Garbage answers every request with random bytes. None reaches the BMC.
	Garbage bool
	// Request and Reply return what passes in place of a packet, or nil for nothing.
	// A call holds up the packets behind it.
	Request, Reply func(packet []byte) []byte
}

// RefuseAsOpenBMC is a Faults.Reply that puts a refusal in place of each RAKP
// message 2 or 4. As in OpenBMC's, every field but the status is zero, also the tag.
func RefuseAsOpenBMC(message, status byte) func([]byte) []byte {
	const formatV20, beforeRAKP, headers = 0x06, 0x11, 16
	return func(packet []byte) []byte {
		if len(packet) > headers+1 && packet[4] == formatV20 && packet[5] == beforeRAKP+message {
			clear(packet[headers:])
			packet[headers+1] = status
		}
		return packet
	}
}

// idle is how long the proxy keeps the socket of a client that has gone quiet.
const idle = 30 * time.Second

type proxy struct {
	front   net.PacketConn
	backend *net.UDPAddr
	workers sync.WaitGroup

	mu              sync.Mutex
	faults          Faults
	packets, logins int
	// clients holds a socket to the BMC for each client's address. It is nil once stopped.
	clients map[string]*net.UDPConn
}

func startProxy(ctx context.Context, address string, port int) (*proxy, error) {
	front, err := (&net.ListenConfig{}).ListenPacket(ctx, "udp", address)
	if err != nil {
		return nil, err
	}
	p := &proxy{front: front, backend: &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port}, clients: map[string]*net.UDPConn{}}
	p.workers.Go(p.passRequests)
	return p, nil
}

// Address is the BMC's host:port.
func (p *proxy) Address() string { return p.front.LocalAddr().String() }

// SetFaults replaces the faults.
func (p *proxy) SetFaults(faults Faults) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.faults = faults
}

// Packets counts what was sent to Address, whatever became of it.
func (p *proxy) Packets() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.packets
}

// LoginAttempts counts the packets that named a user, whether or not the login succeeded.
func (p *proxy) LoginAttempts() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.logins
}

func (p *proxy) passRequests() {
	const formatV20, firstOfLogin = 0x06, 0x12
	buffer := make([]byte, 2048)
	for {
		n, client, err := p.front.ReadFrom(buffer)
		if err != nil {
			return
		}
		packet := buffer[:n]
		p.mu.Lock()
		p.packets++
		if n > 5 && packet[4] == formatV20 && packet[5] == firstOfLogin {
			p.logins++
		}
		faults := p.faults
		p.mu.Unlock()

		switch {
		case faults.Hang:
			continue
		case faults.Garbage:
			_, _ = p.front.WriteTo(garbage(), client)
			continue
		case faults.Request != nil:
			packet = faults.Request(packet)
		}
		if packet != nil {
			p.forward(client, packet)
		}
	}
}

// garbage is framed as an encrypted packet of one block, to get past a client's first checks.
func garbage() []byte {
	packet := make([]byte, 64)
	_, _ = rand.Read(packet)
	copy(packet, []byte{0x06, 0x00, 0xff, 0x07, 0x06, 0xc0})
	packet[14], packet[15] = 16, 0
	return packet
}

func (p *proxy) forward(client net.Addr, packet []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.clients == nil {
		return
	}
	conn, found := p.clients[client.String()]
	if !found {
		var err error
		if conn, err = net.DialUDP("udp4", nil, p.backend); err != nil {
			return
		}
		p.clients[client.String()] = conn
		p.workers.Go(func() { p.passReplies(client, conn) })
	}
	_ = conn.SetReadDeadline(time.Now().Add(idle))
	_, _ = conn.Write(packet)
}

func (p *proxy) passReplies(client net.Addr, conn *net.UDPConn) {
	buffer := make([]byte, 2048)
	for {
		n, err := conn.Read(buffer)
		p.mu.Lock()
		alter := p.faults.Reply
		if err != nil {
			delete(p.clients, client.String())
		}
		p.mu.Unlock()
		if err != nil {
			_ = conn.Close()
			return
		}
		packet := buffer[:n]
		if alter != nil {
			packet = alter(packet)
		}
		if packet != nil {
			_, _ = p.front.WriteTo(packet, client)
		}
	}
}

func (p *proxy) stop() {
	p.mu.Lock()
	_ = p.front.Close()
	for _, conn := range p.clients {
		_ = conn.Close()
	}
	p.clients = nil
	p.mu.Unlock()
	p.workers.Wait()
}
