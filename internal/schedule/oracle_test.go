package schedule_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/robfig/cron/v3"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/schedule"
)

const week = 7 * 24 * 60

// oddDays are changes of the offset by an hour, at midnight, by half an hour, by
// two hours and by a whole day, and the ends of years and of February.
var oddDays = [][2]string{
	{warsaw, "2026-03-29"}, {warsaw, "2026-10-25"}, {"America/New_York", "2026-03-08"}, {"America/New_York", "2026-11-01"},
	{"America/Sao_Paulo", "2018-11-04"}, {"America/Sao_Paulo", "2019-02-17"}, {"Australia/Lord_Howe", "2026-04-05"}, {"Australia/Lord_Howe", "2026-10-04"},
	{"Antarctica/Troll", "2026-10-25"}, {"Pacific/Apia", "2011-12-30"}, {"Asia/Kathmandu", "2027-01-01"}, {"UTC", "2028-02-29"},
}

// randomLine fires at least once a week, and often in the small hours.
func randomLine(random *rand.Rand) infrav1.CronLine {
	one := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	return infrav1.CronLine(fmt.Sprint(one("0", "30", "59", "15,45", "*/20", "10-12"), " ", one("0", "1", "2", "2", "3", "23", "1-3", "8,19", "*/6", "*"), " ",
		one("* * *", "* * *", "* * 0", "* * 1-5", "* * 5,6", "1,25,29 * 3")))
}

// replay is a cron daemon that looks at the wall clock each minute, and catches
// up on what it has not seen yet. It returns whether the window is then open.
func replay(g Gomega, spec infrav1.Schedule, from time.Time, minutes int) []bool {
	zone, err := time.LoadLocation(spec.TimeZone)
	g.Expect(err).NotTo(HaveOccurred())
	wall := func(minute int) time.Time {
		at := from.Add(time.Duration(minute) * time.Minute).In(zone)
		return time.Date(at.Year(), at.Month(), at.Day(), at.Hour(), at.Minute(), 0, 0, time.UTC)
	}
	start, err := cron.ParseStandard(string(spec.Start))
	g.Expect(err).NotTo(HaveOccurred())
	end, err := cron.ParseStandard(string(spec.End))
	g.Expect(err).NotTo(HaveOccurred())

	states, open := make([]bool, minutes), false
	starts, ends := start.Next(wall(0)), end.Next(wall(0))
	for minute := range states {
		for now := wall(minute); !starts.After(now) || !ends.After(now); {
			if open = !starts.After(ends); !open {
				ends = end.Next(ends)
				continue
			}
			if ends.Equal(starts) {
				ends = end.Next(ends)
			}
			starts = start.Next(starts)
		}
		states[minute] = open
	}
	return states
}

func TestEveryAnswerAgreesWithAReplayMinuteByMinute(t *testing.T) {
	for seed := range 5 * len(oddDays) {
		g, random := NewWithT(t), rand.New(rand.NewPCG(uint64(seed), 0))
		odd := oddDays[seed%len(oddDays)]
		spec := between(randomLine(random), randomLine(random), odd[0], 1)
		// The odd day is in the middle, after enough time for the replay to know the state.
		const middle = 2 * week
		from := instant(g, odd[1]+" 00:00 +0000").Add(-middle * time.Minute)
		at := func(minute int) time.Time { return from.Add(time.Duration(minute) * time.Minute) }
		states := replay(g, spec, from, 2*middle+week)

		set, err := schedule.Parse([]infrav1.Schedule{spec}, path)
		if err != nil {
			g.Expect(slices.Contains(states[week+1:], false)).To(BeFalse(), "%+v closes, yet: %v", spec, err)
			continue
		}
		for minute := middle - 24*60; minute < middle+24*60; minute += 1 + random.IntN(15) {
			now, lead := at(minute).Add(time.Duration(random.Int64N(int64(time.Minute)))), random.IntN(90)
			if open := len(set.Open(now)) > 0; open != states[minute] {
				t.Fatalf("%+v at %s: open is %t", spec, now, open)
			}
			if _, found := set.Floor(now, now.Add(time.Duration(lead)*time.Minute)); found != slices.Contains(states[minute:minute+lead+1], true) {
				t.Fatalf("%+v at %s: a floor within %d minutes is %t", spec, now, lead, found)
			}
			next, lasts := set.NextChange(now), slices.Index(states[minute:], !states[minute])
			if lasts >= 0 && !next.Equal(at(minute+lasts)) || lasts < 0 && next.Before(at(len(states))) {
				t.Fatalf("%+v at %s: the next change is at %s, and in the replay after %d minutes", spec, now, next, lasts)
			}
		}
	}
}
