// Command manifests derives what people install from config/ and templates/.
//
//	manifests release -version v0.1.0 -image example.com/manager -output out
//	manifests plugin -version v0.1.0 -project https://github.com/owner/name -output out linux-amd64
//	manifests chart
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) == 0 {
		return errors.New("name a command: release, plugin or chart")
	}
	flags := flag.NewFlagSet(args[0], flag.ExitOnError)
	source := flags.String("source", ".", "the root of the source tree")
	switch args[0] {
	case "release":
		var r release
		flags.StringVar(&r.version, "version", "", "the version, such as v0.1.0")
		flags.StringVar(&r.image, "image", "", "the manager's image, without a tag")
		output := flags.String("output", "out", "the root of the clusterctl repository")
		if err := flags.Parse(args[1:]); err != nil {
			return err
		}
		r.source = *source
		return r.write(*output)
	case "plugin":
		var p pluginRelease
		flags.StringVar(&p.version, "version", "", "the version, such as v0.1.0")
		flags.StringVar(&p.project, "project", "", "the URL of the repository on GitHub")
		output := flags.String("output", "out", "holds <os>-<arch>/kubectl-powerhost, and gets plugin/<version>")
		if err := flags.Parse(args[1:]); err != nil {
			return err
		}
		p.source, p.platforms = *source, flags.Args()
		return p.write(*output)
	case "chart":
		if err := flags.Parse(args[1:]); err != nil {
			return err
		}
		return writeChart(*source)
	default:
		return fmt.Errorf("unknown command %q: want release, plugin or chart", args[0])
	}
}
