package main

import (
	"fmt"
	"html"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
)

// In pixels. A character of a monospaced font is 0.6 of its size wide.
const (
	fontSize   = 15
	cellWidth  = 9
	lineHeight = 21
	margin     = 18
)

var (
	// piece matches a change of colour, words with single spaces between them, or a space.
	piece = regexp.MustCompile(`\x1b\[(\d+)m|[^\x1b ]+(?: [^\x1b ]+)*| `)

	bars = map[string]string{"█": "1", "░": "0.5"}

	styles = map[plugin.Colour]string{
		plugin.Bold:   ` font-weight="bold"`,
		plugin.Faint:  ` fill="#8b949e"`,
		plugin.Red:    ` fill="#ff7b72"`,
		plugin.Green:  ` fill="#3fb950"`,
		plugin.Yellow: ` fill="#d29922"`,
		plugin.Blue:   ` fill="#58a6ff"`,
	}
)

// renderSVG draws a terminal's text. Each cell of a table has its own position, so that columns align in any font.
func renderSVG(text string) string {
	var (
		body          strings.Builder
		rows, columns int
		style         string
	)
	for line := range strings.Lines(text) {
		rows++
		column := 0
		for _, match := range piece.FindAllStringSubmatch(strings.TrimSuffix(line, "\n"), -1) {
			if colour := match[1]; colour != "" {
				style = styles[plugin.Colour(colour)]
				continue
			}
			x, y := margin+column*cellWidth, margin+(rows-1)*lineHeight
			// Fonts leave gaps between blocks, and differ in their width.
			if opacity, isBar := bars[string([]rune(match[0])[0])]; isBar {
				fmt.Fprintf(&body, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\"%s opacity=\"%s\"/>\n",
					x, y, utf8.RuneCountInString(match[0])*cellWidth, lineHeight, style, opacity)
			} else if match[0] != " " {
				fmt.Fprintf(&body, "<text x=\"%d\" y=\"%d\"%s>%s</text>\n", x, y+fontSize, style, html.EscapeString(match[0]))
			}
			column += utf8.RuneCountInString(match[0])
		}
		columns = max(columns, column)
	}
	command, _, _ := strings.Cut(text, "\n")
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" role="img">
<title>%[5]s</title>
<rect width="%[1]d" height="%[2]d" rx="8" fill="#0d1117"/>
<g font-family="Menlo, Consolas, 'DejaVu Sans Mono', monospace" font-size="%[3]d" fill="#e6edf3">
%[4]s</g>
</svg>
`, 2*margin+columns*cellWidth, 2*margin+rows*lineHeight, fontSize, body.String(), html.EscapeString(command))
}
