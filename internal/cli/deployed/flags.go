package deployed

import (
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
)

// NewFlagSet returns flags that are read as Kubernetes programs read theirs, passing over any that are not declared.
func NewFlagSet() *pflag.FlagSet {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.SetOutput(io.Discard)
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(strings.ReplaceAll(name, "_", "-"))
	})
	return flags
}

// ParseFlags reads a container's command line, and fails if the Deployment does not hold all that matters of it.
func ParseFlags(flags *pflag.FlagSet, container corev1.Container) error {
	args := slices.Concat(container.Command, container.Args)
	if len(args) > 0 && slices.Contains([]string{"sh", "bash", "ash"}, path.Base(args[0])) {
		return errors.New("a shell starts it")
	}
	for _, variable := range container.Env {
		for i := range args {
			if variable.ValueFrom == nil {
				args[i] = strings.ReplaceAll(args[i], "$("+variable.Name+")", variable.Value)
			}
		}
	}
	return flags.ParseAll(args, func(flag *pflag.Flag, value string) error {
		if strings.Contains(value, "$(") {
			return errors.New("--" + flag.Name + " comes from a variable that the Deployment does not hold")
		}
		return flags.Set(flag.Name, value)
	})
}
