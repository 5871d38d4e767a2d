//go:build e2e

// Command fetch-kubelet caches the kubelet and kubeadm beside the other Kubernetes programs, unless they are at hand.
// It links all of them into a directory, for make to find.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/lab/kubebin"
)

func main() {
	opts := kubebin.FetchOptions{Progress: os.Stderr, Extra: []kubebin.Program{kubebin.Kubelet, kubebin.Kubeadm}}
	flag.StringVar(&opts.Micromamba, "micromamba", "", "the micromamba to install from conda-forge with, if it exists")
	flag.StringVar(&opts.URL, "url", "", "the base URL of the Kubernetes releases")
	links := flag.String("links", "", "the directory to link the programs into")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := kubebin.Fetch(ctx, opts)
	stop()
	if err == nil {
		err = link(*links, opts.Extra)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func link(dir string, extra []kubebin.Program) error {
	paths, err := kubebin.Find(extra...)
	if err != nil {
		return err
	}
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return err
	}
	for program, path := range paths {
		if err := os.Symlink(path, filepath.Join(dir, string(program))); err != nil {
			return err
		}
	}
	return nil
}
