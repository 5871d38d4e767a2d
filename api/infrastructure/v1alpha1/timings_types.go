package v1alpha1

import (
	"slices"
	"time"
)

// Timings are how long a host has taken, in seconds rounded up.
type Timings struct {
	// wakeSeconds are the last wakes, from the first signal to a Ready Node, the latest last.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	WakeSeconds []int32 `json:"wakeSeconds,omitempty"`

	// sleepSeconds is the last sleep, from the request to its confirmation.
	// +optional
	SleepSeconds int32 `json:"sleepSeconds,omitempty"`
}

// UsualWake returns the median of the last wakes, or 0 if none was timed.
func (t Timings) UsualWake() time.Duration {
	if len(t.WakeSeconds) == 0 {
		return 0
	}
	return seconds(slices.Sorted(slices.Values(t.WakeSeconds))[len(t.WakeSeconds)/2])
}

// SlowestWake returns the longest of the last wakes, or 0 if none was timed.
func (t Timings) SlowestWake() time.Duration {
	if len(t.WakeSeconds) == 0 {
		return 0
	}
	return seconds(slices.Max(t.WakeSeconds))
}
