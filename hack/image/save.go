package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// save writes an image in the format of docker save, and leaves no partial file behind.
func save(file string, tag name.Tag, image v1.Image) error {
	partial := fmt.Sprintf("%s.%d.partial", file, os.Getpid())
	if err := tarball.WriteToFile(partial, tag, image); err != nil {
		return errors.Join(fmt.Errorf("writing %s: %w", file, err), os.RemoveAll(partial))
	}
	return os.Rename(partial, file)
}
