package lab

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
)

const loopback = "127.0.0.1"

// The lab's ports lie below the kernel's ephemeral range, so no connection or ":0" listener
// takes one between its choice and the moment that a child binds it.
const (
	firstPort = 20000
	portCount = 10000
)

// port is a TCP port on the loopback address.
type port int

func (p port) String() string { return strconv.Itoa(int(p)) }

func (p port) address() string { return net.JoinHostPort(loopback, p.String()) }

// reservePorts sets each argument to a free port, which no other lab will choose until Stop.
func (l *Lab) reservePorts(ctx context.Context, ports ...*port) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stopped {
		return errStopped
	}
	for _, p := range ports {
		free, lock, err := lockFreePort(ctx)
		if err != nil {
			return err
		}
		*p = free
		l.portLocks = append(l.portLocks, lock)
	}
	return nil
}

// ReserveAddress returns a free address on the loopback, for a program that is to listen there again after a restart.
func (l *Lab) ReserveAddress(ctx context.Context) (string, error) {
	var p port
	err := l.reservePorts(ctx, &p)
	return p.address(), err
}

// ReserveAddress is the method of a Lab, for a test without one. The address is reserved until release is called.
func ReserveAddress(ctx context.Context) (address string, release func() error, err error) {
	free, lock, err := lockFreePort(ctx)
	if err != nil {
		return "", nil, err
	}
	return free.address(), lock.Close, nil
}

func lockFreePort(ctx context.Context) (port, net.Listener, error) {
	var (
		config net.ListenConfig
		err    error
	)
	for range 100 {
		candidate := port(firstPort + rand.IntN(portCount))
		// An abstract socket is a lock between processes that vanishes with its holder.
		var lock, probe net.Listener
		if lock, err = config.Listen(ctx, "unix", "@powerhost-lab-port-"+candidate.String()); err != nil {
			continue
		}
		if probe, err = config.Listen(ctx, "tcp", candidate.address()); err == nil {
			err = probe.Close()
		}
		if err == nil {
			return candidate, lock, nil
		}
		err = errors.Join(err, lock.Close())
	}
	return 0, nil, fmt.Errorf("finding a free port: %w", err)
}
