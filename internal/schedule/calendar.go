package schedule

import (
	"math/bits"
	"time"
)

const oneDay = 24 * time.Hour

// day has a bit for each minute of each hour.
type day [24]uint64

// calendar gives the chosen minutes of any date. It is searched here because the
// cron library looks only forward, and drops a time that daylight saving skips.
type calendar func(date time.Time) day

// ever reports whether any minute is chosen. If none is, next and last do not return.
func (c calendar) ever() bool {
	// In 28 years every date falls on every day of the week.
	first := time.Date(2001, time.January, 1, 0, 0, 0, 0, time.UTC)
	for date, end := first, first.AddDate(28, 0, 0); date.Before(end); date = date.Add(oneDay) {
		if c(date) != (day{}) {
			return true
		}
	}
	return false
}

// next returns the first chosen reading after one.
func (c calendar) next(reading time.Time) time.Time {
	from := reading.Add(time.Minute)
	hour, mask := from.Hour(), ^uint64(0)<<from.Minute()
	for date := from.Truncate(oneDay); ; date, hour = date.Add(oneDay), 0 {
		for chosen := c(date); hour < len(chosen); hour, mask = hour+1, ^uint64(0) {
			if minutes := chosen[hour] & mask; minutes != 0 {
				return timeOn(date, hour, bits.TrailingZeros64(minutes))
			}
		}
	}
}

// last returns the latest chosen reading up to and including one.
func (c calendar) last(reading time.Time) time.Time {
	hour, mask := reading.Hour(), uint64(1)<<(reading.Minute()+1)-1
	for date := reading.Truncate(oneDay); ; date, hour = date.Add(-oneDay), 23 {
		for chosen := c(date); hour >= 0; hour, mask = hour-1, ^uint64(0) {
			if minutes := chosen[hour] & mask; minutes != 0 {
				return timeOn(date, hour, bits.Len64(minutes)-1)
			}
		}
	}
}

func timeOn(date time.Time, hour, minute int) time.Time {
	return date.Add(time.Duration(hour)*time.Hour + time.Duration(minute)*time.Minute)
}
