// Command docs writes the references docs/api.md and docs/cli.md.
package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
)

func main() {
	source := flag.String("source", ".", "the root of the source tree")
	flag.Parse()
	if err := run(*source); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func run(source string) error {
	crds, err := readCRDs(filepath.Join(source, "config", "crd", "bases"))
	if err != nil {
		return err
	}
	for name, text := range map[string]string{"api.md": apiReference(crds), "cli.md": cliReference()} {
		if err := os.WriteFile(filepath.Join(source, "docs", name), []byte(text), 0o644); err != nil { //nolint:gosec // Docs are for everyone to read.
			return err
		}
	}
	return nil
}
