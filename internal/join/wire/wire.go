// Package wire is what the manager and its scripts on a host say to each other.
// A simulated host answers from a script's first line alone.
package wire

import (
	"encoding/base64"
	"fmt"
	"strings"
)

// Verb is what a script does.
type Verb string

const (
	// Poll reports on a run.
	Poll Verb = "poll"
	// Start starts a run that the host has not seen, and reports on it.
	Start Verb = "start"
	// Settle puts a message in place of a failed run's output, and reports on it.
	Settle Verb = "settle"
	// Inspect reports on the host's membership.
	Inspect Verb = "inspect"
)

// Header is the first line of a script.
type Header struct {
	Verb            Verb
	Kind, ID, Owner string
}

// Trailer ends a script, and closes the one compound command that it is.
const Trailer = "\n} </dev/null\n"

const headerFormat = "# powerhost %s %q %q %q\n"

func (h Header) String() string { return fmt.Sprintf(headerFormat, h.Verb, h.Kind, h.ID, h.Owner) }

// ParseHeader reads the first line of a script.
func ParseHeader(script string) (h Header, ok bool) {
	_, err := fmt.Sscanf(script, headerFormat, &h.Verb, &h.Kind, &h.ID, &h.Owner)
	return h, err == nil
}

// The states that are not the phase of a run.
const (
	// Unseen is a run that has not started.
	Unseen = "Unseen"
	// Member is a host with a kubelet's credentials.
	Member = "Member"
	// Vacant is a host without.
	Vacant = "Vacant"
)

// Cause is why a run failed or was refused.
type Cause string

// The steps that fail with an exit status. The first three have an index.
const (
	BootCmd      Cause = "bootcmd"
	WriteFile    Cause = "file"
	RunCmd       Cause = "runcmd"
	Script       Cause = "script"
	ResetCommand Cause = "reset"
	Undo         Cause = "undo"
	Prepare      Cause = "prepare"
)

// The other causes.
const (
	NoSentinel      Cause = "sentinel"
	Died            Cause = "died"
	Rebooted        Cause = "rebooted"
	Ended           Cause = "ended"
	Busy            Cause = "busy"
	Unkillable      Cause = "unkillable"
	HasCredentials  Cause = "credentials"
	CredentialsLeft Cause = "left"
)

// Boot is the part of a host's boot that is not over, in systemd's units.
type Boot struct {
	// Awaited are those that a join comes after, and Starting those that systemd is busy with.
	Awaited, Starting []string
}

// Reply is what a script printed.
type Reply struct {
	BootID string
	// State is the phase of a run, or Unseen, Member or Vacant.
	State string
	Cause Cause
	// Index counts a step's entries from 1.
	Index int
	// Status is the step's exit status.
	Status int
	// Path is where credentials were found.
	Path string
	// Address is where the SSH connection arrived.
	Address string
	// Output is the end of what the step printed. It may hold secrets.
	Output string
	// Message is what Settle left.
	Message string
	// Booting is set while a run waits for the host's boot.
	Booting Boot
}

// String returns the reply as a script prints it.
func (r Reply) String() string {
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	booting := strings.Join(r.Booting.Awaited, " ") + " / " + strings.Join(r.Booting.Starting, " ")
	return fmt.Sprintf("powerhost boot %s\npowerhost booting %s\npowerhost address %s\npowerhost output %s\npowerhost message %s\npowerhost state %s %s %d %d %s\n",
		r.BootID, booting, r.Address, encode(r.Output), encode(r.Message), r.State, r.Cause, r.Index, r.Status, r.Path)
}

// ParseReply skips what a login script printed. The state comes last, so a reply that has one is whole.
func ParseReply(stdout string) (r Reply, ok bool) {
	for line := range strings.Lines(stdout) {
		rest, ours := strings.CutPrefix(strings.TrimSpace(line), "powerhost ")
		if !ours {
			continue
		}
		switch key, value, _ := strings.Cut(rest, " "); key {
		case "boot":
			r.BootID = value
		case "booting":
			awaited, starting, _ := strings.Cut(value, "/")
			r.Booting = Boot{Awaited: strings.Fields(awaited), Starting: strings.Fields(starting)}
		case "address":
			r.Address = value
		case "output":
			r.Output = decode(value)
		case "message":
			r.Message = decode(value)
		case "state":
			// The fields that do not apply are left off the end.
			_, _ = fmt.Sscan(value, &r.State, &r.Cause, &r.Index, &r.Status, &r.Path)
		}
	}
	return r, r.State != ""
}

func decode(value string) string {
	text, err := base64.StdEncoding.DecodeString(value)
	if err != nil {
		return ""
	}
	return string(text)
}
