package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli"
)

func cliReference() string {
	root := cli.NewCommand(genericiooptions.NewTestIOStreamsDiscard())
	root.InitDefaultVersionFlag()
	// Its default is under the home directory of whoever runs this.
	root.PersistentFlags().Lookup("cache-dir").DefValue = "~/.kube/cache"

	p := newPage(root.CommandPath(), "the commands' help")
	p.block(prose(root.Short) + ".\n[Install](install.md#the-kubectl-plugin) says how to get the plugin and its shell completion.")
	commands := commandsBelow(root)
	var rows [][]string
	for _, command := range commands {
		rows = append(rows, []string{link(code(command.Name()), command.CommandPath()), prose(command.Short)})
	}
	p.table([]string{"Command", "Job"}, rows)

	for _, command := range commands {
		p.block("## " + command.CommandPath())
		p.fence("text", command.UseLine())
		if len(command.Aliases) > 0 {
			p.block("Also called " + code(strings.Join(command.Aliases, "`, `")) + ".")
		}
		for paragraph := range strings.SplitSeq(strings.TrimSpace(command.Long), "\n\n") {
			// What is indented was aligned for a terminal.
			if strings.HasPrefix(paragraph, " ") || strings.Contains(paragraph, "\n ") {
				p.fence("text", paragraph)
			} else {
				p.block(prose(paragraph))
			}
		}
		p.fence("sh", strings.TrimSpace(strings.ReplaceAll("\n"+command.Example, "\n  ", "\n")))
		p.flags(command.NonInheritedFlags())
	}
	p.block("## Flags of every command")
	p.block("These are kubectl's, but for `--cluster`, which here names a Cluster of Cluster API. They go after `powerhost`.")
	p.flags(root.PersistentFlags())
	p.block("## Flags without a command")
	p.flags(root.LocalNonPersistentFlags())
	return p.String()
}

func commandsBelow(parent *cobra.Command) []*cobra.Command {
	var all []*cobra.Command
	for _, command := range parent.Commands() {
		if command.IsAvailableCommand() {
			all = append(append(all, command), commandsBelow(command)...)
		}
	}
	return all
}

func (p *page) flags(flags *pflag.FlagSet) {
	var rows [][]string
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden {
			return
		}
		argument, usage := pflag.UnquoteUsage(flag)
		name := strings.TrimSpace("--" + flag.Name + " " + argument)
		if flag.Shorthand != "" {
			name = "-" + flag.Shorthand + ", " + name
		}
		var fallback string
		if !slices.Contains([]string{"", "false", "0", "0s", "[]"}, flag.DefValue) {
			fallback = code(flag.DefValue)
		}
		rows = append(rows, []string{code(name), fallback, prose(usage)})
	})
	p.table([]string{"Flag", "Default", "Meaning"}, rows)
}
