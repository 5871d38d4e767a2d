package planning

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/utils/ptr"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/planner"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/replay"
)

var sites = flag.Int("sites", 100, "how many generated sites each property is tried on")

func forEachSite(t *testing.T, try func(*WithT, *Site, *rand.Rand)) {
	t.Helper()
	for seed := range uint64(*sites) { //nolint:gosec // It is not negative.
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { try(NewWithT(t), SmallSite(seed), rand.New(rand.NewPCG(seed, 3))) })
	}
}

func TestSteadyClusterComesToRestWithNothingPendingAndStaysSo(t *testing.T) {
	t.Parallel()
	forEachSite(t, func(g *WithT, s *Site, _ *rand.Rand) {
		_, before := s.Powered()
		g.Expect(s.Settle()).To(BeTrue())
		_, watts := s.Powered()
		g.Expect(watts).To(BeNumerically("<=", before))
		g.Expect(s.Wakes).To(BeNumerically("<=", len(s.Hosts)))

		wakes := s.Wakes
		s.Restart()
		for range 2 * 24 {
			s.Step(time.Hour)
		}
		g.Expect([]int{s.Wakes, s.Pending()}).To(Equal([]int{wakes, 0}))
		g.Expect(s.Plan.Hosts).To(And(HaveLen(len(s.Ready())), HaveEach(HaveField("Message", Not(BeEmpty())))))
	})
}

func TestSitesRestNearTheirBestWatts(t *testing.T) {
	t.Parallel()
	share := NearBest(3 * *sites)
	t.Logf("%.1f%% of %d sites", 100*share, 3**sites)
	NewWithT(t).Expect(share).To(BeNumerically(">=", 0.95))
}

func TestBoundsHoldWhateverThePodsDo(t *testing.T) {
	t.Parallel()
	forEachSite(t, func(g *WithT, s *Site, r *rand.Rand) {
		var most int32
		for i := range s.Pools {
			spec, hosts := &s.Pools[i].Spec, s.Pools[i].Replicas
			spec.MinReplicas, spec.UnneededSeconds, spec.MaxCyclesPerDay = new(r.Int32N(hosts+1)/2), new(r.Int32N(4)*60), 1+r.Int32N(4)
			spec.MaxReplicas, most = new(hosts), most+hosts
		}
		s.MinAwakeHosts = r.Int32N(most) / 2
		all := s.Pods
		for step := range 300 {
			switch r.IntN(25) {
			case 0:
				s.Pods = nil
				for _, pod := range all[:r.IntN(len(all)+1)] {
					s.Pods = append(s.Pods, Pod{Size: pod.Size, Only: pod.Only})
				}
			case 1:
				s.Restart()
			case 2:
				// The pool's own reconciler sees to a maximum that is below the replicas.
				p := &s.Pools[r.IntN(len(s.Pools))]
				p.Spec.MaxReplicas = new(p.Replicas + r.Int32N(3))
			}
			s.Step(replay.StopTime)
			var replicas int32
			for i, p := range s.Pools {
				replicas += p.Replicas
				g.Expect(p.Replicas).To(And(BeNumerically(">=", *p.Spec.MinReplicas), BeNumerically("<=", ptr.Deref(p.Spec.MaxReplicas, most))), "step %d", step)
				g.Expect([]string{s.Plan.Pools[i].Because, s.Plan.Pools[i].Waits}).To(ConsistOf(BeEmpty(), Not(BeEmpty())), "Every decision has one reason.")
			}
			g.Expect(replicas).To(BeNumerically(">=", s.MinAwakeHosts))
			g.Expect(s.Plan.Pods).To(HaveLen(s.waited), "step %d", step)
		}
		for _, h := range s.Hosts {
			g.Expect(h.Cycles.Total).To(BeNumerically("<=", s.Pools[h.Pool].Spec.MaxCyclesPerDay))
		}
	})
}

func TestPlanChangesNeitherArgumentAndIsTheSameEachTime(t *testing.T) {
	t.Parallel()
	forEachSite(t, func(g *WithT, s *Site, _ *rand.Rand) {
		pods := s.Pods
		for step := range 60 {
			if s.Pods = pods[:len(pods)*(1+step/40*3)/4]; step == 39 {
				for i := len(s.Pods); i < len(pods); i++ {
					pods[i].host = nil
				}
			}
			s.Step(time.Minute)
			observed, later := s.Observed(s), s.Now.Add(time.Second)
			first, _ := planner.Next(observed, s.Memory, later)
			second, _ := planner.Next(observed, s.Memory, later)
			g.Expect(second).To(Equal(first))
		}
	})
}
