package sheet

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
)

// blanks are what people type for "none", and no column could hold as a value.
var blanks = []string{"-", "--", "–", "—", "n/a", "#n/a"}

// Row is a record, and the line that it starts on.
type Row struct {
	Line  int
	table *Table
	// cells end with the last that is not empty, and width counts the others too.
	cells []string
	width int
}

// Cell is empty if the file has no such column, the row ends before it, or it holds one of the blanks.
func (r Row) Cell(column string) string {
	places := r.table.places[column]
	if len(places) == 0 || places[0] >= len(r.cells) || slices.Contains(blanks, strings.ToLower(r.cells[places[0]])) {
		return ""
	}
	return r.cells[places[0]]
}

// EndsBefore reports whether the file has a column that the row has no cell for, not even an empty one.
func (r Row) EndsBefore(column string) bool {
	return r.table.Has(column) && r.table.places[column][0] >= r.width
}

// Width counts its cells.
func (r Row) Width() int { return r.width }

// Rows yields those whose cells can be told apart, and reports all that is wrong with the rest or with the header.
func (t *Table) Rows(report *Report) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		if !t.checkHeader(report) {
			return
		}
		// Titles are left behind as blank lines, so that their quotes do no harm and lines keep their numbers.
		blankLines := strings.NewReader(strings.Repeat("\n", strings.Count(t.text[:t.offset], "\n")))
		reader := newReader(io.MultiReader(blankLines, strings.NewReader(t.text[t.offset:])), t.Separator)
		empty := true
		for !report.Full() {
			cells, err := reader.Read()
			if bad, ok := errors.AsType[*csv.ParseError](err); ok {
				report.Fault(bad.StartLine, `a quote is not closed, or stands inside a cell; put the whole cell in quotes, and double those within it`)
				continue
			} else if err != nil {
				break
			}
			line, _ := reader.FieldPos(0)
			if t.swallowsRow(cells) {
				report.Fault(line, "a quote is closed only on a later line, which would make one row of several %ss; remove the quotes", t.Noun)
				continue
			}
			r := Row{Line: line, table: t, width: len(cells), cells: trimRow(cells)}
			if line == t.Line || len(r.cells) == 0 || !t.checkShape(report, r) {
				continue
			}
			if empty = false; !yield(r) {
				return
			}
		}
		if empty && !report.Faulty() {
			report.Fault(t.Line, "no %s follows the header", t.Noun)
		}
	}
}

// checkHeader reports whether rows can be read under it.
func (t *Table) checkHeader(report *Report) (usable bool) {
	unread := slices.Clone(t.Titles)
	var names []string
	for _, c := range t.Columns {
		switch places := t.places[c.Name]; {
		case len(places) > 1:
			report.Fault(t.Line, "duplicate column %s: columns %d and %d both name it; remove or rename one", c.Name, places[0]+1, places[1]+1)
		case len(places) == 1:
			unread[places[0]] = ""
		}
		names = append(names, c.Name)
	}
	for _, fault := range t.Lacks(t) {
		report.Fault(t.Line, "%s", fault)
	}
	usable = !report.Faulty()
	var quoted []string
	for _, title := range unread {
		if title != "" {
			quoted = append(quoted, Quote(title))
		}
	}
	if known := strings.Join(names, ", "); len(quoted) == 1 {
		report.Note(fmt.Sprintf("The column %s is not read. Those that are: %s.", quoted[0], known))
	} else if len(quoted) > 1 {
		report.Note(fmt.Sprintf("The columns %s are not read. Those that are: %s.", strings.Join(quoted, ", "), known))
	}
	// Sorting a sheet together with its header moves rows to where a title would be.
	for _, r := range t.above {
		if r.table = t; t.Resembles(r) {
			report.Fault(r.Line, "a %s stands above the header, which is on line %d; move the header to the top", t.Noun, t.Line)
		}
	}
	return usable
}

// swallowsRow reports whether two stray quotes, such as ditto marks, have made one cell of the lines between them.
func (t *Table) swallowsRow(cells []string) bool {
	text, rows := strings.Join(cells, string(t.Separator)), 0
	if !strings.Contains(text, "\n") {
		return false
	}
	for line := range strings.Lines(text) {
		if t.Resembles(Row{table: t, cells: trimRow(strings.Split(line, string(t.Separator)))}) {
			rows++
		}
	}
	return rows > 1
}

// checkShape reports whether it is certain which column each cell is in.
func (t *Table) checkShape(report *Report, r Row) bool {
	first := t.Columns[0].Name
	switch {
	case strings.EqualFold(r.Cell(first), t.Titles[t.places[first][0]]) && len(t.placesIn(r.cells)) >= 2:
		report.Fault(r.Line, "duplicate header: the first is on line %d; remove this one, or give each table a file", t.Line)
	case len(r.cells) > len(t.Titles):
		report.Fault(r.Line, "the row has %d cells and the header %d; remove the extra %q, or give the column a title", len(r.cells), len(t.Titles), t.Separator)
	case r.width == 1 && len(t.Titles) > 1:
		report.Fault(r.Line, "the row is one cell, without the header's separator %q; separate its cells by that, or remove it", t.Separator)
	default:
		for at, cell := range r.cells {
			if cell != "" && t.Titles[at] == "" {
				report.Note(fmt.Sprintf("Column %d has no title, and is not read.", at+1))
			}
		}
		return true
	}
	return false
}
