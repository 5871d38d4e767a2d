package http

import "sync"

// meter remembers what a Plug's meter has shown, which decides what a low draw
// proves. It is nil without offBelow, and then takes note of nothing.
type meter struct {
	offBelow float64

	mu sync.Mutex
	// sawRunning is set by a draw at or above offBelow. It is cleared when mains
	// returns, or a meter that trails the relay would call a booting host off.
	sawRunning bool
	// settled is set once a low draw has outlasted a dip.
	settled bool
	noMains bool
}

func (m *meter) note(watts float64) {
	if m == nil || watts < m.offBelow {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.sawRunning, m.settled = true, false
}

func (m *meter) noteMains(on bool) {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if on && m.noMains {
		m.sawRunning, m.settled = false, false
	}
	m.noMains = !on
}

func (m *meter) settle() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.settled = true
}

func (m *meter) history() (sawRunning, settled bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.sawRunning, m.settled
}
