package cycle

import (
	"errors"
	"fmt"
	"io"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
)

// StepName names a part of the test.
type StepName string

// The steps.
const (
	Drain StepName = "drain"
	Sleep StepName = "sleep"
	Wake  StepName = "wake"
)

// Step is a part of the test that was begun.
type Step struct {
	Name    StepName            `json:"name"`
	Seconds float64             `json:"seconds"`
	Method  infrav1.PowerMethod `json:"method,omitempty"`
	// Error is why the step failed, and Reason the reason of the host's condition then.
	Error  string `json:"error,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// Result is the outcome of a test.
type Result struct {
	Namespace string `json:"namespace"`
	Host      string `json:"host"`
	Passed    bool   `json:"passed"`
	Steps     []Step `json:"steps"`
	// Differences say how the host is not as it was found.
	Differences []string `json:"differences,omitempty"`

	// unrestored is set if a write that puts the host back has failed.
	unrestored bool
}

func (r Result) print(out io.Writer, palette plugin.Palette) {
	for _, step := range r.Steps {
		verdict, by := palette.Paint(plugin.Green, "ok    "), ""
		if step.Error != "" {
			verdict = palette.Paint(plugin.Red, "FAILED")
		}
		if step.Method != "" {
			by = "  by " + plugin.Line(string(step.Method))
		}
		fmt.Fprintf(out, "%-5s  %s %6.1fs%s\n", step.Name, verdict, step.Seconds, by)
	}
	switch {
	case r.Passed && len(r.Differences) == 0:
		fmt.Fprintf(out, "%s passed, and is as it was found.\n", r.Host)
	case r.Passed:
		fmt.Fprintf(out, "%s passed.\n", r.Host)
	case len(r.Differences) == 0:
		fmt.Fprintf(out, "%s is as it was found.\n", r.Host)
	}
	for _, difference := range r.Differences {
		fmt.Fprintln(out, plugin.Line(difference))
	}
}

func (r Result) err() error {
	for _, step := range r.Steps {
		if step.Error != "" {
			return fmt.Errorf("the %s of %s failed: %s", step.Name, r.Host, plugin.Line(step.Error))
		}
	}
	if r.unrestored {
		return errors.New(r.Host + " could not be put back as it was found")
	}
	return nil
}
