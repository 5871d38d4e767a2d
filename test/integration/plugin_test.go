package integration

import (
	"context"
	"strings"

	. "github.com/onsi/gomega"
)

// outcome is how a run of kubectl powerhost ended.
type outcome struct {
	stdout, stderr string
	status         int
}

// tryPlugin runs kubectl powerhost in the site's namespace, with stdin as its input.
func (s *site) tryPlugin(stdin string, args ...string) outcome {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.ctx, 2*patience)
	defer cancel()
	var stdout, stderr strings.Builder
	cmd := theLab.Plugin(ctx, append([]string{"--namespace", s.name}, args...)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	err := cmd.Run()
	s.Expect(cmd.ProcessState).NotTo(BeNil(), "kubectl did not start: %v", err)
	s.Expect(stderr.String()).NotTo(ContainSubstring(password))
	return outcome{stdout: stdout.String(), stderr: stderr.String(), status: cmd.ProcessState.ExitCode()}
}

// plugin returns the output of a run that must succeed.
func (s *site) plugin(args ...string) string {
	s.t.Helper()
	run := s.tryPlugin("", args...)
	s.Expect(run.status).To(BeZero(), "kubectl powerhost %v:\n%s%s", args, run.stdout, run.stderr)
	return run.stdout
}
