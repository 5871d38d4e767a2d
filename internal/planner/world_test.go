package planner

import (
	"fmt"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/load"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/placement"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/schedule"
)

var monday = time.Date(2030, 1, 7, 0, 0, 0, 0, time.UTC)

const (
	// stopTime is from a step down to a host without power, and firstValue from a Ready Node to its metrics.
	stopTime   = 40 * time.Second
	firstValue = 30 * time.Second
)

type simHost struct {
	Host
	// pull is the host's part of the load, relative to the others'.
	pull             float64
	claimed, marked  bool
	readyAt, stopsAt time.Time
	// cordoned is a host that has been drained by hand.
	cordoned bool
}

// world is hosts, Cluster API and a workload, as far as a policy can tell.
type world struct {
	*WithT
	Pool
	// cluster has all but the pool, and others are the members of one more with scaling Policy.
	cluster Cluster
	others  []Member
	now     time.Time
	tick    time.Duration
	memory  Memory
	// hosts are in the order in which they are claimed.
	hosts []*simHost
	// demand is in cores, and overhead is what each Node uses itself.
	demand, overhead float64
	// latency makes the signal one for the whole pool, which soars as the pool fills.
	latency bool
	outage  bool
	// lag is by how many samples the metrics trail the load, and pending are those.
	lag     int
	pending []load.Reading
	// drain is how long a Machine takes to go.
	drain time.Duration
	// edit changes what is seen of the pods.
	edit func(*Placement)

	last            Decision
	again           time.Time
	wakes, podReads int
	// sizes is each number of replicas that the pool has had.
	sizes []int32
}

func cpuPolicy(down, up int32) infrav1.PowerPoolSpec {
	signal := infrav1.Signal{Resource: &infrav1.ResourceSignal{Name: corev1.ResourceCPU, DownBelowPercent: down, UpAbovePercent: up}}
	return infrav1.PowerPoolSpec{Scaling: infrav1.ScalingPolicy, MinReplicas: new(int32(1)), Load: &infrav1.Load{Signals: []infrav1.Signal{signal}}}
}

func querySignal(down, up string) infrav1.Signal {
	return infrav1.Signal{Prometheus: &infrav1.PrometheusSignal{Query: "q", DownBelow: resource.MustParse(down), UpAbove: resource.MustParse(up)}}
}

// newWorld has hosts named h0 and up, of 10 cores, which wake in a minute. The first few serve.
func newWorld(t *testing.T, spec infrav1.PowerPoolSpec, hosts int, awake int32) *world {
	w := &world{WithT: NewWithT(t), now: monday, tick: SampleInterval, drain: stopTime, sizes: []int32{awake}}
	w.Spec, w.Replicas = spec, awake
	var err error
	w.Schedules, err = schedule.Parse(spec.Schedules, field.NewPath("spec", "schedules"))
	w.Expect(err).NotTo(HaveOccurred())
	for i := range hosts {
		w.hosts = append(w.hosts, &simHost{Host: Host{Name: fmt.Sprint("h", i), Node: fmt.Sprint("h", i), CPU: 10, Wake: time.Minute}, pull: 10, claimed: i < int(awake)})
	}
	return w
}

func (w *world) serving() []*simHost {
	return slices.DeleteFunc(slices.Clone(w.hosts), func(h *simHost) bool { return !h.claimed || w.now.Before(h.readyAt) })
}

func (w *world) names() (names []string) {
	for _, h := range w.serving() {
		names = append(names, h.Name)
	}
	return names
}

// use is the share of the serving hosts' cores that is wanted.
func (w *world) use() float64 {
	wanted, cores := w.demand, 0.0
	for _, h := range w.serving() {
		wanted, cores = wanted+w.overhead, cores+h.CPU
	}
	return wanted / max(cores, 0.001)
}

func (w *world) measure() load.Reading {
	if w.outage {
		return load.Reading{Problem: "No answer."}
	}
	if w.latency {
		use := min(w.use(), 0.999)
		return load.Reading{Pool: new(use / (1 - use))}
	}
	var pull float64
	for _, h := range w.serving() {
		if h.cordoned {
			h.pull = 0
		}
		pull += h.pull
	}
	reading := load.Reading{ByNode: map[string]float64{}}
	for _, h := range w.serving() {
		if w.now.Sub(h.readyAt) < firstValue {
			reading.Problem = "A Node is new."
		} else {
			reading.ByNode[h.Name] = min(100, 100*(w.demand*h.pull/pull+w.overhead)/h.CPU)
		}
	}
	return reading
}

func (w *world) observe() {
	w.Members, w.Free, w.Leaving = nil, nil, map[string]time.Time{}
	for _, h := range w.hosts {
		if !h.claimed {
			if w.Free = append(w.Free, h.Host); w.now.Before(h.stopsAt) {
				w.Leaving[h.Name] = h.stopsAt.Add(-w.drain)
			}
			continue
		}
		member := Member{Host: h.Host, Machine: h.Name, Stage: Serving}
		if w.now.Before(h.readyAt) {
			member.Stage = Waking
		}
		if h.marked {
			member.Mark = OurMark
		}
		w.Members = append(w.Members, member)
	}
	for i := len(w.Members); i < int(w.Replicas)-len(w.Leaving); i++ {
		member := Member{Machine: fmt.Sprint("hostless", i)}
		if slices.Contains(w.last.Marks, member.Machine) {
			member.Mark = OurMark
		}
		w.Members = append(w.Members, member)
	}
}

// readPods finds a small pod on each host, and a Node that is none, with room for them all.
func (w *world) readPods() {
	w.podReads++
	cluster := &placement.Cluster{}
	for _, name := range append(w.names(), "control") {
		node := corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
		node.Status.Allocatable = corev1.ResourceList{corev1.ResourcePods: resource.MustParse("110")}
		node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
		cluster.Nodes = append(cluster.Nodes, node)
		cluster.Pods = append(cluster.Pods, corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: name, OwnerReferences: []metav1.OwnerReference{{UID: "web", Controller: new(true)}}}, Spec: corev1.PodSpec{NodeName: name},
		})
	}
	w.cluster.Placement = NewPlacement(cluster, nil, nil, w.now)
	if w.cluster.Placement.Workloads["web"] = (Workload{Pods: 5}); w.edit != nil {
		w.edit(w.cluster.Placement)
	}
}

// obstacleOn keeps the pods of a Node from leaving.
func obstacleOn(node, obstacle string) func(*Placement) {
	return func(p *Placement) {
		if room, found := p.Find(node); found {
			p.Rooms[room].Obstacle = obstacle
		}
	}
}

// decide is one reconcile. It reports whether another follows at once.
func (w *world) decide() (again bool) {
	w.observe()
	w.cluster.Pools = []Pool{w.Pool}
	if len(w.others) > 0 {
		other := Pool{Name: "other", Replicas: count(w.others), Members: w.others, Hold: "It is not what is tested."}
		other.Spec.Scaling, other.Spec.Load = infrav1.ScalingPolicy, &infrav1.Load{}
		w.cluster.Pools = append(w.cluster.Pools, other)
	}
	var plan Plan
	plan, w.memory = Next(w.cluster, w.memory, w.now)
	w.last, w.again = plan.Pools[0], plan.Again
	if w.Spec.Action != infrav1.PolicyRecommend && w.last.Replicas != w.Replicas {
		if w.last.Replicas < w.Replicas {
			marked := slices.DeleteFunc(slices.Clone(w.Members), func(member Member) bool { return member.Mark == Unmarked })
			w.Expect(marked).To(ConsistOf(HaveField("Machine", w.last.Steps.Last.Machine)), "Cluster API must have no choice")
		}
		w.Replicas, w.sizes = w.last.Replicas, append(w.sizes, w.last.Replicas)
	}
	w.Steps = w.last.Steps
	for _, h := range w.hosts {
		marked := slices.Contains(w.last.Marks, h.Name)
		again, h.marked = again || h.marked != marked, marked
	}
	if read := w.cluster.Placement; plan.NeedsPlacement && (read == nil || read.Time.Before(w.now)) {
		w.readPods()
		return true
	}
	return again
}

// follow gives the replicas their hosts, as Cluster API and the other reconcilers do.
func (w *world) follow() {
	held := count(slices.DeleteFunc(slices.Clone(w.hosts), func(h *simHost) bool { return !h.claimed }))
	for ; held > w.Replicas; held-- {
		i := slices.IndexFunc(w.hosts, func(h *simHost) bool { return h.marked })
		if i < 0 {
			i = slices.IndexFunc(w.hosts, func(h *simHost) bool { return h.claimed })
		}
		h := w.hosts[i]
		h.claimed, h.marked, h.stopsAt = false, false, w.now.Add(w.drain)
		w.hosts = append(slices.Delete(w.hosts, i, i+1), h)
	}
	// A MachineSet counts the Machines that are being deleted.
	held += count(slices.DeleteFunc(slices.Clone(w.hosts), func(h *simHost) bool { return !w.now.Before(h.stopsAt) }))
	var turn time.Duration
	for _, h := range w.hosts {
		if held < w.Replicas && !h.claimed && !w.now.Before(h.stopsAt) {
			h.claimed, h.readyAt = true, w.now.Add(turn+h.Wake)
			held, turn, w.wakes = held+1, turn+w.cluster.WakeGap, w.wakes+1
		}
	}
}

func (w *world) step() {
	w.now = w.now.Add(w.tick)
	if w.Spec.Load != nil {
		w.pending = append(w.pending[max(len(w.pending)-w.lag, 0):], w.measure())
		w.Sample = &Sample{Time: w.now, Readings: slices.Repeat(w.pending[:1], len(w.Spec.Load.Signals)), Cordoned: sets.New[string]()}
		for _, h := range w.hosts {
			if h.cordoned {
				w.Sample.Cordoned.Insert(h.Name)
			}
		}
	}
	for w.decide() {
		continue
	}
	w.follow()
}

func (w *world) run(length time.Duration) {
	for end := w.now.Add(length); w.now.Before(end); {
		w.step()
	}
}

// restart keeps only what the annotation holds.
func (w *world) restart() {
	text, err := w.Steps.Annotation()
	w.Expect(err).NotTo(HaveOccurred())
	w.memory, w.cluster.Placement, w.Steps = Memory{}, nil, Steps{}
	if text != "" {
		w.Steps, err = ParseSteps(map[string]string{infrav1.StepAnnotation: text})
		w.Expect(err).NotTo(HaveOccurred())
	}
}
