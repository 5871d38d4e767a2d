package methods

import (
	"context"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// method is one declared method, in each role that it plays.
type method struct {
	line *power.Line
	// fault is why it cannot work as it is declared.
	fault *power.Fault

	waker    power.Waker
	sleeper  power.Sleeper
	cutter   power.Cutter
	plug     power.Plug
	observer power.Observer
	meter    power.Meter
	revoker  power.Revoker
	checker  power.Checker
	asker    power.Preflighter
}

// broken stands in for a method that cannot work, and says why.
type broken struct{ fault *power.Fault }

func (b broken) Wake(context.Context) (power.Report, error)          { return power.Report{}, b.fault }
func (b broken) Cut(context.Context) (power.Report, error)           { return power.Report{}, b.fault }
func (b broken) Observe(context.Context) (power.State, error)        { return "", b.fault }
func (b broken) Relay(context.Context) (power.State, error)          { return "", b.fault }
func (b broken) Watts(context.Context) (*float64, error)             { return nil, b.fault }
func (b broken) RunAsRoot(context.Context, []byte) (string, error)   { return "", b.fault }
func (b broken) Preflight(context.Context, power.SleepRequest) error { return b.fault }
func (b broken) Sleep(context.Context, power.SleepRequest) (power.Report, error) {
	return power.Report{}, b.fault
}

func faultOf(err error) *power.Fault {
	if err == nil {
		return nil
	}
	return power.AsFault(err)
}
