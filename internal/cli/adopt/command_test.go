package adopt

import (
	"io"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
)

func TestFlagsThatWouldBeIgnoredOrMisreadAreRefused(t *testing.T) {
	// No cluster is reached even if a check is missing.
	t.Setenv("KUBECONFIG", t.TempDir())
	for args, want := range map[string]string{
		"a -l x=y":                        "either the names",
		"-l x=(":                          "--selector cannot be read",
		"--selector=":                     "--selector is empty",
		"--ssh-key=":                      "--ssh-key is empty",
		"--cluster My_Lab":                `--cluster "My_Lab" is not valid`,
		"--provider-namespace=":           "--provider-namespace is empty",
		"--provider-namespace a/b":        `--provider-namespace "a/b" is not valid`,
		"--pool-by a=b":                   "--pool-by",
		"--scaling auto":                  "Manual, Autoscaler, AllHosts, Policy",
		"--include-secret":                "needs --ssh-key",
		"--ssh-secret ssh --ssh-user ops": "needs --ssh-key",
		"--ssh-port 2222":                 "needs --ssh-key or --ssh-secret",
		"--inspect ssh":                   "needs --ssh-key or --ssh-secret",
		"--inspect=":                      "must be ssh or pod",
		"--ssh-key k --ssh-known-hosts x": "needs --inspect ssh",
		"--ssh-secret ssh --inspect ssh --agent-image x": "needs --inspect pod",
		"--timeout 0": "more than 0",
	} {
		command := NewCommand(plugin.NewEnv(genericiooptions.NewTestIOStreamsDiscard()))
		command.SetArgs(strings.Fields(args))
		command.SetOut(io.Discard)
		command.SetErr(io.Discard)
		NewWithT(t).Expect(command.Execute()).To(MatchError(ContainSubstring(want)), args)
	}
}
