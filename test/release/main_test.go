// Package release tests what people install, with the programs that they install it with.
// Run it with make test-release.
package release

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/onsi/gomega"
)

const (
	defaultVersion = "v0.1.0"
	defaultImage   = "ghcr.io/powerhost-dev/cluster-api-provider-powerhost"
	// A second release, to upgrade to.
	nextVersion = "v0.1.1"
	nextImage   = "registry.example.com:5000/mirror/powerhost"
)

var (
	checkout string
	// repository is a local clusterctl repository with both releases.
	repository string
)

func TestMain(m *testing.M) {
	gomega.SetDefaultEventuallyTimeout(2 * time.Minute)
	gomega.SetDefaultEventuallyPollingInterval(250 * time.Millisecond)
	if err := withReleases(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func withReleases(m *testing.M) (err error) {
	if checkout, err = filepath.Abs("../.."); err != nil {
		return err
	}
	if repository, err = os.MkdirTemp("", "powerhost-release-"); err != nil {
		return err
	}
	defer os.RemoveAll(repository)

	ctx := context.Background()
	if _, err := runMake(ctx, "release", "OUT="+repository); err != nil {
		return err
	}
	if _, err := runMake(ctx, "release", "OUT="+repository, "VERSION="+nextVersion, "IMAGE="+nextImage); err != nil {
		return err
	}
	m.Run()
	return nil
}

func releaseDir(root string) string {
	return filepath.Join(root, "infrastructure-powerhost", defaultVersion)
}

func releaseFile(name string) string {
	return filepath.Join(releaseDir(repository), name)
}
