package plugin

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"
)

// Format is a value of --output.
type Format string

// The formats. A command offers those that make sense for it.
const (
	Text Format = "text"
	Wide Format = "wide"
	CSV  Format = "csv"
	JSON Format = "json"
	YAML Format = "yaml"
)

// Output is the flag --output.
type Output struct {
	Format  Format
	offered []string
}

// AddOutputFlag gives a command --output. The first format is the default.
func AddOutputFlag(command *cobra.Command, formats ...Format) *Output {
	output := &Output{Format: formats[0]}
	for _, format := range formats {
		output.offered = append(output.offered, string(format))
	}
	command.Flags().VarP(output, "output", "o", "The format: "+strings.Join(output.offered, ", ")+".")
	cobra.CheckErr(command.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(output.offered, cobra.ShellCompDirectiveNoFileComp)))
	return output
}

func (o *Output) String() string { return string(o.Format) }

// Type implements pflag.Value.
func (*Output) Type() string { return "format" }

// Set implements pflag.Value.
func (o *Output) Set(value string) error {
	if !slices.Contains(o.offered, value) {
		return fmt.Errorf("must be one of %s", strings.Join(o.offered, ", "))
	}
	o.Format = Format(value)
	return nil
}

// Structured reports whether the format is for programs.
func (f Format) Structured() bool { return f == JSON || f == YAML }

// Encode writes a value as YAML if that is the format, and otherwise as JSON.
func Encode[T any](out io.Writer, format Format, value T) error {
	if format != YAML {
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "    ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(value)
	}
	text, err := yaml.Marshal(value)
	if err == nil {
		_, err = out.Write(text)
	}
	return err
}
