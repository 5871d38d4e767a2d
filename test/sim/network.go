package sim

import (
	"errors"
	"time"
)

// Kinship is what a machine that takes a host's address has in common with it, beside the login.
type Kinship int

const (
	// Stranger has host keys of its own.
	Stranger Kinship = iota
	// Clone was installed from the same image, and has the same host keys.
	Clone
)

// LoseAddress gives the address of a host that is off to another machine, as a DHCP server would,
// and returns that machine, which is booting and has no kubelet. The host boots under a new
// address from now on. Magic packets still reach it, since they go by its MAC address.
func (h *Host) LoseAddress(kinship Kinship) (*Host, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.state != Off {
		return nil, errors.New("only a host that is off can lose its address")
	}
	other, err := New(Options{SSHPort: h.sshPort, User: h.options.User, Password: h.options.Password, AuthorizedKey: h.options.AuthorizedKey})
	if err != nil {
		return nil, err
	}
	other.mu.Lock()
	defer other.mu.Unlock()
	other.address, h.address = h.address, other.address
	if kinship == Clone {
		other.hostKeys = h.hostKeys
	}
	other.boot()
	return other, nil
}

// CurrentAddress returns the address that the host's system uses. It differs from Address after LoseAddress.
func (h *Host) CurrentAddress() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.address
}

// The methods below need h.mu to be held.

func (h *Host) silent() bool { return h.faults.CableCut || h.faults.Firewalled }

// followNetwork opens or closes the way to sshd, as the faults say.
func (h *Host) followNetwork() {
	if h.faults.CableCut {
		h.dropConnections()
	}
	switch {
	case h.silent():
		h.stopListening()
	case h.sshdRuns && h.listen() != nil:
		// Another process has the port for the moment.
		time.AfterFunc(retryDelay, func() {
			h.mu.Lock()
			defer h.mu.Unlock()
			h.followNetwork()
		})
	}
}

func (h *Host) dropConnections() {
	for conn := range h.conns {
		_ = conn.Close()
	}
}
