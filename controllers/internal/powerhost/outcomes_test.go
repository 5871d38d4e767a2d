package powerhost

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/host"
)

func TestShutdownIsToldOnlyWhenItHasEndedOrFailed(t *testing.T) {
	at := metav1.NowMicro()
	for name, test := range map[string]struct {
		state    infrav1.HostState
		ready    metav1.ConditionStatus
		shutdown infrav1.Shutdown
		want     infrav1.ShutdownOutcome
	}{
		"about to be sent":       {infrav1.StateStopping, "True", infrav1.Shutdown{}, ""},
		"sent":                   {infrav1.StateStopping, "True", infrav1.Shutdown{SentTime: at}, ""},
		"refused":                {infrav1.StateStopping, "False", infrav1.Shutdown{}, infrav1.ShutdownUndelivered},
		"another method at work": {infrav1.StateStopping, "False", infrav1.Shutdown{AttemptTime: at}, ""},
		"obeyed":                 {infrav1.StateAsleep, "True", infrav1.Shutdown{SentTime: at}, infrav1.ShutdownGraceful},
		"forced":                 {infrav1.StateAsleep, "True", infrav1.Shutdown{SentTime: at, Forced: true}, infrav1.ShutdownForced},
		"off by itself":          {infrav1.StateAsleep, "True", infrav1.Shutdown{}, infrav1.ShutdownUnrequested},
	} {
		record := &infrav1.PowerHostRecordSpec{State: test.state, Shutdown: &test.shutdown}
		NewWithT(t).Expect(describeShutdown(record, host.Verdict{Status: test.ready}).Outcome).To(Equal(test.want), name)
	}
}
