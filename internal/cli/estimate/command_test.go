package estimate

import (
	"encoding/json"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin/plugintest"
)

func execute(t *testing.T, stdin string, args ...string) (string, error) {
	t.Helper()
	stdout, stderr, err := plugintest.Execute(t, NewCommand, stdin, args...)
	NewWithT(t).Expect(stderr).NotTo(ContainSubstring("\r"), "progress is for a terminal")
	return stdout, err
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
