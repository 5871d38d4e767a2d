package agent

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/hostcmd"
)

const (
	armTimeout     = 3 * time.Second
	askTimeout     = 15 * time.Second
	commandTimeout = 25 * time.Second
	// SleepTime is the longest that the agent takes over an order to sleep.
	SleepTime = armTimeout + askTimeout + commandTimeout + 2*time.Second
)

func sleep(ctx context.Context, host Host, order SleepOrder, secureOn []byte) (power.Report, error) {
	// The manager deletes the pod without waiting for an end that it may never hear of.
	ctx = context.WithoutCancel(ctx)
	guard, err := admit(host, order)
	if err != nil {
		return power.Report{}, err
	}
	var report power.Report
	if order.ArmMAC != nil {
		report.Warning = arm(ctx, host, order.ArmMAC, secureOn)
	}
	if err := preflight(ctx, host, order); err != nil {
		return power.Report{}, err
	}
	undo, err := guard.commit()
	if err != nil {
		return power.Report{}, err
	}
	if fault := command(ctx, host, order.State); fault != nil {
		if !fault.MaybeDelivered {
			undo()
		}
		return power.Report{}, fault
	}
	return report, nil
}

// preflight returns why the host must stay awake, if it must.
func preflight(ctx context.Context, host Host, order SleepOrder) error {
	if err := checkBoot(host, order); err != nil {
		return err
	}
	if order.NeedsCard && order.ArmMAC != nil {
		if veto := hostcmd.LacksCard(host.list(hostcmd.InterfaceFiles), order.ArmMAC); veto != nil {
			return veto
		}
	}
	if order.EvenIfInUse {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	exit, err := host.run(ctx, "sh", "-c", hostcmd.AskLogind)
	if errors.Is(err, errNoProgram) {
		return nil
	} else if err != nil {
		exit.Output = err.Error()
	}
	if veto := hostcmd.InUse(exit.Status, exit.Output); veto != nil {
		return veto
	}
	return nil
}

// cannot reports whether logind says that the host does not offer a verb.
func cannot(ctx context.Context, host Host, verb string) bool {
	exit, _ := host.run(ctx, "sh", "-c", hostcmd.AskWhetherItCan(verb))
	return hostcmd.Cannot(exit.Output)
}

func arm(ctx context.Context, host Host, mac net.HardwareAddr, secureOn []byte) string {
	ctx, cancel := context.WithTimeout(ctx, armTimeout)
	defer cancel()
	const advice = "Install ethtool on the host, and enable Wake-on-LAN in the firmware."
	return hostcmd.Arm(host.list(hostcmd.InterfaceFiles), mac, secureOn, advice, func(args []string) string {
		if exit, err := host.run(ctx, "ethtool", args...); err != nil || exit.Status != 0 {
			return describe(exit, err, net.HardwareAddr(secureOn).String())
		}
		return ""
	})
}

func command(ctx context.Context, host Host, state infrav1.SleepState) *power.Fault {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	verb, _ := hostcmd.Verb(state)
	line := "systemctl " + verb
	exit, err := host.run(ctx, "systemctl", verb)
	// A refusal by systemd must not be worked around.
	if errors.Is(err, errNoProgram) && !state.KeepsSystem() {
		line = "poweroff"
		exit, err = host.run(ctx, line)
	}

	switch {
	case errors.Is(err, errNoProgram) && state.KeepsSystem():
		return power.Faultf(infrav1.NotSupportedReason, "The host cannot %s: it has no systemctl. Set spec.sleepState to PowerOff.", verb)
	case errors.Is(err, errNoProgram):
		return power.Faultf(infrav1.NotSupportedReason, "The host has neither systemctl nor poweroff. Put it to sleep with a BMC or a job, in place of nodePod.")
	case err == nil && exit.Status == 0, hostcmd.Killed(exit.Status) && ctx.Err() == nil:
		return nil
	case state.KeepsSystem() && (hostcmd.Unsupported(exit.Output) || cannot(ctx, host, verb)):
		return power.Faultf(infrav1.NotSupportedReason, "The host cannot %s (%s). %s", verb, describe(exit, err), hostcmd.CannotSleepAdvice)
	}
	fault := power.Faultf(infrav1.ShutdownFailedReason, "%q failed on the host (%s). Check its journal.", line, describe(exit, err))
	fault.MaybeDelivered = ctx.Err() != nil || hostcmd.LostBus(exit.Output)
	return fault
}

func describe(exit Exit, err error, secrets ...string) string {
	if err != nil {
		return hostcmd.Quote(err.Error(), secrets...)
	}
	if said := hostcmd.Quote(exit.Output, secrets...); said != "" {
		return fmt.Sprintf("exit status %d: %s", exit.Status, said)
	}
	return fmt.Sprintf("exit status %d", exit.Status)
}
