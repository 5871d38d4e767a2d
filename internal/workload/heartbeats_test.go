package workload

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/host"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func at(seconds int) time.Time { return noon.Add(time.Duration(seconds) * time.Second) }

// The kubelet's clock is an hour ahead.
const skew = 3600

func lease(seconds int) *coordinationv1.Lease {
	return &coordinationv1.Lease{Spec: coordinationv1.LeaseSpec{RenewTime: new(metav1.NewMicroTime(at(skew + seconds)))}}
}

func node(seconds int) *corev1.Node {
	return &corev1.Node{Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{
		{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastHeartbeatTime: metav1.NewTime(at(skew + seconds))},
	}}}
}

func TestHeartbeatThatABrokenWatchDeliversLateIsNotTakenForANewOne(t *testing.T) {
	running := Heartbeats{}.found(node(0), lease(0), at(0)).After(node(0), lease(10), at(10))
	for name, test := range map[string]struct {
		seen        Heartbeats
		since, want time.Time
	}{
		"a renewal on time":                    {seen: running.After(nil, lease(20), at(20)), want: at(20)},
		"a late renewal":                       {seen: running.After(nil, lease(20), at(70)), want: at(20).Add(leaseSlack)},
		"a late status":                        {seen: running.After(node(15), nil, at(70)), want: at(15).Add(statusSlack)},
		"a renewal from during an outage":      {seen: running.After(nil, lease(30), at(70)), since: at(50)},
		"a renewal from after an outage":       {seen: running.After(nil, lease(70), at(70)), since: at(50), want: at(70)},
		"a clock that was set back":            {seen: running.After(nil, lease(-100), at(20)), want: at(20)},
		"a clock that was set forward":         {seen: running.After(nil, lease(100), at(20)), want: at(20)},
		"a clock that stood still while off":   {seen: running.After(nil, lease(20), at(600)), want: at(600)},
		"a second late renewal":                {seen: running.After(nil, lease(20), at(70)).After(nil, lease(30), at(74)), want: at(30).Add(2 * leaseSlack)},
		"the renewal after one that came late": {seen: running.After(nil, lease(20), at(70)).After(nil, lease(30), at(80)), want: at(80)},
		"the same renewal, seen again":         {seen: running.After(nil, lease(10), at(40)), want: at(10)},
		"a sighting that is out of order":      {seen: running.After(nil, lease(20), at(5)), want: at(10)},
	} {
		t.Run(name, func(t *testing.T) { NewWithT(t).Expect(test.seen.Since(test.since).LastHeartbeat).To(Equal(test.want)) })
	}
}

func TestOnlyAChangeByTheKubeletIsAHeartbeat(t *testing.T) {
	g, first, givenUp := NewWithT(t), lease(0), node(5)
	first.Spec.LeaseDurationSeconds, givenUp.Status.Conditions[0].Status = new(int32(20)), corev1.ConditionUnknown

	seen := Heartbeats{}.found(nil, first, noon)
	g.Expect(seen.Since(noon)).To(Equal(host.Kubelet{LeaseDuration: 20 * time.Second}), "a lease from the future passed for a heartbeat")
	seen = seen.After(givenUp, nil, noon)
	g.Expect(seen.Since(noon).LastHeartbeat).To(BeZero(), "Kubernetes' own doing passed for a heartbeat")
	g.Expect(seen.After(givenUp, lease(-2*skew), at(1)).Since(noon).LastHeartbeat).To(Equal(at(1)))
}
