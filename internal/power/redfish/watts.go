package redfish

import (
	"context"
	"slices"

	"github.com/stmcginnis/gofish/common"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

const (
	// maxChassis bounds the requests of one reading.
	maxChassis = 3
	// noReading is a 16-bit sensor with every bit set. No host draws that much.
	noReading = 65535
)

// partContexts mark a reading that is not the whole machine's.
var partContexts = []string{"CPU", "CPUSubsystem", "Memory", "MemorySubsystem", "GPU", "GPUSubsystem", "Accelerator", "Fan", "StorageDevice"}

type chassis struct {
	Power, EnvironmentMetrics common.Link
	Links                     struct{ ComputerSystems common.Links }
}

type powerResource struct {
	PowerControl []struct {
		PhysicalContext    string
		PowerConsumedWatts *float64
	}
}

type environmentMetrics struct {
	PowerWatts struct{ Reading *float64 }
}

// Watts implements power.Meter.
func (m *Method) Watts(ctx context.Context) (*float64, error) {
	c, err := m.begin(ctx)
	if err != nil {
		return nil, err
	}
	found, err := c.system()
	if err != nil {
		return nil, err
	}
	state, err := c.state(found)
	if err != nil {
		return nil, err
	}
	// A BMC without a sensor reports 0, which is plausible only of a host that is off.
	plausible := func(watts *float64) bool {
		return watts != nil && *watts < noReading && (*watts > 0 || *watts == 0 && state == power.Off)
	}
	for _, link := range found.Links.Chassis[:min(len(found.Links.Chassis), maxChassis)] {
		if watts, err := c.chassisWatts(link, plausible); watts != nil || err != nil {
			return watts, err
		}
	}
	return nil, nil
}

func (c *call) chassisWatts(link common.Link, plausible func(*float64) bool) (*float64, error) {
	box, err := readOptional[chassis](c, link, "the chassis")
	// An enclosure's reading includes the host's neighbours.
	if err != nil || len(box.Links.ComputerSystems) > 1 {
		return nil, err
	}
	resource, err := readOptional[powerResource](c, box.Power, "the power reading")
	if err != nil {
		return nil, err
	}
	for _, control := range resource.PowerControl {
		if slices.Contains(partContexts, control.PhysicalContext) {
			continue
		}
		if plausible(control.PowerConsumedWatts) {
			return control.PowerConsumedWatts, nil
		}
		// Later entries are parts, also where they do not say so.
		break
	}
	metrics, err := readOptional[environmentMetrics](c, box.EnvironmentMetrics, "the power reading")
	if err != nil || !plausible(metrics.PowerWatts.Reading) {
		return nil, err
	}
	return metrics.PowerWatts.Reading, nil
}

// readOptional returns an empty resource if the link is absent, dangles or needs a licence.
func readOptional[T any](c *call, link common.Link, what string) (*T, error) {
	if link == "" {
		return new(T), nil
	}
	resource, failed := read[T](c, link.String(), what)
	switch {
	case failed == nil:
		return resource, nil
	case failed.missing(), failed.unlicensed:
		return new(T), nil
	default:
		return nil, failed.Fault
	}
}
