package join

import (
	"context"
	"net/netip"
	"regexp"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/join/userdata"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/join/wire"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/ssh/kubeletcert"
)

var (
	runID    = regexp.MustCompile(`^[0-9]{1,32}$`)
	nodeName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9.-]*$`)
)

// Advance starts a run that the host has never seen, and reports on it. Only the
// call that starts it sends any of its data. Every error is a *power.Fault, and
// says nothing of the run: call again.
func Advance(ctx context.Context, shell Shell, run Run) (Progress, error) {
	if !runID.MatchString(run.ID) || run.Owner == "" || run.Kind != Bootstrap && run.Kind != Reset {
		return Progress{}, power.Faultf(run.failedReason(), "The run %q of kind %q for %q is not valid. Report this as a bug.", run.ID, run.Kind, run.Owner)
	}
	reply, err := ask(ctx, shell, pollScript(run))
	if err != nil {
		return Progress{}, err
	}
	if reply.State == wire.Unseen {
		if reply, err = start(ctx, shell, run, reply.Address); err != nil {
			return Progress{}, err
		}
	}

	progress := Progress{ID: run.ID, Phase: Phase(reply.State), BootID: reply.BootID, Message: reply.Message}
	switch progress.Phase {
	case Succeeded:
	case Running:
		progress.Message = explainWait(run, reply.Booting)
	case Refused:
		progress.Message = explainRefusal(run, reply)
	case Failed:
		if progress.Message == "" {
			progress.Message = explainFailure(run, reply)
			// Should this not arrive, the next call or the reset removes the output.
			_, _ = shell.RunAsRoot(ctx, settleScript(run, progress.Message))
		}
	default:
		return Progress{}, power.Faultf(run.failedReason(),
			"The host did not start the run. Check that /run and /var/lib can be written, and its journal.")
	}
	return progress, nil
}

func start(ctx context.Context, shell Shell, run Run, arrivedAt string) (wire.Reply, error) {
	if run.Kind == Reset {
		return ask(ctx, shell, resetScript(run))
	}
	config, err := run.config(arrivedAt)
	if err != nil {
		return wire.Reply{}, err
	}
	return ask(ctx, shell, bootstrapScript(run, config))
}

// config fills in the variables. They land in YAML and in commands, so they must be plain.
func (r Run) config(arrivedAt string) (userdata.Config, error) {
	if r.Data == nil || r.Data.read == nil {
		return userdata.Config{}, power.Faultf(infrav1.WaitingForBootstrapDataReason, "There is no bootstrap data to run. Check the Machine's bootstrap Secret.")
	}
	if !nodeName.MatchString(r.NodeName) {
		return userdata.Config{}, power.Faultf(infrav1.JoinFailedReason, "%q is not the name of a Node. Correct spec.nodeName.", r.NodeName)
	}
	address, err := netip.ParseAddr(r.Address)
	if err != nil {
		address, err = netip.ParseAddr(arrivedAt)
	}
	if err != nil && r.Data.needsAddress {
		return userdata.Config{}, power.Faultf(infrav1.JoinFailedReason,
			"The bootstrap data needs the host's IP address, and its sshd does not tell it. Set spec.address to an IP address.")
	}
	return r.Data.read(userdata.Variables{HostName: r.NodeName, Address: address.Unmap().WithZone("").String()})
}

func (r Run) failedReason() string {
	if r.Kind == Reset {
		return infrav1.ResetFailedReason
	}
	return infrav1.JoinFailedReason
}

// Inspect reads a host's membership, and changes nothing. Every error is a *power.Fault.
func Inspect(ctx context.Context, shell Shell) (Inspection, error) {
	stdout, err := shell.RunAsRoot(ctx, inspectScript())
	if err != nil {
		return Inspection{}, err
	}
	reply, err := parseReply(stdout)
	if err != nil {
		return Inspection{}, err
	}
	return Inspection{BootID: reply.BootID, Member: reply.State != wire.Vacant, CertificateExpiry: kubeletcert.Expiry(stdout)}, nil
}

func ask(ctx context.Context, shell Shell, script []byte) (wire.Reply, error) {
	stdout, err := shell.RunAsRoot(ctx, script)
	if err != nil {
		return wire.Reply{}, err
	}
	return parseReply(stdout)
}

func parseReply(stdout string) (wire.Reply, error) {
	reply, ok := wire.ParseReply(stdout)
	if !ok {
		return wire.Reply{}, power.Faultf(infrav1.HostUnreachableReason,
			"The host took a script and did not run it. Check that the SSH user has a shell, and that its key has no forced command.")
	}
	return reply, nil
}
