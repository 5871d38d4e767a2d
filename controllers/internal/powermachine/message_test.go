package powermachine

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
)

func TestHostIsQuotedOnlyWhenItLeavesItsRoutine(t *testing.T) {
	noon := metav1.NewMicroTime(time.Date(2030, 1, 31, 12, 0, 0, 0, time.UTC))
	for name, test := range map[string]struct {
		state  infrav1.HostState
		reason string
		age    time.Duration
		quoted bool
	}{
		"a slow boot":              {infrav1.StateWaking, "Waking", 5 * time.Minute, false},
		"a slow shutdown":          {infrav1.StateStopping, "Stopping", time.Minute, false},
		"a drain":                  {infrav1.StateDraining, "Draining", time.Second, false},
		"a drain that lasts":       {infrav1.StateDraining, "Draining", routineFor, true},
		"awake, and still waiting": {infrav1.StateAwake, "Waking", routineFor, true},
		"a join":                   {infrav1.StateAwake, "Joining", 0, true},
		"a fault":                  {infrav1.StateWaking, "WakeFailed", 0, true},
	} {
		s := &scope{claimed: &fleet.Host{
			PowerHost: &infrav1.PowerHost{Status: infrav1.PowerHostStatus{Conditions: []metav1.Condition{{Type: "Ready", Reason: test.reason, Message: "Its words."}}}},
			Record:    &infrav1.PowerHostRecord{Spec: infrav1.PowerHostRecordSpec{State: test.state, Claim: &infrav1.Claim{Since: noon}}},
		}}
		NewWithT(t).Expect(strings.Contains(s.progress(noon.Add(test.age), "works"), "Its words.")).To(Equal(test.quoted), name)
	}
}
