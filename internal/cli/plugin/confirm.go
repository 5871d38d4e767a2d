package plugin

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"

	"k8s.io/cli-runtime/pkg/printers"
)

// Confirm asks a question on stderr, and returns an error unless the answer is yes.
func (e *Env) Confirm(ctx context.Context, question string) error {
	fmt.Fprintf(e.ErrOut, "%s [y/N] ", question)
	// A read cannot be interrupted, and Ctrl-C must end the question.
	answers := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(e.In).ReadString('\n')
		answers <- answer
	}()
	var answer string
	select {
	case <-ctx.Done():
	case answer = <-answers:
	}
	// Only a terminal echoes the end of the line.
	if answer == "" || !printers.IsTerminal(e.In) {
		fmt.Fprintln(e.ErrOut)
	}
	if answer == "" {
		return errors.New("no answer, so nothing was changed; --yes answers in advance")
	}
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
		return errors.New("the answer was not yes, so nothing was changed")
	}
	return nil
}
