package host

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

func TestHostIsSteadyOnlyWhileNothingWaitsForABeat(t *testing.T) {
	g, host := NewWithT(t), serving()
	step := Next(host, noon)
	g.Expect(step).To(And(HaveField("Steady", true), HaveField("RequeueAt", noon.Add(resyncPeriod))))
	for name, spoil := range map[string]func(*Snapshot){
		"a claim that is pending": func(h *Snapshot) { h.Stored.Claim.Stage, h.Stored.Claim.Since = infrav1.ClaimPending, ago(0) },
		"a Machine that leaves":   func(h *Snapshot) { h.Claim = Leaving },
		"no beat yet":             func(h *Snapshot) { h.Kubelet.LastHeartbeat = time.Time{} },
		"no beat for a lease":     func(h *Snapshot) { h.Kubelet.LastHeartbeat = ago(testLease).Time },
		"a sleep that is due": func(h *Snapshot) {
			h.Claim, h.Stored.Claim, h.Mode, h.Pods.Blocking = Unclaimed, nil, infrav1.ModeAlwaysOff, "pod a/b"
		},
		"a certificate that ran out since the last beat": func(h *Snapshot) {
			h.Kubelet.LastHeartbeat, h.Stored.CertificateExpiry.Time = ago(time.Second).Time, noon
		},
		"a reading that no beat has vouched for": func(h *Snapshot) {
			h.Calls.Meter, h.Calls.Watts = power.Call{Started: noon, Finished: noon}, new(90.0)
		},
		"a pause": func(h *Snapshot) { h.Surroundings.Host.Paused = true },
	} {
		host := serving()
		spoil(&host)
		step := Next(host, noon)
		g.Expect(step.Steady).To(BeFalse(), name)
		if end := host.Kubelet.LastHeartbeat.Add(testLease); end.After(noon) {
			g.Expect(step.RequeueAt).To(And(BeTemporally(">", noon), BeTemporally("<=", end)), name)
		}
	}
}

func TestHostIsAskedOnlyAsOftenAsADecisionNeeds(t *testing.T) {
	without := func(host Snapshot, edit func(*Snapshot)) Snapshot {
		host.Node, host.Kubelet.LastHeartbeat = Node{}, time.Time{}
		edit(&host)
		return host
	}
	alive := stoppingFor(time.Second)
	alive.Calls.Answer = power.Open
	for name, test := range map[string]struct {
		host            Snapshot
		address, device power.Pace
	}{
		"it serves":                    {serving(), power.Never, power.Never},
		"it sleeps":                    {without(asleepFor(time.Hour), func(*Snapshot) {}), power.Fading, power.Fading},
		"its plug hangs on the answer": {without(asleepFor(time.Hour), func(h *Snapshot) { h.Methods.Plug = true }), power.Steady, power.Fading},
		"it wakes":                     {wakingFor(time.Second), power.Steady, power.Steady},
		"it has just been asked":       {alive, power.ShuttingDown, power.ShuttingDown},
		"a heartbeat is due":           {stoppingFor(11 * time.Second), power.Urgent, power.ShuttingDown},
	} {
		NewWithT(t).Expect(Next(test.host, noon).Watch).To(And(HaveField("Address", test.address), HaveField("Device", test.device)), name)
	}
}
