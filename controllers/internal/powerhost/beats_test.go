package powerhost

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clocktesting "k8s.io/utils/clock/testing"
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
			host.absorb("home", beat{leaseOf("ours", "2", beaten), beaten})
			if test.other != nil {
				host.absorb("away", *test.other)
			}
			NewWithT(t).Expect(host.listener.update(host.pulse, test.read).After(nil, test.read, looked).Kubelet().LastBeat).To(Equal(test.want))
		})
	}
}

func TestBeatAfterALongSteadyTimeIsDatedByTheOneBefore(t *testing.T) {
	at := func(seconds int) time.Time { return noon.Add(time.Duration(seconds) * time.Second) }
	for name, test := range map[string]struct {
		// Each beat is the seconds that the kubelet wrote, and those at which it was heard.
		beats [][2]int
		want  int
	}{
		"on time":                             {beats: [][2]int{{280, 280}, {290, 290}}, want: 290},
		"two that a broken watch held back":   {beats: [][2]int{{260, 260}, {270, 299}, {280, 299}}, want: 280},
		"a clock that was set back meanwhile": {beats: [][2]int{{40, 100}, {50, 110}}, want: 110},
	} {
		t.Run(name, func(t *testing.T) {
			host := &tracker{}
			host.pulse = host.pulse.After(nil, leaseOf("ours", "1", noon), noon)
			var last beat
			for _, seconds := range test.beats {
				last = beat{leaseOf("ours", "2", at(seconds[0])), at(seconds[1])}
				host.absorb("home", last)
			}
			pulse := host.listener.update(host.pulse, last.lease).After(nil, last.lease, at(300))
			NewWithT(t).Expect(pulse.Kubelet().LastBeat).To(BeTemporally("~", at(test.want), time.Second))
			NewWithT(t).Expect(host.listener.update(pulse, last.lease)).To(Equal(pulse), "a second look is no news")
		})
	}
}

func TestSteadyHostIsQueuedOnlyWhenItsOwnBeatsStop(t *testing.T) {
	const lease = 40 * time.Second
	g, host, heard := NewWithT(t), &tracker{}, beat{leaseOf("ours", "1", noon), noon}
	host.follow("home")
	g.Expect(host.absorb("home", heard)).To(BeFalse(), "it is not steady yet")

	clock, queued := clocktesting.NewFakeClock(noon), 0
	host.listener.standBy(clock.AfterFunc(lease, func() { queued++ }), lease)
	for range 10 {
		clock.Step(lease / 4)
		g.Expect(host.absorb("home", heard)).To(BeTrue())
	}
	clock.Step(lease - time.Second)
	host.absorb("away", heard)
	g.Expect(queued).To(BeZero())
	clock.Step(time.Second)
	g.Expect(queued).To(Equal(1))

	host.listener.standBy(nil, 0)
	g.Expect(host.absorb("home", heard)).To(BeFalse())
}
