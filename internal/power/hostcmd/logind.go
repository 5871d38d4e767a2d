package hostcmd

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

const callLogind = "busctl --timeout=10 call org.freedesktop.login1 /org/freedesktop/login1 org.freedesktop.login1.Manager "

// AskLogind is a script for sh that prints the inhibitor locks, and every session but its own. It needs no
// privilege. It is one line without single quotes, so that any login shell can pass it on.
const AskLogind = `export LC_ALL=C; ` +
	callLogind + `ListInhibitors && ` +
	`sessions=$(loginctl list-sessions --no-legend) && echo "$sessions" | while read -r id rest; do ` +
	`[ -z "$id" ] || [ "$id" = "$XDG_SESSION_ID" ] || { echo; loginctl show-session "$id" -p Id -p Name -p Class -p Type -p State -p IdleHint -p TTY -p RemoteHost; }; ` +
	`done && echo "logind has answered"`

// mostNamed keeps a condition short.
const mostNamed = 3

var (
	// noLogind is what a host says that has no system bus, or no logind on it.
	noLogind = regexp.MustCompile(`(?i)connect to .*bus.*: (no such file|host is down)|not been booted with systemd|` +
		`not provided by any \.service|(login1|logind)\.service (not found|is masked|failed to load properly)|not activatable|(unknown unit|unit is masked)`)
	lockList = regexp.MustCompile(`(?m)^a\(ssssuu\) \d+.*`)
	// busctl prints what, who, why and mode as C strings, and then the user and the process.
	lockEntry = regexp.MustCompile(`"([^"]*)" "((?:[^"\\]|\\.)*)" "((?:[^"\\]|\\.)*)" "([^"]*)" \d+ (\d+)`)
	property  = regexp.MustCompile(`(?m)^(\w+)=(.*?)\r?$`)
)

// InUse returns a veto if what AskLogind printed shows that the host is in use, or leaves that open.
// Up to systemd 256, systemctl itself ignores locks and logins when root runs it.
func InUse(status int, output string) *power.Fault {
	locks := lockList.FindString(output)
	if locks == "" && (status == StatusNotFound || noLogind.MatchString(output)) {
		return nil
	}
	users := append(blockingLocks(locks), activeLogins(output)...)
	if len(users) > mostNamed {
		users = append(users[:mostNamed], fmt.Sprintf("and %d more", len(users)-mostNamed))
	}
	switch {
	case len(users) > 0:
		return power.Vetof(infrav1.InUseReason, "The host is in use: %s. It sleeps when that ends.", strings.Join(users, "; "))
	case locks == "" || !strings.Contains(output, "logind has answered"):
		return power.Vetof(infrav1.ShutdownFailedReason, "The host stays awake, because its logind did not say whether it is in use (exit status %d: %s). "+
			"Check systemd-logind and the system bus there.", status, Quote(output))
	}
	return nil
}

// blockingLocks leaves out those that only delay, as the kubelet's does, and those on keys and idleness.
func blockingLocks(list string) []string {
	var found []string
	for _, lock := range lockEntry.FindAllStringSubmatch(list, -1) {
		what, who, why, mode, process := strings.Split(lock[1], ":"), lock[2], lock[3], lock[4], lock[5]
		if strings.HasPrefix(mode, "block") && (slices.Contains(what, "shutdown") || slices.Contains(what, "sleep")) {
			found = append(found, fmt.Sprintf("%q (process %s) holds an inhibitor lock for %q", unescape(who), process, unescape(why)))
		}
	}
	slices.Sort(found)
	return found
}

func unescape(text string) string {
	// Go's escapes are C's, but for this one.
	plain, err := strconv.Unquote(`"` + strings.NewReplacer(`\\`, `\\`, `\'`, `'`).Replace(text) + `"`)
	if err != nil {
		plain = text
	}
	return Quote(plain)
}

func activeLogins(output string) []string {
	var found []string
	for block := range strings.SplitSeq(output, "\n\n") {
		if s := parseSession(block); s.isActivePerson() {
			found = append(found, s.String())
		}
	}
	slices.Sort(found)
	return found
}

type session struct{ id, user, class, kind, state, idle, terminal, from string }

func parseSession(block string) session {
	var s session
	fields := map[string]*string{
		"Id": &s.id, "Name": &s.user, "Class": &s.class, "Type": &s.kind, "State": &s.state, "IdleHint": &s.idle, "TTY": &s.terminal, "RemoteHost": &s.from,
	}
	for _, line := range property.FindAllStringSubmatch(block, -1) {
		if field := fields[line[1]]; field != nil {
			*field = Quote(line[2])
		}
	}
	return s
}

// isActivePerson counts a login without a terminal too: with some versions of sshd, logind knows of none for any.
// A session that is closing has only what its user left running.
func (s session) isActivePerson() bool {
	return strings.HasPrefix(s.class, "user") && s.kind != "unspecified" && s.state != "closing" && s.idle != "yes"
}

func (s session) String() string {
	text := s.user + " is logged in"
	if s.terminal != "" {
		text += " on " + s.terminal
	}
	if s.from != "" {
		text += " from " + s.from
	}
	return text + " (session " + s.id + ")"
}
