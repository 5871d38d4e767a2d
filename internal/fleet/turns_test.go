package fleet

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"
)

var (
	home  = types.NamespacedName{Namespace: "a", Name: "home"}
	start = time.Unix(1e9, 0)
)

// wakeAll has each host ask again when it is told to, and returns the seconds at which they start.
func wakeAll(turns *WakeTurns, recorded time.Time, hosts ...string) map[string]int {
	woken, again := map[string]int{}, map[string]time.Time{}
	for second := range 600 {
		now := start.Add(time.Duration(second) * time.Second)
		for _, host := range hosts {
			if _, done := woken[host]; !done && !now.Before(again[host]) {
				if again[host] = turns.Take(home, host, 6, recorded, now); again[host].IsZero() {
					woken[host] = second
				}
			}
		}
	}
	return woken
}

func TestWakesAreEvenlySpacedInTheOrderOfAsking(t *testing.T) {
	NewWithT(t).Expect(wakeAll(&WakeTurns{}, time.Time{}, "c", "a", "b")).To(Equal(map[string]int{"c": 0, "a": 10, "b": 20}))
}

func TestNewManagerKeepsItsDistanceFromTheLastRecordedWake(t *testing.T) {
	NewWithT(t).Expect(wakeAll(&WakeTurns{}, start.Add(-3*time.Second), "a")).To(Equal(map[string]int{"a": 7}))
}

func TestHostThatLeavesTheQueueOrStopsAskingHoldsNobodyUp(t *testing.T) {
	g, turns := NewWithT(t), &WakeTurns{}
	g.Expect(turns.Take(home, "first", 6, time.Time{}, start)).To(BeZero())
	g.Expect(turns.Take(home, "first", 6, time.Time{}, start)).To(BeZero(), "deciding again takes no second turn")
	for _, host := range []string{"leaves", "silent"} {
		g.Expect(turns.Take(home, host, 6, time.Time{}, start)).NotTo(BeZero())
	}
	turns.Leave(types.NamespacedName{Namespace: "a", Name: "leaves"})
	g.Expect(wakeAll(turns, time.Time{}, "a")).To(Equal(map[string]int{"a": 20}))
}
