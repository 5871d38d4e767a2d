package ssh

import (
	"context"
	"sync"
	"time"
)

// keepFor outlasts the pause between two questions about a join.
const keepFor = 10 * time.Second

// KeptLogin holds a connection between the scripts of a run. A firewall that limits
// SSH, as ufw does to five connections in 30 seconds, would turn one for each away.
// The zero value holds none, and nil never does.
type KeptLogin struct {
	mu     sync.Mutex
	idle   *connection
	expiry *time.Timer
}

// take returns the connection if it still works, and has it end with the context.
func (k *KeptLogin) take(ctx context.Context) *connection {
	c := k.swap(nil)
	if c == nil {
		return nil
	}
	c.bind(ctx)
	// The host may have been restarted meanwhile.
	limit := time.AfterFunc(silenceLimit, func() { _ = c.socket.Close() })
	defer limit.Stop()
	if _, _, err := c.client.SendRequest(keepAlive, true, nil); err != nil {
		c.close()
		return nil
	}
	return c
}

func (k *KeptLogin) keep(c *connection) {
	if k != nil && c.unbind() {
		c = k.swap(c)
	}
	if c != nil {
		c.close()
	}
}

func (k *KeptLogin) end() {
	if c := k.swap(nil); c != nil {
		c.close()
	}
}

func (k *KeptLogin) swap(next *connection) *connection {
	if k == nil {
		return nil
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.expiry != nil {
		k.expiry.Stop()
	}
	if next != nil {
		k.expiry = time.AfterFunc(keepFor, k.end)
	}
	before := k.idle
	k.idle = next
	return before
}
