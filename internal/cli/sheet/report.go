package sheet

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// MaxFaults ends the reading of a file that is wrong throughout.
const MaxFaults = 1000

// Report gathers what the user is told: faults stop the command, and notes do not. The zero value is empty.
type Report struct {
	faults []fault
	Notes  []string
	noted  sets.Set[string]
}

// fault is about the whole file if its line is 0.
type fault struct {
	line  int
	cause string
}

// Fault adds one.
func (r *Report) Fault(line int, format string, args ...any) {
	if !r.Full() {
		r.faults = append(r.faults, fault{line, fmt.Sprintf(format, args...)})
	}
}

// Faulty reports whether there is any.
func (r *Report) Faulty() bool { return len(r.faults) > 0 }

// Full reports whether it is time to stop reading.
func (r *Report) Full() bool { return len(r.faults) >= MaxFaults }

// Note says a thing once, however many hosts it is true of.
func (r *Report) Note(text string) {
	if !r.noted.Has(text) {
		if r.noted == nil {
			r.noted = sets.New[string]()
		}
		r.noted.Insert(text)
		r.Notes = append(r.Notes, text)
	}
}

// Err lists the faults under a heading, in the order of their lines, or is nil.
func (r *Report) Err(heading string) error {
	if len(r.faults) == 0 {
		return nil
	}
	var text strings.Builder
	text.WriteString(heading + ":")
	slices.SortStableFunc(r.faults, func(a, b fault) int { return cmp.Compare(a.line, b.line) })
	for _, f := range r.faults {
		text.WriteString("\n  ")
		if f.line > 0 {
			fmt.Fprintf(&text, "line %d: ", f.line)
		}
		text.WriteString(f.cause)
	}
	if r.Full() {
		fmt.Fprintf(&text, "\n  stopped after %d faults", MaxFaults)
	}
	return errors.New(text.String())
}

// Quote makes a value of the file safe for a terminal, and leaves out what may be user:password@.
func Quote(value string) string {
	if at := strings.LastIndexByte(value, '@'); at >= 0 {
		value = "..." + value[at:]
	}
	return fmt.Sprintf("%.80q", value)
}
