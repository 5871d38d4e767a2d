//go:build e2e

// Command fetch-kubelet caches the kubelet beside the other Kubernetes programs, unless it is at hand.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/lab/kubebin"
)

func main() {
	opts := kubebin.FetchOptions{Progress: os.Stderr, Extra: []kubebin.Program{kubebin.Kubelet}}
	flag.StringVar(&opts.Micromamba, "micromamba", "", "the micromamba to install from conda-forge with, if it exists")
	flag.StringVar(&opts.URL, "url", "", "the base URL of the Kubernetes releases")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := kubebin.Fetch(ctx, opts)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}
