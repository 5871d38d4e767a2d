package simulation

import (
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestDecisionsAreLoggedWithTheirReasons(t *testing.T) {
	Run(t, Options{Verbose: true}, func(s *Site) {
		s.ClaimedHost()
		decisions := slices.DeleteFunc(slices.Clone(s.Manager.Log()), func(line string) bool { return !strings.Contains(line, `"level"=2 "msg"="Decided"`) })
		s.Expect(decisions).To(HaveEach(MatchRegexp(`"reason"="[^"]`)))
		for _, controller := range []string{"adoptedcontrolplane", "plan", "powercluster", "powerhost", "powermachine", "powermachinetemplate"} {
			s.Expect(decisions).To(ContainElement(ContainSubstring(`"controller"=%q`, controller)))
		}
		s.Expect(decisions).To(ContainElement(And(ContainSubstring("because a Machine has claimed it"), ContainSubstring("Asleep to Waking"))))
	})
}
