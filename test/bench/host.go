package main

import (
	"sync/atomic"
	"time"

	"k8s.io/client-go/kubernetes"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/redfishbmc"
)

// kind is how a host is woken. Every host is shut down over SSH.
type kind string

const (
	wakeOnLAN kind = "Wake-on-LAN"
	redfish   kind = "Redfish"
)

// mixed returns both kinds in turn.
func mixed(n int) []kind {
	kinds := make([]kind, n)
	for i := range kinds {
		kinds[i] = []kind{wakeOnLAN, redfish}[i%2]
	}
	return kinds
}

// host boots and stops at once, and has the lease of a real kubelet.
type host struct {
	*sim.Host
	bmc      *redfishbmc.BMC
	object   *infrav1.PowerHost
	shutDown atomic.Pointer[time.Time]
}

func newHost(kubelet kubernetes.Interface, name, pool string, k kind) (h *host, err error) {
	h = &host{}
	h.Host, err = sim.New(sim.Options{
		Name: name, Client: kubelet, User: username, Password: password, ProviderID: providerID(name),
		OnShutdown: func() { h.shutDown.Store(new(time.Now())) },
	})
	if err != nil {
		return nil, err
	}
	login := infrav1.SecretReference{Name: site}
	h.object = &infrav1.PowerHost{ObjectMeta: named(name), Spec: infrav1.PowerHostSpec{
		ClusterName: site, Address: h.Address(),
		Power: infrav1.PowerMethods{SSH: &infrav1.SSH{Port: port(h.SSHPort()), CredentialsRef: login}},
	}}
	h.object.Labels = map[string]string{"pool": pool}
	if k == wakeOnLAN {
		h.object.Spec.Power.WakeOnLAN = &infrav1.WakeOnLAN{MACAddress: h.MAC().String(), BroadcastAddress: h.Address(), Port: port(h.WakePort())}
		return h, nil
	}
	if h.bmc, err = redfishbmc.New(redfishbmc.Options{Chassis: h.Host, Username: username, Password: password}); err != nil {
		h.Close()
		return nil, err
	}
	h.bmc.SetWatts(100)
	h.object.Spec.Power.Redfish = &infrav1.Redfish{Address: h.bmc.Address(), CredentialsRef: login, TLS: infrav1.TLS{Fingerprint: h.bmc.Fingerprint()}}
	return h, nil
}

func (h *host) close() {
	if h.bmc != nil {
		h.bmc.Close()
	}
	h.Close()
}

func providerID(host string) string { return "sim://" + host }

func port(n int) int32 { return int32(n) } //nolint:gosec // A port fits.
