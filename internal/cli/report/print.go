package report

import (
	"cmp"
	"encoding/csv"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
)

func number(value *float64, decimals int) string {
	if value == nil {
		return ""
	}
	return strconv.FormatFloat(*value, 'f', decimals, 64)
}

func (r *Report) text(page plugin.Page, everywhere bool) string {
	type column = plugin.Column[Row]
	table := func(rows []Row, keys ...column) string {
		return plugin.Table(page.Palette, append(keys,
			column{Heading: "HOURS-ASLEEP", Text: func(row Row) string { return number(&row.HoursAsleep, 1) }},
			column{Heading: "CYCLES", Text: func(row Row) string { return strconv.FormatInt(row.Cycles, 10) }},
			column{Heading: "KWH", Text: func(row Row) string { return number(row.KilowattHours, 2) + " " + strings.ToLower(row.Source) }},
			column{Heading: "MONEY", Text: func(row Row) string { return number(row.Money, 2) + " " + row.Currency }},
		), rows)
	}
	namespace := column{Heading: "NAMESPACE", Hidden: !everywhere, Text: func(row Row) string { return row.Namespace }}
	pool := column{Heading: "POOL", Text: func(row Row) string { return row.Pool }}
	host := column{Heading: "HOST", Text: func(row Row) string {
		if row.Deleted {
			return row.Host + " (deleted)"
		}
		return row.Host
	}}
	months := r.Months
	if r.Month == "" || len(months) == 0 {
		months = append(months, r.Total)
	}
	return plugin.Blocks(table(r.Hosts, namespace, host, pool), table(r.Pools, namespace, pool),
		table(months, column{Heading: "MONTH", Text: func(row Row) string { return cmp.Or(row.Month, r.Month, "total") }}), page.Section("Notes", r.Notes))
}

// writeCSV has a row for each host and month and none for sums, so that a spreadsheet can make its own.
func (r *Report) writeCSV(out io.Writer) error {
	records := [][]string{{"month", "namespace", "cluster", "pool", "host", "deleted", "hours_asleep", "cycles", "kwh", "source", "money", "currency"}}
	for _, row := range r.entries {
		records = append(records, []string{
			row.Month, inert(row.Namespace), inert(row.Cluster), inert(row.Pool), inert(row.Host), strconv.FormatBool(row.Deleted),
			number(&row.HoursAsleep, -1), strconv.FormatInt(row.Cycles, 10), number(row.KilowattHours, -1), row.Source, number(row.Money, -1), inert(row.Currency),
		})
	}
	return csv.NewWriter(out).WriteAll(records)
}

// formulaStart also finds one after a semicolon, where a spreadsheet of another locale begins a cell.
var formulaStart = regexp.MustCompile(`(^|;)([ "]*[=+\-@＝＋－＠])`)

// inert keeps a spreadsheet from taking text for a formula.
func inert(text string) string { return formulaStart.ReplaceAllString(plugin.Line(text), "$1'$2") }
