// Package webdevice simulates products that switch a machine over HTTP: three
// smart plugs, a hypervisor and a cloud. Each speaks its product's own API.
package webdevice

import "github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/webdevice/loopback"

// Faults make a device misbehave.
type Faults = loopback.Faults

// Product names a simulated product.
type Product string

// The products.
const (
	ProductShelly        Product = "shelly-gen2"
	ProductTasmota       Product = "tasmota"
	ProductHomeAssistant Product = "home-assistant"
	ProductProxmox       Product = "proxmox"
	ProductCloudscale    Product = "cloudscale"
)

// The credentials that the devices accept.
const (
	// Username is that of Shelly and Tasmota, which have no other.
	Username = "admin"
	// Password has characters that break a URL unless they are escaped.
	Password = "p&ss w=rd+%#ü"
	// Token is the bearer token of Home Assistant and cloudscale.ch, and the secret of Proxmox's token.
	Token = "5f0c1d7e-93ab-4c26-8e41-b7a2d9c3f608"
	// ProxmoxTokenID is the name of Proxmox's token.
	ProxmoxTokenID = "power@pve!provider"
)

// Device is what all the products have in common.
type Device interface {
	Product() Product
	URL() string
	Close()
	Requests() int
	FailedLogins() int
	SetFaults(faults Faults)
}

// Plug is a Device that switches mains.
type Plug interface {
	Device
	Relay() bool
	SetRelay(on bool)
	SetDraw(idle, standby float64)
}
