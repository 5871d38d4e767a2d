package planner

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// Wake is a host that one of the pool's next Machines is to claim, or has.
type Wake struct {
	Host string `json:"host"`
	// Pod is one of those that wait for it, if any does.
	Pod string `json:"pod,omitempty"`
}

// followWakes keeps those that are under way, and puts their hosts first among the free ones.
func (d *decider) followWakes() {
	woken, free, stages := sets.New[string](), map[string]Host{}, map[string]Stage{}
	for _, wake := range d.Steps.Wakes {
		woken.Insert(wake.Host)
	}
	for i := range d.Free {
		if woken.Has(d.Free[i].Name) {
			free[d.Free[i].Name] = d.Free[i]
		}
		if d.Free[i].Reserved {
			d.promise(d.Free[i])
		}
	}
	for i := range d.Members {
		if woken.Has(d.Members[i].Name) {
			stages[d.Members[i].Name] = d.Members[i].Stage
		}
	}
	d.out.Steps.Wakes = nil
	for _, wake := range d.Steps.Wakes {
		switch host, isFree := free[wake.Host]; {
		case stages[wake.Host] == Waking, stages[wake.Host] == Serving && wake.Pod != "":
		case isFree && d.spoken.Has(host.Name) && host.Reserved:
		case isFree && d.openSlots() > 0 && !d.spoken.Has(host.Name):
			d.promise(host)
		default:
			if !isFree && stages[wake.Host] == Hostless && wake.Pod != "" {
				d.failed = &wake
			}
			continue
		}
		d.out.Steps.Wakes = append(d.out.Steps.Wakes, wake)
	}
	if len(d.next) > 0 {
		d.Free = slices.Concat(d.next, slices.DeleteFunc(slices.Clone(d.Free), func(host Host) bool { return d.spoken.Has(host.Name) }))
	}
}

func (d *decider) promise(host Host) {
	d.next = append(d.next, host)
	d.spoken.Insert(host.Name)
}

// openSlots counts the replicas that have no host, and none that they are to claim.
func (d *decider) openSlots() int32 { return max(d.out.Replicas-d.stuck-d.held-count(d.next), 0) }

// allowance is how many more hosts the pool may be asked to wake.
func (d *decider) allowance() int32 {
	if d.Spec.Scaling == infrav1.ScalingAutoscaler {
		return d.ceiling() - d.out.Replicas
	}
	return max(d.ceiling(), d.out.Replicas) - d.stuck - d.held - count(d.next)
}

// wake has one of the next Machines claim a host. A replica that the autoscaler has added is for its own pods.
func (d *decider) wake(host Host, pod, because string) {
	d.promise(host)
	d.out.Steps.Wakes = append(d.out.Steps.Wakes, Wake{Host: host.Name, Pod: pod})
	switch d.Spec.Scaling {
	case infrav1.ScalingPolicy:
		d.raise(d.held+d.stuck+count(d.next), because)
	case infrav1.ScalingAutoscaler:
		d.raise(d.out.Replicas+1, because)
	default:
	}
}

// withdraw takes back the replica of a wake that has failed, since its Machine would wake a host that nobody needs.
// It reports whether it does. The wake stays on record meanwhile, which has the Machine wait.
func (d *decider) withdraw() bool {
	hostless := d.members(Hostless)
	scales := !d.advises() && (d.planned() || d.Spec.Scaling == infrav1.ScalingAutoscaler)
	if d.failed == nil || !scales || d.out.Replicas != d.Replicas || d.openSlots() == 0 || len(hostless) == 0 || len(d.Leaving) > 0 {
		return false
	}
	floor, _ := d.floor()
	if d.Replicas <= floor || d.belowMinAwake(1) || len(d.marked(TheirMark)) > 0 {
		return false
	}
	if d.release(hostless[:1], "host "+d.failed.Host+" did not come for pod "+d.failed.Pod); d.out.Replicas == d.Replicas {
		d.out.Steps.Wakes = append(d.out.Steps.Wakes, *d.failed)
	}
	return true
}

// tier puts first the hosts that are to be taken whatever they draw: as a Machine that is left to itself would.
func tier(a, b Host) int {
	return cmp.Or(compareBool(a.CPU == 0, b.CPU == 0), compareBool(a.Joins, b.Joins), compareBool(b.Running, a.Running), cmp.Compare(b.Priority, a.Priority))
}

func cheaperFirst(a, b Host) int { return cmp.Or(tier(a, b), cmp.Compare(a.Watts, b.Watts)) }
