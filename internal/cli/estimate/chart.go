package estimate

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/replay"
)

const (
	mostRows                 = 12
	usualWidth, widest       = 80, 160
	demandMark, awakeMark    = "█", "░"
	gapMark, axis, cornerEnd = "?", "─", "└"
)

// chart is the demand and the awake hosts over time.
type chart struct {
	hosts   int
	length  time.Duration
	columns []column
}

// column sums up its time, in seconds and host-seconds.
type column struct{ known, wanted, awake, gap float64 }

func newChart(width, hosts int, length time.Duration) *chart {
	return &chart{hosts: hosts, length: length, columns: make([]column, max(min(cmp.Or(width, usualWidth), widest)-len(strconv.Itoa(hosts))-3, 10))}
}

func (c *chart) add(span replay.Span) {
	each := c.length.Seconds() / float64(len(c.columns))
	for i := int(span.From.Seconds() / each); i < len(c.columns) && float64(i)*each < span.To.Seconds(); i++ {
		overlap, col := min(span.To.Seconds(), float64(i+1)*each)-max(span.From.Seconds(), float64(i)*each), &c.columns[i]
		if span.Gap {
			col.gap += overlap
		} else {
			col.known, col.wanted, col.awake = col.known+overlap, col.wanted+overlap*span.Wanted, col.awake+overlap*float64(span.Awake)
		}
	}
}

// cell returns what a column shows at the height of so many hosts.
func (col column) cell(hosts float64) (string, plugin.Colour) {
	switch {
	case col.gap > col.known:
		return gapMark, plugin.Yellow
	case col.wanted >= hosts*col.known:
		return demandMark, plugin.Blue
	case col.awake >= hosts*col.known:
		return awakeMark, plugin.Green
	}
	return " ", plugin.Plain
}

// draw names the start and the end of the time as it is given them.
func (c *chart) draw(palette plugin.Palette, from, to string) string {
	rows := mostRows
	if c.hosts < mostRows {
		rows = c.hosts * max(mostRows*2/3/c.hosts, 1)
	}
	var text strings.Builder
	margin := len(strconv.Itoa(c.hosts))
	for row := rows; row > 0; row-- {
		label, tick := "", "│"
		if row*c.hosts%rows == 0 && (row == rows || 2*row == rows) {
			label, tick = strconv.Itoa(row*c.hosts/rows), "┤"
		}
		line := c.line(palette, func(col column) (string, plugin.Colour) {
			return col.cell((float64(row) - 0.5) * float64(c.hosts) / float64(rows))
		})
		fmt.Fprintf(&text, "%*s %s%s\n", margin, label, tick, strings.TrimRight(line, " "))
	}
	fmt.Fprintf(&text, "%*d %s%s\n", margin, 0, cornerEnd, c.line(palette, func(col column) (string, plugin.Colour) {
		if col.gap > 0 {
			return gapMark, plugin.Yellow
		}
		return axis, plugin.Plain
	}))
	fmt.Fprintf(&text, "%*s  %s%*s\n", margin, "", from, len(c.columns)-len(from), to)
	fmt.Fprintf(&text, "%*s  %s demand, in hosts   %s awake beyond that", margin, "", palette.Paint(plugin.Blue, demandMark), palette.Paint(plugin.Green, awakeMark))
	if slices.ContainsFunc(c.columns, func(col column) bool { return col.gap > 0 }) {
		fmt.Fprintf(&text, "   %s gap", palette.Paint(plugin.Yellow, gapMark))
	}
	return text.String() + "\n"
}

// line paints each run of one mark at once.
func (c *chart) line(palette plugin.Palette, cell func(column) (string, plugin.Colour)) string {
	var text strings.Builder
	for start, end := 0, 0; start < len(c.columns); start = end {
		mark, colour := cell(c.columns[start])
		for end = start + 1; end < len(c.columns); end++ {
			if next, _ := cell(c.columns[end]); next != mark {
				break
			}
		}
		text.WriteString(palette.Paint(colour, strings.Repeat(mark, end-start)))
	}
	return text.String()
}
