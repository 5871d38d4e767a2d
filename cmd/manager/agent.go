package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	corev1 "k8s.io/api/core/v1"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/agent"
)

// runAgentIfAsked does not return if the program was started as the agent, which
// knows neither the manager's flags nor a cluster.
func runAgentIfAsked() {
	if len(os.Args) < 2 || os.Args[1] != agent.Subcommand {
		return
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	result := agent.Run(ctx, agent.ThisHost(), os.Args[2:], os.Getenv(agent.SecureOnVariable))
	message := result.Encode()
	fmt.Println(string(message))
	// Only a kubelet makes this file.
	if log, err := os.OpenFile(corev1.TerminationMessagePathDefault, os.O_WRONLY|os.O_TRUNC, 0); err == nil {
		_, _ = log.Write(message)
		_ = log.Close()
	}
	stop()
	if result.Fault() != nil {
		os.Exit(1)
	}
	os.Exit(0)
}
