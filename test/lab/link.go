package lab

import (
	"context"
	"net"
	"strings"
	"sync"
)

// LinkState is what a Link does with traffic.
type LinkState int

const (
	// Connected passes everything on.
	Connected LinkState = iota
	// Refusing ends every connection, old or new.
	Refusing
	// Dropping passes nothing and tells nobody. What was sent arrives once the link is Connected, as TCP would have it.
	Dropping
)

// Link is a second way to the API server, which can be cut. It lasts until the lab stops.
type Link struct {
	listener net.Listener
	target   string

	mu      sync.Mutex
	changed sync.Cond
	state   LinkState
	conns   map[net.Conn]struct{}
}

// NewLink returns a Link that is Connected.
func (l *Lab) NewLink(ctx context.Context) (*Link, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", loopback+":0")
	if err != nil {
		return nil, err
	}
	link := &Link{listener: listener, target: strings.TrimPrefix(l.Config.Host, "https://"), conns: map[net.Conn]struct{}{}}
	link.changed.L = &link.mu
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				link.Set(Refusing)
				return
			}
			link.forward(context.WithoutCancel(ctx), near)
		}
	}()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.portLocks = append(l.portLocks, listener)
	return link, nil
}

// URL is the server of a kubeconfig that uses the link.
func (l *Link) URL() string { return "https://" + l.listener.Addr().String() }

// Set changes the state.
func (l *Link) Set(state LinkState) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.state = state
	if state == Refusing {
		for conn := range l.conns {
			_ = conn.Close()
		}
	}
	l.changed.Broadcast()
}

func (l *Link) forward(ctx context.Context, near net.Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.state == Refusing {
		_ = near.Close()
		return
	}
	far, err := new(net.Dialer).DialContext(ctx, "tcp", l.target)
	if err != nil {
		_ = near.Close()
		return
	}
	l.conns[near], l.conns[far] = struct{}{}, struct{}{}
	go l.pipe(near, far)
	go l.pipe(far, near)
}

func (l *Link) pipe(to, from net.Conn) {
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		l.mu.Lock()
		for l.state == Dropping {
			l.changed.Wait()
		}
		l.mu.Unlock()
		if err == nil {
			_, err = to.Write(buffer[:n])
		}
		if err != nil {
			break
		}
	}
	_ = to.Close()
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.conns, to)
}
