package schedule_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/validation/field"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/schedule"
)

const (
	layout = "2006-01-02 15:04 -0700"
	warsaw = "Europe/Warsaw"
)

var path = field.NewPath("spec", "schedules")

func between(start, end infrav1.CronLine, zone string, replicas int32) infrav1.Schedule {
	return infrav1.Schedule{Start: start, End: end, TimeZone: zone, Replicas: replicas}
}

func parse(g Gomega, schedules ...infrav1.Schedule) schedule.Set {
	set, err := schedule.Parse(schedules, path)
	g.Expect(err).NotTo(HaveOccurred())
	return set
}

func instant(g Gomega, text string) time.Time {
	at, err := time.Parse(layout, text)
	g.Expect(err).NotTo(HaveOccurred())
	return at
}

func TestWindowLastsFromAStartToTheNextEnd(t *testing.T) {
	for name, test := range map[string]struct {
		start, end               infrav1.CronLine
		zone, asked, from, until string
	}{
		"inside a working day":             {"0 8 * * 1-5", "0 19 * * 1-5", warsaw, "2026-01-14 11:00 +0000", "2026-01-14 12:00 +0100", "2026-01-14 19:00 +0100"},
		"at its end, before a weekend":     {"0 8 * * 1-5", "0 19 * * 1-5", warsaw, "2026-01-16 19:00 +0100", "2026-01-19 08:00 +0100", "2026-01-19 19:00 +0100"},
		"UTC by default":                   {"0 8 * * *", "0 9 * * *", "", "2026-01-14 08:30 +0100", "2026-01-14 08:00 +0000", "2026-01-14 09:00 +0000"},
		"across midnight":                  {"0 22 * * *", "0 6 * * *", "", "2026-01-14 01:00 +0000", "2026-01-14 01:00 +0000", "2026-01-14 06:00 +0000"},
		"across a weekend":                 {"0 18 * * FRI", "0 6 * * mon", "", "2026-01-18 12:00 +0000", "2026-01-18 12:00 +0000", "2026-01-19 06:00 +0000"},
		"across the end of a leap year":    {"0 0 20 dec *", "0 0 7 1 *", warsaw, "2040-12-31 12:00 +0100", "2040-12-31 12:00 +0100", "2041-01-07 00:00 +0100"},
		"eight years ahead":                {"0 0 29 2 *", "0 0 1 3 *", "", "2096-03-01 00:00 +0000", "2104-02-29 00:00 +0000", "2104-03-01 00:00 +0000"},
		"an end together with a start":     {"0 8 * * 1", "0 8 * * *", "", "2026-01-11 12:00 +0000", "2026-01-12 08:00 +0000", "2026-01-13 08:00 +0000"},
		"either field of days":             {"0 8 13 * 5", "0 9 * * *", "", "2026-01-10 00:00 +0000", "2026-01-13 08:00 +0000", "2026-01-13 09:00 +0000"},
		"a start that the clock skips":     {"30 2 * * *", "0 6 * * *", warsaw, "2026-03-29 00:00 +0100", "2026-03-29 03:00 +0200", "2026-03-29 06:00 +0200"},
		"an end that the clock skips":      {"0 22 * * *", "30 2 * * *", warsaw, "2026-03-28 12:00 +0100", "2026-03-28 22:00 +0100", "2026-03-29 03:00 +0200"},
		"a window that the clock skips":    {"10 2 * * *", "40 2 * * *", warsaw, "2026-03-29 00:00 +0100", "2026-03-30 02:10 +0200", "2026-03-30 02:40 +0200"},
		"a pause that the clock skips":     {"40 2 * * *", "10 2 * * *", warsaw, "2026-03-29 00:00 +0100", "2026-03-29 00:00 +0100", "2026-03-30 02:10 +0200"},
		"a midnight that the clock skips":  {"0 0 * * *", "0 6 * * *", "America/Sao_Paulo", "2018-11-03 12:00 -0300", "2018-11-04 01:00 -0200", "2018-11-04 06:00 -0200"},
		"a start that the clock repeats":   {"30 2 * * *", "0 6 * * *", warsaw, "2026-10-25 00:00 +0200", "2026-10-25 02:30 +0200", "2026-10-25 06:00 +0100"},
		"an ended window in the same hour": {"0 22 * * *", "30 2 * * *", warsaw, "2026-10-25 02:10 +0100", "2026-10-25 22:00 +0100", "2026-10-26 02:30 +0100"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			asked := instant(g, test.asked)
			window, found := parse(g, between(test.start, test.end, test.zone, 1)).Floor(asked, asked.AddDate(10, 0, 0))
			g.Expect(found).To(BeTrue())
			g.Expect([]string{window.From.Format(layout), window.Until.Format(layout)}).To(Equal([]string{test.from, test.until}))
		})
	}
}

func TestDaysOfTheWeekAreThoseOfCrontab(t *testing.T) {
	for days, want := range map[infrav1.CronLine]string{
		"0": "Su", "7": "Su", "SUN": "Su", "6-7": "SuSa", "sat-sun": "SuSa", "1,7": "SuMo", "1-7/2": "SuMoWeFr", "2-7/2": "TuThSa",
		"0-7": "SuMoTuWeThFrSa", "sun-tue": "SuMoTu", "sun-sun": "Su", "*/3": "SuWeSa",
	} {
		g := NewWithT(t)
		set, open := parse(g, between("0 8 * * "+days, "0 9 * * *", "", 1)), ""
		for day := range 7 {
			if at := instant(g, "2026-01-11 08:30 +0000").AddDate(0, 0, day); len(set.Open(at)) > 0 {
				open += at.Weekday().String()[:2]
			}
		}
		g.Expect(open).To(Equal(want), string(days))
	}
}

func TestFloorIsTheHighestWindowThatOpensInTime(t *testing.T) {
	g := NewWithT(t)
	set := parse(g, between("0 8 * * *", "0 19 * * *", "", 6), between("0 6 * * *", "0 22 * * *", "", 2), between("0 7 * * *", "0 9 * * *", "", 2))
	now := instant(g, "2026-01-14 07:55 +0000")
	g.Expect(set.Open(now)).To(HaveExactElements(HaveField("Index", 1), HaveField("Index", 2)))
	floor, _ := set.Floor(now, now.Add(5*time.Minute-time.Second))
	g.Expect(floor.Replicas).To(BeEquivalentTo(2))
	floor, _ = set.Floor(now, now.Add(5*time.Minute))
	g.Expect(floor).To(And(HaveField("Index", 0), HaveField("Replicas", BeEquivalentTo(6))))
	g.Expect(set.NextChange(now)).To(BeTemporally("==", now.Add(5*time.Minute)))

	_, found := schedule.Set{}.Floor(now, now.Add(time.Hour))
	g.Expect(found).To(BeFalse())
	g.Expect(schedule.Set{}.NextChange(now)).To(BeZero())
}

func TestBadScheduleIsRefusedWithItsField(t *testing.T) {
	const start, end = "0 8 * * *", "0 19 * * *"
	for _, test := range []struct {
		schedule     infrav1.Schedule
		field, words string
	}{
		{between("", end, "", 1), "start", "not five fields"},
		{between("0 0 8 * * *", end, "", 1), "start", "not five fields"},
		{between("@every 1h", end, "", 1), "start", "not five fields"},
		{between("@daily", end, "", 1), "start", "not five fields"},
		{between("@every 1h a b c", end, "", 1), "start", "not a cron line"},
		{between("TZ=UTC", end, "", 1), "start", "Put that in timeZone"},
		{between("CRON_TZ=Asia/Tokyo 0 8 * * *", end, "", 1), "start", "Put that in timeZone"},
		{between(start, "0 24 * * *", "", 1), "end", "above maximum (23)"},
		{between(start, "0 22-6 * * *", "", 1), "end", "beyond end of range"},
		{between(start, "0 19 * * 8", "", 1), "end", "above maximum"},
		{between(start, "0 19 * * 1-7/0", "", 1), "end", "not a cron line"},
		{between(start, "0 \x1b[2J * * *", "", 1), "end", "not a cron line"},
		{between("0 8 30 2 *", end, "", 1), "start", "never comes"},
		{between(start, "0 8 31 4,6 *", "", 1), "end", "never comes"},
		{between(", 8 * * *", end, "", 1), "start", "never comes"},
		{between(start, start, "", 1), "end", "never close"},
		{between(start, "00 8 * * mon", "", 1), "end", "never close"},
		{between(start, end, "Europe/Varsovia", 1), "timeZone", "not an IANA time zone"},
		{between(start, end, "Local", 1), "timeZone", "not an IANA time zone"},
		{between(start, end, "localtime", 1), "timeZone", "not an IANA time zone"},
	} {
		_, err := schedule.Parse([]infrav1.Schedule{between(start, end, warsaw, 1), test.schedule}, path)
		NewWithT(t).Expect(err).To(MatchError(And(
			HavePrefix("spec.schedules[1]."+test.field+", "), ContainSubstring(test.words), Not(ContainSubstring("\x1b")))), "%+v", test.schedule)
	}
}

func TestOneBadScheduleLeavesTheOthersInForce(t *testing.T) {
	g := NewWithT(t)
	set, err := schedule.Parse([]infrav1.Schedule{between("0 0 30 2 *", "0 1 * * *", "", 9), between("0 8 * * *", "0 19 * * *", "", 6)}, path)
	g.Expect(err).To(MatchError(HavePrefix("spec.schedules[0].start")))
	g.Expect(set.Open(instant(g, "2026-01-14 12:00 +0000"))).To(ConsistOf(And(HaveField("Index", 1), HaveField("Replicas", int32(6)))))
}

func BenchmarkOneReconcile(b *testing.B) {
	g := NewWithT(b)
	now := instant(g, "2026-01-17 12:00 +0000")
	for b.Loop() {
		set, _ := schedule.Parse([]infrav1.Schedule{between("0 8 * * 1-5", "0 19 * * 1-5", warsaw, 6)}, path)
		set.Floor(now, now.Add(time.Minute))
		set.NextChange(now)
	}
}
