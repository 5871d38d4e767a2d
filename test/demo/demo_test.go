package main

import (
	"context"
	"io"
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

// start runs the demo with a temporary directory of its own. The returned function
// stands for Ctrl-C, and gives the demo's result.
func start(t *testing.T, keep bool) (out *gbytes.Buffer, tmp string, interrupt func() error) {
	t.Helper()
	out, tmp = gbytes.NewBuffer(), t.TempDir()
	t.Setenv("TMPDIR", tmp)
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan struct{})
	var err error
	go func() {
		defer close(done)
		defer out.Close()
		err = run(ctx, io.MultiWriter(out, t.Output()), options{keep: keep})
	}()
	interrupt = func() error {
		cancel()
		<-done
		return err
	}
	t.Cleanup(func() {
		if err := interrupt(); t.Failed() {
			t.Log("The demo ended with:", err)
		}
	})
	return out, tmp, interrupt
}

func TestDemoFollowsAPodThenScalesByHandAndStaysUntilInterrupted(t *testing.T) {
	g := NewWithT(t)
	out, tmp, interrupt := start(t, true)

	for _, next := range []string{
		"scaling: Policy", "with 0 of 6 hosts awake",
		"== A pod appears", "with 1 of 6 hosts awake", `host-5 +Up +Awake`, "Pod train is Running on host-5",
		"== The pod ends", "Pod train is Succeeded on host-5", "with 0 of 6 hosts awake",
		"scaling: Manual", "with 4 of 6 hosts awake", "with 1 of 6 hosts awake", "with 0 of 6 hosts awake",
	} {
		g.Eventually(out, 2*stepTimeout).Should(gbytes.Say(next))
	}
	_, story, _ := strings.Cut(string(out.Contents()), "== A pod appears")
	story, _, _ = strings.Cut(story, "scaling: Manual")
	g.Expect(story).NotTo(MatchRegexp(`\ds +host-[^5]`), "only the pod's own host may change")
	g.Eventually(out, stepTimeout).Should(gbytes.Say("export KUBECONFIG='"))
	_, rest, _ := strings.Cut(string(out.Contents()), "export KUBECONFIG='")
	kubeconfig, _, _ := strings.Cut(rest, "'")
	g.Expect(kubeconfig).To(BeARegularFile())

	g.Expect(interrupt()).To(Succeed())
	g.Expect(os.ReadDir(tmp)).To(BeEmpty())
}

func TestInterruptedDemoLeavesNothingBehind(t *testing.T) {
	g := NewWithT(t)
	out, tmp, interrupt := start(t, false)
	g.Eventually(out, 2*stepTimeout).Should(gbytes.Say("TIME"))

	g.Expect(interrupt()).To(MatchError(errInterrupted))
	g.Expect(os.ReadDir(tmp)).To(BeEmpty())
}

func TestStepSettlesOnlyWhenHardwareAndStatusAgree(t *testing.T) {
	working := row{hardware: sim.Up, state: infrav1.StateAwake, machine: "m", phase: clusterv1.MachinePhaseRunning}
	asleep := row{hardware: sim.Off, state: infrav1.StateAsleep}
	for name, tc := range map[string]struct {
		spoil   func(*snapshot)
		settled bool
	}{
		"all agree":                    {func(*snapshot) {}, true},
		"Cluster not connected":        {func(s *snapshot) { s.connected = false }, false},
		"a Machine too many":           {func(s *snapshot) { s.machines++ }, false},
		"Machine not yet running":      {func(s *snapshot) { s.rows[0].phase = clusterv1.MachinePhaseProvisioning }, false},
		"said to be awake, but off":    {func(s *snapshot) { s.rows[0].hardware = sim.Off }, false},
		"said to be asleep, but is on": {func(s *snapshot) { s.rows[1].hardware = sim.ShuttingDown }, false},
		"asleep, but still claimed":    {func(s *snapshot) { s.rows[1].machine = "old" }, false},
	} {
		t.Run(name, func(t *testing.T) {
			s := snapshot{rows: []row{working, asleep}, machines: 1, connected: true}
			tc.spoil(&s)
			NewWithT(t).Expect(s.lacks(1) == nil).To(Equal(tc.settled))
		})
	}
}
