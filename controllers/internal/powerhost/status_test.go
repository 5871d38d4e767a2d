package powerhost

import (
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/lifecycle"
)

func claimedHost() *infrav1.PowerHost {
	return &infrav1.PowerHost{Status: infrav1.PowerHostStatus{
		MachineName: "m", Conditions: []metav1.Condition{{Type: "Ready", Status: metav1.ConditionTrue}},
	}}
}

func TestStatusIsLeftToTheNextReconcileOnlyIfOneIsComingAndAllIsWell(t *testing.T) {
	passing := func() *view { return &view{wrote: true, tracker: &tracker{}, host: claimedHost()} }
	NewWithT(t).Expect(passing().inPassing(claimedHost())).To(BeTrue())
	for name, spoil := range map[string]func(v *view, before *infrav1.PowerHost){
		"nothing was written": func(v *view, _ *infrav1.PowerHost) { v.wrote = false },
		"too often in a row":  func(v *view, _ *infrav1.PowerHost) { v.tracker.unreported = mostUnreported },
		"a new fault":         func(v *view, _ *infrav1.PowerHost) { v.host.Status.Conditions[0].Status = metav1.ConditionFalse },
		"the end of a fault":  func(_ *view, before *infrav1.PowerHost) { before.Status.Conditions[0].Status = metav1.ConditionFalse },
		"a new claim":         func(_ *view, before *infrav1.PowerHost) { before.Status.MachineName = "" },
		"the end of a claim":  func(v *view, _ *infrav1.PowerHost) { v.host.Status.MachineName = "" },
	} {
		t.Run(name, func(t *testing.T) {
			v, before := passing(), claimedHost()
			spoil(v, before)
			NewWithT(t).Expect(v.inPassing(before)).To(BeFalse())
		})
	}
}

func TestReadingOfAnEarlierStateEndsAlsoIfTheChangeWasLeftUnreported(t *testing.T) {
	g := NewWithT(t)
	record := infrav1.PowerHostRecordSpec{State: infrav1.StateAsleep, StateSince: metav1.NewMicroTime(noon), Claim: &infrav1.Claim{MachineName: "m"}}
	// In passing once more, and with its Events sent, the report needs no API server.
	v := &view{wrote: true, tracker: &tracker{reported: reported{state: record.State, machine: "m"}}, host: claimedHost()}
	v.observed.Record, v.observed.Methods.Meters = record, true
	v.host.Status.State, v.host.Status.Power.Watts = infrav1.StateAwake, new(resource.MustParse("210"))
	step := lifecycle.Step{Record: record, Ready: lifecycle.Verdict{Status: metav1.ConditionTrue}}
	g.Expect((&Reconciler{}).report(t.Context(), v, step)).To(Succeed())
	g.Expect(v.host.Status.Power.Watts).To(BeNil())
}
