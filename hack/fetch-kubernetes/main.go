// Command fetch-kubernetes caches the Kubernetes programs that the lab runs, unless they are at hand.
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
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func run() error {
	opts := kubebin.FetchOptions{Progress: os.Stderr}
	flag.StringVar(&opts.Micromamba, "micromamba", "", "the micromamba to install from conda-forge with, if it exists")
	flag.StringVar(&opts.URL, "url", "", "the base URL of the Kubernetes releases")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return kubebin.Fetch(ctx, opts)
}
