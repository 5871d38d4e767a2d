package plugin

import (
	"io"
	"os"

	"k8s.io/cli-runtime/pkg/printers"
)

// Colour is an ANSI colour.
type Colour string

// The colours.
const (
	Plain  Colour = ""
	Bold   Colour = "1"
	Faint  Colour = "2"
	Red    Colour = "31"
	Green  Colour = "32"
	Yellow Colour = "33"
	Blue   Colour = "34"
)

// Palette colours text, or leaves it alone. The zero value leaves it alone.
type Palette struct{ Enabled bool }

// PaletteFor returns a Palette that colours only a terminal, and honours NO_COLOR.
func PaletteFor(out io.Writer) Palette {
	return Palette{Enabled: printers.AllowsColorOutput(out)}
}

// Redraws reports whether out is a terminal whose cursor can be moved.
func Redraws(out io.Writer) bool {
	_, noColour := os.LookupEnv("NO_COLOR")
	return printers.AllowsColorOutput(out) || (noColour && printers.IsTerminal(out) && os.Getenv("TERM") != "dumb")
}

// Paint returns text in a colour.
func (p Palette) Paint(colour Colour, text string) string {
	if !p.Enabled || colour == Plain || text == "" {
		return text
	}
	return "\x1b[" + string(colour) + "m" + text + "\x1b[0m"
}
