package http

import (
	"context"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// HasCheck reports whether Check has anything to try.
func (m *Method) HasCheck() bool { return m.guest != nil || m.watts != nil }

// Check shows what reading the state does not: a guest that HA keeps from
// sleeping, and a mistake in the request for watts, which nothing else depends on.
func (m *Method) Check(ctx context.Context) (power.Report, error) {
	if m.guest != nil {
		if fault := m.checkGuest(ctx); fault != nil {
			return power.Report{}, fault
		}
	}
	if m.watts == nil {
		return power.Report{}, nil
	}
	_, err := m.Watts(ctx)
	return power.Report{}, err
}
