package simulation

import (
	"cmp"
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/checker"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

// HistoryOptions adjust a random history. The zero value leaves everything to the seed.
type HistoryOptions struct {
	// Cycles is how many power cycles pass amid faults.
	Cycles int
	// Calm is the mean time between two faults.
	Calm time.Duration
	// Verbose adds the end of the manager's log to a violation.
	Verbose bool
	// Prepare, if set, is called before any object exists.
	Prepare func(*Site)
}

// Outcome is what came of a history.
type Outcome struct {
	// Violations each come with the host's history. The first ends the run.
	Violations []string
	Counts     checker.Counts
	// Faults counts those that struck, and the operator's remedies, by name.
	Faults map[string]int
	// Lasted is virtual time.
	Lasted time.Duration
}

const (
	// stormLimit ends a history whose faults let few hosts cycle.
	stormLimit = 24 * time.Hour
	// settleLimit covers a failed join, the longest rest, and the join after it.
	settleLimit = 3 * time.Hour
)

// History builds a site from the seed, and scales its pools amid faults. It then lets the faults stop, requires every
// host to serve and to sleep, and removes the site. A broken promise does not fail t: it is in the outcome.
func History(t *testing.T, seed uint64, options HistoryOptions) Outcome {
	t.Helper()
	outcome := Outcome{Faults: map[string]int{}}
	plan := drawPlan(seed)
	plan.cycles, plan.calm = cmp.Or(options.Cycles, plan.cycles), cmp.Or(options.Calm, plan.calm)
	prepare := func(s *Site) {
		s.watcher.report = func(explanation string) {
			if options.Verbose {
				explanation += s.Describe()
			}
			if !s.watcher.broken {
				outcome.Violations = append(outcome.Violations, plan.String()+"\n"+explanation)
			}
			s.watcher.broken = true
		}
		if options.Prepare != nil {
			options.Prepare(s)
		}
	}
	Run(t, Options{Seed: seed, ControlPlane: plan.controlPlane, FastPatches: true, Verbose: options.Verbose, Prepare: prepare}, func(s *Site) {
		began, d := time.Now(), newDriver(s, plan, outcome.Faults)
		d.storm(plan.cycles)
		d.settle(checker.Serving)
		d.settle(checker.Sleeping)
		d.sleepLong()
		d.remove()
		outcome.Counts, outcome.Lasted = s.Checker.Counts(), time.Since(began)
	})
	return outcome
}

func (d *driver) storm(cycles int) {
	d.stormy = true
	for _, p := range d.pools {
		d.repeat(&d.stormy, 2*time.Second, 8*time.Second, func() { d.demand(p) })
	}
	d.repeat(&d.stormy, 0, 2*d.plan.calm, d.strikeAtRandom)
	d.repeat(&d.stormy, 0, 2*d.plan.unlimited, d.limitAtRandom)
	d.wait(stormLimit, 30*time.Second, func() bool { return d.Checker.Counts().Cycles >= cycles })
	d.stormy, d.ambushes = false, nil
	for len(d.strikes) > 0 {
		d.strikes[0].end()
	}
	d.StartManager()
}

// settle scales every pool to all of its hosts or to none, and waits until they have followed.
func (d *driver) settle(goal checker.Goal) {
	for _, p := range d.pools {
		d.takeOver(p)
		if d.scale(p, 0); goal == checker.Serving {
			d.scale(p, len(p.members))
		}
	}
	unsettled := func() []checker.Violation { return d.Checker.Unsettled(d.goals(goal)) }
	if !d.wait(settleLimit, 10*time.Second, func() bool { return len(unsettled()) == 0 }) && !d.watcher.broken {
		d.watcher.report(d.Checker.Explain(unsettled()[0]))
	}
}

// goals has one relay stay awake, whichever that is.
func (d *driver) goals(goal checker.Goal) map[string]checker.Goal {
	goals := map[string]checker.Goal{}
	for _, p := range d.pools {
		for _, m := range p.members {
			goals[m.Name()] = goal
		}
		if p.relayed && goal == checker.Sleeping {
			awake := slices.IndexFunc(p.members, func(m *member) bool { return m.KubeletRunning() })
			goals[p.members[max(awake, 0)].Name()] = checker.Spare
		}
	}
	return goals
}

// sleepLong leaves the site alone, and requires each host to wake for its maintenance and to sleep again.
func (d *driver) sleepLong() {
	if d.plan.holiday == 0 || d.watcher.broken {
		return
	}
	starts := func(m *member) int { return m.Stats().Boots + m.Stats().Resumes }
	before := map[*member]int{}
	for _, m := range d.members {
		before[m] = starts(m)
	}
	d.staffed = false
	d.pause(d.plan.holiday)
	d.tally["a long sleep with maintenance wakes"]++
	for _, m := range d.members {
		if starts(m) == before[m] && !m.pool.relayed && m.Joined() && !d.watcher.broken {
			d.watcher.report(fmt.Sprintf("%s slept for %s without maintenance.\n%s", m.Name(), d.plan.holiday, d.Checker.History(m.Name(), time.Now())))
		}
	}
	d.settle(checker.Sleeping)
}

// remove takes something away from hosts that are on their way up or down, often behind the manager's back.
func (d *driver) remove() {
	for _, p := range d.pools {
		d.scale(p, len(p.members))
	}
	d.pause(d.between(20*time.Second, 3*time.Minute))
	d.staffed = false
	if d.watcher.broken {
		return
	}
	doomed := pick(d.Rand, d.removables()...)
	kind, _ := kube.KindOf(doomed)
	d.tally["removal of the "+kind.Kind]++
	if !d.oneIn(4) {
		d.Manager.Management.Freeze(kind.Kind)
	}
	// The Machines must go while the removal is under way.
	kube.Edit(d.Store, kube.Person, doomed, func(object client.Object) { controllerutil.AddFinalizer(object, heldFinalizer) })
	_ = d.Store.Delete(kube.Person, doomed)
	d.pause(2 * time.Second)
	for _, p := range d.pools {
		d.scale(p, 0)
	}
	d.pause(45 * time.Second)
	d.Manager.Management.Thaw(kind.Kind)
	d.pause(time.Minute)
	if held := d.Store.Find(kind, doomed.GetNamespace(), doomed.GetName()); held != nil {
		kube.Edit(d.Store, kube.Person, held, func(object client.Object) { controllerutil.RemoveFinalizer(object, heldFinalizer) })
	}
}

const heldFinalizer = "example.com/held"

func (d *driver) removables() []client.Object {
	cluster := d.cluster()
	return []client.Object{
		cluster, d.controlPlane(), kube.Get[corev1.Namespace](d.Store, "", Namespace),
		d.Store.Find(kube.CRDKind, "", pick(d.Rand, "machines.cluster.x-k8s.io", "powermachines.infrastructure.cluster.x-k8s.io")),
	}
}

func (d *driver) cluster() *clusterv1.Cluster {
	return kube.Get[clusterv1.Cluster](d.Store, Namespace, ClusterName)
}

func (d *driver) controlPlane() client.Object {
	return d.Store.Find(kube.KindNamed(d.cluster().Spec.ControlPlaneRef.GroupKind()), Namespace, ClusterName)
}
