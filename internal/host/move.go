package host

import (
	"cmp"
	"time"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/join"
)

type record = infrav1.PowerHostRecordSpec

// move is what a rule returns: a change of the record, or else orders. The zero value does nothing.
type move struct {
	// cause takes a transition, and why explains a change that takes none.
	cause cause
	why   string
	// edit makes the change, or the rest of it.
	edit func(*record)
	// woke and slept are how long it took, in the move that ends a wake or a sleep that was timed.
	woke, slept time.Duration

	orders
}

func (m move) changes() bool { return m.cause != "" || m.why != "" }

func leave(because cause) move { return move{cause: because} }

func change(why string, edit func(*record)) move { return move{why: why, edit: edit} }

func order(o orders) move { return move{orders: o} }

// orders are what is to be done for a host whose record stays as it is.
type orders struct {
	// signal has the wake signal sent until further notice.
	signal bool
	// takesTurn starts the host, and queued waits for wakesPerMinute to allow that.
	takesTurn, queued bool
	// check tries the power methods.
	check bool
	// findPods has the pods on the Node listed, and drain has them evicted too, unless something holds them.
	findPods, drain bool
	// choose asks whether the host goes with its deleted Machine.
	choose bool
	// sleep sends the request that has just been put in the record, and preflight only asks whether the host may sleep.
	sleep, preflight bool
	cutPlug          bool
	// urgent is set when a decision waits for evidence of the last few seconds, and inspect when that is a login's.
	urgent, inspect bool
	// findTies has what hangs on the Node read, and protect has it made safe from Cluster API.
	findTies, protect bool
	machine           MachineAction
	// run is a join or a reset to ask after. With mayStartRun, that may be what starts it.
	run         *join.Run
	mayStartRun bool
	// retryAt is when to decide again, for something that no event announces.
	retryAt time.Time
}

func (o orders) and(more orders) orders {
	return orders{
		signal: o.signal || more.signal, takesTurn: o.takesTurn || more.takesTurn, queued: o.queued || more.queued,
		findPods: o.findPods || more.findPods, choose: o.choose || more.choose,
		check: o.check || more.check, drain: o.drain || more.drain, sleep: o.sleep || more.sleep, preflight: o.preflight || more.preflight,
		cutPlug: o.cutPlug || more.cutPlug, urgent: o.urgent || more.urgent, inspect: o.inspect || more.inspect,
		findTies: o.findTies || more.findTies, protect: o.protect || more.protect, machine: cmp.Or(o.machine, more.machine),
		run: cmp.Or(o.run, more.run), mayStartRun: o.mayStartRun || more.mayStartRun, retryAt: earlier(o.retryAt, more.retryAt),
	}
}

// earlier takes a zero time for never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}
