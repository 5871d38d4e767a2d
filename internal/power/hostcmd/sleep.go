// Package hostcmd knows the commands that put a Linux host to sleep, and what
// they answer. ssh and the agent run them.
package hostcmd

import (
	"regexp"
	"strings"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// CannotSleepAdvice is the next step for a host that does not offer its sleep state.
const CannotSleepAdvice = "Enable that state in the host's firmware and systemd, where no sleep target may be masked, or set spec.sleepState to PowerOff."

// StatusNotFound is a shell's exit status for a program that is not installed.
const StatusNotFound = 127

var (
	// These are logind's refusals, which differ between versions of systemd.
	unsupported = regexp.MustCompile(`(?i)sleep verb|swap space|resume (device|config|from)|is masked|not been booted with systemd`)
	lostBus     = regexp.MustCompile(`Connection reset by peer|Connection timed out|disconnected from message bus|Transport endpoint is not connected`)
)

// Verb returns systemctl's word for a state, or false if there is none.
func Verb(state infrav1.SleepState) (string, bool) {
	switch state {
	case "", infrav1.SleepPowerOff:
		return "poweroff", true
	case infrav1.SleepSuspend:
		return "suspend", true
	case infrav1.SleepHibernate:
		return "hibernate", true
	}
	return "", false
}

// Unsupported reports whether systemctl said that the host cannot suspend or hibernate.
func Unsupported(said string) bool { return unsupported.MatchString(said) }

// AskWhetherItCan returns a script for sh that asks logind about a verb other than poweroff. With
// the verb's target masked, systemctl says no more than "Access denied".
func AskWhetherItCan(verb string) string {
	return callLogind + "Can" + strings.ToUpper(verb[:1]) + verb[1:]
}

// Cannot reports whether that was answered with no.
func Cannot(said string) bool {
	return strings.Contains(said, `s "no"`) || strings.Contains(said, `s "na"`)
}

// LostBus reports whether systemctl failed as it does when the shutdown is quicker than the reply.
func LostBus(said string) bool { return lostBus.MatchString(said) }

// Killed reports whether an exit status means death by SIGHUP, SIGKILL or
// SIGTERM, which is how a command ends as its host goes down.
func Killed(status int) bool { return status == 129 || status == 137 || status == 143 }
