package sheet

import (
	"encoding/csv"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// headerWindow is how far into a file its header is looked for.
const headerWindow = 64 << 10

// separatorLine tells Excel the separator.
var separatorLine = regexp.MustCompile(`^(?i)"?sep=([,;|\t])`)

// Column is one that is read.
type Column struct {
	Name string
	// Synonyms stand in for it, without their spaces and in lower case. Of the groups, the first that the file has counts.
	Synonyms [][]string
}

// Layout is what a kind of table looks like.
type Layout struct {
	// Noun is what a row stands for.
	Noun    string
	Columns []Column
	// Lacks returns a fault for each column that is needed, and is not there.
	Lacks func(*Table) []string
	// Resembles tells a row, even with a fault, from a title or a note.
	Resembles func(Row) bool
}

// Table is a text whose header has been found.
type Table struct {
	*Layout
	Separator rune
	// Line is that of the header. Titles end with the last that is not empty.
	Line   int
	Titles []string

	text string
	// offset is where the header starts in the tidied text.
	offset int64
	// places holds each column's positions. More than one is a fault.
	places map[string][]int
	above  []Row
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Find takes the row, under any separator, that is most like a header: a
// title may well mention some columns. It returns nil if none names two, or all that are needed.
func (l *Layout) Find(text string) *Table {
	text, separators := lineEnds.Replace(text), ",;\t"
	if match := separatorLine.FindStringSubmatch(text); match != nil {
		separators = match[1] + separators
	}
	var best *Table
	for _, separator := range separators {
		reader := newReader(strings.NewReader(tidy(text[:min(len(text), headerWindow)], separator)), separator)
		reader.LazyQuotes = true
		var above []Row
		for {
			offset := reader.InputOffset()
			cells, err := reader.Read()
			if err != nil {
				break
			}
			line, _ := reader.FieldPos(0)
			t := &Table{Layout: l, Separator: separator, Line: line, offset: offset, Titles: trimRow(cells), places: l.placesIn(cells), above: slices.Clip(above)}
			if (len(t.places) >= 2 || len(l.Lacks(t)) == 0) && (best == nil || t.rank() > best.rank()) {
				best = t
			}
			above = append(above, Row{Line: line, cells: trimRow(cells)})
		}
	}
	if best != nil {
		best.text = tidy(text, best.Separator)
	}
	return best
}

// rank puts a row with all that is needed before one that names more columns.
func (t *Table) rank() int {
	if len(t.Lacks(t)) == 0 {
		return len(t.Columns) + len(t.places)
	}
	return len(t.places)
}

func key(title string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, title)
}

func (l *Layout) placesIn(cells []string) map[string][]int {
	byKey, places := map[string][]int{}, map[string][]int{}
	for at, cell := range cells {
		byKey[key(cell)] = append(byKey[key(cell)], at)
	}
	for _, c := range l.Columns {
		for _, group := range slices.Concat([][]string{{key(c.Name)}}, c.Synonyms) {
			var found []int
			for _, title := range group {
				found = append(found, byKey[title]...)
			}
			if len(found) > 0 {
				places[c.Name] = slices.Sorted(slices.Values(found))
				break
			}
		}
	}
	return places
}

// Has reports whether the file has a column.
func (t *Table) Has(column string) bool { return len(t.places[column]) > 0 }

func newReader(text io.Reader, separator rune) *csv.Reader {
	reader := csv.NewReader(text)
	reader.Comma, reader.FieldsPerRecord = separator, -1
	return reader
}

// tidy removes the spaces around separators and at the ends of lines, which
// encoding/csv refuses next to a quote.
func tidy(text string, separator rune) string {
	var tidied strings.Builder
	tidied.Grow(len(text))
	for {
		end := strings.IndexAny(text, string(separator)+"\n")
		if end < 0 {
			tidied.WriteString(Trim(text))
			return tidied.String()
		}
		tidied.WriteString(Trim(text[:end]))
		tidied.WriteByte(text[end])
		text = text[end+1:]
	}
}

// Trim also removes what cannot be seen, and comes along when a value is pasted from a web page.
func Trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) })
}

// trimRow trims each cell, and drops the empty ones at the end.
func trimRow(cells []string) []string {
	end := 0
	for at := range cells {
		if cells[at] = Trim(cells[at]); cells[at] != "" {
			end = at + 1
		}
	}
	return cells[:end]
}
