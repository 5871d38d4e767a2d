package inventory

import (
	"encoding/csv"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// column is a column that is read.
type column string

const (
	nameColumn    column = "name"
	addressColumn column = "address"
	macColumn     column = "mac"
	bmcColumn     column = "bmc"
	poolColumn    column = "pool"
)

// headerWindow is how far into a file its header is looked for.
const headerWindow = 64 << 10

var (
	columns = []column{nameColumn, addressColumn, macColumn, bmcColumn, poolColumn}
	// synonyms stand for a column that the file lacks.
	synonyms = map[string]column{
		"hostname": nameColumn, "nodename": nameColumn, "ip": addressColumn, "ipaddress": addressColumn,
		"macaddress": macColumn, "bmcaddress": bmcColumn, "bmcip": bmcColumn,
	}
	// blanks are what people type for "none", and no column could hold as a value.
	blanks = []string{"-", "--", "–", "—", "n/a"}
	// separatorLine tells Excel the separator.
	separatorLine = regexp.MustCompile(`^(?i)"?sep=([,;|\t])`)
)

// header is the row that names the columns.
type header struct {
	separator rune
	line      int
	// offset is where it starts in the tidied text.
	offset int64
	// titles end with the last that is not empty.
	titles []string
	// places holds each column's positions. More than one is a fault.
	places map[column][]int
	above  []row
}

// row is a record, and the line that it starts on.
type row struct {
	line  int
	cells []string
}

// findHeader returns the row, under any separator, that is most like a header: a
// title may well mention some columns. It returns nil if none names two.
func findHeader(text string) *header {
	separators := ",;\t"
	if match := separatorLine.FindStringSubmatch(text); match != nil {
		separators = match[1] + separators
	}
	var best *header
	for _, separator := range separators {
		reader := newReader(tidy(text[:min(len(text), headerWindow)], separator), separator)
		reader.LazyQuotes = true
		var above []row
		for {
			offset := reader.InputOffset()
			cells, err := reader.Read()
			if err != nil {
				break
			}
			line, _ := reader.FieldPos(0)
			h := &header{separator: separator, line: line, offset: offset, titles: trimRow(cells), places: placesIn(cells), above: slices.Clip(above)}
			if len(h.places) >= 2 && (best == nil || h.rank() > best.rank()) {
				best = h
			}
			above = append(above, row{line, trimRow(cells)})
		}
	}
	return best
}

// rank puts a row with all that a host needs before one that names more columns.
func (h *header) rank() int {
	if h.has(nameColumn) && h.has(addressColumn) && (h.has(macColumn) || h.has(bmcColumn)) {
		return len(columns) + len(h.places)
	}
	return len(h.places)
}

func placesIn(cells []string) map[column][]int {
	exact, similar := map[column][]int{}, map[column][]int{}
	for at, cell := range cells {
		key := strings.Map(func(r rune) rune {
			if unicode.IsLetter(r) || unicode.IsDigit(r) {
				return unicode.ToLower(r)
			}
			return -1
		}, cell)
		if slices.Contains(columns, column(key)) {
			exact[column(key)] = append(exact[column(key)], at)
		} else if c, found := synonyms[key]; found {
			similar[c] = append(similar[c], at)
		}
	}
	maps.Copy(similar, exact)
	return similar
}

func (h *header) has(c column) bool { return len(h.places[c]) > 0 }

// cell is empty if the file has no such column, the row ends before it, or it holds one of the blanks.
func (h *header) cell(r row, c column) value {
	v := value{line: r.line, field: string(c)}
	if h.has(c) && h.places[c][0] < len(r.cells) {
		v.text = r.cells[h.places[c][0]]
	}
	if slices.Contains(blanks, strings.ToLower(v.text)) {
		v.text = ""
	}
	return v
}

func newReader(text string, separator rune) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord = separator, -1
	return reader
}

// tidy removes the spaces around separators and at the ends of lines, which
// encoding/csv refuses next to a quote. No value that is read holds a separator.
func tidy(text string, separator rune) string {
	var tidied strings.Builder
	tidied.Grow(len(text))
	for {
		end := strings.IndexAny(text, string(separator)+"\n")
		if end < 0 {
			return tidied.String() + trim(text)
		}
		tidied.WriteString(trim(text[:end]))
		tidied.WriteByte(text[end])
		text = text[end+1:]
	}
}

// trim also removes what cannot be seen, and comes along when a value is pasted from a web page.
func trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) })
}

// trimRow trims each cell, and drops the empty ones at the end.
func trimRow(cells []string) []string {
	end := 0
	for at := range cells {
		if cells[at] = trim(cells[at]); cells[at] != "" {
			end = at + 1
		}
	}
	return cells[:end]
}
