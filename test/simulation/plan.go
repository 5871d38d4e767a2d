package simulation

import (
	"math/rand/v2"
	"strings"
	"time"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/hardware"
)

// model is a kind of host. Each has a pool of its name.
type model struct {
	name    string
	options []HostOption
	// relayed hosts can be woken only by one another.
	relayed, joins, controlPlane bool
}

var forceOff = Spec(func(s *infrav1.PowerHostSpec) { s.Power.ForceOff = infrav1.ForceOffAfterTimeout })

var models = []model{
	{name: "lan"},
	{name: "kept", options: []HostOption{KeepNode}},
	{name: "suspend", options: []HostOption{SleepState(infrav1.SleepSuspend)}},
	{name: "hibernate", options: []HostOption{Redfish, NoWakeOnLAN, SleepState(infrav1.SleepHibernate)}},
	{name: "agent", options: []HostOption{NodePod, NoSSH, Hardware(func(o *hardware.Options) { o.ProviderID = "k3s://" + o.Name })}},
	{name: "redfish", options: []HostOption{Redfish, NoSSH, NoWakeOnLAN}},
	{name: "redfish-kept", options: []HostOption{Redfish, NoWakeOnLAN, KeepNode}},
	{name: "forced", options: []HostOption{Redfish, forceOff}},
	{name: "ipmi", options: []HostOption{IPMI, NoSSH, NoWakeOnLAN, forceOff}},
	{name: "metered", options: []HostOption{MeteredPlug, NoWakeOnLAN}},
	{name: "plug", options: []HostOption{Plug, NoWakeOnLAN}},
	{name: "plug-lan", options: []HostOption{Plug, forceOff}},
	{name: "job", options: []HostOption{Job, NoSSH, NoWakeOnLAN}},
	{name: "relay", options: []HostOption{Relayed("attic")}, relayed: true},
	{name: "join", options: []HostOption{Unjoined}, joins: true},
	{name: "join-bmc", options: []HostOption{Unjoined, Redfish}, joins: true},
	{name: "etcd", joins: true, controlPlane: true, options: []HostOption{
		Unjoined, Hardware(func(o *hardware.Options) { o.Labels[controlPlaneLabel] = "" }),
	}},
}

const controlPlaneLabel = "node-role.kubernetes.io/control-plane"

// plan is what a seed makes of a site, before time begins.
type plan struct {
	models       []model
	controlPlane ControlPlane
	cycles       int
	// calm is the mean time between two faults, and unlimited that between two limits.
	calm, unlimited time.Duration
	// holiday is how long the site sleeps at the end, and maintenance how often its hosts wake meanwhile. Both are mostly zero.
	holiday, maintenance time.Duration
}

func drawPlan(seed uint64) plan {
	random := rand.New(rand.NewPCG(seed, 1))
	p := plan{
		controlPlane: pick(random, Adopted, Hosted), cycles: 100 + random.IntN(100),
		calm: pick(random, 30*time.Second, 90*time.Second, 3*time.Minute),
	}
	// Every model has its turn within a few seeds.
	p.models = []model{models[seed%uint64(len(models))]}
	for _, i := range random.Perm(len(models))[:3] {
		if models[i].name != p.models[0].name {
			p.models = append(p.models, models[i])
		}
	}
	p.unlimited = pick(random, 2*time.Minute, 5*time.Minute, 15*time.Minute)
	const day = 24 * time.Hour
	switch {
	case seed%200 == 0:
		// A sleeping host is looked at all the time, so only a small site can afford this.
		p.models, p.controlPlane, p.holiday, p.cycles = []model{models[random.IntN(4)]}, Hosted, 65*day, 20
	case seed%10 == 0:
		p.holiday, p.maintenance = 3*time.Hour, 2*time.Hour
	}
	return p
}

func (p plan) String() string {
	var names []string
	for _, m := range p.models {
		names = append(names, m.name)
	}
	return "Pools: " + strings.Join(names, ", ")
}
