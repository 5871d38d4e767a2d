package ssh

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

func TestFailedShutdownIsBlamedOnTheRightProgram(t *testing.T) {
	c := &connection{config: Config{Credentials: Credentials{username: "ops", password: password}}}
	for name, tc := range map[string]struct {
		stderr, reason string
		delivered      bool
	}{
		"not in sudoers":        {"ops is not in the sudoers file.", infrav1.SudoFailedReason, false},
		"translated sudo":       {"sudo: Ein Passwort ist notwendig", infrav1.SudoFailedReason, false},
		"harmless sudo warning": {"sudo: unable to resolve host a\nOperation inhibited", infrav1.ShutdownFailedReason, false},
		"bus went first":        {"Failed to power off: Connection reset by peer", infrav1.ShutdownFailedReason, true},
		"flood with a secret":   {strings.Repeat(password+"\x1b[0m\xff\r\n", 5000), infrav1.ShutdownFailedReason, false},
	} {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(c.explainFailure("poweroff", outcome{progress: exited, status: 1, stderr: tc.stderr})).To(And(
				beFault(tc.reason, `^\PC{1,600}$`), HaveField("MaybeDelivered", tc.delivered)))
		})
	}
}
