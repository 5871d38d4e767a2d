package membership

import (
	"fmt"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/join"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

func (s *Snapshot) runID() string {
	return strconv.FormatInt(s.Record.Membership.Since.UnixMicro(), 10)
}

func (s *Snapshot) runDeadline() time.Time {
	return s.watchedFor(s.Record.Membership.Since.Time, s.Timeout)
}

// progress returns what the host has said of the present run.
func (s *Snapshot) progress() join.Progress {
	if s.Calls.Progress.ID != s.runID() {
		return join.Progress{}
	}
	return s.Calls.Progress
}

// pollRun starts the present run, or asks after it: the host knows which.
func (s *Snapshot) pollRun(kind join.Kind) Step {
	step, last := Step{Deadline: s.runDeadline()}, s.Calls.Run
	waits := last.Running || (last.BackingOff && !last.Started.Before(s.Record.Membership.Since.Time))
	if !waits && s.reachesHost() {
		step.Run, step.MayStart = &join.Run{Kind: kind, ID: s.runID(), Timeout: s.Timeout}, s.progress().Phase != join.Running
	}
	return step
}

func (s *Snapshot) describeOverdueRun(what string) string {
	message := fmt.Sprintf("The %s did not end within %s. ", what, duration.HumanDuration(s.Timeout))
	if fault := s.Calls.Run.Fault; fault != nil {
		return message + fault.Message
	}
	return message + "Look for a command that hangs on the host, or raise spec.join.timeoutSeconds."
}

// LoginFault returns the failure of a login for a run or an inspection, if it still matters.
func LoginFault(s *Snapshot) *power.Fault {
	switch {
	case s.Join == nil:
		return nil
	case (s.at(infrav1.JoinRunning) || s.at(infrav1.JoinResetting)) && s.Calls.Run.FaultSince(s.Record.Membership.Since.Time) != nil:
		return s.Calls.Run.Fault
	case s.in(infrav1.StateAsleep), s.in(infrav1.StateWaking), s.member() && !s.KubeletAlive:
		return nil
	}
	return s.Calls.Inspect.FaultSince(s.Record.StateSince.Time)
}

// Describe says what a host that is Busy is doing.
func Describe(s *Snapshot) (reason, message string) {
	switch {
	case s.Record.Membership == nil:
		return infrav1.JoiningReason, "Checking over SSH that the host is in no cluster, before it is joined."
	case s.at(infrav1.JoinRunning) && s.progress().Phase == join.Running && s.progress().Message != "":
		return infrav1.JoiningReason, s.progress().Message
	case s.at(infrav1.JoinRunning):
		return infrav1.JoiningReason, "Running the bootstrap data of Machine " + s.Record.Membership.MachineName + "."
	case s.at(infrav1.JoinReset):
		return infrav1.ResettingReason, "The host is reset. Waiting for its Node to go."
	case s.RunsManager:
		return infrav1.ManagerRunsHereReason, "The host is not reset, because the provider's manager runs on it. Move the manager."
	case s.Node.Blocking != "" && s.progress().Phase != join.Running:
		return infrav1.ResettingReason, "The reset waits for " + s.Node.Blocking + "."
	}
	return infrav1.ResettingReason, "Resetting the host, because " + s.whyReset() + "."
}
