package integration

import (
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/lab/nut"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

func (s *site) limitSays(name, condition string) func() string {
	return func() string {
		if limit := get[infrav1.PowerLimit](s, s.name, name); limit != nil {
			return describe(limit.Status.Conditions, condition)
		}
		return ""
	}
}

func (s *site) limitNames() []string {
	return strings.Fields(s.kubectl("get", "powerlimits", "--output=jsonpath={.items[*].metadata.name}"))
}

func TestRealUPSOnBatteryShedsHostsThroughAKillOfTheManagerAndAllReturn(t *testing.T) {
	startEarly(t)
	s := newSite(t)
	ups := nut.Start(t)
	kept := s.sleepingHost("kept", spec(func(spec *infrav1.PowerHostSpec) { spec.Priority = new(int32(1)) }))
	guarded, used := s.sleepingHost("guarded"), s.sleepingHost("used")
	s.addPool(3)
	s.waitRunning(3)
	guarded.runGuardedPod()
	used.SetFaults(sim.Faults{LoggedIn: true})
	s.create(&infrav1.PowerLimit{ObjectMeta: s.meta("ups"), Spec: infrav1.PowerLimitSpec{
		ClusterName: clusterName, MaxAwakeHosts: new(int32(1)), DrainTimeoutSeconds: 10,
		When: infrav1.LimitTriggers{
			UPS: &infrav1.UPS{Address: ups.Address, Name: nut.Name, CredentialsRef: infrav1.SecretReference{Name: "ssh"}}, ReleaseAfterSeconds: new(int32(8)),
		},
	}})
	s.Eventually(s.limitSays("ups", infrav1.ActiveCondition)).Should(says("False/Inactive", "is on mains"))
	packets := func() int {
		return kept.Stats().MagicPackets + guarded.Stats().MagicPackets + used.Stats().MagicPackets
	}
	before := packets()

	ups.Set("OB DISCHRG")
	s.Eventually(func() bool {
		return slices.ContainsFunc([]*host{guarded, used}, func(h *host) bool { return h.node().Spec.Unschedulable })
	}).WithPolling(50 * time.Millisecond).Should(BeTrue())
	s.restartManager()
	s.Eventually(s.limitSays("ups", infrav1.MetCondition)).Should(says("True/Met"))
	s.Expect([]sim.State{kept.State(), guarded.State(), used.State()}).To(HaveExactElements(sim.Up, sim.Off, sim.Off))
	s.Eventually(s.plugin).WithArguments("status").WithPolling(time.Second).Should(ContainSubstring(
		"limit ups: Allows 1 host. Holds, with 1 of 3 hosts awake. UPS ups is on battery. It has shed %s, %s. It keeps 2 Machines waiting.", guarded.Name(), used.Name()))

	// This is what upsmon does when the battery runs low.
	kept.ShutDownByHand()
	s.Eventually(kept.ready).Should(says("False/PowerLimited", "PowerLimit ups"))
	ups.Set("OL CHRG")
	s.Consistently(packets, 6*time.Second).Should(Equal(before))
	s.Eventually(kept.ready).Should(says("True/Awake"))
	s.waitRunning(3)
	s.Expect(get[infrav1.PowerLimit](s, s.name, "ups").OwnerReferences).To(ConsistOf(HaveField("Kind", clusterv1.ClusterKind)))

	ups.StopDriver()
	s.Eventually(s.limitSays("ups", clusterv1.ReadyCondition)).Should(says("False/SignalLost", "no fresh status", "is on mains"))
	s.Expect(s.tryPlugin("", "doctor").stdout).To(ContainSubstring("power-limit: PowerLimit %s/ups", s.name))
}

func TestPluginFreezesAndLimitsAndEndsOnlyItsOwn(t *testing.T) {
	s := newSite(t)
	h := s.claimedHost()
	s.create(&infrav1.PowerLimit{ObjectMeta: s.meta("git"), Spec: infrav1.PowerLimitSpec{ClusterName: clusterName, MaxAwakeHosts: new(int32(5))}})
	for args, says := range map[string]string{
		"limit":                           "give --hosts, --watts or --end",
		"limit --watts lots":              "--watts must be a number",
		"limit --hosts -1":                "--hosts must be 0 or more",
		"limit --hosts 1 -l rack=z":       "no host in namespace " + s.name + " has the labels rack=z",
		"limit --hosts 1 --cluster other": "there is no Cluster other",
		"limit git --hosts 1":             "was not made by kubectl powerhost limit",
		"limit git --end":                 "was not made by kubectl powerhost limit",
		"limit --end":                     "there is no such PowerLimit",
		"freeze --for 0s":                 "--for must be a time",
	} {
		s.Expect(s.tryPlugin("", strings.Fields(args)...)).To(Satisfy(func(run outcome) bool { return run.status == 1 && strings.Contains(run.stderr, says) }), args)
	}

	s.Expect(s.plugin("freeze", "--for", "48h", "-l", "rack!=a")).To(MatchRegexp(`PowerLimit freeze-\w+ forbids sleep. It selects 1 host, with 1 awake. It ends at`))
	s.Expect(s.tryPlugin("", "test", h.Name(), "--yes").stderr).To(ContainSubstring("forbids sleep"))
	s.scale(0)
	s.waitRunning(0)
	s.Eventually(s.plugin).WithArguments("status").WithPolling(time.Second).Should(ContainSubstring("It keeps 1 host from sleep."))
	s.Expect(h.node().Spec.Unschedulable).To(BeFalse())
	s.scale(1)
	s.waitRunning(1)
	s.Expect(h.Stats()).To(HaveField("Boots", 1))

	s.Expect(s.tryPlugin("", "limit", "feed", "--watts", "1.5k")).To(Satisfy(func(run outcome) bool {
		return strings.Contains(run.stdout, "allows 1500 W") && strings.Contains(run.stderr, "Nothing tells the draw of "+h.Name())
	}))
	s.Expect(s.plugin("limit", "feed", "--hosts", "0")).To(And(ContainSubstring("allows 0 hosts."), ContainSubstring("To be shed: "+h.Name())))
	s.Expect(s.kubectl("get", "powerlimit/feed", "--output=jsonpath={.spec}")).To(MatchJSON(`{"clusterName":"home","maxAwakeHosts":0}`))
	h.waitAsleep()
	s.Expect(s.tryPlugin("", "wake", h.Name(), "--wait").stderr).To(ContainSubstring("PowerLimit feed allows 0 hosts."))
	s.plugin("freeze", "--end")
	s.Expect(s.limitNames()).To(ConsistOf("git", "feed"))
	s.plugin("limit", "feed", "--end")
	s.Expect(s.limitNames()).To(ConsistOf("git"))
	s.waitRunning(1)
}
