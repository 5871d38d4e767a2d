// Command docs writes the CLI reference, docs/cli.md. The API reference comes from crd-ref-docs, with the settings under api.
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
	if err := os.WriteFile(filepath.Join(*source, "docs", "cli.md"), []byte(cliReference()), 0o644); err != nil { //nolint:gosec // Docs are for everyone to read.
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}
