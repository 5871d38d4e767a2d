package powerhost

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

var noon = time.Date(2030, 1, 31, 12, 0, 0, 0, time.UTC)

func leaseOf(uid types.UID, version string, renewed time.Time) *coordinationv1.Lease {
	return &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{UID: uid, ResourceVersion: version},
		Spec:       coordinationv1.LeaseSpec{RenewTime: new(metav1.NewMicroTime(renewed))},
	}
}

func TestBeatIsNeverTakenForLaterThanItWas(t *testing.T) {
	beaten, looked := noon.Add(10*time.Second), noon.Add(40*time.Second)
	for name, test := range map[string]struct {
		other *beat
		read  *coordinationv1.Lease
		want  time.Time
	}{
		"the lease that was heard":                  {read: leaseOf("ours", "2", beaten), want: beaten},
		"the lease has been labelled since":         {read: leaseOf("ours", "3", beaten), want: beaten},
		"another cluster has a Node of the name":    {other: &beat{leaseOf("theirs", "9", looked), looked}, read: leaseOf("ours", "2", beaten), want: beaten},
		"a renewal that the watch has yet to bring": {read: leaseOf("ours", "3", looked), want: looked},
	} {
		t.Run(name, func(t *testing.T) {
			host := &tracker{}
			host.follow("home")
			host.pulse = host.pulse.After(nil, leaseOf("ours", "1", noon), noon)
			host.absorb("home", &beat{leaseOf("ours", "2", beaten), beaten})
			if test.other != nil {
				host.absorb("away", test.other)
			}
			NewWithT(t).Expect(host.pulseWith(test.read).After(nil, test.read, looked).Kubelet().LastBeat).To(Equal(test.want))
		})
	}
}

func TestOnlyASteadyHostIsSparedTheReconcileOfABeat(t *testing.T) {
	g, host, heard := NewWithT(t), &tracker{}, &beat{leaseOf("ours", "1", noon), noon}
	g.Expect(host.absorb("home", heard)).To(BeFalse())
	host.follow("home")
	g.Expect(host.absorb("home", heard)).To(BeFalse())
	host.steady.Store(true)
	g.Expect(host.absorb("home", heard)).To(BeTrue())
}
