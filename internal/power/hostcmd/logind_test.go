package hostcmd

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

func lock(what, mode string) string {
	return fmt.Sprintf(` %q "restic" "Backup" %q 0 42`, what, mode)
}

func login(class, kind, state, idle string) string {
	return fmt.Sprintf("\nId=7\nName=alice\nTTY=pts/0\nRemoteHost=192.0.2.9\nType=%s\nClass=%s\nState=%s\nIdleHint=%s\n", kind, class, state, idle)
}

func answer(locks, sessions string) string {
	return "Welcome!\na(ssssuu) 1" + locks + "\n" + sessions + "logind has answered\n"
}

func TestOnlyBlockingLocksAndActivePeopleKeepAHostOn(t *testing.T) {
	const locked, loggedIn = `"restic" (process 42) holds an inhibitor lock for "Backup"`, "alice is logged in on pts/0 from 192.0.2.9 (session 7)"
	for name, test := range map[string]struct{ output, want string }{
		"nothing":                {answer("", ""), ""},
		"a lock on shutdown":     {answer(lock("shutdown", "block"), ""), locked},
		"a lock on sleep":        {answer(lock("idle:sleep", "block"), ""), locked},
		"a weak lock":            {answer(lock("shutdown", "block-weak"), ""), locked},
		"the kubelet's":          {answer(lock("shutdown", "delay"), ""), ""},
		"a desktop's":            {answer(lock("handle-power-key:handle-suspend-key:idle", "block"), ""), ""},
		"the second of two":      {answer(lock("sleep", "delay")+lock("sleep", "block"), ""), locked},
		"a shell":                {answer("", login("user", "tty", "active", "no")), loggedIn},
		"root on a new systemd":  {answer("", login("user-early", "tty", "online", "no")), loggedIn},
		"a desktop":              {answer("", login("user", "wayland", "active", "no")), loggedIn},
		"an idle person":         {answer("", login("user", "tty", "active", "yes")), ""},
		"what was left running":  {answer("", login("user", "tty", "closing", "no")), ""},
		"cron":                   {answer("", login("background", "unspecified", "active", "no")), ""},
		"a service's runuser":    {answer("", login("user", "unspecified", "active", "no")), ""},
		"a login screen":         {answer("", login("greeter", "x11", "active", "no")), ""},
		"an idle and a busy one": {answer("", login("user", "tty", "active", "no")+login("user", "tty", "active", "yes")), loggedIn},
		"a crowd":                {answer(strings.Repeat(lock("sleep", "block"), 500), ""), strings.Repeat(locked+"; ", 3) + "and 497 more"},
		"quotes and accents": {
			answer(` "shutdown" "a\" \"b" "Zo\303\253\'s\n\\" "block" 0 42`, ""), `"a\" \"b" (process 42) holds an inhibitor lock for "Zoë's \\"`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			g, veto := NewWithT(t), InUse(0, test.output)
			if test.want == "" {
				g.Expect(veto).NotTo(HaveOccurred())
				return
			}
			g.Expect(veto).To(And(HaveField("Veto", true), HaveField("Reason", infrav1.InUseReason),
				HaveField("Message", "The host is in use: "+test.want+". It sleeps when that ends.")))
		})
	}
}

func TestHostWithoutLogindSleepsAndOneWhoseLogindFailsDoesNot(t *testing.T) {
	g := NewWithT(t)
	g.Expect(InUse(127, "sh: 1: busctl: not found")).To(Succeed())
	for _, said := range []string{
		"Failed to connect to bus: No such file or directory",
		"Failed to connect to system scope bus via local transport: No such file or directory",
		"Call failed: The name org.freedesktop.login1 was not provided by any .service files",
		"Call failed: Unit dbus-org.freedesktop.login1.service not found.",
		"Call failed: Unit dbus-org.freedesktop.login1.service failed to load properly, please adjust/correct and reload service manager: File exists",
		"Call failed: Unit systemd-logind.service is masked.",
		"Call failed: The name is not activatable",
	} {
		g.Expect(InUse(1, said)).To(Succeed(), said)
	}
	for _, said := range []string{"Call failed: Connection timed out", "Call failed: Access denied", "a(ssssuu) 0\nFailed to list sessions: Connection timed out", ""} {
		g.Expect(InUse(1, said)).To(And(HaveField("Veto", true), HaveField("Reason", infrav1.ShutdownFailedReason)), said)
	}
}
