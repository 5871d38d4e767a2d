// Package ledger splits what hosts have saved by month, and keeps it when they are deleted. It does no I/O.
package ledger

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

const (
	// MonthLayout is how a month is written.
	MonthLayout = "2006-01"
	// MonthsKept is this month and two years.
	MonthsKept = 25
)

// Settle brings savings up to date, and books what that adds in the months that it belongs to.
func Settle(savings infrav1.Savings, ledger infrav1.Ledger, now time.Time) (infrav1.Savings, infrav1.Ledger) {
	for !savings.Since.IsZero() && savings.Since.Unix() < now.Unix() {
		from := savings.Since.UTC()
		until := time.Date(from.Year(), from.Month()+1, 1, 0, 0, 0, 0, time.UTC)
		if until.After(now) {
			until = now
		}
		later := savings.At(until)
		savings, ledger = later, Book(ledger, from, Less(totals(later), totals(savings)))
	}
	return savings.At(now), ledger
}

// Book returns the ledger with something more in the month of a time.
func Book(ledger infrav1.Ledger, at time.Time, more infrav1.Saved) infrav1.Ledger {
	ledger = Open(ledger, at)
	ledger.Months = change(slices.Clone(ledger.Months), infrav1.MonthSaved{Month: at.UTC().Format(MonthLayout), Saved: more}, Sum)
	return ledger
}

// Open returns the ledger as opened at a time, unless it has been.
func Open(ledger infrav1.Ledger, at time.Time) infrav1.Ledger {
	if ledger.Opened.IsZero() {
		ledger.Opened = metav1.NewTime(at).Rfc3339Copy()
	}
	return ledger
}

// change combines a month with what there is of it. A clock that was set back books in an earlier one.
func change(months []infrav1.MonthSaved, month infrav1.MonthSaved, combine func(a, b infrav1.Saved) infrav1.Saved) []infrav1.MonthSaved {
	i, found := slices.BinarySearchFunc(months, month, func(a, b infrav1.MonthSaved) int { return cmp.Compare(a.Month, b.Month) })
	if !found {
		months = slices.Insert(months, i, infrav1.MonthSaved{Month: month.Month})
	}
	months[i].Saved = combine(months[i].Saved, month.Saved)
	return months[max(len(months)-MonthsKept, 0):]
}

func totals(savings infrav1.Savings) infrav1.Saved {
	return infrav1.Saved{AsleepSeconds: savings.AsleepSeconds, MeasuredJoules: ptr.Deref(savings.MeasuredJoules, 0), DeclaredJoules: ptr.Deref(savings.DeclaredJoules, 0)}
}

func fieldwise(a, b infrav1.Saved, combine func(a, b int64) int64) infrav1.Saved {
	return infrav1.Saved{
		AsleepSeconds: combine(a.AsleepSeconds, b.AsleepSeconds), Cycles: combine(a.Cycles, b.Cycles),
		MeasuredJoules: combine(a.MeasuredJoules, b.MeasuredJoules), DeclaredJoules: combine(a.DeclaredJoules, b.DeclaredJoules),
	}
}

// Sum adds two up.
func Sum(a, b infrav1.Saved) infrav1.Saved {
	return fieldwise(a, b, func(a, b int64) int64 { return a + b })
}

// Less returns what a has beyond b.
func Less(a, b infrav1.Saved) infrav1.Saved {
	return fieldwise(a, b, func(a, b int64) int64 { return max(a-b, 0) })
}

func greater(a, b infrav1.Saved) infrav1.Saved {
	return fieldwise(a, b, func(a, b int64) int64 { return max(a, b) })
}
