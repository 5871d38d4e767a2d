package fleet

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func free(name string, state infrav1.HostState, edits ...func(Host)) Host {
	host := Host{&infrav1.PowerHost{ObjectMeta: metav1.ObjectMeta{Name: name}}, &infrav1.PowerHostRecord{}}
	host.Spec.ClusterName, host.Record.Spec.State = "home", state
	host.Record.Spec.Availability = &infrav1.Availability{}
	for _, edit := range edits {
		edit(host)
	}
	return host
}

func unclaimable(reason string) func(Host) {
	return func(h Host) {
		h.Record.Spec.Availability.Obstacle = reason
	}
}

func choose(since time.Time, hosts ...Host) (names []string, choice Choice) {
	choice = Choose(hosts, Need{ClusterName: "home", Selector: labels.Everything(), Since: since}, noon)
	for _, host := range choice.Hosts {
		names = append(names, host.Name)
	}
	return names, choice
}

func TestChooseOneIsTheFirstOfTheWholeChoice(t *testing.T) {
	g, need := NewWithT(t), Need{ClusterName: "home", Selector: labels.Everything(), Since: noon.Add(-time.Hour)}
	hosts := []Host{free("c", infrav1.StateAsleep), free("a", infrav1.StateAsleep, unclaimable(infrav1.CordonedReason)), free("b", infrav1.StateAsleep), free("d", infrav1.StateAsleep)}
	g.Expect(ChooseOne(hosts, need, noon).Hosts).To(Equal(hosts[2:3]))
	g.Expect(ChooseOne(hosts[1:2], need, noon)).To(Equal(Choose(hosts[1:2], need, noon)))
}

func TestHostsAreTriedAwakeFirstThenByPriorityThenLongestAsleep(t *testing.T) {
	important := func(h Host) { h.Spec.Priority = ptr.To[int32](1) }
	slept := func(span time.Duration) func(Host) {
		return func(h Host) { h.Record.Spec.AsleepSince = metav1.NewMicroTime(noon.Add(-span)) }
	}
	failed := func(at time.Time) func(Host) {
		return func(h Host) { h.Record.Spec.Failure = &infrav1.Failure{Time: metav1.NewMicroTime(at)} }
	}
	since := noon.Add(-time.Hour)
	names, _ := choose(since,
		free("failed this Machine", infrav1.StateAsleep, important, failed(since.Add(time.Minute))),
		free("stopping", infrav1.StateStopping, important),
		free("napping", infrav1.StateAsleep, slept(time.Minute)),
		free("sound asleep", infrav1.StateAsleep, slept(time.Hour)),
		free("important", infrav1.StateAsleep, important, slept(0), failed(since.Add(-time.Minute))),
		free("booting", infrav1.StateWaking),
		free("awake", infrav1.StateAwake),
	)
	NewWithT(t).Expect(names).To(Equal([]string{"awake", "booting", "important", "sound asleep", "napping", "stopping", "failed this Machine"}))
}

func TestEmptyChoiceSaysWhyEachHostWasPassedOver(t *testing.T) {
	claimed := func(h Host) { h.Record.Spec.Claim = &infrav1.Claim{} }
	names, choice := choose(time.Time{},
		free("a", "", claimed), free("b", "", claimed), free("c", "", claimed), free("d", "", claimed),
		free("e", "", unclaimable(infrav1.RestingReason)),
		free("f", "", func(h Host) { h.Spec.ClusterName = "other" }),
		free("g", "", func(h Host) { h.Annotations = map[string]string{infrav1.OverrideAnnotation: "AlwaysOff"} }),
	)
	g := NewWithT(t)
	g.Expect(names).To(BeEmpty())
	g.Expect(choice.Why).To(ContainSubstring("1 AlwaysOff (g); 4 Claimed (a, b, c, ...); 1 Resting (e); 1 in another cluster (f)."))
}

func TestNoHostIsWokenWhileANewOneMayTurnOutToBeRunning(t *testing.T) {
	g := NewWithT(t)
	hosts := []Host{free("asleep", infrav1.StateAsleep), free("new", infrav1.StateUnknown, unclaimable(infrav1.ObservingReason))}
	names, choice := choose(noon, hosts...)
	g.Expect(names).To(BeEmpty())
	g.Expect(choice.Again).To(Equal(noon.Add(time.Minute)))
	names, _ = choose(noon.Add(-time.Minute), hosts...)
	g.Expect(names).To(Equal([]string{"asleep"}))
}

func TestHostWithAMachinePrecedesAnOlderTwin(t *testing.T) {
	g := NewWithT(t)
	older, newer := free("z", ""), free("a", "", func(h Host) { h.CreationTimestamp = metav1.NewTime(noon) })
	g.Expect([]bool{Precedes(older, newer), Precedes(newer, older)}).To(Equal([]bool{true, false}))
	newer.Record.Spec.Claim = &infrav1.Claim{}
	g.Expect([]bool{Precedes(older, newer), Precedes(newer, older)}).To(Equal([]bool{false, true}))
}

func TestMaintenanceSlotsAreCountedPerClusterAndAcrossRestarts(t *testing.T) {
	g := NewWithT(t)
	var slots MaintenanceSlots
	key := func(name string) types.NamespacedName { return types.NamespacedName{Name: name} }
	recorded := []string{"from before"}
	g.Expect(slots.Take(key("a"), "home", recorded)).To(BeTrue())
	g.Expect(slots.Take(key("a"), "home", recorded)).To(BeTrue())
	g.Expect(slots.Take(key("b"), "home", recorded)).To(BeFalse())
	g.Expect(slots.Take(key("c"), "other", nil)).To(BeTrue())
	slots.Free(key("a"))
	g.Expect(slots.Take(key("b"), "home", recorded)).To(BeTrue())
}

func TestAPreferredHostComesFirstAndIsAwaitedOnlyBriefly(t *testing.T) {
	g := NewWithT(t)
	missed := free("missed", infrav1.StateStopping)
	hosts := []Host{free("awake", infrav1.StateAwake), missed}
	need := Need{ClusterName: "home", Selector: labels.Everything(), Prefer: sets.New("missed"), Since: noon}
	g.Expect(Choose(hosts, need, noon).Hosts).To(Equal([]Host{missed, hosts[0]}))

	missed.Record.Spec.Claim = &infrav1.Claim{Stage: infrav1.ClaimReturning}
	choice := Choose(hosts, need, noon)
	g.Expect(choice.Hosts).To(BeEmpty())
	g.Expect(Choose(hosts, need, choice.Again).Hosts).To(Equal(hosts[:1]))

	// Its drain may be waiting for the very pod that needs a Node.
	missed.Record.Spec.Claim.Stage = infrav1.ClaimProvisioned
	g.Expect(Choose(hosts, need, noon).Hosts).To(Equal(hosts[:1]))
}

func TestHostThatOnlyItsAddressShowsAwakeComesLast(t *testing.T) {
	names, _ := choose(noon.Add(-time.Hour), free("asleep", infrav1.StateAsleep), free("answers", infrav1.StateAwake, func(h Host) {
		h.Record.Spec.Availability.WithoutKubelet = true
	}))
	NewWithT(t).Expect(names).To(Equal([]string{"asleep", "answers"}))
}

func TestRecordOfAnEarlierReleaseKeepsItsHostInItsClusterUntilItIsObserved(t *testing.T) {
	g, host := NewWithT(t), free("a", infrav1.StateAsleep)
	host.Spec.ClusterName, host.Spec.Join = "", &infrav1.Join{}
	host.Record.Spec.Availability, host.Record.Spec.Membership = nil, &infrav1.Membership{ClusterName: "home"}
	g.Expect(host.ClusterName()).To(Equal("home"))
	g.Expect(Obstacle(host, Need{ClusterName: "home"}, noon)).To(Equal(infrav1.ObservingReason))
}

func TestOnlyAFreshWaitForAnObservationIsTransient(t *testing.T) {
	g, observed := NewWithT(t), free("a", infrav1.StateUnknown, unclaimable(infrav1.ObservingReason))
	_, fresh := choose(noon, observed)
	_, overdue := choose(noon.Add(-observationGrace), observed)
	_, cordoned := choose(noon, free("a", infrav1.StateAwake, unclaimable(infrav1.CordonedReason)))
	g.Expect([]bool{Transient(fresh.Why), Transient(overdue.Why), Transient(cordoned.Why)}).To(Equal([]bool{true, false, false}))
}

func TestMachineWaitsForAHostUnderTestAndTakesItBeforeASpare(t *testing.T) {
	g := NewWithT(t)
	tested := free("tested", infrav1.StateAsleep, func(h Host) {
		h.Annotations = map[string]string{infrav1.ReservedAnnotation: "true", infrav1.OverrideAnnotation: string(infrav1.ModeAlwaysOff)}
	})
	spare := free("spare", infrav1.StateAsleep)
	names, choice := choose(noon, spare, tested)
	g.Expect(names).To(BeEmpty())
	g.Expect(Transient(choice.Why)).To(BeTrue())
	names, _ = choose(noon.Add(-returnGrace), spare, tested)
	g.Expect(names).To(Equal([]string{"spare"}))

	tested.Annotations[infrav1.OverrideAnnotation] = string(infrav1.ModeAlwaysOn)
	names, _ = choose(noon, spare, tested)
	g.Expect(names).To(Equal([]string{"tested", "spare"}))
}
