//go:build e2e

// Command idle does nothing until it is told to stop. It is the pause container and the workload of the lab's pods.
package main

import (
	"os"
	"os/signal"
	"syscall"
)

func main() {
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT)
	<-stop
}
