package methods

import (
	"context"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/join"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/http"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/ipmi"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/probe"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/redfish"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/ssh"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/wakeonlan"
)

// Drivers speak the protocols by which the manager itself reaches a host or its
// devices. Making one does no I/O, and every error is a *power.Fault.
type Drivers interface {
	Redfish(config redfish.Config) (Device, error)
	IPMI(config ipmi.Config) (Device, error)
	HTTP(config http.Config) (HTTPDevice, error)
	SSH(config ssh.Config) Login
	WakeOnLAN(config wakeonlan.Config) power.Waker
	Probe(address string, port int) power.Prober
}

// Device is all that a BMC can do.
type Device interface {
	power.Waker
	power.Sleeper
	power.Cutter
	power.Observer
	power.Meter
}

// HTTPDevice is a plug, a hypervisor or a cloud.
type HTTPDevice interface {
	Device
	power.Checker
	// HasCheck reports whether Check has anything to try.
	HasCheck() bool
	// Relay is that of a power.Plug.
	Relay(ctx context.Context) (power.State, error)
}

// Login is all that SSH can do.
type Login interface {
	power.Sleeper
	power.Preflighter
	power.Checker
	join.Shell
}

// Network is the real Drivers.
type Network struct{}

// Redfish implements Drivers.
func (Network) Redfish(config redfish.Config) (Device, error) { return redfish.New(config) }

// IPMI implements Drivers.
func (Network) IPMI(config ipmi.Config) (Device, error) { return ipmi.New(config) }

// HTTP implements Drivers.
func (Network) HTTP(config http.Config) (HTTPDevice, error) { return http.New(config) }

// SSH implements Drivers.
func (Network) SSH(config ssh.Config) Login { return ssh.New(config) }

// WakeOnLAN implements Drivers.
func (Network) WakeOnLAN(config wakeonlan.Config) power.Waker { return wakeonlan.New(config) }

// Probe implements Drivers.
func (Network) Probe(address string, port int) power.Prober { return probe.New(address, port) }
