package fleet

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

func relayed(name string, selector labels.Set) *infrav1.PowerHost {
	return &infrav1.PowerHost{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: infrav1.PowerHostSpec{Power: infrav1.PowerMethods{
		WakeOnLAN: &infrav1.WakeOnLAN{Relay: &infrav1.WakeOnLANRelay{NodeSelector: selector}},
	}}}
}

func TestWhoIsTheLastRelay(t *testing.T) {
	shed, attic := labels.Set{"lan": "shed"}, labels.Set{"lan": "attic"}
	needy := []*infrav1.PowerHost{relayed("c", shed), relayed("b", shed)}
	for name, test := range map[string]struct {
		leaving string
		node    labels.Set
		staying []labels.Set
		want    string
	}{
		"the only Node on the LAN":          {"a", shed, []labels.Set{attic}, "b"},
		"one of two":                        {"a", shed, []labels.Set{shed}, ""},
		"a Node of another LAN":             {"a", attic, nil, ""},
		"a host that nobody could wake":     {"c", nil, []labels.Set{attic}, "c"},
		"a host with a relay that is awake": {"c", nil, []labels.Set{shed}, ""},
	} {
		NewWithT(t).Expect(LastRelayOf(test.leaving, test.node, needy, test.staying)).To(Equal(test.want), name)
	}
}

func TestHostWithAnotherWayToWakeKeepsNoRelayAwake(t *testing.T) {
	g, host := NewWithT(t), relayed("a", labels.Set{"lan": "shed"})
	host.Spec.Power.Job = &infrav1.Job{Actions: []infrav1.JobAction{infrav1.JobSleep}}
	g.Expect(NeedsRelay(host)).To(BeTrue())
	host.Spec.Power.IPMI = &infrav1.IPMI{}
	g.Expect(NeedsRelay(host)).To(BeFalse())
	host.Spec.SleepState = infrav1.SleepSuspend
	g.Expect(NeedsRelay(host)).To(BeTrue())
}
