package host

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/duration"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/membership"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// wakeTimeout says how far a host got that has not come up in time.
func (f *facts) wakeTimeout() *power.Fault {
	limit, orWait := duration.HumanDuration(f.wakeLimit()), "or raise spec.timeouts.wakeSeconds."
	if f.wakeLimit() != f.Timeouts.Wake() {
		orWait = fmt.Sprintf("or set spec.timeouts.wakeSeconds. Its last wakes took at most %s.", duration.HumanDuration(f.record.Timings.SlowestWake()))
	}
	timedOut := func(format string, args ...any) *power.Fault {
		return power.Faultf(infrav1.WakeTimedOutReason, format, args...)
	}
	switch {
	case f.in(infrav1.StateStopping):
		return timedOut("The host neither finished its shutdown nor came back within %s. Look at its console.", limit)
	case f.member.Busy && f.in(infrav1.StateAwake):
		_, doing := membership.Describe(&f.joining)
		return power.Faultf(infrav1.JoinFailedReason, "The join could not begin within %s. %s", limit, doing)
	case f.alive && f.Node.AwaitsCloudController:
		return timedOut("No cloud controller gave the Node a provider ID within %s. "+
			"With cluster-api-k3s, set serverConfig.disableCloudController: false in the KThreesControlPlane. Otherwise check that one runs, %s", limit, orWait)
	case f.alive:
		return timedOut("The kubelet runs, but its Node was not Ready within %s. Look at the Node's conditions, %s", limit, orWait)
	case f.answer == power.Open:
		return power.Faultf(infrav1.KubeletDidNotReturnReason, "The address %s answers, but the kubelet did not report within %s. Check that no other machine has taken the address, "+
			"the host's KubeletValid condition, and that the kubelet starts at boot and registers under spec.nodeName, %s", f.Address, limit, orWait)
	case f.hasPower():
		return timedOut("The host has power, but neither answered nor reported within %s. Look at its console, %s", limit, orWait)
	case f.plugDue():
		return timedOut("The plug was not switched off and on, because something still turns connections to the host's address down. Check that the host is off.")
	case f.Calls.Wake.Started.Before(f.since()):
		return timedOut("No wake signal went out within %s, because the Node could not be put back first. The host's Events say why.", limit)
	}
	return timedOut("No answer %s after the first wake signal%s", limit, f.describeSignal(orWait))
}

func (f *facts) describeSignal(orWait string) (message string) {
	sent := f.Calls.WakeReport
	if sent.Method != "" {
		message += ", by " + string(sent.Method)
	}
	if sent.Detail != "" {
		message += " to " + sent.Detail
	}
	switch {
	case sent.Method == infrav1.MethodWakeOnLAN, sent.Method == infrav1.MethodHetznerRobot:
		message += ". Check that the host has power and that Wake-on-LAN is enabled in its firmware, " + orWait
	case f.Methods.Plug:
		message += ". A plug is cycled only when its host is known to be down, so start the host by hand this once. " +
			"Check that its firmware starts it when mains returns, " + orWait
	default:
		message += ". Look at the host's console, " + orWait
	}
	if sent.PassedOver != nil {
		message += fmt.Sprintf(" Also, %s failed: %s", sent.PassedOver.Method, sent.PassedOver.Message)
	}
	if f.record.Shutdown != nil && f.record.Shutdown.Warning != "" {
		message += " At the last shutdown: " + f.record.Shutdown.Warning
	}
	return message
}
