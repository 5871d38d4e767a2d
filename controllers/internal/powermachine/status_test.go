package powermachine

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/reconciler"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
)

func TestOnlyWhatIsNormalAndNewGoesUntold(t *testing.T) {
	noon := time.Date(2030, 1, 31, 12, 0, 0, 0, time.UTC)
	for name, test := range map[string]struct {
		said, reason    string
		paused, deleted bool
		age, want       time.Duration
	}{
		"no owner yet":               {reason: "WaitingForOwner", age: time.Second, want: 4 * time.Second},
		"no owner for long":          {reason: "WaitingForOwner", age: quietWait},
		"by a clock that is ahead":   {reason: "WaitingForOwner", age: -time.Hour},
		"the end of a pause":         {reason: "WaitingForOwner", paused: true},
		"the start of a wake":        {reason: "Waking", want: quietClaim},
		"a wake that takes its time": {reason: "Waking", age: quietClaim},
		"more of the same wake":      {said: "Waking", reason: "Waking", want: quietWait},
		"the end of a wake":          {said: "Waking"},
		"a fault":                    {said: "Waking", reason: "WakeTimedOut"},
		"a deletion":                 {said: "Ready", reason: "Deleting", deleted: true, want: quietDeletion},
		"a deletion that lasts":      {said: "Ready", reason: "Deleting", deleted: true, age: quietDeletion},
		"a deletion that fails":      {said: "Ready", reason: "InternalError", deleted: true},
	} {
		t.Run(name, func(t *testing.T) {
			before := &infrav1.PowerMachine{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(noon)}}
			if test.said != "" {
				before.Status.Conditions = []metav1.Condition{{Type: "Ready", Reason: test.said}}
			}
			if test.paused {
				before.Status.Conditions = []metav1.Condition{{Type: "Paused", Status: metav1.ConditionTrue}}
			}
			if test.deleted {
				before.DeletionTimestamp = &before.CreationTimestamp
			}
			record := &infrav1.PowerHostRecord{Spec: infrav1.PowerHostRecordSpec{Claim: &infrav1.Claim{Since: metav1.NewMicroTime(noon)}}}
			s := &scope{powerMachine: before, reason: test.reason, claimed: &fleet.Host{Record: record}}
			NewWithT(t).Expect(s.quietFor(before, noon.Add(test.age))).To(Equal(test.want))
		})
	}
}

func TestWaitForAnObservationIsNoAlarm(t *testing.T) {
	noon := time.Date(2030, 1, 31, 12, 0, 0, 0, time.UTC)
	hosts := []fleet.Host{{PowerHost: &infrav1.PowerHost{}}}
	for waited, want := range map[time.Duration]string{0: "", time.Hour: infrav1.NoHostAvailableReason} {
		powerMachine, choice := &infrav1.PowerMachine{}, fleet.Choose(hosts, fleet.Need{Selector: labels.Everything(), Since: noon}, noon.Add(waited))
		reconciler.SetCondition(powerMachine, "Ready", false, infrav1.NoHostAvailableReason, choice.Why)
		NewWithT(t).Expect(alarm(powerMachine)).To(Equal(want))
	}
}
