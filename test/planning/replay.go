package planning

import (
	"fmt"
	"math"
	"time"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/placement"
)

const (
	// replayStep is as long as the planner leaves between two reads of the pods.
	replayStep = 30 * time.Second
	// A host has hostCPU, of which podsPerHost pods take 75%.
	hostCPU, podsPerHost = 16000, 4
	podCPU               = hostCPU * placement.CPULimit / 100 / podsPerHost
)

// Point is a demand that holds until the next. One of 1 fills all hosts to 75%.
type Point struct {
	At     time.Duration
	Demand float64
}

// Figures are of one replay.
type Figures struct {
	// Saved and Perfect are the shares of host-hours that were saved, and that would be with just enough hosts at each moment.
	Saved, Perfect float64
	// Overloaded is the share of the time in which the Ready hosts had less CPU than was wanted.
	Overloaded float64
	// Cycles is the wakes for each host and day.
	Cycles float64
}

// Replay runs a trace through a pool of equal hosts with scaling Policy and a minimum of one. They begin awake.
// The demand comes as pods, which spread evenly at once. Those for which the Ready hosts have no CPU are pending.
func Replay(trace []Point, hostCount int) (f Figures) {
	var hosts []*Host
	for i := range hostCount {
		hosts = append(hosts, &Host{Name: fmt.Sprintf("host-%04d", i), Size: placement.Size{CPU: hostCPU, Memory: 64 * gibibyte}, Watts: 100})
	}
	s := NewSite(hosts)
	s.Pools[0].Spec.MinReplicas = new(int32(1))
	var steps float64
	end := trace[len(trace)-1].At
	for at := time.Duration(0); at < end; at += replayStep {
		for trace[1].At <= at {
			trace = trace[1:]
		}
		wanted := int64(math.Round(trace[0].Demand * float64(hostCount*podsPerHost*podCPU)))
		s.Pods = s.Pods[:0]
		for left := wanted; left > 0; left -= podCPU {
			s.Pods = append(s.Pods, Pod{Size: placement.Size{CPU: min(left, podCPU), Memory: gibibyte}})
		}
		s.Step(replayStep)

		powered, _ := s.Powered()
		perfect := max(1, math.Ceil(float64(wanted)/(podsPerHost*podCPU)))
		steps, f.Saved, f.Perfect = steps+1, f.Saved+float64(hostCount-powered), f.Perfect+float64(hostCount)-perfect
		if wanted > int64(len(s.Ready()))*hostCPU {
			f.Overloaded++
		}
	}
	hostSteps := steps * float64(hostCount)
	return Figures{f.Saved / hostSteps, f.Perfect / hostSteps, f.Overloaded / steps, float64(s.Wakes) / float64(hostCount) / (end.Hours() / 24)}
}
