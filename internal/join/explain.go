package join

import (
	"fmt"
	"strings"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/join/userdata"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/join/wire"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/hostcmd"
)

func explainWait(run Run, boot wire.Boot) string {
	if len(boot.Awaited) == 0 {
		return ""
	}
	list := func(units []string) string { return hostcmd.Quote(strings.Join(units, ", ")) }
	message := fmt.Sprintf("The join waits up to %d s for the host's boot to reach %s.", run.bootWaitSeconds(), list(boot.Awaited))
	if len(boot.Starting) > 0 {
		message += fmt.Sprintf(" systemd is still starting %s.", list(boot.Starting))
	}
	return message
}

func explainRefusal(run Run, reply wire.Reply) string {
	if reply.Cause == wire.Busy {
		return "Another PowerHost is joining or resetting this machine. Check that no two have the same spec.address."
	}
	whose := "already has a kubelet's credentials"
	if run.Kind == Reset {
		whose = "has a kubelet's credentials that it did not get from this PowerHost"
	}
	return fmt.Sprintf("The host %s (%s), so nothing was changed. Take it out of its cluster by hand, or set spec.clusterName in place of spec.join.",
		whose, hostcmd.Quote(reply.Path))
}

func explainFailure(run Run, reply wire.Reply) string {
	config, err := run.config(reply.Address)
	secrets := newRedactor(config)
	message := describeFailure(run, reply, config, secrets)
	switch tail := secrets.tail(reply.Output); {
	case tail == "":
		return message
	case err != nil && run.Kind == Bootstrap:
		return message + " Its output is not shown, since it cannot be redacted without the bootstrap data."
	default:
		return fmt.Sprintf("%s Its output ended: %s", message, tail)
	}
}

func describeFailure(run Run, reply wire.Reply, config userdata.Config, secrets redactor) string {
	work := "join"
	if run.Kind == Reset {
		work = "reset"
	}
	failed := func(what string) string { return fmt.Sprintf("%s failed with exit status %d.", what, reply.Status) }
	command := func(commands []string) string {
		if reply.Index < 1 || reply.Index > len(commands) {
			return failed(fmt.Sprintf("Entry %d of %s", reply.Index, reply.Cause))
		}
		return failed(fmt.Sprintf("The command %s (entry %d of %s)", "`"+secrets.command(commands[reply.Index-1])+"`", reply.Index, reply.Cause))
	}

	switch reply.Cause {
	case wire.BootCmd:
		return command(config.BootCmd)
	case wire.RunCmd:
		return command(config.RunCmd)
	case wire.WriteFile:
		if reply.Index < 1 || reply.Index > len(config.Files) {
			return failed("Writing a file")
		}
		return failed("Writing " + hostcmd.Quote(config.Files[reply.Index-1].Path))
	case wire.Script:
		return failed("The bootstrap script")
	case wire.ResetCommand:
		if run.ResetCommand == "" {
			return failed("The default reset")
		}
		return failed("The command in spec.join.resetCommand")
	case wire.Undo:
		return failed("Taking back the files of the last join")
	case wire.Prepare:
		return "The host could not keep a note of the " + work + ". Check that /run and /var/lib have room."
	case wire.NoSentinel:
		return "The bootstrap data ended without creating /run/cluster-api/bootstrap-success.complete. Have it create that file once the host has joined."
	case wire.Rebooted:
		return "The host rebooted during the " + work + ". Check its power, and that no command reboots it."
	case wire.Ended:
		return "The " + work + " was ended by a later reset."
	case wire.Busy:
		return "An earlier join or reset still runs on the host. A reset ends it."
	case wire.Unkillable:
		return "Processes of an earlier join or reset cannot be ended. Reboot the host."
	case wire.CredentialsLeft:
		return fmt.Sprintf("The reset left a kubelet's credentials in %s. Set spec.join.resetCommand to a command that removes them.", hostcmd.Quote(reply.Path))
	default:
		return "The " + work + " died on the host without a result. Look in its journal for a kill, a lack of memory or a full disk."
	}
}
