package power

import (
	"cmp"
	"context"
	"sync"
	"time"
)

// Calls is what a Monitor knows of a host.
type Calls struct {
	Wake, Sleep, Preflight, Revoke, CutPlug, Check, Probe, Observe, Meter Call
	// WakeReport and SleepReport are those of the last such call that ended well.
	WakeReport, SleepReport Report
	// Answer and Reading are the results of the last Probe and Observe. Each is empty if that failed, or is too old to count.
	Answer  Answer
	Reading Reading
	// Watts is the result of the last Meter, and nil if that failed.
	Watts *float64
	// HostKey is the SSH host key of the last login.
	HostKey string
	// Answered is set once the address has taken a connection. Until then its
	// silence may be a firewall's.
	Answered bool
	// Heard is when a probe last met anything but silence.
	Heard time.Time
}

// WattsSettled reports whether Watts was read when the meter had had time to follow a change.
func (c *Calls) WattsSettled(changed time.Time) bool {
	return c.Watts != nil && !c.Meter.Started.Before(changed.Add(meterSettles))
}

// Monitor makes all calls to one host. It is told what is wanted, and owns the
// rest: how often to ask, how long to back off, and how long an answer counts.
type Monitor struct {
	wake, sleep, preflight, revoke, cutPlug, check *Poller[Report]

	probe   *Poller[Answer]
	observe *Poller[Reading]
	meter   *Poller[*float64]

	// mu guards what any call may find out.
	mu       sync.Mutex
	hostKey  string
	answered bool
	heard    time.Time
}

// NewMonitor returns a Monitor that calls notify when it has news, until lifetime ends.
func NewMonitor(lifetime context.Context, notify func()) *Monitor {
	reports := func() *Poller[Report] { return NewPoller[Report](lifetime, notify) }
	return &Monitor{
		wake: reports(), sleep: reports(), preflight: reports(), revoke: reports(), cutPlug: reports(), check: reports(),
		probe: NewPoller[Answer](lifetime, notify), observe: NewPoller[Reading](lifetime, notify), meter: NewPoller[*float64](lifetime, notify),
	}
}

// Calls returns what is known so far.
func (m *Monitor) Calls() Calls {
	wake, sleep, probe, observe, meter := m.wake.Last(), m.sleep.Last(), m.probe.Last(), m.observe.Last(), m.meter.Last()
	calls := Calls{
		Wake: wake.Call, Sleep: sleep.Call, Preflight: m.preflight.Last().Call, Revoke: m.revoke.Last().Call,
		CutPlug: m.cutPlug.Last().Call, Check: m.check.Last().Call, Probe: probe.Call, Observe: observe.Call, Meter: meter.Call,
		WakeReport: wake.Result, SleepReport: sleep.Result, Answer: fresh(probe, answerGoodFor), Reading: fresh(observe, readingGoodFor),
	}
	if meter.Fault == nil {
		calls.Watts = meter.Result
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	calls.HostKey, calls.Answered, calls.Heard = m.hostKey, m.answered, m.heard
	return calls
}

func fresh[T any](last Outcome[T], goodFor time.Duration) (result T) {
	if last.Fault != nil || time.Since(last.Started) > goodFor {
		return result
	}
	return last.Result
}

// Watch has the host asked what the Watch says, until the next call. That changes nothing on the host.
func (m *Monitor) Watch(methods Methods, watch Watch) {
	m.probe.Repeat(m.probeTask(methods, watch))
	m.observe.Repeat(m.observeTask(methods, watch))
	m.meter.Repeat(meterTask(methods, watch))
	m.revoke.Repeat(revokeTask(methods, watch))
}

// Order carries the orders out. Those that stand do so until the next call.
func (m *Monitor) Order(methods Methods, orders Orders) {
	m.wake.Repeat(m.wakeTask(methods, orders.Wake))
	m.check.Repeat(m.checkTask(methods, orders.CheckSince))
	m.preflight.Repeat(m.preflightTask(methods, orders.Preflight))
	if orders.Sleep != nil {
		m.sleep.Once(m.learning(func(ctx context.Context) (Report, error) { return methods.Sleep(ctx, *orders.Sleep) }), 0)
	}
	if orders.CutPlug {
		m.cutPlug.Once(func(ctx context.Context) (Report, error) { return methods.CutPlug(ctx, orders.OnItsWord) }, 0)
	}
}

// AbortSleep stops a request to sleep, or to cut the plug, that is still on its way.
func (m *Monitor) AbortSleep() {
	m.sleep.Abort()
	m.cutPlug.Abort()
}

// SuspendWake repeats no wake signal until the next orders.
func (m *Monitor) SuspendWake() { m.wake.Repeat(nil) }

// AbortWake also stops one that is still on its way.
func (m *Monitor) AbortWake() {
	m.SuspendWake()
	m.wake.Abort()
}

// ForgetFaults has failed calls count as never made, once their cause may have
// been mended. What the devices have said is forgotten too: they may be others now.
func (m *Monitor) ForgetFaults() {
	m.preflight.Forget()
	m.check.Forget()
	m.observe.Forget()
	m.meter.Forget()
	m.probe.ForgetFault()
	for _, poller := range []*Poller[Report]{m.wake, m.sleep, m.revoke, m.cutPlug} {
		poller.ForgetFault()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.hostKey, m.answered = "", false
}

// LearnHostKey notes a login that was made outside the Monitor.
func (m *Monitor) LearnHostKey(key string) { m.learn(Report{HostKey: key}) }

func (m *Monitor) learn(report Report) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.hostKey = cmp.Or(report.HostKey, m.hostKey)
	m.answered = m.answered || report.Answered || report.HostKey != ""
}

// learning keeps what a call has found out, even if it fails.
func (m *Monitor) learning(run func(context.Context) (Report, error)) func(context.Context) (Report, error) {
	return func(ctx context.Context) (Report, error) {
		report, err := run(ctx)
		m.learn(report)
		return report, err
	}
}
