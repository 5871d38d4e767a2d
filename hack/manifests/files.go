package main

import (
	"fmt"
	"os"
	"path/filepath"
)

// files holds contents by file name.
type files map[string][]byte

//nolint:gosec // Manifests are for everyone to read.
func writeFiles(dir string, contents files) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for name, content := range contents {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// replaceDir leaves no file of an earlier run.
func replaceDir(dir string, contents files) error {
	if err := os.RemoveAll(dir); err != nil { //nolint:gosec // Callers have checked that the version is no path.
		return err
	}
	if err := writeFiles(dir, contents); err != nil {
		return err
	}
	fmt.Println("Wrote", dir)
	return nil
}
