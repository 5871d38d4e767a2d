package plugin

import (
	"strconv"
	"strings"
	"time"
	"unicode"

	"k8s.io/apimachinery/pkg/util/duration"
)

// Line returns text from a cluster as one line that cannot steer a terminal.
// printers.EscapeTerminal would let backspaces, C1 controls and bidirectional overrides through.
func Line(text string) string {
	var line strings.Builder
	for _, r := range strings.Join(strings.Fields(text), " ") {
		if unicode.IsGraphic(r) {
			line.WriteRune(r)
		} else {
			line.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return line.String()
}

// Span writes a duration as kubectl writes an age. Two clocks may differ, so a negative one is 0s.
func Span(d time.Duration) string { return duration.HumanDuration(max(d, 0)) }

// Count writes "1 host" or "2 hosts".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// Some names the first few of some things.
func Some(things []string, shown int) string {
	if len(things) <= shown {
		return strings.Join(things, ", ")
	}
	return strings.Join(things[:shown], ", ") + " and " + strconv.Itoa(len(things)-shown) + " more"
}
