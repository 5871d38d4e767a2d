package limit

import (
	"encoding/json"
	"fmt"
	"time"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

const (
	// flapWindow is how soon after its release a signal must return to have flapped.
	flapWindow = time.Hour
	// mostFlaps is how often the wait for a release doubles.
	mostFlaps = 3
)

// Signals are the last values of a limit's UPS and query, as its annotation keeps them.
type Signals struct {
	UPS        Signal `json:"ups,omitzero"`
	Prometheus Signal `json:"prometheus,omitzero"`
}

// Signal is the last value of one. The zero value has never been read.
type Signal struct {
	// Raised is a UPS on battery, or a query that is not 0.
	Raised *bool `json:"raised,omitempty"`
	// Release is until when it counts as raised although it is not.
	Release time.Time `json:"release,omitzero"`
	// Flaps counts the times in a row that it came back soon after its release.
	Flaps int `json:"flaps,omitempty"`
}

// SignalsOf takes an annotation that cannot be read for none. The next reading replaces it.
func SignalsOf(object *infrav1.PowerLimit) (signals Signals) {
	if text := object.Annotations[infrav1.SignalsAnnotation]; text == "" || json.Unmarshal([]byte(text), &signals) != nil {
		return Signals{}
	}
	return signals
}

// Annotation returns what SignalsOf reads, or nothing if there is nothing to keep.
func (s Signals) Annotation() (string, error) {
	if s == (Signals{}) {
		return "", nil
	}
	text, err := json.Marshal(s)
	return string(text), err
}

// Follow returns the signal after a reading.
func (s Signal) Follow(raised bool, releaseAfter time.Duration, now time.Time) Signal {
	switch was := s.isRaised(); {
	case was && !raised:
		s.Release = now.Add(releaseAfter << min(max(s.Flaps, 0), mostFlaps)).UTC().Truncate(time.Second)
	case was || !raised, now.Before(s.Release):
	case now.Before(s.Release.Add(flapWindow)):
		s.Flaps = min(s.Flaps+1, mostFlaps)
	default:
		s.Flaps = 0
	}
	if s.Raised = &raised; raised {
		s.Release = time.Time{}
	}
	return s
}

func (s Signal) isRaised() bool { return s.Raised != nil && *s.Raised }

func (s Signal) describe(subject, raised, lowered string, now time.Time) (holds bool, change time.Time, sentence string) {
	switch {
	case s.Raised == nil:
		return false, change, subject + " has not been read yet."
	case s.isRaised():
		return true, change, fmt.Sprintf("%s %s.", subject, raised)
	case now.Before(s.Release):
		return true, s.Release, fmt.Sprintf("%s %s again. The limit ends if that lasts until %s.", subject, lowered, timestamp(s.Release))
	}
	return false, change, fmt.Sprintf("%s %s.", subject, lowered)
}
