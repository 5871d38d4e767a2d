package hardware

import (
	"context"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// httpDriver speaks to a plug, and to any other device as to a BMC. Its Line lets one call in at a time.
type httpDriver struct {
	*deviceDriver
	spec infrav1.HTTP
	// A low draw proves that the host is off only after a high one since mains returned.
	sawRunning, noMains bool
}

func (d *httpDriver) isPlug() bool { return d.spec.Device == infrav1.DevicePlug }

func (d *httpDriver) HasCheck() bool { return d.spec.Watts != nil }

func (d *httpDriver) Check(ctx context.Context) (power.Report, error) {
	_, err := d.Watts(ctx)
	return power.Report{}, err
}

func (d *httpDriver) Watts(ctx context.Context) (*float64, error) {
	watts, err := d.deviceDriver.Watts(ctx)
	if err == nil && d.tellsByDraw() && d.isHigh(*watts) {
		d.sawRunning = true
	}
	return watts, err
}

func (d *httpDriver) tellsByDraw() bool { return d.spec.Watts != nil && d.spec.Watts.OffBelow != nil }

func (d *httpDriver) isHigh(watts float64) bool {
	return watts >= d.spec.Watts.OffBelow.AsApproximateFloat64()
}

func (d *httpDriver) noteMains(on bool) {
	d.sawRunning, d.noMains = d.sawRunning && (!on || !d.noMains), !on
}

func (d *httpDriver) Relay(ctx context.Context) (power.State, error) {
	if d.spec.State == nil {
		return power.Untold, nil
	}
	return ask(ctx, d.deviceDriver, "observe", false, func(device *Device) power.State { return device.state(device.HasMains()) })
}

func (d *httpDriver) Observe(ctx context.Context) (power.State, error) {
	if !d.isPlug() {
		return d.deviceDriver.Observe(ctx)
	}
	if d.spec.State != nil {
		relay, err := d.Relay(ctx)
		if err != nil {
			return "", err
		}
		if d.noteMains(relay == power.On); relay == power.Off {
			return power.Off, nil
		}
	}
	if !d.tellsByDraw() {
		return power.Untold, nil
	}
	switch watts, err := d.Watts(ctx); {
	case err != nil:
		return "", err
	case d.isHigh(*watts):
		return power.On, nil
	case d.sawRunning:
		return power.Off, nil
	}
	return power.Untold, nil
}

func (d *httpDriver) Wake(ctx context.Context) (power.Report, error) {
	if !d.isPlug() {
		return d.deviceDriver.Wake(ctx)
	}
	d.noteMains(true)
	return d.setRelay(ctx, power.On, "wake", func(device *Device) {
		device.Host.report(WakeSignal, d.method)
		device.SwitchMains(true)
	})
}

func (d *httpDriver) Cut(ctx context.Context) (power.Report, error) {
	if !d.isPlug() {
		return d.deviceDriver.Cut(ctx)
	}
	report, err := d.setRelay(ctx, power.Off, "cut", func(device *Device) {
		device.Host.cutPower(d.method)
		device.SwitchMains(false)
	})
	if err == nil || power.AsFault(err).MaybeDelivered {
		d.noteMains(false)
	}
	return report, err
}

// setRelay always sends the order, and then checks the state.
func (d *httpDriver) setRelay(ctx context.Context, wanted power.State, verb string, do func(*Device)) (power.Report, error) {
	report, err := d.order(ctx, verb, do)
	if err != nil || d.spec.State == nil {
		return report, err
	}
	state, err := d.Relay(ctx)
	if state == wanted {
		return report, nil
	}
	fault := power.Faultf(infrav1.DeviceFailedReason, "The plug at %s took the request and did not switch.", d.address)
	if err != nil {
		fault = power.AsFault(err)
	}
	fault.MaybeDelivered = true
	return power.Report{}, fault
}
