package host

import (
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/ledger"
)

const (
	// drawsKept is of how many times awake the lowest reading is kept. A host may
	// be busy for the whole of one, and its hardware may change.
	drawsKept = 5
	// clearlyLower is how much lower a reading must be to be worth a write.
	clearlyLower = 0.95
)

// noteDraw keeps the lowest reading of each time awake or asleep, and the highest of all, once the meter has settled.
func noteDraw(r *record, in *Snapshot) {
	meter, since := in.Calls.Meter, r.StateSince.Time
	if !in.Calls.WattsSettled(since) {
		return
	}
	watts, draw := *in.Calls.Watts, &r.Draw
	reading := infrav1.WattsReading{
		Watts: *resource.NewMilliQuantity(100*int64(math.Round(10*watts)), resource.DecimalSI),
		Time:  metav1.NewTime(meter.Finished).Rfc3339Copy(),
	}
	current := func(kept *infrav1.WattsReading) bool { return kept != nil && kept.Time.After(since) }
	lower := func(kept *infrav1.WattsReading) bool {
		return reading.Watts.AsApproximateFloat64() < clearlyLower*kept.Watts.AsApproximateFloat64()
	}
	switch {
	case r.State == infrav1.StateAsleep:
		if !current(draw.Asleep) || lower(draw.Asleep) {
			draw.Asleep = &reading
		}
	case r.State != infrav1.StateAwake, reading.Watts.Sign() <= 0, in.readingAwaitsHeartbeat():
	case len(draw.Awake) == 0 || !current(&draw.Awake[len(draw.Awake)-1]):
		draw.Awake = appendRecent(draw.Awake, reading, drawsKept)
	case lower(&draw.Awake[len(draw.Awake)-1]):
		draw.Awake[len(draw.Awake)-1] = reading
	}
	if r.State == infrav1.StateAwake && len(draw.Awake) > 0 && (draw.Peak == nil || clearlyLower*watts > draw.Peak.Watts.AsApproximateFloat64()) {
		draw.Peak = &reading
	}
}

// readingAwaitsHeartbeat reports whether the host may have just gone off when its meter was read.
func (in *Snapshot) readingAwaitsHeartbeat() bool {
	return in.Calls.WattsSettled(in.Stored.StateSince.Time) && !in.Kubelet.LastHeartbeat.After(in.Calls.Meter.Finished)
}

// saving returns what the host saves while it sleeps, or nil if that is not known.
func (f *facts) saving() (*resource.Quantity, infrav1.WattsSource) {
	idle, asleep, draw := f.Watts.Idle, f.Watts.Asleep, f.record.Draw
	// A host whose meter was taken out of its spec goes by what is declared.
	measuredIdle := len(draw.Awake) > 0 && (f.Methods.Meters || idle == nil)
	measuredAsleep := draw.Asleep != nil && (f.Methods.Meters || asleep == nil)
	// Many a BMC shows zero for a host that is off, although it draws some watts itself.
	if measuredAsleep && draw.Asleep.Watts.IsZero() && !f.Methods.Plug && asleep != nil {
		measuredAsleep = false
	}
	if measuredIdle {
		idle = new(slices.MinFunc(draw.Awake, func(a, b infrav1.WattsReading) int { return a.Watts.Cmp(b.Watts) }).Watts)
	}
	if measuredAsleep {
		asleep = &draw.Asleep.Watts
	}
	if idle == nil || asleep == nil {
		return nil, ""
	}
	watts := resource.NewMilliQuantity(max(idle.MilliValue()-asleep.MilliValue(), 0), resource.DecimalSI)
	if measuredIdle && measuredAsleep {
		return watts, infrav1.WattsMeasured
	}
	return watts, infrav1.WattsDeclared
}

// savings settles the savings when a sleep ends or its watts change, and at no other time.
func (f *facts) savings() (infrav1.Savings, infrav1.Ledger) {
	savings, months := f.record.Savings, f.record.Ledger
	watts, source := f.saving()
	asleep, counting := f.in(infrav1.StateAsleep) && !f.sleepUnproven(), !savings.Since.IsZero()
	// Watts that were not known before count for the whole of this sleep.
	repriced := savings.Watts != nil && (source != savings.Source || !equality.Semantic.DeepEqual(watts, savings.Watts))
	if counting && (!asleep || repriced) {
		savings, months = ledger.Settle(savings, months, f.now)
		for _, total := range []**int64{&savings.MeasuredJoules, &savings.DeclaredJoules} {
			if ptr.Deref(*total, 0) == 0 {
				*total = nil
			}
		}
	}
	savings.Watts, savings.Source = watts, source
	if !asleep {
		savings.Since = metav1.Time{}
	} else if !counting {
		savings.Since = metav1.NewTime(f.record.StateSince.Time).Rfc3339Copy()
	}
	if asleep || savings.AsleepSeconds > 0 {
		months = ledger.Open(months, f.now)
	}
	return savings, months
}

// appendRecent appends an item, and keeps the last few.
func appendRecent[T any](items []T, item T, kept int) []T {
	return append(items[max(len(items)+1-kept, 0):], item)
}
