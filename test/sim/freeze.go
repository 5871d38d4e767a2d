package sim

import "net"

// freezable is a connection that hangs while its host is suspended.
type freezable struct {
	net.Conn
	host *Host
	// resumes is the host's count when the connection was made.
	resumes int
}

// Read delivers late what was sent meanwhile, as the peer's retransmissions
// would, unless the peer has reset the connection.
func (c freezable) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.wait()
	if err == nil && c.host.Stats().Resumes > c.resumes {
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

func (c freezable) wait() {
	c.host.mu.Lock()
	thawed := c.host.thawed
	c.host.mu.Unlock()
	if thawed != nil {
		<-thawed
	}
}
