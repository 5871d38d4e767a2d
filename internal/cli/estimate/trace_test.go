package estimate

import (
	"fmt"
	"io"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/replay"
)

const cleanTrace = "seconds,demand\n0,0.1\n3600,0.55\n7200,0.1\n86400,0.1\n"

func replayed(t *testing.T, trace string, args ...string) Estimate {
	t.Helper()
	return estimated(t, trace, append([]string{"--trace", "-", "--hosts", "3"}, args...)...)
}

func TestTraceGivesATimelineAndWhatAYearSaves(t *testing.T) {
	g := NewWithT(t)
	e := replayed(t, "seconds,demand\n0,0\n3600,0.66\n7200,0\n", "--idle-watts", "110", "--asleep-watts", "10", "--price", "0.5")
	g.Expect(e.Timeline).To(Equal([]replay.Change{
		{Awake: 3, Ready: 3}, {Seconds: 600, Awake: 3, Ready: 1}, {Seconds: 640, Awake: 1, Ready: 1}, {Seconds: 3600, Awake: 2, Ready: 1}, {Seconds: 3720, Awake: 2, Ready: 2},
	}))
	const watts = 100 * (2*2960 + 3600) / 7200.
	for got, want := range map[Figure]float64{e.Watts: watts, e.KilowattHoursPerYear: watts * 8.76, e.MoneyPerYear: watts * 8.76 / 2} {
		g.Expect(got).To(And(HaveField("Value", BeNumerically("~", want, 1e-6)), HaveField("Guessed", false)))
	}
	g.Expect(e.PerfectShare).To(Equal(0.5))
	g.Expect(e.Verdict).To(And(HavePrefix("Worth it."), ContainSubstring("says little of a year")))
}

func TestWhatRestsOnAGuessIsMarked(t *testing.T) {
	for args, want := range map[string]string{
		"":                          `saves ~\d+ W on average, or ~\d+ kWh and ~\d+ in money`,
		"--idle-watts 60":           `saves \d+ W on average, or \d+ kWh and ~\d+ in money`,
		"--price 1":                 `saves ~\d+ W on average, or ~\d+ kWh and ~\d+ in money`,
		"--idle-watts 60 --price 1": `saves \d+ W on average, or \d+ kWh and \d+ in money`,
	} {
		NewWithT(t).Expect(execute(t, cleanTrace, strings.Fields("--trace - --hosts 3 "+args)...)).To(MatchRegexp(want), args)
	}
}

func TestItIsNotAlwaysWorthIt(t *testing.T) {
	g := NewWithT(t)
	g.Expect(replayed(t, "seconds,demand\n0,0.9\n86400,0.9\n")).To(And(HaveField("WorthIt", false), HaveField("Verdict", "Not worth it as it is: no host could sleep.")))
	g.Expect(replayed(t, "seconds,demand\n0,0.9\n80000,0.5\n86400,0.9\n").Verdict).To(ContainSubstring("less than 5% of the time"))
	g.Expect(replayed(t, cleanTrace, "--idle-watts", "4").Verdict).To(Equal("Not worth it: that is less than 100 kWh a year."))
}

func TestATraceGivesTheSameHoweverItWasSaved(t *testing.T) {
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(cleanTrace) }
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(replace(",", "\t", "\n", "\r\n"))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	want := replayed(t, cleanTrace)
	for name, text := range map[string]string{
		"decimal commas":       replace(",", ";", ".", ","),
		"thousands":            replace(",", ";", ".", ",", "3600", "3.600", "7200", "7.200", "86400", "86.400"),
		"thousands in quotes":  replace("3600", `"3,600"`, "86400", `"86,400"`),
		"percents":             replace("0.1", "10%", "0.55", "55 %"),
		"an exponent":          replace("86400", "8.64E+04"),
		"Excel's Unicode text": utf16,
		"a title and blanks":   "\ufeffLoad in May,\n\n" + replace("\n", "\n,\n"),
		"another order":        "Demand,Note,Seconds\n0.1,a,0\n0.55,,3600\n0.1,,7200\n0.1,,86400",
		"times since 1970":     "seconds,demand\n1800000000,0.1\n1800003600,0.55\n1800007200,0.1\n1800086400,0.1\n",
	} {
		t.Run(name, func(t *testing.T) { NewWithT(t).Expect(replayed(t, text)).To(Equal(want)) })
	}
}

func TestABadTraceIsRefusedWithItsLineAndCause(t *testing.T) {
	for rows, cause := range map[string]string{
		"0;0.1\n60;high":       `line 3: demand "high" is not a number`,
		"0;0.1\nnoon;0.2":      `line 3: seconds "noon" is not a number`,
		"60;0.1\n60;0.2":       "line 3: seconds \"60\" is not later",
		"0;45\n60;50":          `line 2: demand "45" is not from 0 to 2`,
		"0;-0.1\n60;0":         "line 2: demand",
		"0;0\n1.200;1":         "line 3: seconds \"1.200\" could have a decimal mark or a separator",
		"0;0\n1800000000000;1": "more than two years",
		"0;0.1":                "one row follows the header",
		"0;\n60;\n":            "the history is one gap",
	} {
		NewWithT(t).Expect(execute(t, "seconds;demand\n"+rows, "--trace", "-", "--hosts", "3")).Error().To(MatchError(ContainSubstring(cause)), rows)
	}
}

func TestGapsAreShownAndNeverReadAsIdle(t *testing.T) {
	for name, inGap := range map[string]string{"empty cells": "%d,\n", "NaN": "%d,NaN\n", "missing rows": "\n"} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			var trace strings.Builder
			trace.WriteString("seconds,demand\n")
			for second := 0; second <= 36000; second += 300 {
				row := "%d,0.9\n"
				if second >= 9000 && second < 18000 {
					row = inGap
				}
				trace.WriteString(strings.ReplaceAll(row, "%d", fmt.Sprint(second)))
			}
			g.Expect(replayed(t, trace.String())).To(And(HaveField("Gaps", []Gap{{9000, 18000}}), HaveField("GapSeconds", 9000.), HaveField("AsleepShare", 0.)))
			g.Expect(execute(t, trace.String(), "--trace", "-", "--hosts", "3")).To(MatchRegexp(`(?s)█\?{18,20}█.*1 gap, of 150m in all \(25.0%\)`))
		})
	}
}

func TestNightsThatAreMissingAreGapsAndLongStepsOfAnUnevenTraceAreNamed(t *testing.T) {
	g, trace := NewWithT(t), "seconds,demand\n"
	for hour := range 3 * 24 {
		if hour%24 < 6 {
			trace += fmt.Sprintf("%d,0\n", 3600*hour)
		}
	}
	g.Expect(replayed(t, trace)).To(And(HaveField("Gaps", HaveLen(2)), HaveField("GapSeconds", 2*18*3600.)))
	g.Expect(replayed(t, cleanTrace)).To(And(HaveField("Gaps", BeEmpty()), HaveField("Notes", ContainElement(ContainSubstring("hold for 22h from second 7200")))))
}

func TestChartShowsDemandUnderTheAwakeHosts(t *testing.T) {
	c := newChart(14, 2, 10)
	for _, span := range []replay.Span{{To: 4, Wanted: 0.5, Awake: 1}, {From: 4, To: 6, Gap: true}, {From: 6, To: 10, Wanted: 1.5, Awake: 2}} {
		c.add(span)
	}
	NewWithT(t).Expect(c.draw(plugin.PaletteFor(io.Discard), "a", "z")).To(Equal(`2 ┤    ??░░░░
  │    ??░░░░
  │    ??████
  │    ??████
1 ┤░░░░??████
  │░░░░??████
  │████??████
  │████??████
0 └────??────
   a        z
   █ demand, in hosts   ░ awake beyond that   ? gap
`))
}
