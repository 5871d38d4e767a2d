package planner

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/placement"
)

const (
	// strandedGrace lets the scheduler wait for a terminating pod to make room.
	strandedGrace = 30 * time.Second
	// podWatch is how long after its Machine has gone a step is answerable for
	// pods, and loadWatch for load, whose averages lag.
	podWatch  = time.Minute
	loadWatch = 15 * time.Minute
	// slowDrain is when the pods of a drain are read less often, and its end is no longer counted on.
	slowDrain = 5 * time.Minute
	// relief is the share of the demand below which a step that overloaded the pool is another step.
	relief = 0.8
	// overloadLife is how long after an overload a new rise shows that the load is a different one.
	overloadLife = time.Hour
	// mostNotes keeps the annotation within its limit. The Machines of further wakes choose for themselves.
	mostNotes = 300

	trySooner = "To try sooner, remove the annotation " + infrav1.StepAnnotation + " from the target."
)

// Steps are the notes that a pool's target carries: what its next Machines must know, and what must outlive
// the manager, since forgetting it would repeat a mistake.
type Steps struct {
	Wakes []Wake `json:"wakes,omitempty"`
	// Scheduled is the floor that the schedules set for the autoscaler.
	Scheduled int32 `json:"scheduled,omitempty"`
	// Last is the step down that is being watched.
	Last *Step `json:"last,omitempty"`
	// Stranded and Overloaded are the latest steps that were undone. Each workload keeps its own in StrandedBefore.
	Stranded       *Stranding  `json:"stranded,omitempty"`
	StrandedBefore []Stranding `json:"strandedBefore,omitempty"`
	Overloaded     *Overload   `json:"overloaded,omitempty"`
	Futile         []Futility  `json:"futile,omitempty"`
	Swaps          []Swap      `json:"swaps,omitempty"`
}

// Step is one host let go.
type Step struct {
	From    int32  `json:"from"`
	Machine string `json:"machine"`
	Host    string `json:"host,omitempty"`
	Node    string `json:"node,omitempty"`
	// Also are the Machines of other empty hosts that go with it.
	Also []string `json:"also,omitempty"`
	// Demands and Workloads are as they were before, the latter for the pods that had to move.
	Demands   map[string]float64     `json:"demands,omitempty"`
	Workloads map[types.UID]Workload `json:"workloads,omitempty"`
}

func (s *Step) machines() []string { return append([]string{s.Machine}, s.Also...) }

// IsZero reports whether there is nothing to keep.
func (s Steps) IsZero() bool {
	text, _ := s.Annotation()
	return text == ""
}

// Leaving returns the Machines of the last step.
func (s Steps) Leaving() []string {
	if s.Last == nil {
		return nil
	}
	return s.Last.machines()
}

// Stranding is a step that left pods unschedulable. Until their workload has shrunk, its pods
// are moved neither from that host, nor from any while the pool has no more than From.
type Stranding struct {
	From     int32     `json:"from"`
	Host     string    `json:"host"`
	Pod      string    `json:"pod"`
	Workload types.UID `json:"workload"`
	Pods     int       `json:"pods"`
}

// String ends a sentence about taking a host back.
func (s Stranding) String() string {
	return fmt.Sprintf("pod %s has found no Node since host %s was let go", s.Pod, s.Host)
}

// Overload is a step after which a signal rose too high. It holds the pool at From until the demand has fallen.
type Overload struct {
	From   int32     `json:"from"`
	Time   time.Time `json:"time"`
	Signal string    `json:"signal"`
	Demand float64   `json:"demand"`
	// Excused is set if new load came after the step, which then has a second try.
	Excused bool `json:"excused,omitempty"`
}

// ParseSteps reads the annotations of a target.
func ParseSteps(annotations map[string]string) (steps Steps, err error) {
	if text, found := annotations[infrav1.StepAnnotation]; found {
		if err := json.Unmarshal([]byte(text), &steps); err != nil {
			return Steps{}, fmt.Errorf("annotation %s cannot be read: %w", infrav1.StepAnnotation, err)
		}
	}
	return steps, nil
}

// Annotation returns the value that ParseSteps reads, or nothing if there is nothing to keep.
func (s Steps) Annotation() (string, error) {
	s.Wakes, s.Futile = s.Wakes[:min(len(s.Wakes), mostNotes)], s.Futile[:min(len(s.Futile), mostNotes)]
	text, err := json.Marshal(s)
	if string(text) == "{}" {
		return "", nil
	}
	return string(text), err
}

func (d *decider) newStep(members []*Member) *Step {
	member := members[0]
	step := &Step{From: d.Replicas, Machine: member.Machine, Host: member.Name, Node: member.Node, Also: machinesOf(members[1:])}
	if member.Stage == Hostless {
		return step
	}
	step.Demands, step.Workloads = map[string]float64{}, map[types.UID]Workload{}
	for _, g := range d.gauges {
		step.Demands[g.id] = g.demand()
	}
	room, _ := d.Placement.Find(member.Node)
	for _, pod := range d.Placement.Rooms[room].Pods {
		if workload, replaced := d.Placement.Workloads[pod.Workload]; replaced {
			step.Workloads[pod.Workload] = workload
		}
	}
	return step
}

// watchLastStep undoes a step whose pods have found no Node.
func (d *decider) watchLastStep() {
	d.followStrandings()
	last, m := d.Steps.Last, &d.memory
	if last == nil || d.Replicas != last.From-count(last.machines()) || d.Spec.Action == infrav1.PolicyRecommend {
		d.out.Steps.Last, m.stranded = nil, time.Time{}
		return
	}
	p := d.Placement
	seen := p != nil && p.Problem == "" && !p.Time.Before(m.resized)
	var stranding *Stranding
	if seen {
		stranding = last.stranding(p)
		m.stranded = since(m.stranded, stranding != nil, p.Time)
	}
	switch {
	case stranding != nil && p.Time.Sub(m.stranded) >= strandedGrace:
		d.noteStranding(stranding)
		if i := slices.IndexFunc(d.Free, func(host Host) bool { return host.Name == last.Host }); i >= 0 && d.allowance() > 0 && !d.spoken.Has(last.Host) {
			d.wake(d.Free[i], stranding.Pod, stranding.String())
		}
		d.secure(last.From, stranding.String())
		if d.out.Replicas < last.From {
			// The step stays on record, so that it is undone when a host can be had.
			d.out.Concern, d.out.Waits = ScaleUpLimited, fmt.Sprintf("A host is needed, because %s, but the pool is at maxReplicas or has no other usable host.", stranding)
			d.readPodsAfter(blockedRetry)
		}
	case len(last.Workloads) > 0 && (m.settled.IsZero() || !seen || stranding != nil || p.Time.Sub(m.settled) < podWatch):
		if stranding == nil && d.now.Sub(m.resized) > slowDrain {
			d.readPodsAfter(blockedRetry)
		} else {
			d.readPodsAfter(SampleInterval)
		}
	case m.settled.IsZero():
	case len(last.Demands) > 0 && d.now.Sub(m.settled) < loadWatch+d.upAfter():
	default:
		d.out.Steps.Last = nil
		if o := d.Steps.Overloaded; o != nil && o.Excused && last.From <= o.From {
			d.out.Steps.Overloaded = nil
		}
	}
}

func (d *decider) upAfter() time.Duration {
	if d.Spec.Load == nil {
		return 0
	}
	return d.Spec.Load.UpAfter()
}

// stranding finds a workload that had to move, and has more unschedulable pods than before although it has not grown.
func (s *Step) stranding(p *Placement) *Stranding {
	for _, uid := range slices.Sorted(maps.Keys(s.Workloads)) {
		if before, now := s.Workloads[uid], p.Workloads[uid]; now.Stranded > before.Stranded && now.Pods <= before.Pods {
			return &Stranding{From: s.From, Host: s.Host, Pod: now.Example, Workload: uid, Pods: now.Pods}
		}
	}
	return nil
}

// stepBehind returns the step that may have just left a pod without a Node, and will see to that.
func (p *planner) stepBehind(pod *placement.Pod) *Step {
	for _, d := range p.pools {
		last, due := d.out.Steps.Last, pod.Created.Add(strandedGrace+3*SampleInterval)
		if last == nil || d.out.Concern != "" || !p.now.Before(due) {
			continue
		}
		if before, moved := last.Workloads[pod.Workload]; moved && (p.Placement == nil || p.Placement.Workloads[pod.Workload].Pods <= before.Pods) {
			p.againAt(due)
			return last
		}
	}
	return nil
}

func (s *Steps) strandings() []Stranding {
	if s.Stranded == nil {
		return nil
	}
	return append(slices.Clip(s.StrandedBefore), *s.Stranded)
}

func (s *Steps) setStrandings(all []Stranding) {
	if s.Stranded, s.StrandedBefore = nil, nil; len(all) > 0 {
		s.Stranded, s.StrandedBefore = &all[len(all)-1], all[max(len(all)-mostNotes, 0):len(all)-1]
	}
}

func (d *decider) noteStranding(stranding *Stranding) {
	steps := &d.out.Steps
	steps.setStrandings(append(slices.DeleteFunc(steps.strandings(), func(s Stranding) bool { return s.Workload == stranding.Workload }), *stranding))
	d.out.Concern = StepUndone
}

// followStrandings forgets those whose workload has shrunk, and makes up for a host that is slow to come back.
func (d *decider) followStrandings() {
	steps := &d.out.Steps
	if p := d.Placement; p != nil && p.Problem == "" && steps.Stranded != nil {
		steps.setStrandings(slices.DeleteFunc(steps.strandings(), func(s Stranding) bool { return p.Workloads[s.Workload].Pods < s.Pods }))
	}
	if s := steps.Stranded; s != nil && d.Replicas >= s.From {
		d.secure(s.From, s.String())
	}
}

// strandedBefore says that moving one of a host's pods has been tried.
func (d *decider) strandedBefore(host *slot, size int32, room *placement.Room) string {
	for _, s := range d.out.Steps.strandings() {
		if (size <= s.From || host.Name == s.Host) && slices.ContainsFunc(room.Pods, func(pod *placement.Pod) bool { return pod.Workload == s.Workload }) {
			return fmt.Sprintf("Going below %d left pod %s unschedulable, and is not tried again until its workload has fewer pods or is replaced. %s", s.From, s.Pod, trySooner)
		}
	}
	return ""
}

// noteOverload holds a rise against the step before it. No projection knows where
// the pods land or how a signal answers, and this is what ends the swing.
func (d *decider) noteOverload(g gauge) {
	steps := &d.out.Steps
	if steps.Overloaded != nil && d.now.Sub(steps.Overloaded.Time) > overloadLife {
		steps.Overloaded = nil
	}
	if steps.Last == nil {
		return
	}
	demand, watched := steps.Last.Demands[g.id]
	if !watched {
		return
	}
	// A step moves the Nodes' load and adds none, so a burst that merely followed it must not
	// hold an idle pool for good. But pods that start anew make a burst too, and do so every time.
	before := d.Steps.Overloaded
	burst, again := g.Pool == nil && relief*g.demand() > demand, before != nil && before.Excused && steps.Last.From >= before.From
	steps.Overloaded = &Overload{From: steps.Last.From, Time: d.now.UTC().Truncate(time.Second), Signal: g.id, Demand: demand, Excused: burst && !again}
}

// overloadedBefore says that this step has been tried under much the same load.
func (d *decider) overloadedBefore() string {
	o := d.Steps.Overloaded
	if o == nil || o.Excused || d.Replicas > o.From {
		return ""
	}
	for _, g := range d.gauges {
		if g.id == o.Signal && g.demand() > 0 && g.demand() >= relief*o.Demand {
			return fmt.Sprintf("Going below %d took %s above %s, and is not tried again until the load is a fifth lower than it was then. %s",
				o.From, g.name, g.show(g.up), trySooner)
		}
	}
	return ""
}
