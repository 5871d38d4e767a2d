package doctor

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
)

// results are those of all the checks that do not pass, so each case also shows that no other cries wolf.
type results map[string]severity

type scenario struct {
	name  string
	plant func(*world)
	want  results
	// says is in the text of the report.
	says string
}

func run(t *testing.T, scenarios []scenario) {
	t.Helper()
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			w := newWorld(t)
			s.plant(w)
			r := w.examine(t.Context())
			var text strings.Builder
			w.Expect(r.print(&text, plugin.Palette{})).To(Succeed())
			got := results{}
			for _, c := range r.Checks {
				if c.Result != passed {
					got[c.Name] = c.Result
				}
			}
			w.Expect(got).To(Equal(with(s.want)), text.String())
			w.Expect(text.String()).To(ContainSubstring(s.says))
			for _, f := range r.Findings {
				w.Expect([]string{f.Check, f.Object.Kind, f.Cause, f.Remedy}).NotTo(ContainElement(Or(BeEmpty(), ContainSubstring("%!"))))
			}
			w.Expect(json.Marshal(r)).NotTo(Or(ContainSubstring(password), ContainSubstring(token)))
		})
	}
}

// with returns some results, and these checks as Unchecked.
func with(some results, notChecked ...string) results {
	all := results{}
	for _, name := range notChecked {
		all[name] = unchecked
	}
	for name, result := range some {
		all[name] = result
	}
	return all
}

func names(checks []check) []string {
	var all []string
	for _, c := range checks {
		all = append(all, c.name)
	}
	return all
}

func TestEveryCheckIsDocumented(t *testing.T) {
	g := NewWithT(t)
	page, err := os.ReadFile("../../../docs/troubleshooting.md")
	g.Expect(err).NotTo(HaveOccurred())
	for _, name := range names(slices.Concat(installationChecks, siteChecks)) {
		g.Expect(strings.Contains(string(page), "\n| `"+name+"` |")).To(BeTrue(), "docs/troubleshooting.md has no row for %s", name)
	}
}

func TestExitStatus(t *testing.T) {
	for _, c := range []struct {
		name            string
		plant           func(*world)
		fails, strictly bool
	}{
		{"healthy", func(*world) {}, false, false},
		{"a warning", func(w *world) { w.cluster.Spec.Paused = new(true) }, false, true},
		{"something unchecked", func(w *world) { w.remove(w.capi) }, false, true},
		{"an error", func(w *world) { w.remove(w.ssh) }, true, true},
		{"hosts that cannot be read", func(w *world) { w.refused = []string{"PowerHost"} }, true, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(t)
			c.plant(w)
			r := w.examine(t.Context())
			w.Expect([]bool{r.verdict(false) != nil, r.verdict(true) != nil}).To(Equal([]bool{c.fails, c.strictly}))
		})
	}
}

func TestTextNamesEachFaultOnceAndCannotSteerTheTerminal(t *testing.T) {
	w := newWorld(t)
	w.remove(w.ssh)
	w.powerPool.Status.Conditions = says(infrav1.MetricsAvailableCondition, "False", infrav1.MetricsUnavailableReason)
	w.powerPool.Status.Conditions[0].Message = "Red\x1b[31m\nline."
	r := w.examine(t.Context())
	var text strings.Builder
	w.Expect(r.print(&text, plugin.Palette{})).To(Succeed())
	w.Expect(text.String()).To(Equal(`Error      credentials: PowerHost lab/a, PowerHost lab/b
  Cause    Secret ssh, which spec.power.ssh.credentialsRef names, does not exist in this namespace. Create it with the keys "username", and "ssh-privatekey" or "password".
  Remedy   Mend the Secret. The manager tries it at once.

Warning    power-pool: PowerPool lab/home-workers
  Cause    MetricsAvailable is False (MetricsUnavailable): Red\x1b[31m line.
  Remedy   Follow that message. The Events say what led to it.
  Run      kubectl -n lab describe powerpool home-workers

29 of 31 checks passed in namespace lab.
Error      credentials
Warning    power-pool
`))
}
