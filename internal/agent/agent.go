// Package agent is the part of the manager's program that runs in a one-off pod
// on a Node: to put that Node to sleep or ask whether it may, to send magic packets from it, or to
// find its network card. It talks to no API server. Its orders are its arguments,
// and its answer is its termination message.
package agent

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"

	"github.com/spf13/pflag"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/hostcmd"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/wakeonlan"
)

const (
	// Program is the manager's path in its image.
	Program = "/manager"
	// Subcommand is the first argument that makes the manager the agent.
	Subcommand = "agent"
	// SecureOnVariable holds a SecureOn password, in hexadecimal.
	SecureOnVariable = "POWERHOST_SECURE_ON"
)

// Result is the agent's termination message. It has a Reason if the agent failed.
type Result struct {
	Reason         string `json:"reason,omitempty"`
	Message        string `json:"message,omitempty"`
	MaybeDelivered bool   `json:"maybeDelivered,omitempty"`
	Veto           bool   `json:"veto,omitempty"`
	Detail         string `json:"detail,omitempty"`
	Warning        string `json:"warning,omitempty"`
	// Card answers an order to inspect.
	Card *hostcmd.Card `json:"card,omitempty"`
}

// ParseResult returns false for a message that the agent did not write.
func ParseResult(message string) (Result, bool) {
	var r Result
	err := json.Unmarshal([]byte(message), &r)
	return r, err == nil
}

// Encode returns the termination message.
func (r Result) Encode() []byte {
	// Strings and booleans always encode.
	text, _ := json.Marshal(r)
	return text
}

// Fault returns the failure, or nil.
func (r Result) Fault() *power.Fault {
	if r.Reason == "" {
		return nil
	}
	return &power.Fault{Reason: r.Reason, Message: r.Message, MaybeDelivered: r.MaybeDelivered, Heard: r.MaybeDelivered, Veto: r.Veto}
}

// Run carries out the arguments that follow Subcommand. secureOn is the value of SecureOnVariable.
func Run(ctx context.Context, host Host, args []string, secureOn string) Result {
	var (
		report power.Report
		card   *hostcmd.Card
		err    error
	)
	if len(args) > 0 && args[0] == "inspect" {
		card, err = inspect(host, args[1:])
	} else {
		report, err = dispatch(ctx, host, args, secureOn)
	}
	if err == nil {
		return Result{Detail: report.Detail, Warning: report.Warning, Card: card}
	}
	fault, ok := errors.AsType[*power.Fault](err)
	if !ok {
		fault = power.Faultf(infrav1.PodFailedReason, "The agent cannot read its orders: %v. Check that --agent-image is the manager's own version.", err)
	}
	return Result{Reason: fault.Reason, Message: fault.Message, MaybeDelivered: fault.MaybeDelivered, Veto: fault.Veto}
}

func dispatch(ctx context.Context, host Host, args []string, secureOnText string) (power.Report, error) {
	secureOn, err := hex.DecodeString(secureOnText)
	if err != nil {
		return power.Report{}, errors.New(SecureOnVariable + " is not hexadecimal")
	}
	switch {
	case len(args) > 0 && args[0] == "sleep":
		order, err := parseSleep(args[1:])
		if err != nil {
			return power.Report{}, err
		}
		return sleep(ctx, host, order, secureOn)
	case len(args) > 0 && args[0] == "preflight":
		order, err := parseSleep(args[1:])
		if err != nil {
			return power.Report{}, err
		}
		return power.Report{}, preflight(ctx, host, order)
	case len(args) > 0 && args[0] == "wake":
		packet, err := parseWake(args[1:])
		if err != nil {
			return power.Report{}, err
		}
		packet.SecureOn = secureOn
		return wake(ctx, wakeonlan.New(packet), packetInterval)
	}
	return power.Report{}, errors.New(`expected "sleep", "preflight", "wake" or "inspect"`)
}

func parseFlags(args []string, declare func(*pflag.FlagSet)) error {
	flags := pflag.NewFlagSet(Subcommand, pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	declare(flags)
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.NArg() > 0 {
		return errors.New("expected only flags")
	}
	return nil
}
