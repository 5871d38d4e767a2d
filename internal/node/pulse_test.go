package node

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestBeatThatABrokenWatchDeliversLateIsNotTakenForANewOne(t *testing.T) {
	at := func(seconds int) time.Time { return noon.Add(time.Duration(seconds) * time.Second) }
	// The kubelet's clock is an hour ahead.
	const skew = 3600
	lease := func(seconds int) *coordinationv1.Lease {
		return &coordinationv1.Lease{Spec: coordinationv1.LeaseSpec{RenewTime: new(metav1.NewMicroTime(at(skew + seconds)))}}
	}
	node := func(seconds int) *corev1.Node {
		return &corev1.Node{Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{
			{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastHeartbeatTime: metav1.NewTime(at(skew + seconds))},
		}}}
	}
	beating := Pulse{}.After(node(0), lease(0), at(0)).After(node(0), lease(10), at(10))
	resumed := beating.Interrupted().After(node(0), lease(10), at(50))

	for name, test := range map[string]struct {
		pulse Pulse
		want  time.Time
	}{
		"a renewal on time":                    {beating.After(node(0), lease(20), at(20)), at(20)},
		"a late renewal":                       {beating.After(node(0), lease(20), at(70)), at(20).Add(leaseSlack)},
		"a late renewal, heard by the watch":   {beating.Renewed(lease(20), at(70)), at(20).Add(leaseSlack)},
		"a late status":                        {beating.After(node(15), lease(10), at(70)), at(15).Add(statusSlack)},
		"a renewal from during an outage":      {resumed.After(node(0), lease(30), at(70)), time.Time{}},
		"a renewal from after an outage":       {resumed.After(node(0), lease(70), at(70)), at(70)},
		"a clock that was set back":            {beating.After(node(0), lease(-100), at(20)), at(20)},
		"a clock that was set forward":         {beating.After(node(0), lease(100), at(20)), at(20)},
		"a clock that stood still while off":   {beating.After(node(0), lease(20), at(600)), at(600)},
		"a second late renewal":                {beating.Renewed(lease(20), at(70)).Renewed(lease(30), at(74)), at(30).Add(2 * leaseSlack)},
		"the renewal after one that came late": {beating.After(nil, lease(20), at(70)).After(nil, lease(30), at(80)), at(80)},
	} {
		t.Run(name, func(t *testing.T) { NewWithT(t).Expect(test.pulse.Kubelet().LastBeat).To(Equal(test.want)) })
	}
}
