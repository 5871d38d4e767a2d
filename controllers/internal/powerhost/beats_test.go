package powerhost

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"
)

var noon = time.Date(2030, 1, 31, 12, 0, 0, 0, time.UTC)

const lease = 40 * time.Second

func at(seconds int) time.Time { return noon.Add(time.Duration(seconds) * time.Second) }

func renewedAt(seconds int) *coordinationv1.Lease {
	return &coordinationv1.Lease{Spec: coordinationv1.LeaseSpec{RenewTime: new(metav1.NewMicroTime(at(seconds)))}}
}

// steadyHost has beaten at noon. It counts how often its watchdog has run out.
func steadyHost() (host *tracker, clock *clocktesting.FakeClock, queued *int) {
	host, clock, queued = &tracker{}, clocktesting.NewFakeClock(noon), new(0)
	host.follow("home")
	host.pulse = host.pulse.After(nil, renewedAt(-10), at(-10)).After(nil, renewedAt(0), noon)
	host.standby.begin(host.pulse, clock.AfterFunc(lease, func() { *queued++ }))
	return host, clock, queued
}

func TestBeatOfASteadyHostIsNeverTakenForLaterThanItWas(t *testing.T) {
	for name, test := range map[string]struct {
		// Each beat is the seconds that the kubelet wrote, and those at which it was heard.
		beats      [][2]int
		read, want int
	}{
		"on time":                                   {beats: [][2]int{{280, 280}}, read: 280, want: 280},
		"two that a broken watch held back":         {beats: [][2]int{{270, 299}, {280, 299}}, read: 280, want: 280},
		"two from a watch that is catching up":      {beats: [][2]int{{270, 295}, {280, 299}}, read: 280, want: 280},
		"one that only a new connection has":        {read: 270, want: 270},
		"a renewal that the watch has yet to bring": {beats: [][2]int{{290, 290}}, read: 300, want: 300},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			host, _, _ := steadyHost()
			for _, beat := range append([][2]int{{250, 250}, {260, 260}}, test.beats...) {
				g.Expect(host.absorb("home", renewedAt(beat[0]), at(beat[1]))).To(BeTrue())
			}
			host.absorb("away", renewedAt(299), at(299))
			host.resume()
			g.Expect(host.pulse.After(nil, renewedAt(test.read), at(300)).Kubelet().LastBeat).To(BeTemporally("~", at(test.want), time.Second))
		})
	}
}

func TestSteadyHostIsQueuedOnlyWhenItsOwnBeatsStop(t *testing.T) {
	g := NewWithT(t)
	host, clock, queued := steadyHost()
	for seconds := 10; seconds <= 100; seconds += 10 {
		clock.SetTime(at(seconds))
		g.Expect(host.absorb("home", renewedAt(seconds), clock.Now())).To(BeTrue())
	}
	clock.Step(lease - time.Second)
	host.absorb("away", renewedAt(139), clock.Now())
	g.Expect(*queued).To(BeZero())
	clock.Step(time.Second)
	g.Expect(*queued).To(Equal(1))
}

func TestBeatIsLeftToAReconcileIfItGoesBackOrTheHostIsNotSteady(t *testing.T) {
	g := NewWithT(t)
	host, _, _ := steadyHost()
	g.Expect(host.absorb("home", renewedAt(-3590), at(10))).To(BeFalse())
	host.resume()
	g.Expect(host.absorb("home", renewedAt(20), at(20))).To(BeFalse())
}
