package agent

import (
	"errors"
	"fmt"
	"net"
	"regexp"
	"time"

	"github.com/spf13/pflag"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/hostcmd"
)

// The attempt becomes a file name.
var attemptPattern = regexp.MustCompile(`^[a-z0-9-]{1,63}$`)

// SleepOrder tells the agent to put its host to sleep.
type SleepOrder struct {
	// BootID is the only boot that may end.
	BootID string
	// Attempt is unique to the order, which is carried out at most once.
	Attempt string
	// State is how to sleep.
	State infrav1.SleepState
	// Issued and Expires are times on the host's clock.
	Issued, Expires time.Time
	// ArmMAC is the card to arm for Wake-on-LAN, or nil.
	ArmMAC net.HardwareAddr
	// NeedsCard keeps a host awake that lacks that card.
	NeedsCard bool
	// EvenIfInUse leaves logind unasked.
	EvenIfInUse bool
}

// Args are the arguments that give the agent this order.
func (o SleepOrder) Args() []string { return o.args("sleep") }

// PreflightArgs have it only ask whether the host may sleep.
func (o SleepOrder) PreflightArgs() []string { return o.args("preflight") }

func (o SleepOrder) args(verb string) []string {
	args := []string{
		Subcommand, verb, "--boot-id=" + o.BootID, "--attempt=" + o.Attempt, "--state=" + string(o.State),
		"--issued=" + o.Issued.UTC().Format(time.RFC3339Nano), "--expires=" + o.Expires.UTC().Format(time.RFC3339Nano),
	}
	if o.ArmMAC != nil {
		args = append(args, "--arm-mac="+o.ArmMAC.String())
	}
	if o.NeedsCard {
		args = append(args, "--needs-card")
	}
	if o.EvenIfInUse {
		args = append(args, "--even-if-in-use")
	}
	return args
}

func parseSleep(args []string) (SleepOrder, error) {
	var (
		o   SleepOrder
		mac string
	)
	err := parseFlags(args, func(flags *pflag.FlagSet) {
		flags.StringVar(&o.BootID, "boot-id", "", "")
		flags.StringVar(&o.Attempt, "attempt", "", "")
		flags.StringVar((*string)(&o.State), "state", "", "")
		flags.TimeVar(&o.Issued, "issued", time.Time{}, []string{time.RFC3339Nano}, "")
		flags.TimeVar(&o.Expires, "expires", time.Time{}, []string{time.RFC3339Nano}, "")
		flags.BoolVar(&o.NeedsCard, "needs-card", false, "")
		flags.BoolVar(&o.EvenIfInUse, "even-if-in-use", false, "")
		flags.StringVar(&mac, "arm-mac", "", "")
	})
	_, known := hostcmd.Verb(o.State)
	switch {
	case err != nil:
	case !known || o.State == "":
		err = fmt.Errorf("there is no --state %q", o.State)
	case !attemptPattern.MatchString(o.Attempt):
		err = errors.New("--attempt must be lower-case letters, digits and hyphens")
	case o.Issued.IsZero() || o.Expires.IsZero():
		err = errors.New("--issued and --expires are required")
	case mac != "":
		o.ArmMAC, err = net.ParseMAC(mac)
	}
	return o, err
}
