package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// star is the bit with which the library marks a field that is "*".
const star = 1 << 63

var (
	parser = cron.NewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow)

	errZoneInLine = errors.New("names a time zone. Put that in timeZone")
	errNotFive    = errors.New("is not five fields. Give minute, hour, day of the month, month and day of the week, such as 0 8 * * 1-5")
	errNever      = errors.New("never comes. Check its day and month")
)

// line is a cron line.
type line struct {
	spec *cron.SpecSchedule
	// times are those of a day on which it fires.
	times day
}

func parseLine(text string) (line, error) {
	fields := strings.Fields(text)
	switch {
	case strings.Contains(text, "TZ="):
		return line{}, errZoneInLine
	case len(fields) != 5:
		return line{}, errNotFive
	}
	fields[4] = sundayAsZero(fields[4])
	parsed, err := parser.Parse(strings.Join(fields, " "))
	spec, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return line{}, fmt.Errorf("is not a cron line (%q). Correct it", err.Error())
	}
	l := line{spec: spec}
	for hour := range l.times {
		if spec.Hour&(1<<hour) != 0 {
			l.times[hour] = spec.Minute &^ star
		}
	}
	if !calendar(l.on).ever() {
		return line{}, errNever
	}
	return l, nil
}

var (
	weekdays    = strings.NewReplacer("sun-sun", "0", "0-sun", "0", "-sun", "-7", "sun", "0", "mon", "1", "tue", "2", "wed", "3", "thu", "4", "fri", "5", "sat", "6")
	untilSunday = regexp.MustCompile(`^(?:([0-7])-)?7(?:/([1-9][0-9]?))?$`)
)

// sundayAsZero spells out what ends in Sunday as 7, which crontab takes and the library does not.
func sundayAsZero(field string) string {
	var items []string
	for item := range strings.SplitSeq(field, ",") {
		match := untilSunday.FindStringSubmatch(weekdays.Replace(strings.ToLower(item)))
		if match == nil {
			items = append(items, item)
			continue
		}
		first, _ := strconv.Atoi(cmp.Or(match[1], "7"))
		step, _ := strconv.Atoi(cmp.Or(match[2], "1"))
		for weekday := first; weekday <= 7; weekday += step {
			items = append(items, strconv.Itoa(weekday%7))
		}
	}
	return strings.Join(items, ",")
}

// on returns the minutes of a date at which the line fires. As for a CronJob,
// either field of days is enough unless one is "*".
func (l line) on(date time.Time) day {
	_, month, dayOfMonth := date.Date()
	byDate, byWeekday := l.spec.Dom&(1<<dayOfMonth) != 0, l.spec.Dow&(1<<date.Weekday()) != 0
	fires := byDate || byWeekday
	if (l.spec.Dom|l.spec.Dow)&star != 0 {
		fires = byDate && byWeekday
	}
	if !fires || l.spec.Month&(1<<month) == 0 {
		return day{}
	}
	return l.times
}
