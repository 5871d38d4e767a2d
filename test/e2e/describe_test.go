//go:build e2e && linux

package e2e

import (
	"regexp"
	"time"

	. "github.com/onsi/gomega"
)

// clusterctl prints a bad condition in red, and an unknown one in yellow.
var (
	green = regexp.MustCompile("\x1b\\[32m")
	alarm = regexp.MustCompile(".*\x1b\\[3[13]m.*")
)

func (s *site) awaitAllGreen() {
	s.t.Helper()
	const describe = `clusterctl describe cluster "$CLUSTER_NAME" -n "$NAMESPACE" --show-conditions=all --grouping=false --echo --show-machinesets`
	s.Eventually(func(g Gomega) {
		tree := s.shell().Run(describe + " --color")
		g.Expect(green.MatchString(tree)).To(BeTrue(), "no colour in:\n%s", tree)
		g.Expect(alarm.FindAllString(tree, -1)).To(BeEmpty())
	}).WithPolling(2 * time.Second).Should(Succeed())
}
