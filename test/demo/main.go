// Command demo wakes six simulated hosts and puts them to sleep under the real Cluster API,
// first for a pod and then by hand. Run it with `make demo`.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

// exitInterrupted is what shells report for a program that Ctrl-C ended.
const exitInterrupted = 130

func main() {
	var o options
	flag.BoolVar(&o.keep, "keep", false, "stay up afterwards, until Ctrl-C")
	flag.StringVar(&o.picture, "picture", "", "write status.svg, a picture of kubectl powerhost status, to this folder")
	flag.StringVar(&o.trace, "trace", "", "with -picture, also write estimate.svg, of a replay of this CSV file")
	flag.Parse()

	// Ctrl-C also ends whatever reads our output, and a write to it must not cut the clean-up short.
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, os.Stdout, o)
	stop()

	switch {
	case errors.Is(err, errInterrupted):
		fmt.Fprintln(os.Stderr, err)
		os.Exit(exitInterrupted)
	case err != nil:
		fmt.Fprintln(os.Stderr, "The demo failed:", err)
		os.Exit(1)
	}
}
