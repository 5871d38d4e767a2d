package sim

import "net"

// freezable is a connection that hangs while its host is suspended.
type freezable struct {
	net.Conn
	host *Host
}

// Read delivers late what was sent meanwhile, as the peer's retransmissions
// would, unless the peer has reset the connection.
func (c freezable) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if c.wait() && err == nil {
		if _, reset := c.Conn.Write(nil); reset != nil {
			return 0, reset
		}
	}
	return n, err
}

func (c freezable) Write(p []byte) (int, error) {
	c.wait()
	return c.Conn.Write(p)
}

// wait reports whether the host was frozen.
func (c freezable) wait() bool {
	c.host.mu.Lock()
	thawed := c.host.thawed
	c.host.mu.Unlock()
	if thawed != nil {
		<-thawed
	}
	return thawed != nil
}
