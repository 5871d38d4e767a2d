package power

import (
	"context"
	"slices"
	"time"

	"k8s.io/utils/ptr"
)

const (
	// steadyPoll is how often a host is asked while nothing hangs on the very next answer.
	steadyPoll = 15 * time.Second
	// slowestPoll is what that grows to. Each login fills a device's audit log.
	slowestPoll = 5 * time.Minute
	// urgentProbe is slow enough for OpenSSH, which penalises a client that connects more than once a second without logging in.
	urgentProbe = 1500 * time.Millisecond
	urgentRead  = 3 * time.Second
	// firstRead is how soon after a request to sleep a device is read. The wait doubles up to urgentRead.
	firstRead = 300 * time.Millisecond

	answerGoodFor  = 3 * steadyPoll
	readingGoodFor = 3 * slowestPoll

	// A meter averages, so it is read again once a change has settled.
	meterSettles = time.Minute
	meterPoll    = 10 * time.Minute
)

// Pace is how much an answer is needed.
type Pace int

const (
	// Never asks nothing.
	Never Pace = iota
	// Fading asks ever less often while nothing changes.
	Fading
	// Steady keeps an answer at hand that counts.
	Steady
	// Urgent is for a decision that hangs on the next answer.
	Urgent
	// ShuttingDown is for a host that has just been asked to sleep. Its device is read at
	// once. Its address is tried only to confirm the device, or to see whether it answers at all.
	ShuttingDown
)

// Watch is what is to be known of a host.
type Watch struct {
	// Address and Device are how much their answers are needed.
	Address, Device Pace
	Meter           bool
	// RevokeSince, unless it is zero, has the requests to sleep withdrawn that were made until then.
	RevokeSince time.Time

	// StateSince is when the host entered its state, and Changed is that or its last heartbeat.
	// An answer from before Changed says nothing of now.
	StateSince, Changed time.Time
	// WatchedSince is when the host's cluster came into view. The first answer after it is news.
	WatchedSince time.Time
	// Lease is that of the host's kubelet.
	Lease time.Duration
	// EveryAnswer is set when an answer is news although it is the same as the one before.
	EveryAnswer bool
}

func (m *Monitor) probeTask(methods Methods, watch Watch) *Task[Answer] {
	if watch.Address == Never {
		return nil
	}
	// The task is kept for each host, so it holds only what it needs.
	known, prober := m.Calls(), methods.Prober
	isOff, readAt, answered := known.Reading.State == Off, known.Observe.Started, known.Answered
	return &Task[Answer]{
		Run: func(ctx context.Context) (Answer, error) {
			answer, err := prober.Probe(ctx)
			m.mu.Lock()
			defer m.mu.Unlock()
			m.answered = m.answered || answer == Open
			if answer != Silent {
				m.heard = time.Now()
			}
			return answer, err
		},
		Due: func(last Outcome[Answer]) (time.Time, bool) {
			saidOff := isOff && readAt.After(Latest(watch.Changed, last.Started))
			switch {
			case saidOff && watch.EveryAnswer:
				return time.Time{}, true
			case watch.Address == ShuttingDown:
				return time.Time{}, !answered && !last.Started.After(watch.StateSince)
			case last.Started.Before(watch.Changed) || last.Started.IsZero():
				return time.Time{}, true
			}
			return last.Finished.Add(probeInterval(watch, last)), true
		},
		IsNews: func(before, after Outcome[Answer]) bool {
			lapsed := watch.Address != Fading && after.Finished.Sub(before.Started) > answerGoodFor
			return lapsed || isNews(m, watch, before, after)
		},
	}
}

func probeInterval(watch Watch, last Outcome[Answer]) time.Duration {
	switch {
	case watch.Address == Fading:
		return fade(watch, last.Call, steadyPoll)
	case watch.Address == Steady:
		return steadyPoll
	case last.Fault == nil && last.Result == Silent:
		return urgentProbe
	}
	// A firewall that limits SSH turns the sixth connection in 30 s away, be it a probe or a login.
	return max(urgentProbe, watch.Lease/5)
}

func (m *Monitor) observeTask(methods Methods, watch Watch) *Task[Reading] {
	if watch.Device == Never || len(methods.Observers) == 0 {
		return nil
	}
	return &Task[Reading]{
		Run:    methods.Observe,
		Due:    func(last Outcome[Reading]) (time.Time, bool) { return nextRead(watch, last.Call), true },
		IsNews: func(before, after Outcome[Reading]) bool { return isNews(m, watch, before, after) },
	}
}

func nextRead(watch Watch, last Call) time.Time {
	switch {
	case last.Fault != nil:
		return last.Finished.Add(BackOff(urgentRead, last.Failures, time.Minute))
	case watch.Device == ShuttingDown:
		return Latest(last.Finished, watch.StateSince).Add(min(max(last.Finished.Sub(watch.StateSince), firstRead), urgentRead))
	case watch.Device == Urgent:
		return last.Finished.Add(urgentRead)
	case watch.Device == Steady:
		return last.Finished.Add(steadyPoll)
	case last.Started.Before(watch.Changed):
		return time.Time{}
	}
	return last.Finished.Add(fade(watch, last, urgentRead))
}

func fade(watch Watch, last Call, shortest time.Duration) time.Duration {
	return min(max(last.Finished.Sub(watch.Changed), shortest), slowestPoll)
}

// isNews is true of another answer, and of the first since anything that the decision dates answers by.
func isNews[T comparable](m *Monitor, watch Watch, before, after Outcome[T]) bool {
	outdated := !before.Started.After(Latest(watch.Changed, watch.WatchedSince, m.wake.Last().Finished))
	return watch.EveryAnswer || outdated || before.Result != after.Result || !sameFailure(before.Call, after.Call)
}

// sameFailure tells the second failure from the first, since one alone is not held against a device.
func sameFailure(before, after Call) bool {
	return ptr.Equal(before.Fault, after.Fault) && min(before.Failures, 2) == min(after.Failures, 2)
}

func meterTask(methods Methods, watch Watch) *Task[*float64] {
	if !watch.Meter || len(methods.Meters) == 0 {
		return nil
	}
	return &Task[*float64]{Run: methods.Watts, Due: func(last Outcome[*float64]) (time.Time, bool) {
		switch settled := watch.StateSince.Add(meterSettles); {
		case last.Started.Before(watch.StateSince):
			return time.Time{}, true
		case last.Started.Before(settled):
			return settled, true
		}
		return last.Finished.Add(meterPoll), true
	}}
}

func revokeTask(methods Methods, watch Watch) *Task[Report] {
	if watch.RevokeSince.IsZero() {
		return nil
	}
	return &Task[Report]{
		Run: func(ctx context.Context) (Report, error) { return Report{}, methods.Revoke(ctx) },
		Due: func(last Outcome[Report]) (time.Time, bool) { return UntilItWorks(last.Call, watch.RevokeSince) },
	}
}

// UntilItWorks is the Due of a call that must succeed once after a time.
func UntilItWorks(last Call, since time.Time) (time.Time, bool) {
	switch {
	case !last.Started.After(since):
		// A call at the very instant would not count.
		return since.Add(time.Microsecond), true
	case last.Fault != nil:
		return last.RetryTime(), true
	}
	return time.Time{}, false
}

// Latest returns the latest of some times.
func Latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }
