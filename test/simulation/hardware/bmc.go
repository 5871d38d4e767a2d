package hardware

import (
	"context"
	"time"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

const deviceLatency = 40 * time.Millisecond

// deviceDriver speaks to a BMC or a hypervisor.
type deviceDriver struct {
	drivers
	method              infrav1.PowerMethod
	address, password   string
	secret, fingerprint string
	// limit is how long the real driver waits for an answer.
	limit time.Duration
}

// ask makes one request.
func ask[T any](ctx context.Context, d *deviceDriver, verb string, write bool, do func(*Device) T) (T, error) {
	type answer struct {
		value T
		delay time.Duration
		fault *power.Fault
	}
	unanswered := power.Faultf(infrav1.DeviceUnreachableReason, "No answer from the device at %s. Check its address and the network.", d.address)
	unanswered.MaybeDelivered = write && ctx.Err() == nil
	call := kube.Call{Verb: verb, Kind: string(d.method), Name: d.address, Device: true, Write: write, Latency: deviceLatency}
	a, err := kube.Do(ctx, d.process, call, func() (answer, error) {
		device := d.fleet.devices[d.address]
		switch {
		case device == nil, device.Faults.Unreachable, device.Host.noMains && d.method != infrav1.MethodHTTP:
			return answer{delay: noRouteTime, fault: power.Faultf(infrav1.DeviceUnreachableReason, "Cannot reach the device at %s. Check its address and the network.", d.address)}, nil
		case d.method == infrav1.MethodRedfish && device.Fingerprint != "" && device.Fingerprint != d.fingerprint:
			return answer{fault: power.Faultf(infrav1.TLSFailedReason, "The certificate of %s, %s, is not trusted.", d.address, device.Fingerprint)}, nil
		}
		switch device.Requests++; {
		case device.Faults.Hang:
			return answer{delay: d.limit, fault: unanswered}, nil
		case device.Faults.Garbage:
			return answer{fault: power.Faultf(infrav1.DeviceFailedReason, "The answer of the device at %s cannot be read.", d.address)}, nil
		case device.Password != "" && device.Password != d.password:
			device.FailedLogins++
			return answer{fault: power.Faultf(infrav1.AuthenticationFailedReason, "The device at %s turned down the login in Secret %s.", d.address, d.secret)}, nil
		}
		a := answer{delay: device.Faults.Slow}
		if write {
			device.Orders = append(device.Orders, verb)
		}
		if ignored := (write && device.Faults.Deaf) || (verb == "sleep" && device.Faults.IgnoreSoftOff); !ignored {
			a.value = do(device)
		}
		if a.delay >= d.limit || (write && device.Faults.LoseAnswers) {
			a = answer{delay: d.limit, fault: unanswered}
		}
		return a, nil
	})
	if err == nil && a.delay > 0 {
		err = d.process.Pause(ctx, verb+d.address, a.delay)
	}
	switch {
	case a.fault != nil:
		return a.value, a.fault
	case err != nil:
		return *new(T), unanswered
	}
	return a.value, nil
}

func (d *deviceDriver) order(ctx context.Context, verb string, do func(*Device)) (power.Report, error) {
	_, err := ask(ctx, d, verb, true, func(device *Device) struct{} {
		do(device)
		return struct{}{}
	})
	if err != nil {
		return power.Report{}, err
	}
	return power.Report{Detail: "the device at " + d.address}, nil
}

// bringTo reads the state first, as the real drivers do, and sends nothing if it is the wanted one.
func (d *deviceDriver) bringTo(ctx context.Context, wanted power.State, verb string, do func(*Host, infrav1.PowerMethod)) (power.Report, error) {
	switch state, err := d.Observe(ctx); {
	case err != nil:
		return power.Report{}, err
	case state == wanted:
		return power.Report{Detail: "the device at " + d.address}, nil
	}
	return d.order(ctx, verb, func(device *Device) { do(device.Host, d.method) })
}

func (d *deviceDriver) Observe(ctx context.Context) (power.State, error) {
	return ask(ctx, d, "observe", false, func(device *Device) power.State { return device.state(device.Host.HasPower()) })
}

func (d *deviceDriver) Watts(ctx context.Context) (*float64, error) {
	return ask(ctx, d, "meter", false, func(device *Device) *float64 { return new(device.watts()) })
}

func (d *deviceDriver) Wake(ctx context.Context) (power.Report, error) {
	return d.bringTo(ctx, power.On, "wake", (*Host).powerOn)
}

func (d *deviceDriver) Sleep(ctx context.Context, request power.SleepRequest) (power.Report, error) {
	if request.State.KeepsSystem() {
		return power.Report{}, power.Faultf(infrav1.NotSupportedReason, "%s can only power off. Add ssh or nodePod to spec.power.", d.method)
	}
	return d.bringTo(ctx, power.Off, "sleep", (*Host).softOff)
}

func (d *deviceDriver) Cut(ctx context.Context) (power.Report, error) {
	return d.bringTo(ctx, power.Off, "cut", (*Host).cutPower)
}
