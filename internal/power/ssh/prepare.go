package ssh

import (
	"context"
	"errors"
	"strings"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/hostcmd"
)

const askLogind = "sh -c '" + hostcmd.AskLogind + "'"

// prepare does all that comes before the command to sleep. Unless inEarnest, it only reads.
func (c *connection) prepare(ctx context.Context, request power.SleepRequest, inEarnest bool) (power.Report, error) {
	read := c.run(ctx, readBootID)
	match := bootIDLine.FindStringSubmatch(read.stdout)
	if match != nil && request.BootID != "" && !strings.EqualFold(match[1], request.BootID) {
		return power.Report{}, power.Faultf(infrav1.WrongHostReason,
			"%s has boot ID %s but the drained Node has %s, so it was not shut down. "+
				"Unless the host has just rebooted, check that spec.address and spec.nodeName name the same machine.",
			c.config.target(), match[1], request.BootID)
	}
	// A forced command runs in place of the first one, and may be a shutdown.
	c.maybeForced = match == nil && (read.succeeded() || read.progress == cutOff || errors.Is(read.err, errFellSilent))

	report := c.report()
	// Each request would run a forced command again.
	if match != nil && inEarnest {
		report.CertificateExpiry = c.certificateExpiry(ctx)
	}
	if c.config.ArmMAC != nil {
		var listing string
		listing, report.Warning = c.cards(ctx)
		if veto := hostcmd.LacksCard(listing, c.config.ArmMAC); veto != nil && request.NeedsCard {
			return power.Report{}, veto
		}
		if listing != "" && inEarnest {
			report.Warning = c.arm(ctx, listing)
		}
	}

	if request.EvenIfInUse {
		return report, nil
	}
	// This comes last, so that a lock has the least time to slip in before the command.
	asked := c.run(ctx, askLogind)
	veto := hostcmd.InUse(int(asked.status), asked.stdout+"\n"+asked.stderr)
	switch {
	case veto != nil && veto.Reason == infrav1.InUseReason:
		return power.Report{}, veto
	case c.maybeForced:
	case asked.progress == notSent:
		return power.Report{}, c.config.unreachable(asked.err)
	case asked.progress != exited:
		return power.Report{}, power.Faultf(infrav1.HostUnreachableReason,
			"%s did not say whether it is in use (%s). If that lasts, check the network and the host's journal.", c.config.target(), c.describe(asked))
	case veto != nil && match != nil:
		return power.Report{}, veto
	case veto != nil:
		// No command has run, as with a user who has no shell. Another method may still ask.
		return power.Report{}, power.Faultf(infrav1.ShutdownFailedReason,
			"%s did not say whether it is in use (%s). Check that the user may run commands.", c.config.target(), c.describe(asked))
	}
	return report, nil
}
