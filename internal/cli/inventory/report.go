package inventory

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// maxFaults ends the reading of a file that is wrong throughout.
const maxFaults = 1000

// report gathers what the user is told: faults stop the import, and notes do not.
type report struct {
	faults []fault
	notes  []string
	noted  sets.Set[string]
}

// fault is about the whole file if its line is 0.
type fault struct {
	line  int
	cause string
}

func (r *report) fault(line int, format string, args ...any) {
	if !r.full() {
		r.faults = append(r.faults, fault{line, fmt.Sprintf(format, args...)})
	}
}

func (r *report) full() bool { return len(r.faults) >= maxFaults }

// note says a thing once, however many hosts it is true of.
func (r *report) note(text string) {
	if !r.noted.Has(text) {
		r.noted.Insert(text)
		r.notes = append(r.notes, text)
	}
}

// err lists the faults in the order of their lines, or is nil.
func (r *report) err(source string) error {
	if len(r.faults) == 0 {
		return nil
	}
	var text strings.Builder
	fmt.Fprintf(&text, "nothing was imported from %s:", source)
	slices.SortStableFunc(r.faults, func(a, b fault) int { return cmp.Compare(a.line, b.line) })
	for _, f := range r.faults {
		text.WriteString("\n  ")
		if f.line > 0 {
			fmt.Fprintf(&text, "line %d: ", f.line)
		}
		text.WriteString(f.cause)
	}
	if r.full() {
		fmt.Fprintf(&text, "\n  stopped after %d faults", maxFaults)
	}
	return errors.New(text.String())
}

// quote makes a value of the file safe for a terminal, and leaves out what may be user:password@.
func quote(value string) string {
	if at := strings.LastIndexByte(value, '@'); at >= 0 {
		value = "..." + value[at:]
	}
	return fmt.Sprintf("%.80q", value)
}
