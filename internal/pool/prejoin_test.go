package pool

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
)

const temporary = "pool-prejoin"

// newHost is asleep and in no cluster.
func newHost(name string, edits ...edit) fleet.Host {
	return host(infrav1.StateAsleep, append([]edit{func(h fleet.Host) {
		h.Name, h.Spec.ClusterName, h.Spec.Join = name, "", &infrav1.Join{}
	}}, edits...)...)
}

func running(h fleet.Host) { h.Record.Spec.State = infrav1.StateAwake }

func joined(h fleet.Host) {
	h.Record.Spec.Availability.ClusterName = "home"
	h.Record.Spec.Membership = &infrav1.Membership{ClusterName: "home", Stage: infrav1.JoinDone}
}

func prejoinAt(stage infrav1.ClaimStage) edit {
	return func(h fleet.Host) {
		h.Record.Spec.Claim = &infrav1.Claim{MachineName: temporary, ClusterName: "home", Prejoin: true, Stage: stage, Since: metav1.NewMicroTime(noon)}
	}
}

func failed(at time.Duration) edit {
	return func(h fleet.Host) {
		h.Record.Spec.Failure = &infrav1.Failure{Reason: infrav1.JoinFailedReason, Time: metav1.NewMicroTime(noon.Add(at))}
	}
}

// situation is a pool at rest with the new hosts a and b.
type situation struct {
	Pool
	Prejoin
	after time.Duration
}

func (s *situation) with(edits ...edit) { s.Hosts[0] = newHost("a", edits...) }

func decide(machine *TemporaryMachine, change func(*situation)) PrejoinStep {
	s := &situation{
		Pool:    Pool{Spec: infrav1.PowerPoolSpec{Prejoin: infrav1.PrejoinEnabled}, Need: need, HasBootstrapData: true, Hosts: []fleet.Host{newHost("a"), newHost("b")}},
		Prejoin: Prejoin{MachineName: temporary, Machine: machine, ClusterInitialized: true},
	}
	change(s)
	now := noon.Add(s.after)
	return NextPrejoin(s.Pool, Next(s.Pool, now), s.Prejoin, now)
}

func TestPrejoinStartsWithTheBestHostThatNeedsIt(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*situation)
		want   string
	}{
		"by name":               {func(*situation) {}, "a"},
		"by priority":           {func(s *situation) { s.Hosts[1].Spec.Priority = ptr.To[int32](1) }, "b"},
		"one that never failed": {func(s *situation) { s.with(failed(-time.Hour)) }, "b"},
		"the older failure":     {func(s *situation) { s.with(failed(-time.Minute)); failed(-time.Hour)(s.Hosts[1]) }, "b"},
		"not a resting one":     {func(s *situation) { s.with(unclaimable(infrav1.RestingReason)) }, "b"},
		"not a joined one":      {func(s *situation) { s.with(joined) }, "b"},
		"not a member by spec":  {func(s *situation) { s.Hosts[0] = host(infrav1.StateAsleep) }, "b"},
		"not another pool's":    {func(s *situation) { s.Hosts[0].Labels = nil }, "b"},
		"beside a served Machine": {func(s *situation) {
			s.Replicas, s.Machines = 1, []Machine{{Name: "m"}, {Name: "old", Deleting: true}}
			s.with(heldBy("m"))
		}, "b"},
	} {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(decide(nil, test.change)).To(And(HaveField("Action", PrejoinStart), HaveField("Host", test.want)))
		})
	}
}

func TestPrejoinSaysWhyItDoesNotStart(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*situation)
		want   string
	}{
		"a Machine waits":            {func(s *situation) { s.Machines = []Machine{{Name: "m"}} }, "need hosts"},
		"a Machine is about to come": {func(s *situation) { s.Replicas = 1 }, "need hosts"},
		"a Machine is replaced": {func(s *situation) {
			s.Replicas, s.Machines = 1, []Machine{{Name: "m", Provisioned: true, Deleting: true}}
		}, "need hosts"},
		"the pool is about to scale": {func(s *situation) { s.Spec.Scaling = infrav1.ScalingAllHosts }, "need hosts"},
		"paused":                     {func(s *situation) { s.Paused = true }, "paused"},
		"no control plane":           {func(s *situation) { s.ClusterInitialized = false }, "not initialized"},
		"before the one raise":       {func(s *situation) { s.New, s.Hosts[0].CreationTimestamp = true, metav1.NewTime(noon) }, "pool is new"},
		"the last claim lingers":     {func(s *situation) { s.with(joined, prejoinAt(infrav1.ClaimReturned)) }, "host a to be released"},
		"every host rests":           {func(s *situation) { s.Hosts = []fleet.Host{newHost("a", unclaimable(infrav1.RestingReason))} }, "Claimable condition of a"},
	} {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(decide(nil, test.change)).To(And(HaveField("Action", PrejoinWait), HaveField("Message", ContainSubstring(test.want))))
		})
	}
}

func TestPrejoinIsSilentWithNothingToDo(t *testing.T) {
	for name, change := range map[string]func(*situation){
		"by default":        func(s *situation) { s.Spec.Prejoin = "" },
		"no bootstrap data": func(s *situation) { s.HasBootstrapData = false },
		"all have joined":   func(s *situation) { s.Hosts = []fleet.Host{newHost("a", joined)} },
	} {
		NewWithT(t).Expect(decide(nil, change)).To(BeZero(), name)
	}
}

func TestTemporaryMachineGoesOnceItHasNothingMoreToDo(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*situation)
		action PrejoinAction
		says   string
	}{
		"new":                        {func(*situation) {}, PrejoinSupply, "Joining host a"},
		"status ahead of the record": {func(s *situation) { s.with(unclaimable(infrav1.ClaimedReason)) }, PrejoinSupply, "Joining"},
		"a failure before its time":  {func(s *situation) { s.with(failed(-time.Minute)) }, PrejoinSupply, "Joining"},
		"a long join":                {func(s *situation) { s.with(prejoinAt(infrav1.ClaimPending)); s.after = time.Hour }, PrejoinWait, "Joining"},
		"demand during the join":     {func(s *situation) { s.with(prejoinAt(infrav1.ClaimPending)); s.Replicas = 2 }, PrejoinWait, "Joining"},
		"no nodeRef yet":             {func(s *situation) { s.with(joined, prejoinAt(infrav1.ClaimProvisioned)) }, PrejoinWait, "Joining"},
		"no nodeRef ever":            {func(s *situation) { s.with(joined, prejoinAt(infrav1.ClaimProvisioned)); s.after = time.Hour }, PrejoinFail, "did not find"},
		"done":                       {func(s *situation) { s.Machine.Done = true }, PrejoinFinish, "has joined"},
		"going":                      {func(s *situation) { s.Machine.Done, s.Machine.Deleting = true, true }, PrejoinWait, "let go of host a"},
		"a predecessor's claim":      {func(s *situation) { s.with(prejoinAt(infrav1.ClaimReturned)) }, PrejoinYield, "claim is ending"},
		"the host failed":            {func(s *situation) { s.with(failed(time.Second)) }, PrejoinFail, "JoinFailed"},
		"the host is gone":           {func(s *situation) { s.Hosts = s.Hosts[1:] }, PrejoinYield, "left the pool"},
		"the host lost its label":    {func(s *situation) { s.with(prejoinAt(infrav1.ClaimPending)); s.Hosts[0].Labels = nil }, PrejoinYield, "left the pool"},
		"the host is taken":          {func(s *situation) { s.with(heldBy("m")) }, PrejoinYield, "Machine m has taken"},
		"the host was joined":        {func(s *situation) { s.with(joined) }, PrejoinYield, "in a cluster"},
		"the host has a fault":       {func(s *situation) { s.with(unclaimable(infrav1.SecretNotFoundReason)) }, PrejoinYield, "SecretNotFound"},
		"demand before the claim":    {func(s *situation) { s.Replicas = 1 }, PrejoinYield, "need hosts"},
		"disabled":                   {func(s *situation) { s.Spec.Prejoin = infrav1.PrejoinDisabled }, PrejoinYield, "disabled"},
		"another template":           {func(s *situation) { s.Machine.Outdated = true }, PrejoinYield, "has changed"},
		"no claim ever":              {func(s *situation) { s.after = prejoinTimeout }, PrejoinFail, "did not get to claim"},
	} {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(decide(&TemporaryMachine{Host: "a", Created: noon}, test.change)).
				To(And(HaveField("Action", test.action), HaveField("Message", ContainSubstring(test.says))))
		})
	}
}

func TestTemporaryMachineWithoutItsHostBecomesOverdue(t *testing.T) {
	after := func(wait time.Duration) PrejoinStep {
		return decide(&TemporaryMachine{Host: "a", Created: noon}, func(s *situation) { s.after = wait })
	}
	g := NewWithT(t)
	g.Expect(after(0)).To(And(HaveField("Overdue", false), HaveField("Again", noon.Add(prejoinGrace))))
	g.Expect(after(prejoinGrace)).To(And(HaveField("Overdue", true), HaveField("Again", noon.Add(prejoinTimeout))))
}

func TestHostsThatRunNoPodsAreUsableButRaiseNoNewPool(t *testing.T) {
	g := NewWithT(t)
	p := Pool{New: true, Need: need, HasBootstrapData: true, Spec: infrav1.PowerPoolSpec{Scaling: infrav1.ScalingAutoscaler}, Hosts: []fleet.Host{
		newHost("a", running, joined, prejoinAt(infrav1.ClaimProvisioned)), newHost("b", running), newHost("c", running, joined),
	}}
	plan := Next(p, noon)
	g.Expect(plan.Replicas).To(BeEquivalentTo(1))
	g.Expect(plan.Counts).To(Equal(infrav1.HostCounts{Total: 3, Usable: 3, Joined: 2, Awake: 3}))
	g.Expect(plan.Annotations).To(HaveKeyWithValue(clusterv1.AutoscalerMaxSizeAnnotation, "3"))
	g.Expect(plan.Annotations).To(HaveKeyWithValue(provisionTimeAnnotation, "55m0s"))

	p.Spec.Scaling = infrav1.ScalingAllHosts
	g.Expect(Next(p, noon).Replicas).To(BeEquivalentTo(3))
}

func TestPoolWithoutBootstrapDataCannotUseAHostThatMustJoin(t *testing.T) {
	plan := Next(Pool{Need: need, Spec: infrav1.PowerPoolSpec{Scaling: infrav1.ScalingAllHosts}, Hosts: []fleet.Host{newHost("a"), newHost("b", joined)}}, noon)
	NewWithT(t).Expect(plan).To(And(HaveField("Replicas", int32(1)), HaveField("Counts", infrav1.HostCounts{Total: 2, Usable: 1, Joined: 1, Asleep: 2})))
}
