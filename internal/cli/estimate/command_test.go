package estimate

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
)

// execute runs the command with a kubeconfig that fails whatever reads it.
func execute(t *testing.T, stdin string, args ...string) (string, error) {
	t.Helper()
	var stdout, stderr strings.Builder
	env := plugin.NewEnv(genericiooptions.IOStreams{In: strings.NewReader(stdin), Out: &stdout, ErrOut: &stderr})
	command := NewCommand(env)
	env.Flags.AddFlags(command.Flags())
	command.SilenceErrors, command.SilenceUsage = true, true
	command.SetArgs(append([]string{"--kubeconfig", filepath.Join("testdata", "absent")}, args...))
	err := command.ExecuteContext(t.Context())
	NewWithT(t).Expect(stderr.String()).NotTo(ContainSubstring("\r"), "progress is for a terminal")
	return stdout.String(), err
}

func estimated(t *testing.T, stdin string, args ...string) (e Estimate) {
	t.Helper()
	text, err := execute(t, stdin, append(args, "-o", "json")...)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	NewWithT(t).Expect(json.Unmarshal([]byte(text), &e)).To(Succeed())
	return e
}

func TestABadFlagIsRefusedByName(t *testing.T) {
	for args, says := range map[string]string{
		"--price -1":                      "--price must be",
		"--price NaN":                     "--price must be",
		"--idle-watts 0":                  "--idle-watts must be",
		"--idle-watts 5 --asleep-watts 6": "--asleep-watts must be",
		"--trace -":                       "--trace needs --hosts",
		"--hosts 3":                       "--hosts needs --trace",
		"--since 3d":                      "need --prometheus",
		"--prometheus=":                   "is empty",
		"--prometheus localhost:9090":     "must be a URL",
		"--prometheus http://127.0.0.1 --since 9y":   "--since must be",
		"--prometheus http://127.0.0.1 --match a}=b": "not the name of a label",
	} {
		NewWithT(t).Expect(execute(t, "", strings.Fields(args)...)).Error().To(MatchError(ContainSubstring(says)), args)
	}
}
