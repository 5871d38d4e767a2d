package schedule

import (
	"errors"
	"time"
	_ "time/tzdata" // The image has no zone files.
)

var errUnknownZone = errors.New("is not an IANA time zone. Give a name such as Europe/Warsaw")

// clock is the wall clock of a time zone. What it shows is a reading: a whole
// minute, held as a time in UTC, where every day has all its minutes once.
//
// A reading comes when the clock first shows it or passes it. So 02:30 comes at
// 03:00 on the day that lacks it, and once on the day that has it twice.
type clock struct {
	zone *time.Location
}

func loadClock(name string) (clock, error) {
	zone, err := time.LoadLocation(name)
	// These two are whatever the manager's machine is set to.
	if err != nil || name == "Local" || name == "localtime" {
		return clock{}, errUnknownZone
	}
	return clock{zone: zone}, nil
}

func (c clock) offset(at time.Time) time.Duration {
	_, seconds := at.In(c.zone).Zone()
	return time.Duration(seconds) * time.Second
}

func (c clock) shows(at time.Time) time.Time {
	return at.UTC().Add(c.offset(at)).Truncate(time.Minute)
}

// reaches returns when a reading comes. time.Date would not do: around a change
// of the offset, it may choose either.
func (c clock) reaches(reading time.Time) time.Time {
	const beyondAnyOffset = 24 * time.Hour
	at := reading.Add(-max(c.offset(reading.Add(-beyondAnyOffset)), c.offset(reading.Add(beyondAnyOffset))))
	for c.shows(at).Before(reading) {
		at = at.Add(time.Minute)
	}
	return at.In(c.zone)
}

// reached returns the latest reading that has come. It stands still while an hour is repeated.
func (c clock) reached(at time.Time) time.Time {
	reading := c.shows(at)
	for !c.reaches(reading.Add(time.Minute)).After(at) {
		reading = reading.Add(time.Minute)
	}
	return reading
}
