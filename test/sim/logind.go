package sim

import (
	"fmt"
	"strings"
)

// These are answers of systemd 252.
const (
	// The kubelet's own lock only delays.
	kubeletsLock = ` "shutdown" "kubelet" "Kubelet needs time to handle node shutdown" "delay" 0 512`
	backupsLock  = ` "shutdown" "backup" "Backup is running" "block" 0 4242`
	loginSession = "\nId=7\nName=alice\nTTY=pts/0\nRemoteHost=192.0.2.99\nType=tty\nClass=user\nState=active\nIdleHint=no\n"
)

const logindCall = "busctl --timeout=10 call org.freedesktop.login1 /org/freedesktop/login1 org.freedesktop.login1.Manager "

// askLogind answers the questions to logind. It needs h.mu to be held.
func (h *Host) askLogind(command string) (r result, known bool) {
	switch {
	case !strings.Contains(command, logindCall):
		return result{}, false
	case h.faults.NoSystemctl:
		return failure(127, "sh: 1: busctl: not found"), true
	case strings.HasPrefix(command, logindCall+"Can") && (h.faults.CannotSuspend || h.faults.SleepMasked):
		return result{stdout: "s \"no\"\n"}, true
	case strings.HasPrefix(command, logindCall+"Can"):
		return result{stdout: "s \"yes\"\n"}, true
	}
	locks, sessions := []string{kubeletsLock}, ""
	if h.faults.Inhibited {
		locks = append(locks, backupsLock)
	}
	if h.faults.LoggedIn {
		sessions = loginSession
	}
	return result{stdout: fmt.Sprintf("a(ssssuu) %d%s\n%slogind has answered\n", len(locks), strings.Join(locks, ""), sessions)}, true
}
