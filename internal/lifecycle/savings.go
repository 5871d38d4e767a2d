package lifecycle

import (
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

const (
	// drawsKept is of how many times awake the lowest reading is kept. A host may
	// be busy for the whole of one, and its hardware may change.
	drawsKept = 5
	// clearlyLower is how much lower a reading must be to be worth a write.
	clearlyLower = 0.95
)

// noteDraw keeps the lowest reading of each time awake or asleep, once the meter has settled.
func (d *decision) noteDraw() {
	meter, since := d.Calls.Meter, d.Record.StateSince.Time
	if d.Calls.Watts == nil || meter.Running || meter.Started.Before(since.Add(meterSettles)) {
		return
	}
	watts, draw := *d.Calls.Watts, &d.record.Draw
	reading := infrav1.WattsReading{
		Watts: *resource.NewMilliQuantity(100*int64(math.Round(10*watts)), resource.DecimalSI),
		Time:  metav1.NewTime(meter.Finished).Rfc3339Copy(),
	}
	current := func(kept *infrav1.WattsReading) bool { return kept != nil && kept.Time.After(since) }
	lower := func(kept *infrav1.WattsReading) bool {
		return reading.Watts.AsApproximateFloat64() < clearlyLower*kept.Watts.AsApproximateFloat64()
	}
	switch {
	case d.Record.State == infrav1.StateAsleep:
		if !current(draw.Asleep) || lower(draw.Asleep) {
			draw.Asleep = &reading
		}
	// Only a later beat shows that the host had not just gone off.
	case d.Record.State != infrav1.StateAwake || reading.Watts.Sign() <= 0 || !d.beatAfter(meter.Finished):
	case len(draw.Awake) == 0 || !current(&draw.Awake[len(draw.Awake)-1]):
		draw.Awake = appendRecent(draw.Awake, reading, drawsKept)
	case lower(&draw.Awake[len(draw.Awake)-1]):
		draw.Awake[len(draw.Awake)-1] = reading
	}
}

// saving returns what the host saves while it sleeps, or nil if that is not known.
func (d *decision) saving() (*resource.Quantity, infrav1.WattsSource) {
	idle, asleep, draw := d.Watts.Idle, d.Watts.Asleep, d.record.Draw
	// A host whose meter was taken out of its spec goes by what is declared.
	measuredIdle := len(draw.Awake) > 0 && (d.Methods.Meters || idle == nil)
	measuredAsleep := draw.Asleep != nil && (d.Methods.Meters || asleep == nil)
	// Many a BMC shows zero for a host that is off, although it draws some watts itself.
	if measuredAsleep && draw.Asleep.Watts.IsZero() && !d.Methods.Plug && asleep != nil {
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

// account settles the savings when a sleep ends or its watts change, and at no other time.
func (d *decision) account() {
	savings := &d.record.Savings
	watts, source := d.saving()
	// A host that fell silent by itself may be running.
	unexplained := d.managed() && (d.record.Shutdown == nil || d.record.Shutdown.SentTime.IsZero()) && !d.Methods.Observes
	asleep, counting := d.in(infrav1.StateAsleep) && !unexplained, !savings.Since.IsZero()
	// Watts that were not known before count for the whole of this sleep.
	repriced := savings.Watts != nil && (source != savings.Source || !equality.Semantic.DeepEqual(watts, savings.Watts))
	if counting && (!asleep || repriced) {
		*savings = savings.At(d.now)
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
		savings.Since = metav1.NewTime(d.record.StateSince.Time).Rfc3339Copy()
	}
}

// appendRecent appends an item, and keeps the last few.
func appendRecent[T any](items []T, item T, kept int) []T {
	return append(items[max(len(items)+1-kept, 0):], item)
}
