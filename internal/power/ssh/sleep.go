package ssh

import (
	"context"
	"errors"
	"regexp"
	"strings"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/hostcmd"
)

const findSystemctl = "sh -c 'command -v systemctl'"

var (
	// sudo prints these and carries on.
	sudoWarning = regexp.MustCompile(`sudo: (unable to resolve host|unable to send audit|setrlimit).*`)
	sudoRefusal = regexp.MustCompile(`(?m)^sudo(-rs)?:|is not allowed to|not in the sudoers`)
)

// suspend never falls back to a shutdown, which would end what the user wants kept.
func (c *connection) suspend(ctx context.Context, verb string) error {
	command := c.privileged("systemctl " + verb)
	o := c.run(ctx, command)
	switch {
	case taken(o), o.started && errors.Is(o.err, errFellSilent):
		return nil
	case o.progress != exited:
	case hostcmd.Unsupported(sudoWarning.ReplaceAllString(o.stderr, "")),
		!c.sudoFailed(o) && hostcmd.Cannot(c.run(ctx, hostcmd.AskWhetherItCan(verb)).stdout):
		return power.Faultf(infrav1.NotSupportedReason, "%s cannot %s (%s). %s", c.config.target(), verb, c.describe(o), hostcmd.CannotSleepAdvice)
	case c.lacksSystemctl(ctx):
		return power.Faultf(infrav1.NotSupportedReason, "%s cannot %s: it has no systemctl. Set spec.sleepState to PowerOff.", c.config.target(), verb)
	}
	return c.explainFailure(command, o)
}

func (c *connection) powerOff(ctx context.Context) error {
	command := c.privileged("systemctl poweroff")
	o := c.run(ctx, command)
	if o.progress == exited && !taken(o) && c.lacksSystemctl(ctx) {
		command = c.privileged("poweroff")
		o = c.run(ctx, command)
	}
	if taken(o) {
		return nil
	}
	return c.explainFailure(command, o)
}

func taken(o outcome) bool {
	return o.succeeded() || o.progress == cutOff || hostcmd.Killed(int(o.status))
}

// lacksSystemctl asks the host, since sudo hides a missing command behind a
// password prompt, and a refusal by systemd must not be worked around.
func (c *connection) lacksSystemctl(ctx context.Context) bool {
	o := c.run(ctx, findSystemctl)
	return o.progress == exited && o.status != 0 && !strings.Contains(o.stdout, "systemctl")
}

func (c *connection) sudoFailed(o outcome) bool {
	return !c.isRoot() && (o.status == hostcmd.StatusNotFound || sudoRefusal.MatchString(sudoWarning.ReplaceAllString(o.stderr, "")))
}

func (c *connection) explainFailure(command string, o outcome) *power.Fault {
	target := c.config.target()
	switch {
	case o.progress == notSent:
		return c.config.unreachable(o.err)
	case o.progress == unconfirmed:
		fault := power.Faultf(infrav1.HostUnreachableReason,
			"No answer from %s to %q (%s). The host may be shutting down; if it stays up, check the network and its journal.", target, command, c.describe(o))
		fault.MaybeDelivered = true
		return fault
	case c.sudoFailed(o):
		return power.Faultf(infrav1.SudoFailedReason,
			"%q failed on %s (%s). Install sudo and allow the user of Secret %q this command with NOPASSWD in sudoers, or log in as root.",
			command, target, c.describe(o), c.config.Credentials.secretName)
	}
	fault := power.Faultf(infrav1.ShutdownFailedReason,
		"%q failed on %s (%s). Check the host's journal, and that the user may run commands.", command, target, c.describe(o))
	fault.MaybeDelivered = hostcmd.LostBus(o.stderr)
	return fault
}
