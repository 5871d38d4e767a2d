package planning

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/placement"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/planner"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/replay"
)

const gibibyte = 1 << 30

// models are a single-board computer, a thin client, a mini PC, a desktop, an old server and a new one.
var models = []struct {
	cores, gibibytes int64
	watts            float64
}{{4, 4, 5}, {4, 8, 10}, {8, 32, 18}, {12, 32, 45}, {24, 96, 150}, {48, 256, 110}}

// Generate returns a site of so many hosts, each of any model with watts up to a fifth off, in up to three
// pools. Its pods take from 5 to 60% of the hosts, and one in fifty is pinned. With a count, there are so many.
func Generate(r *rand.Rand, hostCount, podCount int) *Site {
	var hosts []*replay.Host
	var all placement.Size
	pools := 1 + r.IntN(3)
	for i := range hostCount {
		m := models[r.IntN(len(models))]
		h := &replay.Host{Name: fmt.Sprintf("host-%04d", i), Pool: i % pools, Watts: m.watts * (0.8 + 0.4*r.Float64())}
		h.CPU, h.Memory = 1000*m.cores, gibibyte*m.gibibytes
		hosts, all = append(hosts, h), placement.Size{CPU: all.CPU + h.CPU, Memory: all.Memory + h.Memory}
	}
	s := NewSite(hosts)
	share, scale := 0.05+0.55*r.Float64(), 1.0
	if podCount > 0 {
		scale = 0.4 * float64(all.CPU) / float64(podCount) / 770
	}
	for cpu := int64(0); len(s.Pods) < podCount || (podCount == 0 && float64(cpu) < share*float64(all.CPU)); {
		pod := Pod{Size: placement.Size{CPU: int64(scale * float64([]int64{100, 250, 500, 1000, 2000}[r.IntN(5)]))}}
		if pod.Memory = pod.CPU * gibibyte / 1000 * (1 + r.Int64N(4)) / 2; r.IntN(50) == 0 {
			pod.Only = hosts[r.IntN(hostCount)].Name
		}
		s.Pods, cpu = append(s.Pods, pod), cpu+pod.CPU
	}
	// The pinned ones get their hosts first, and are left out if even then they do not fit.
	slices.SortStableFunc(s.Pods, func(a, b Pod) int { return cmp.Compare(b.Only, a.Only) })
	s.schedule()
	s.Pods = slices.DeleteFunc(s.Pods, func(pod Pod) bool { return pod.host == nil })
	return s
}

// Settle runs until nothing has been switched for longer than any peak is held, and reports whether that came within two days.
func (s *Site) Settle() bool {
	const calm, coarse = 90 * time.Minute, 5 * time.Minute
	changed := s.Now
	for end := s.Now.Add(48 * time.Hour); s.Now.Sub(changed) < calm; {
		if !s.Now.Before(end) {
			return false
		}
		before, _ := s.Powered()
		wakes := s.Wakes
		if s.Now.Sub(changed) < coarse {
			s.Step(replay.StopTime)
		} else {
			s.Step(coarse)
		}
		if after, _ := s.Powered(); after != before || wakes != s.Wakes {
			changed = s.Now
		}
	}
	return true
}

// Best tries every set of hosts, and returns the watts of the cheapest into which the pods
// can be packed afresh, the largest first, under the planner's limits. A pinned pod may exceed those.
func (s *Site) Best() float64 {
	pods := slices.SortedStableFunc(slices.Values(s.Pods), func(a, b Pod) int {
		return cmp.Or(cmp.Compare(b.Only, a.Only), cmp.Compare(b.CPU, a.CPU), cmp.Compare(b.Memory, a.Memory))
	})
	var best float64
	for _, h := range s.Hosts {
		best += h.Watts
	}
	for set := range 1 << len(s.Hosts) {
		var hosts []*replay.Host
		var watts float64
		for i, h := range s.Hosts {
			if set&(1<<i) != 0 {
				hosts, watts = append(hosts, h), watts+h.Watts
			}
		}
		if watts < best && packs(pods, hosts) {
			best = watts
		}
	}
	return best
}

// packs puts each pod where the largest share stays free.
func packs(pods []Pod, hosts []*replay.Host) bool {
	free := make([]placement.Size, len(hosts))
	for i, h := range hosts {
		free[i] = placement.Size{CPU: h.CPU * placement.CPULimit / 100, Memory: h.Memory * placement.MemoryLimit / 100}
	}
	for _, pod := range pods {
		to, most := -1, -1.0
		for i, h := range hosts {
			share := min(float64(free[i].CPU-pod.CPU)/float64(h.CPU), float64(free[i].Memory-pod.Memory)/float64(h.Memory))
			if pod.Only == h.Name || (pod.Only == "" && share >= 0 && share > most) {
				to, most = i, share
			}
		}
		if to < 0 {
			return false
		}
		free[to] = placement.Size{CPU: free[to].CPU - pod.CPU, Memory: free[to].Memory - pod.Memory}
	}
	return true
}

// SmallSite returns that of a seed, with 2 to 12 hosts.
func SmallSite(seed uint64) *Site {
	r := rand.New(rand.NewPCG(seed, 17))
	return Generate(r, 2+r.IntN(11), 0)
}

// NearBest returns the share of so many small sites that come to rest within 10% of the best watts, with no pod pending.
func NearBest(sites int) float64 {
	near := 0
	for seed := range sites {
		s := SmallSite(uint64(seed))
		if rests := s.Settle(); rests && s.Pending() == 0 {
			if _, watts := s.Powered(); watts <= 1.1*s.Best() {
				near++
			}
		}
	}
	return float64(near) / float64(sites)
}

// TimePlan returns how long it takes from a site's Nodes and pods, as they are read, to a plan that may let hosts go.
func TimePlan(hosts, pods int) time.Duration {
	s := Generate(rand.New(rand.NewPCG(1, 17)), hosts, pods)
	s.Step(0)
	s.Now = s.Now.Add(time.Hour)
	observed := s.Observed(s)
	cluster, expected := s.Cluster()
	began := time.Now()
	observed.Placement = planner.NewPlacement(cluster, expected, nil, s.Now)
	planner.Next(observed, s.Memory, s.Now)
	return time.Since(began)
}
