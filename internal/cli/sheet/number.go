package sheet

import (
	"regexp"
	"strconv"
	"strings"
)

// Notation is a way to write numbers. A file does not say which it has, and 1.200 is a number in both.
type Notation struct {
	pattern *regexp.Regexp
	plain   *strings.Replacer
}

// Notations are those with a decimal point, and with a decimal comma.
var Notations = []Notation{newNotation(".", ","), newNotation(",", ".")}

func newNotation(decimal, group string) Notation {
	groups := []string{group, " ", "\u00a0", "\u202f", "'", "’"}
	pairs := []string{decimal, "."}
	for _, mark := range groups {
		pairs = append(pairs, mark, "")
	}
	whole := `(\d+|[1-9]\d{0,2}([` + strings.Join(groups, "") + `]\d{3})+)`
	return Notation{regexp.MustCompile(`^[-+]?(` + whole + `([` + decimal + `]\d*)?|[` + decimal + `]\d+)([eE][-+]?\d{1,2})?$`), strings.NewReplacer(pairs...)}
}

// Read returns the number that a text is in this notation, if it is any.
func (n Notation) Read(text string) (float64, bool) {
	if !n.pattern.MatchString(text) {
		return 0, false
	}
	number, err := strconv.ParseFloat(n.plain.Replace(text), 64)
	return number, err == nil
}
