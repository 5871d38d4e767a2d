package http

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"time"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// haLag is how long Proxmox's HA manager may take to pass a request on.
const haLag = 30 * time.Second

// guestAction is known by its URL, so that every manifest is guarded, whatever it declares.
var guestAction = regexp.MustCompile(`^([^?]*/api2/(?:json|extjs)/nodes/[^/?]+/(?:qemu|lxc)/\d+/status/)(?:start|shutdown)/?(?:\?|$)`)

// guest is a guest of Proxmox VE. If HA manages it, status/shutdown ends in a
// hard stop, which no parameter rules out, and any other shutdown in a restart.
type guest struct {
	status *request
	// timedShutdown is what an HA guest is sent. It is nil unless a cut is allowed.
	timedShutdown *request
	// sleepsFromWithin is as in Config.
	sleepsFromWithin bool
}

// newGuest returns nil for any other device.
func newGuest(config Config, powerOn, shutdown *request) *guest {
	action := powerOn
	if shutdown != nil {
		action = shutdown
	}
	match := guestAction.FindStringSubmatch(action.url)
	if match == nil {
		return nil
	}
	status := *action
	status.method, status.url, status.body = http.MethodGet, match[1]+"current", ""
	g := &guest{status: &status, sleepsFromWithin: config.SleepsFromWithin}
	if limit := config.ForceAfter; limit > 0 && shutdown != nil {
		// Proxmox's cut cannot be called off, so it must come before the host can be taken back into use.
		g.timedShutdown = shutdown.withTimeout(max(limit-haLag, limit/2, time.Second))
	}
	return g
}

// withTimeout uses the query, which overrules the body.
func (r *request) withTimeout(timeout time.Duration) *request {
	parsed, err := url.Parse(r.url)
	if err != nil {
		return nil
	}
	query := parsed.Query()
	query.Set("timeout", strconv.Itoa(int(timeout.Seconds())))
	parsed.RawQuery = query.Encode()
	timed := *r
	timed.url = parsed.String()
	return &timed
}

// runsUnderHA is read anew each time, since a guest can be handed to HA at any moment.
func (m *Method) runsUnderHA(ctx context.Context) (bool, *power.Fault) {
	got, fault := m.send(ctx, m.guest.status)
	if fault != nil {
		fault.MaybeDelivered = false
		return false, fault
	}
	var current struct {
		Data struct {
			Status string
			HA     struct{ Managed any }
		}
	}
	if json.Unmarshal(got.body, &current) == nil {
		switch current.Data.HA.Managed {
		case 0.0, false:
			return false, nil
		case 1.0, true:
			return current.Data.Status != "stopped", nil
		}
	}
	return false, power.Faultf(infrav1.DeviceFailedReason,
		"Proxmox at %s does not say whether HA manages the guest, so it is not known how a shutdown would end. Check the URL of %s.%s.", m.guest.status.host, field, m.guest.status.name)
}

// allowedShutdown returns the request that cuts no more than forceOff allows.
func (m *Method) allowedShutdown(ctx context.Context) (*request, *power.Fault) {
	if m.guest == nil {
		return m.shutdown, nil
	}
	switch managed, fault := m.runsUnderHA(ctx); {
	case fault != nil:
		return nil, fault
	case !managed:
		return m.shutdown, nil
	case m.guest.timedShutdown == nil:
		return nil, m.guest.wouldBeCut()
	}
	return m.guest.timedShutdown, nil
}

// checkGuest says ahead of time why an HA guest will not sleep.
func (m *Method) checkGuest(ctx context.Context) *power.Fault {
	switch managed, fault := m.runsUnderHA(ctx); {
	case !managed:
		return fault
	case m.guest.sleepsFromWithin:
		return m.guest.refusal("restarts a guest that shuts itself down", "leave the shutdown to "+field+".shutdown alone, with forceOff: AfterTimeout")
	case m.guest.timedShutdown == nil:
		return m.guest.wouldBeCut()
	}
	return nil
}

func (g *guest) wouldBeCut() *power.Fault {
	return g.refusal("cuts the power of a guest that is slow to shut down, so no shutdown is sent", "allow that with spec.power.forceOff: AfterTimeout")
}

func (g *guest) refusal(does, alternative string) *power.Fault {
	return power.Faultf(infrav1.NotSupportedReason, "The guest is an HA resource of Proxmox at %s. HA %s. Set its HA state to ignored, or %s.", g.status.host, does, alternative)
}
