package plugin

import (
	"cmp"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mitchellh/go-wordwrap"
	"golang.org/x/term"
)

// Page is where text for people goes.
type Page struct {
	Palette
	// Width is where sentences are wrapped, or 0.
	Width int
}

// PageFor returns that of a terminal, or a plain one.
func PageFor(out io.Writer) Page {
	width, _ := TerminalSize(out)
	return Page{PaletteFor(out), width}
}

// TerminalSize returns zeros for what is no terminal.
func TerminalSize(out io.Writer) (width, height int) {
	if file, ok := out.(*os.File); ok {
		width, height, _ = term.GetSize(int(file.Fd()))
	}
	return max(width, 0), max(height, 0)
}

// Wrap writes a sentence safely, with its further lines set in.
func (p Page) Wrap(indent, sentence string) string {
	sentence = Line(sentence)
	if room := p.Width - len(indent) - 2; room > 0 {
		sentence = strings.ReplaceAll(wordwrap.WrapString(sentence, uint(room)), "\n", "\n  "+indent)
	}
	return indent + sentence + "\n"
}

// Section writes sentences under a title, or nothing if there are none.
func (p Page) Section(title string, sentences []string) string {
	if len(sentences) == 0 {
		return ""
	}
	text := p.Paint(Bold, title) + "\n"
	for _, sentence := range sentences {
		text += p.Wrap("  ", sentence)
	}
	return text
}

// Blocks puts an empty line between those that are not empty.
func Blocks(blocks ...string) string {
	return strings.Join(slices.DeleteFunc(blocks, func(block string) bool { return block == "" }), "\n")
}

// Column is a heading, and how to fill it from a row.
type Column[Row any] struct {
	Heading string
	Hidden  bool
	Text    func(Row) string
	Colour  func(Row) Colour
}

// Table aligns rows under their headings. A tabwriter would count colours as text.
func Table[Row any](palette Palette, columns []Column[Row], rows []Row) string {
	lines := make([]string, 1+len(rows))
	for _, c := range columns {
		if c.Hidden {
			continue
		}
		texts, colours, width := []string{c.Heading}, []Colour{Bold}, len(c.Heading)
		for _, row := range rows {
			text, colour := cmp.Or(Line(c.Text(row)), "-"), Plain
			if c.Colour != nil {
				colour = c.Colour(row)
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
