package status

import (
	"cmp"
	"strings"
	"unicode/utf8"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
)

// column is a heading, and how to fill it from a row.
type column[Row any] struct {
	heading string
	hidden  bool
	text    func(Row) string
	colour  func(Row) plugin.Colour
}

// table aligns rows under their headings. A tabwriter would count colours as text.
func table[Row any](palette plugin.Palette, columns []column[Row], rows []Row) string {
	lines := make([]string, 1+len(rows))
	for _, c := range columns {
		if c.hidden {
			continue
		}
		texts, colours, width := []string{c.heading}, []plugin.Colour{plugin.Bold}, len(c.heading)
		for _, row := range rows {
			text, colour := cmp.Or(plugin.Line(c.text(row)), "-"), plugin.Plain
			if c.colour != nil {
				colour = c.colour(row)
			}
			texts, colours, width = append(texts, text), append(colours, colour), max(width, utf8.RuneCountInString(text))
		}
		for i, text := range texts {
			lines[i] += palette.Paint(colours[i], text) + strings.Repeat(" ", width+2-utf8.RuneCountInString(text))
		}
	}
	for i := range lines {
		lines[i] = strings.TrimRight(lines[i], " ") + "\n"
	}
	return strings.Join(lines, "")
}
