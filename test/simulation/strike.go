package simulation

import (
	"cmp"
	"slices"
	"strconv"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

// fault is one kind of trouble.
type fault struct {
	name string
	// weight is how often it is drawn. It is 4 unless given.
	weight int
	// fits says which hosts it can strike, if not all.
	fits func(*member) bool
	// at is the moments of which it waits for one, if it does not strike at once.
	at []moment
	// lasts is the longest that it lasts. It is three minutes unless given.
	lasts time.Duration
	// cause causes it, and says through the strike how to mend it. It reports whether it found something to strike.
	cause func(*strike) bool
}

// strike is a fault in force.
type strike struct {
	*driver
	fault  *fault
	target *member
	mends  []func()
}

// moment is a point in a host's cycle.
type moment func(*member) bool

type ambush struct {
	strike *strike
	moment moment
	until  time.Time
}

func inState(state infrav1.HostState) moment {
	return func(m *member) bool { return m.record().State == state }
}

func claimAt(stage infrav1.ClaimStage) moment {
	return func(m *member) bool { return m.record().Claim != nil && m.record().Claim.Stage == stage }
}

var (
	asleep   = inState(infrav1.StateAsleep)
	waking   = inState(infrav1.StateWaking)
	awake    = inState(infrav1.StateAwake)
	stopping = inState(infrav1.StateStopping)
	serving  = claimAt(infrav1.ClaimProvisioned)
	// anyMoment includes the last instant before each step that is decided on uncached reads.
	anyMoment = []moment{asleep, waking, awake, serving, serving, inState(infrav1.StateDraining), stopping, claimAt(infrav1.ClaimPending), claimAt(infrav1.ClaimReturning)}
)

// deck has each fault as often as its weight says.
var deck = sync.OnceValue(func() (all []*fault) {
	for _, f := range slices.Concat(siteFaults, hardwareFaults, peopleFaults, nodeFaults, races()) {
		all = append(all, slices.Repeat([]*fault{f}, cmp.Or(f.weight, 4))...)
	}
	return all
})

func (d *driver) strikeAtRandom() {
	s := &strike{driver: d}
	for s.target == nil {
		s.fault = pick(d.Rand, deck()...)
		if m := pick(d.Rand, d.members...); s.fault.fits == nil || s.fault.fits(m) {
			s.target = m
		}
	}
	d.launch(s)
}

func (d *driver) launch(s *strike) {
	if len(s.fault.at) == 0 {
		s.begin()
	} else if moment := pick(d.Rand, s.fault.at...); moment(s.target) {
		s.begin()
	} else {
		d.ambushes = append(d.ambushes, &ambush{s, moment, time.Now().Add(10 * time.Minute)})
	}
}

func (d *driver) watchForMoments(change kube.Change) {
	if _, isRecord := change.New.(*infrav1.PowerHostRecord); !isRecord {
		return
	}
	d.ambushes = slices.DeleteFunc(d.ambushes, func(a *ambush) bool {
		if !a.moment(a.strike.target) {
			return time.Now().After(a.until)
		}
		d.after(0, a.strike.begin)
		return true
	})
}

func (s *strike) begin() {
	if !s.stormy || slices.ContainsFunc(s.strikes, func(other *strike) bool { return other.fault == s.fault && other.target == s.target }) {
		return
	}
	s.strikes = append(s.strikes, s)
	s.Checker.Note(s.target.Name(), "fault: "+s.fault.name)
	if !s.fault.cause(s) {
		s.end()
		return
	}
	s.tally[s.fault.name]++
	s.watcher.readTraits()
	longest := cmp.Or(s.fault.lasts, 3*time.Minute)
	s.after(s.between(longest/8, longest), s.end)
}

func (s *strike) inForce() bool { return slices.Contains(s.strikes, s) }

func (s *strike) end() {
	if !s.inForce() {
		return
	}
	s.strikes = slices.DeleteFunc(s.strikes, func(other *strike) bool { return other == s })
	if len(s.mends) > 0 {
		s.Checker.Note(s.target.Name(), "fault ends: "+s.fault.name)
	}
	for _, mend := range s.mends {
		mend()
	}
	s.watcher.readTraits()
}

// atEnd returns true, for a cause to end with.
func (s *strike) atEnd(mend func()) bool {
	s.mends = append(s.mends, mend)
	return true
}

// later does something unless the fault has ended by then.
func (s *strike) later(wait time.Duration, run func()) {
	s.after(wait, func() {
		if s.inForce() {
			run()
		}
	})
}

// hold keeps something so until the last strike that needs it has ended.
func (s *strike) hold(what string, set, unset func()) bool {
	if s.holds[what]++; s.holds[what] == 1 {
		set()
	}
	return s.atEnd(func() {
		if s.holds[what]--; s.holds[what] == 0 {
			unset()
		}
	})
}

// linkFor returns the link that carries the watch of a kind.
func (s *strike) linkFor(kind string) *kube.Link {
	if kind == "Node" || kind == "Lease" {
		return s.Manager.Workload
	}
	return s.Manager.Management
}

func (s *strike) freeze(kind string) bool {
	link := s.linkFor(kind)
	return s.hold("frozen "+kind, func() { link.Freeze(kind) }, func() { link.Thaw(kind) })
}

// freezeOwn freezes the one object of a kind that bears on the target. Every host whose own
// writes are frozen runs into conflicts many times a second, which a whole site cannot afford for long.
func (s *strike) freezeOwn(kind string) bool {
	name, link := s.target.Name(), s.linkFor(kind)
	switch claim := s.target.record().Claim; {
	case kind == "Cluster" || kind == controlplanev1.AdoptedControlPlaneKind:
		name = ClusterName
	case kind != "Machine" && kind != "PowerMachine":
	case claim == nil:
		return false
	case kind == "Machine":
		name = claim.MachineName
	default:
		name = claim.PowerMachineName
	}
	return s.hold("frozen "+kind+" "+name, func() { link.FreezeObject(kind, name) }, func() { link.ThawObject(kind, name) })
}

func (s *strike) slow(kind string, lag time.Duration) bool {
	link := s.linkFor(kind)
	return s.hold("slow "+kind, func() { link.SetLag(kind, lag) }, func() { link.SetLag(kind, 0) })
}

// annotate sets an annotation of an object, which may be nil, until the fault ends.
func annotate[T any, P interface {
	*T
	client.Object
}](s *strike, object P, key, value string) bool {
	return object != nil && s.annotateObject(object, key, value)
}

func (s *strike) annotateObject(object client.Object, key, value string) bool {
	kind, _ := kube.KindOf(object)
	write := func(change func(map[string]string)) {
		if stored := s.Store.Find(kind, object.GetNamespace(), object.GetName()); stored != nil {
			kube.Edit(s.Store, kube.Person, stored, func(edited client.Object) {
				annotations := labels.Merge(edited.GetAnnotations(), nil)
				change(annotations)
				edited.SetAnnotations(annotations)
			})
		}
	}
	write(func(annotations map[string]string) { annotations[key] = value })
	return s.atEnd(func() { write(func(annotations map[string]string) { delete(annotations, key) }) })
}

// create makes an object that is deleted when the fault ends.
func (s *strike) create(object client.Object) bool {
	named, _ := object.DeepCopyObject().(client.Object)
	return s.Store.Create(kube.Person, object) == nil && s.atEnd(func() { _ = s.Store.Delete(kube.Person, named) })
}

func (d *driver) uniqueName(prefix string) string {
	d.serial++
	return prefix + "-" + strconv.Itoa(d.serial)
}
