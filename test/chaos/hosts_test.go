package chaos

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/checker"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/checker/simhost"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/ipmibmc"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/redfishbmc"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/webdevice"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/webdevice/example"
)

const user, password = "operator", "staple-4c19e0"

// model is a kind of host. Each has a pool of its name.
type model struct {
	name                                         string
	wakeOnLAN, ssh, nodePod, redfish, ipmi, plug bool
	// metered is a plug whose meter tells that the host is off.
	metered, forceOff bool
	sleepState        infrav1.SleepState
	nodePolicy        infrav1.NodePolicy
	// scheme starts the provider ID that the kubelet registers, if it has one.
	scheme string
}

var models = []model{
	{name: "lan", wakeOnLAN: true, ssh: true},
	{name: "kept", wakeOnLAN: true, ssh: true, nodePolicy: infrav1.NodePolicyKeep},
	{name: "suspend", wakeOnLAN: true, ssh: true, sleepState: infrav1.SleepSuspend},
	{name: "agent", wakeOnLAN: true, nodePod: true, scheme: "k3s://"},
	{name: "redfish", redfish: true},
	{name: "forced", redfish: true, ssh: true, wakeOnLAN: true, forceOff: true},
	{name: "hibernate", redfish: true, ssh: true, sleepState: infrav1.SleepHibernate},
	{name: "ipmi", ipmi: true, forceOff: true},
	{name: "plug", plug: true, metered: true, ssh: true},
	{name: "plug-lan", plug: true, wakeOnLAN: true, ssh: true, forceOff: true},
}

func (m model) hasDevice() bool { return m.redfish || m.ipmi || m.plug }

func (m model) keepsNode() bool {
	return m.nodePolicy == infrav1.NodePolicyKeep || m.sleepState.KeepsSystem()
}

// host is a simulated machine with its device, its PowerHost and its Secrets.
type host struct {
	*simhost.Host
	model
	// object and secrets are as they are created.
	object  *infrav1.PowerHost
	secrets []*corev1.Secret

	redfishBMC *redfishbmc.BMC
	ipmiBMC    *ipmibmc.BMC
	outlet     webdevice.Plug
	// lossy is set while most of the kubelet's requests are lost.
	lossy atomic.Bool
	// cordons counts the people who want the Node cordoned, and overrides those who have overridden the mode.
	cordons, overrides atomic.Int32
	// awaited counts those who wait for the host to have a Machine. Its pool is not scaled down meanwhile.
	awaited atomic.Int32

	mu sync.Mutex
	// ailments are the faults in force, by name. Several can be at once.
	ailments map[string]func(*ailing)
}

// ailing is all that can be wrong with a host's hardware.
type ailing struct {
	sim.Faults
	hanging, garbled, lying, deaf, lossyDevice, lossyKubelet bool
}

// newHost returns a host that is off and not enrolled.
func (s *site) newHost(name string, m model) *host {
	h := &host{model: m, ailments: map[string]func(*ailing){}}
	config := rest.CopyConfig(theLab.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return lossyTransport{next, &h.lossy} })
	kubelet, err := kubernetes.NewForConfig(config)
	s.Expect(err).NotTo(HaveOccurred())
	options := sim.Options{
		Name: name, Client: kubelet, Password: password, RunPod: sim.RunAgent,
		BootTime: 300 * time.Millisecond, ShutdownTime: 200 * time.Millisecond, LeaseDuration: kubeletLease,
	}
	if m.scheme != "" {
		options.ProviderID = m.scheme + name
	}
	h.Host, err = simhost.New(s.checker, options)
	s.Expect(err).NotTo(HaveOccurred())
	s.t.Cleanup(h.Close)

	h.object = &infrav1.PowerHost{ObjectMeta: s.meta(name), Spec: infrav1.PowerHostSpec{
		ClusterName: clusterName, Address: h.Address(), SleepState: m.sleepState, NodePolicy: m.nodePolicy,
		Timeouts: infrav1.HostTimeouts{WakeSeconds: 8, ShutdownSeconds: 5, IdleSeconds: new(int32(1))},
	}}
	h.object.Labels = map[string]string{"pool": m.name}
	s.attachMethods(h)
	return h
}

func (s *site) attachMethods(h *host) {
	power := &h.object.Spec.Power
	secret := func(purpose string, data map[string][]byte) infrav1.SecretReference {
		h.secrets = append(h.secrets, &corev1.Secret{ObjectMeta: s.meta(h.Name() + "-" + purpose), Data: data})
		return infrav1.SecretReference{Name: h.Name() + "-" + purpose}
	}
	login := func(name string) map[string][]byte {
		return map[string][]byte{"username": []byte(name), "password": []byte(password)}
	}
	if h.wakeOnLAN {
		power.WakeOnLAN = &infrav1.WakeOnLAN{MACAddress: h.MAC().String(), BroadcastAddress: h.Address(), Port: port(h.WakePort())}
	}
	if h.ssh {
		power.SSH = &infrav1.SSH{Port: port(h.SSHPort()), CredentialsRef: secret("ssh", login("root"))}
	}
	if h.nodePod {
		power.NodePod = &infrav1.NodePod{}
	}
	if h.forceOff {
		power.ForceOff = infrav1.ForceOffAfterTimeout
	}
	switch {
	case h.redfish:
		bmc, err := redfishbmc.New(redfishbmc.Options{Chassis: h.Host, Username: user, Password: password})
		s.Expect(err).NotTo(HaveOccurred())
		s.t.Cleanup(bmc.Close)
		h.redfishBMC = bmc
		power.Redfish = &infrav1.Redfish{Address: bmc.Address(), CredentialsRef: secret("bmc", login(user)), TLS: infrav1.TLS{Fingerprint: bmc.Fingerprint()}}
	case h.ipmi:
		h.ipmiBMC = ipmibmc.Start(s.t, ipmibmc.Options{Chassis: h.Host, Username: user, Password: password})
		power.IPMI = &infrav1.IPMI{Address: h.ipmiBMC.Address(), CredentialsRef: secret("bmc", login(user))}
	case h.plug:
		h.outlet = webdevice.NewShelly(h.Host)
		s.t.Cleanup(h.outlet.Close)
		declared, data, err := example.For(h.outlet)
		s.Expect(err).NotTo(HaveOccurred())
		declared.CredentialsRef = secret("plug", data)
		if h.metered {
			declared.Watts.OffBelow = resource.NewQuantity(10, resource.DecimalSI)
		}
		power.HTTP = &declared
	}
}

func port(n int) int32 { return int32(n) } //nolint:gosec // A port fits.

// ail puts a fault in force, or with nil ends it.
func (h *host) ail(name string, ailment func(*ailing)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.ailments[name] = ailment
	var now ailing
	for _, apply := range h.ailments {
		if apply != nil {
			apply(&now)
		}
	}
	h.SetFaults(now.Faults)
	h.SetLying(now.lying)
	h.SetDeaf(now.deaf)
	h.Checked.Set(checker.Unreadable, now.hanging || now.garbled)
	h.lossy.Store(now.lossyKubelet)
	switch {
	case h.redfish:
		h.redfishBMC.SetFaults(redfishbmc.Faults{Hang: now.hanging, Garbage: now.garbled})
	case h.plug:
		h.outlet.SetFaults(webdevice.Faults{Hang: now.hanging, Garbage: now.garbled})
	case h.ipmi:
		faults := ipmibmc.Faults{Hang: now.hanging, Garbage: now.garbled}
		if now.lossyDevice {
			faults.Request, faults.Reply = loseSome, loseSome
		}
		h.ipmiBMC.SetFaults(faults)
	}
}

func loseSome(packet []byte) []byte {
	if rand.IntN(4) == 0 {
		return nil
	}
	return packet
}

type lossyTransport struct {
	next  http.RoundTripper
	lossy *atomic.Bool
}

func (t lossyTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if t.lossy.Load() && rand.IntN(5) > 0 {
		return nil, errors.New("the request was lost")
	}
	return t.next.RoundTrip(request)
}

// start is a person who switches the host on, and its plug first.
func (h *host) start() {
	if h.plug {
		h.outlet.SetRelay(true)
	}
	h.PressPowerButton()
}

func (h *host) enrol(ctx context.Context) error {
	return client.IgnoreAlreadyExists(admin.Create(ctx, h.object.DeepCopy()))
}

func (h *host) read(ctx context.Context) (*infrav1.PowerHost, error) {
	object := &infrav1.PowerHost{}
	return object, admin.Get(ctx, client.ObjectKeyFromObject(h.object), object)
}

// edit waits for a PowerHost that is missing.
func (h *host) edit(ctx context.Context, edit func(*infrav1.PowerHost)) error {
	return insist(ctx, func() error {
		object, err := h.read(ctx)
		if err != nil {
			return err
		}
		edit(object)
		return admin.Update(ctx, object)
	})
}

// annotate sets an annotation, or removes it if the value is empty.
func (h *host) annotate(ctx context.Context, key, value string) error {
	return h.edit(ctx, func(object *infrav1.PowerHost) {
		metav1.SetMetaDataAnnotation(&object.ObjectMeta, key, value)
		if value == "" {
			delete(object.Annotations, key)
		}
	})
}

var errNotNow = errors.New("the host is in no state for that")

// editNode waits for a Node that edit accepts, and writes it as kubectl would.
func (h *host) editNode(ctx context.Context, edit func(*corev1.Node) bool) error {
	return insist(ctx, func() error {
		node := &corev1.Node{}
		if err := admin.Get(ctx, client.ObjectKey{Name: h.Name()}, node); err != nil {
			return err
		}
		if !edit(node) {
			return errNotNow
		}
		return admin.Update(ctx, node, client.FieldOwner("kubectl"))
	})
}

// always makes an edit one that accepts every Node.
func always(edit func(*corev1.Node)) func(*corev1.Node) bool {
	return func(node *corev1.Node) bool {
		edit(node)
		return true
	}
}
