package v1alpha1

import (
	"math"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// HostWatts is what a host draws, as its owner knows it.
//
// +kubebuilder:validation:XValidation:rule="!has(self.idle) || !has(self.asleep) || quantity(string(self.asleep)).compareTo(quantity(string(self.idle))) <= 0",fieldPath=".asleep",message="must not be more than idle"
// +kubebuilder:validation:XValidation:rule="!has(self.idle) || !has(self.peak) || quantity(string(self.peak)).compareTo(quantity(string(self.idle))) >= 0",fieldPath=".peak",message="must not be less than idle"
type HostWatts struct {
	// idle is the draw of the host while it runs and does nothing, such as "95" or "7.5".
	// +optional
	// +kubebuilder:validation:XValidation:rule="quantity(string(self)).compareTo(quantity('0')) > 0 && quantity(string(self)).compareTo(quantity('1M')) <= 0",message="must be watts, more than 0 and at most 1M"
	Idle *resource.Quantity `json:"idle,omitempty"`

	// asleep is the draw of the host while it sleeps, such as "4".
	// +optional
	// +kubebuilder:validation:XValidation:rule="quantity(string(self)).compareTo(quantity('0')) >= 0 && quantity(string(self)).compareTo(quantity('1M')) <= 0",message="must be watts, from 0 to 1M"
	Asleep *resource.Quantity `json:"asleep,omitempty"`

	// peak is the most that the host draws, such as "450". A PowerLimit with maxWatts counts it at that.
	// +optional
	// +kubebuilder:validation:XValidation:rule="quantity(string(self)).compareTo(quantity('0')) > 0 && quantity(string(self)).compareTo(quantity('1M')) <= 0",message="must be watts, more than 0 and at most 1M"
	Peak *resource.Quantity `json:"peak,omitempty"`
}

// WattsSource is where the watts behind a saving come from.
//
// +kubebuilder:validation:Enum=Measured;Declared
type WattsSource string

const (
	// WattsMeasured is a saving whose idle and asleep watts were both read from a device.
	WattsMeasured WattsSource = "Measured"
	// WattsDeclared is a saving of which one or both are from spec.watts.
	WattsDeclared WattsSource = "Declared"
)

// Savings is a host's account of time asleep, and of the energy that this has
// saved. It is not rewritten as time passes: to the totals, add the time from
// since to now, and that time multiplied by watts.
type Savings struct {
	// asleepSeconds is the time that the host has slept.
	// +optional
	AsleepSeconds int64 `json:"asleepSeconds,omitempty"`

	// measuredJoules is the energy saved by watts that a device reported.
	// +optional
	MeasuredJoules *int64 `json:"measuredJoules,omitempty"`

	// declaredJoules is the energy saved by watts from spec.watts.
	// +optional
	DeclaredJoules *int64 `json:"declaredJoules,omitempty"`

	// since is when the totals were brought up to date. It is absent unless the host sleeps.
	// +optional
	Since metav1.Time `json:"since,omitempty,omitzero"`

	// watts is the idle draw less the draw asleep. It is absent unless both are known.
	// +optional
	Watts *resource.Quantity `json:"watts,omitempty"`

	// source is Measured if a device reported both, and otherwise Declared.
	// +optional
	Source WattsSource `json:"source,omitempty"`
}

// At returns the account with its totals brought up to date. The total of a
// source is present from when its watts are first known.
func (s Savings) At(now time.Time) Savings {
	s = *s.DeepCopy()
	var slept int64
	if !s.Since.IsZero() && now.Unix() > s.Since.Unix() {
		slept, s.Since = now.Unix()-s.Since.Unix(), metav1.NewTime(now).Rfc3339Copy()
	}
	s.AsleepSeconds += slept
	if s.Watts != nil {
		total := &s.DeclaredJoules
		if s.Source == WattsMeasured {
			total = &s.MeasuredJoules
		}
		*total = new(ptr.Deref(*total, 0) + int64(math.Round(float64(slept)*s.Watts.AsApproximateFloat64())))
	}
	return s
}

// Draw is what a device has reported of a host that had come to rest.
type Draw struct {
	// awake holds the lowest reading of each of the last times awake, the latest
	// last. The lowest of them stands for the idle draw.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Awake []WattsReading `json:"awake,omitempty"`

	// asleep is the reading of the last sleep.
	// +optional
	Asleep *WattsReading `json:"asleep,omitempty"`

	// peak is the highest reading of all, to within a twentieth.
	// +optional
	Peak *WattsReading `json:"peak,omitempty"`
}

// WattsReading is one reading of a meter.
type WattsReading struct {
	// watts is the reading, to a tenth of a watt.
	// +required
	Watts resource.Quantity `json:"watts"`

	// time is when it was taken.
	// +required
	Time metav1.Time `json:"time,omitempty,omitzero"`
}
