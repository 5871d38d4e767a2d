package ssh

import (
	"context"
	"errors"
	"net"
	"time"
)

const (
	keepAlive         = "keepalive@openssh.com"
	keepAliveInterval = 500 * time.Millisecond
	silenceLimit      = 4 * time.Second
)

var errFellSilent = errors.New("the host fell silent")

// discardOnClose has the kernel drop what the host has not acknowledged. It would
// otherwise retransmit for minutes, and hand a command to a host that has resumed.
func (c *connection) discardOnClose() {
	if socket, ok := c.socket.(*net.TCPConn); ok {
		_ = socket.SetLinger(0)
	}
}

// watchForSilence hangs up on a host that stops answering: one that suspends
// closes no connection. Asking tells it from a host whose sudo is only slow.
func (c *connection) watchForSilence(ctx context.Context, hangUp context.CancelCauseFunc) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(keepAliveInterval):
		}
		limit := time.AfterFunc(silenceLimit, func() { hangUp(errFellSilent) })
		// A refusal is an answer too.
		_, _, err := c.client.SendRequest(keepAlive, true, nil)
		limit.Stop()
		if err != nil {
			return
		}
	}
}
