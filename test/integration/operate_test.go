package integration

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/yaml"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/cycle"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/override"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/status"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

// startPlugin runs kubectl powerhost in the background. The returned function stands for Ctrl-C, and gives the exit status.
func (s *site) startPlugin(args ...string) (output *gbytes.Buffer, interrupt func() int) {
	s.t.Helper()
	output = gbytes.NewBuffer()
	cmd := theLab.Plugin(s.t.Context(), append([]string{"--namespace", s.name}, args...)...)
	cmd.Stdout, cmd.Stderr = output, output
	s.Expect(cmd.Start()).To(Succeed())
	return output, func() int {
		s.Expect(cmd.Process.Signal(os.Interrupt)).To(Succeed())
		_ = cmd.Wait()
		s.t.Logf("kubectl powerhost %v:\n%s", args, output.Contents())
		return cmd.ProcessState.ExitCode()
	}
}

func (h *host) override() override.Override {
	return override.Of(get[infrav1.PowerHost](h.site, h.site.name, h.Name()))
}

func TestPatchDayWakesEveryHostAndStatusShowsIt(t *testing.T) {
	s := newSite(t)
	a := s.sleepingHost("a", idleSeconds(1), spec(func(s *infrav1.PowerHostSpec) {
		s.Watts = infrav1.HostWatts{Idle: new(resource.MustParse("95")), Asleep: new(resource.MustParse("5"))}
	}))
	b := s.sleepingHost("b", idleSeconds(1), wakeSeconds(3))
	b.SetFaults(sim.Faults{IgnoreWake: true})
	s.addPool(0)
	a.waitAsleep()
	b.waitAsleep()
	watched, interrupt := s.startPlugin("status", "-w")
	s.Eventually(watched).Should(gbytes.Say("2 hosts: 0 awake, 2 asleep"))

	t.Log("A host that does not wake is named, and the other is waited for.")
	a.annotate(infrav1.OverrideUntilAnnotation, "2020-01-01T00:00:00Z")
	run := s.tryPlugin("", "wake", "--all", "--wait")
	s.Expect(run.status).To(Equal(1))
	s.Expect(run.stderr).To(MatchRegexp("1 of 2 hosts failed:\n  " + b.Name() + ": .*Wake-on-LAN"))
	s.Expect(run.stdout).To(HavePrefix(a.Name() + ": Awake, mode AlwaysOn"))
	s.Expect(a.State()).To(Equal(sim.Up))
	s.Expect(a.override()).To(And(HaveField("Mode", "AlwaysOn"), HaveField("Until", ""), HaveField("WakeRequest", Not(BeEmpty()))))
	s.Eventually(watched).Should(gbytes.Say("host " + a.Name() + ": Awake"))

	text := s.plugin("status")
	t.Log(text)
	s.Expect(text).To(MatchRegexp(a.Name() + ` +workers +Awake +\S+ +- +\d+s +95 W declared +\S+ Wh declared +AlwaysOn \(override, no end\)`))
	s.Expect(text).To(MatchRegexp(`Saved \S+ Wh declared \(1 of 2 hosts\)`))
	s.Expect(text).NotTo(ContainSubstring("\x1b"))
	s.Expect(s.plugin("status", "-o", "wide", a.Name())).To(And(ContainSubstring(a.Address()), Not(ContainSubstring(b.Name()))))
	for _, format := range []string{"json", "yaml"} {
		var report status.Report
		s.Expect(yaml.UnmarshalStrict([]byte(s.plugin("status", "-o", format)), &report)).To(Succeed())
		s.Expect(report.Hosts).To(HaveExactElements(HaveField("Saved.Source", status.Declared), HaveField("Saved", BeNil())))
	}
	s.Eventually(func() string { return string(watched.Contents()) }).Should(ContainSubstring("host " + b.Name() + ": Problem: No answer"))
	s.Expect(interrupt()).To(BeZero())

	t.Log("Once it is mended, its old failure does not fail the next wait.")
	b.SetFaults(sim.Faults{})
	b.edit(func(host *infrav1.PowerHost) { host.Spec.Timeouts.WakeSeconds = 0 })
	s.plugin("wake", "-l", "pool="+poolName, "--for", "1h", "--wait")
	s.Expect(s.kubectl("get", "powerhost", a.Name(), "-o=jsonpath={.metadata.managedFields[*].manager}")).NotTo(ContainSubstring("kubectl"), "Flux would undo it")
	s.Expect(b.State()).To(Equal(sim.Up))
	s.Expect(time.Parse(time.RFC3339, b.override().Until)).To(BeTemporally("~", time.Now().Add(time.Hour), 2*patience))

	s.Expect(s.plugin("hold", a.Name(), "--wait")).To(ContainSubstring("mode Unmanaged"))
	s.plugin("sleep", b.Name(), "--wait")
	s.Eventually(b.State).Should(Equal(sim.Off))
	s.Expect(b.shutdowns()).To(Equal(1))
	s.Expect(a.shutdowns()).To(BeZero())

	s.Expect(strings.Count(s.plugin("auto", "--all", "--wait"), "mode Auto, no override")).To(Equal(2))
	a.waitAsleep()
	s.Expect(a.override()).To(BeZero())
}

func TestHostIsTestedAndLeftAsItWasFound(t *testing.T) {
	s := newSite(t)
	a := s.runningHost("a", idleSeconds(1))
	spare := s.sleepingHost("spare", wakeSeconds(3))
	spare.SetFaults(sim.Faults{IgnoreWake: true})
	s.Eventually(a.ready).Should(says("True/NeverClaimed"))
	spare.waitAsleep()

	t.Log("Without an answer nothing happens.")
	run := s.tryPlugin("", "test", a.Name())
	s.Expect(run.status).To(Equal(1))
	s.Expect(run.stderr).To(ContainSubstring("no answer"))
	s.Expect(a.override()).To(BeZero())

	t.Log("A host that was never claimed takes pods again, and stays up.")
	a.editNode(func(node *corev1.Node) { node.Labels["rack"] = "7" })
	pod := a.runPod("web", nil)
	run = s.tryPlugin("y\n", "test", a.Name())
	t.Log(run.stderr, run.stdout)
	s.Expect(run.status).To(BeZero())
	s.Expect(run.stdout).To(MatchRegexp(`^drain +ok .*\nsleep +ok .* by \w+\nwake +ok .* by \w+\n.* passed, and is as it was found`))
	s.Expect([]int{a.shutdowns(), a.boots()}).To(Equal([]int{1, 2}))
	s.Expect(s.podRuns(pod)).To(BeFalse())
	s.Eventually(a.ready).Should(says("True/NeverClaimed"))
	s.Eventually(a.marks).Should(BeEmpty())
	s.Expect(a.node().Labels).To(HaveKeyWithValue("rack", "7"))

	t.Log("So it does after Ctrl-C in a drain that a budget holds up.")
	guarded, budget := a.runGuardedPod()
	output, interrupt := s.startPlugin("test", a.Name(), "--yes")
	s.Eventually(output).Should(gbytes.Say("drain: .*" + guarded.Name))
	s.Expect(time.Parse(time.RFC3339, a.override().Until)).To(BeTemporally("<", time.Now().Add(20*time.Minute)))
	s.Expect(interrupt()).To(Equal(1))
	s.Expect(output).To(gbytes.Say("is as it was found"))
	s.Eventually(a.marks).Should(BeEmpty())
	s.Eventually(a.override).Should(BeZero())
	s.Expect(s.podRuns(guarded)).To(BeTrue())
	s.delete(budget)

	t.Log("A host that ignores its wake fails that step, and keeps its override.")
	s.plugin("sleep", spare.Name(), "--for", "1h", "--wait")
	s.Eventually(spare.override).ShouldNot(BeZero())
	before := spare.override()
	run = s.tryPlugin("", "test", spare.Name(), "--yes", "-o", "json")
	t.Log(run.stderr)
	var result cycle.Result
	s.Expect(json.Unmarshal([]byte(run.stdout), &result)).To(Succeed())
	s.Expect(run.status).To(Equal(1))
	s.Expect(result.Steps).To(ConsistOf(And(HaveField("Name", cycle.Wake), HaveField("Reason", infrav1.WakeTimedOutReason))))
	s.Expect(run.stderr).To(MatchRegexp("error: the wake of .* failed: .*Wake-on-LAN is enabled"))
	s.Eventually(spare.override).Should(Equal(before))
	s.Expect(a.shutdowns()).To(Equal(1))

	t.Log("A claimed host has a Machine again, and the pool's spare has slept on.")
	spare.SetFaults(sim.Faults{})
	spare.edit(func(host *infrav1.PowerHost) { host.Spec.Timeouts.WakeSeconds = 0 })
	s.plugin("auto", spare.Name())
	s.addPool(1)
	s.waitRunning(1)
	s.Eventually(a.machineName).ShouldNot(BeEmpty())
	machine := a.machineName()
	run = s.tryPlugin("", "test", a.Name(), "--yes")
	t.Log(run.stderr, run.stdout)
	s.Expect(run.stderr).To(ContainSubstring("Machine " + machine + " is deleted"))
	s.Expect(run.stdout).To(ContainSubstring("passed, and is as it was found"))
	s.waitRunning(1)
	s.Eventually(a.machineName).ShouldNot(BeElementOf("", machine))
	s.Expect([]int{a.shutdowns(), a.boots(), spare.boots()}).To(Equal([]int{2, 3, 0}))
}
