package hetzner

import (
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"k8s.io/utils/clock"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// Robot's limits for an hour.
const (
	packetsPerHour = 10
	readsPerHour   = 500
	pressesPerHour = 50
	// window is a little over the hour, since Robot counts a request later than we do.
	window = time.Hour + 30*time.Second
)

// Accounts holds what the hosts of each Robot account share, and what must
// outlive a Method. The zero value is ready to use.
type Accounts struct {
	// Clock is the real one if nil. Set it before the first use.
	Clock clock.PassiveClock

	mu       sync.Mutex
	accounts map[accountKey]*account
}

// accountKey leaves out the password, since a new one renews no limit.
type accountKey struct{ host, username string }

type account struct {
	clock clock.PassiveClock
	// mu guards the budgets and each server. It is never held during a request.
	mu                      sync.Mutex
	packets, reads, presses budget
	servers                 map[int64]*server
}

// server is what is remembered of one server.
type server struct {
	// waking lets one Wake run at a time.
	waking *semaphore.Weighted
	// calledAt is the last call of Wake, and packets counts the packets of this wake.
	calledAt time.Time
	packets  int
	// No Wake sends anything before nextWake, and no Observe before nextRead.
	// Each repeats its last failure until then, so as not to hide it.
	nextWake, nextRead time.Time
	wakeFailure        *failure
	readFault          *power.Fault
	// The last packet, with its failure if it had one, and the last press.
	packetAt      time.Time
	packetFailure *failure
	pressAt       time.Time
	// seenRunning is set from a reading of "running" to one of "shut off".
	seenRunning bool
	// readAt is when the state was last read, and zero after a failure.
	readAt time.Time
	// Until these times Robot is not asked for what it has said that the server lacks.
	noStateUntil, noWOLUntil time.Time
}

func (a *Accounts) lookUp(key accountKey, number int64) (*account, *server) {
	a.mu.Lock()
	defer a.mu.Unlock()
	shared := a.accounts[key]
	if shared == nil {
		shared = &account{
			clock: a.Clock, servers: map[int64]*server{},
			packets: budget{limit: packetsPerHour, what: "Wake-on-LAN packets"},
			reads:   budget{limit: readsPerHour, what: "state readings"},
			presses: budget{limit: pressesPerHour, what: "button presses"},
		}
		if shared.clock == nil {
			shared.clock = clock.RealClock{}
		}
		if a.accounts == nil {
			a.accounts = map[accountKey]*account{}
		}
		a.accounts[key] = shared
	}
	if shared.servers[number] == nil {
		shared.servers[number] = &server{waking: semaphore.NewWeighted(1)}
	}
	return shared, shared.servers[number]
}

// locked runs change with the account's lock held.
func (a *account) locked(change func(now time.Time)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change(a.clock.Now())
}

// budget counts one kind of request over a sliding window, which fits any hour that Robot may count in.
type budget struct {
	limit int
	what  string
	spent []time.Time
	// quietUntil is set when Robot refuses, because other clients of the account spend too.
	quietUntil time.Time
}

func (b *budget) left(now time.Time) int {
	if now.Before(b.quietUntil) {
		return 0
	}
	b.spent = slices.DeleteFunc(b.spent, func(at time.Time) bool { return now.Sub(at) >= window })
	return b.limit - len(b.spent)
}

// take spends one request, unless that would leave fewer than keep.
func (b *budget) take(now time.Time, keep int) bool {
	if b.left(now) <= keep {
		return false
	}
	b.spent = append(b.spent, now)
	return true
}

// refund gives back a request that Robot has not counted.
func (b *budget) refund(takenAt time.Time) {
	if i := slices.IndexFunc(b.spent, takenAt.Equal); i >= 0 {
		b.spent = slices.Delete(b.spent, i, i+1)
	}
}
