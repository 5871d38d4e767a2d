package chaos

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/lab"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

// fault is one kind of trouble.
type fault struct {
	name string
	// fits says which hosts it can strike. It is nil for one that strikes none in particular.
	fits func(model) bool
	// lasts is the longest that it lasts.
	lasts time.Duration
	// endsManager is set if the leader may not survive it, and slow if only a long run has time for it.
	endsManager, slow bool
	// alone names a model whose first host it has to itself in a brief schedule. Each fault has one chance there, which this one could lose, or take from another.
	alone string
	// briefAt is its time in a brief schedule, where the faults that stop all hosts go last.
	briefAt time.Duration
	// strike causes it, lets it last and mends it. It returns errNotNow if it found nothing to strike.
	strike func(ctx context.Context, s strike) error
}

// strike is an event as it is carried out.
type strike struct {
	event
	*storm
	// target is nil for a fault that strikes no host in particular.
	target *host
}

var decks = []deck{
	{faults: managerFaults, serial: true, gap: 45 * time.Second},
	{faults: networkFaults, serial: true, gap: 110 * time.Second},
	{faults: siteFaults, serial: true, gap: 60 * time.Second},
	{faults: hardwareFaults, gap: 1500 * time.Millisecond},
	{faults: lastingFaults, gap: 30 * time.Second},
	{faults: peopleFaults, gap: 1500 * time.Millisecond},
	{faults: outageFaults, gap: 15 * time.Second},
	{faults: addOnFaults, gap: 8 * time.Second},
}

var scaling = &fault{name: "replicas change", strike: func(ctx context.Context, s strike) error {
	if slices.ContainsFunc(s.hosts, func(h *host) bool { return h.model == s.model && h.awaited.Load() > 0 }) {
		return errNotNow
	}
	return s.scale(ctx, s.model, s.number)
}}

// calling wakes a host by an override, and lets it go back to sleep. It mostly
// leaves out one that is not asleep yet, so that a slow machine gets less to do.
var calling = &fault{name: "a host is called for a moment", fits: anyModel, strike: func(ctx context.Context, s strike) error {
	h := s.target
	override := func(value string) error {
		if h.overrides.Load() > 0 {
			return errNotNow
		}
		patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%s}}}`, infrav1.OverrideAnnotation, value))
		return insist(ctx, func() error { return client.IgnoreNotFound(admin.Patch(ctx, h.object.DeepCopy(), patch)) })
	}
	if h.State() == sim.Up && s.number%8 != 0 {
		return errNotNow
	}
	if err := override(`"AlwaysOn"`); err != nil {
		return err
	}
	waking, cancel := context.WithTimeout(ctx, 2*aMoment)
	defer cancel()
	pause(waking, 2*poll)
	await(waking, h.KubeletRunning)
	// Whoever has overridden the host meanwhile removes the annotation.
	return override("null")
}}

var managerFaults = []*fault{
	{name: "the manager is killed", endsManager: true, briefAt: 4 * time.Second, strike: func(ctx context.Context, s strike) error {
		return s.managers.depose(ctx, (*manager).Kill)
	}},
	{name: "leadership is handed over", endsManager: true, briefAt: 17 * time.Second, strike: func(ctx context.Context, s strike) error {
		return s.managers.depose(ctx, (*manager).Stop)
	}},
}

const apiServerRestarts = "the API server restarts"

var networkFaults = []*fault{
	{name: apiServerRestarts, endsManager: true, briefAt: 11 * time.Second, strike: func(ctx context.Context, _ strike) error {
		apiServer.Lock()
		defer apiServer.Unlock()
		return theLab.RestartAPIServer(ctx)
	}},
	{name: "the workload cluster refuses connections", lasts: 12 * time.Second, briefAt: 12 * time.Second, strike: cutOff(lab.Refusing, 0)},
	{name: "the workload cluster drops all packets", lasts: 12 * time.Second, slow: true, strike: cutOff(lab.Dropping, 0)},
	// Cluster API gives a connection up after 50 seconds.
	{name: "the workload cluster is gone for a minute", slow: true, strike: cutOff(lab.Refusing, time.Minute)},
}

var siteFaults = []*fault{
	{name: "all hosts lose power", lasts: 4 * time.Second, briefAt: 9 * time.Second, strike: blackout},
	{name: "the kubeconfig Secret is deleted", strike: func(ctx context.Context, s strike) error {
		return insist(ctx, func() error {
			return admin.Delete(ctx, &corev1.Secret{ObjectMeta: s.meta(clusterName + "-kubeconfig")})
		})
	}},
	{name: "the workload cluster blinks", lasts: 4 * time.Second, slow: true, strike: func(ctx context.Context, s strike) error {
		defer s.cut([]lab.LinkState{lab.Refusing, lab.Dropping}[s.number%2])()
		pause(ctx, s.lasts)
		return nil
	}},
}

var hardwareFaults = []*fault{
	ailment("magic packets are dropped", func(m model) bool { return m.wakeOnLAN }, func(a *ailing) { a.LoseMagicPackets = true }),
	ailment("IPMI packets are dropped", func(m model) bool { return m.ipmi }, func(a *ailing) { a.lossyDevice = true }),
	ailment("the kubelet's requests are dropped", anyModel, func(a *ailing) { a.lossyKubelet = true }),
	ailment("the answer to a shutdown is dropped", func(m model) bool { return m.ssh || m.nodePod }, func(a *ailing) { a.DropOnShutdown = true }),
	ailment("a device hangs", model.hasDevice, func(a *ailing) { a.hanging = true }),
	ailment("a device answers garbage", model.hasDevice, func(a *ailing) { a.garbled = true }),
	ailment("a device lies about power", model.hasDevice, func(a *ailing) { a.lying = true }),
	ailment("a device confirms what it does not do", model.hasDevice, func(a *ailing) { a.deaf = true }),
	ailment("a clock is an hour ahead", anyModel, func(a *ailing) { a.ClockSkew = time.Hour }),
	ailment("a clock is an hour behind", anyModel, func(a *ailing) { a.ClockSkew = -time.Hour }),
	ailment("a host does not wake", anyModel, func(a *ailing) { a.IgnoreWake = true }),
	ailment("a host ignores shutdowns", anyModel, func(a *ailing) { a.IgnoreShutdown = true }),
	ailment("a host with forceOff ignores shutdowns", func(m model) bool { return m.forceOff }, func(a *ailing) { a.IgnoreShutdown = true }),
	ailment("a host hangs in its shutdown", anyModel, func(a *ailing) { a.HangOnShutdown = true }),
	ailment("a cable is cut", anyModel, func(a *ailing) { a.CableCut = true }),
	ailment("a cable is cut, and the device's too", model.hasDevice, func(a *ailing) { a.CableCut, a.hanging = true, true }),
	ailment("a kubelet stops behind a firewall", anyModel, func(a *ailing) { a.NoKubelet, a.Firewalled = true, true }),
	ailment("a kubelet stops", anyModel, func(a *ailing) { a.NoKubelet = true }),
}

// lastingFaults outlast the checker's patience, so the provider must have named them.
var lastingFaults = []*fault{
	lasting("a wanted host does not wake for a minute", infrav1.ModeAlwaysOn, (*host).PullPlug, func(a *ailing) { a.IgnoreWake = true }),
	lasting("a wanted host has no kubelet for a minute", infrav1.ModeAlwaysOn, (*host).start, func(a *ailing) { a.NoKubelet = true }),
	lasting("a host hangs in its shutdown for a minute", infrav1.ModeAlwaysOff, (*host).start, func(a *ailing) { a.HangOnShutdown = true }),
}

func lasting(name string, mode infrav1.HostMode, begin func(*host), apply func(*ailing)) *fault {
	return &fault{name: name, fits: anyModel, slow: true, strike: func(ctx context.Context, s strike) error {
		s.target.overrides.Add(1)
		defer s.target.overrides.Add(-1)
		s.lasts = time.Minute
		s.target.ail(s.String(), apply)
		begin(s.target)
		err := s.target.annotate(ctx, infrav1.OverrideAnnotation, string(mode))
		s.ailFor(ctx, apply)
		return errors.Join(err, s.target.annotate(ctx, infrav1.OverrideAnnotation, ""))
	}}
}

func anyModel(model) bool { return true }

func ailment(name string, fits func(model) bool, apply func(*ailing)) *fault {
	return &fault{name: name, fits: fits, lasts: 14 * time.Second, strike: func(ctx context.Context, s strike) error {
		s.ailFor(ctx, apply)
		return nil
	}}
}

func (s strike) ailFor(ctx context.Context, apply func(*ailing)) {
	s.target.ail(s.String(), apply)
	pause(ctx, s.lasts)
	s.target.ail(s.String(), nil)
	var was ailing
	if apply(&was); was.HangOnShutdown && s.target.State() == sim.ShuttingDown {
		s.target.Reboot()
	}
}

// cut cuts the link, and returns what mends it. One cut waits for another to end.
func (s *storm) cut(how lab.LinkState) (mend func()) {
	s.cutting.Lock()
	s.link.Set(how)
	s.checker.SetCutOff(true, time.Now())
	return func() {
		s.checker.SetCutOff(false, time.Now())
		s.link.Set(lab.Connected)
		s.cutting.Unlock()
	}
}

// cutOff tells one witness to wake and the other to sleep, and lasts until the first has.
func cutOff(how lab.LinkState, atLeast time.Duration) func(context.Context, strike) error {
	return func(ctx context.Context, s strike) error {
		awake, asleep := s.witnesses[0], s.witnesses[1]
		if !await(ctx, func() bool { return asleep.State() == sim.Off }) {
			return errors.New("the witness of the last cut never went to sleep")
		}
		s.witnesses[0], s.witnesses[1] = asleep, awake
		defer s.cut(how)()
		if err := errors.Join(awake.annotate(ctx, infrav1.OverrideAnnotation, string(infrav1.ModeAlwaysOff)),
			asleep.annotate(ctx, infrav1.OverrideAnnotation, string(infrav1.ModeAlwaysOn))); err != nil {
			return err
		}
		pause(ctx, atLeast+s.lasts)
		if !await(ctx, asleep.KubeletRunning) {
			return errors.New("no wake went out to " + asleep.Name())
		}
		return nil
	}
}

// blackout spares the witnesses. When power is back, the firmware of every host
// behind a plug starts it, and that of about half the others.
func blackout(ctx context.Context, s strike) error {
	for _, h := range s.hosts {
		h.ail(s.String(), func(a *ailing) { a.IgnoreWake, a.hanging = true, true })
		h.PullPlug()
	}
	pause(ctx, s.lasts)
	for i, h := range s.hosts {
		h.ail(s.String(), nil)
		if (h.plug && h.outlet.Relay()) || (!h.plug && s.number>>(i%30)&1 == 1) {
			h.PressPowerButton()
		}
	}
	return nil
}

func remove(ctx context.Context, object client.Object) error {
	return insist(ctx, func() error { return client.IgnoreNotFound(admin.Delete(ctx, object)) })
}
