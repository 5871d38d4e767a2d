// Command bench measures the provider on simulated hosts, under the real API
// server and Cluster API, against a baseline provider that does nothing.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
)

// settings are the sizes of a run.
type settings struct {
	rounds, runs, burst, small, large, hanging int
	settle, rest                               time.Duration
	profiles                                   string
}

func main() {
	var s settings
	stages := flag.String("stages", "single,burst,hanging,fleet,planner", "The stages to run.")
	flag.IntVar(&s.rounds, "rounds", 20, "Power cycles of each kind of host in the stage single, and pods in the stage planner.")
	flag.IntVar(&s.runs, "runs", 5, "How often the stage burst scales up and down.")
	flag.IntVar(&s.burst, "burst", 200, "Hosts in the stage burst.")
	flag.IntVar(&s.hanging, "hanging", 50, "Hosts in the stage hanging.")
	flag.IntVar(&s.small, "small", 100, "Hosts of the small fleet.")
	flag.IntVar(&s.large, "large", 1000, "Hosts of the large fleet.")
	flag.DurationVar(&s.settle, "settle", 2*time.Minute, "How long the large fleet is left to come to rest.")
	flag.DurationVar(&s.rest, "rest", 10*time.Minute, "How long it is then watched.")
	flag.StringVar(&s.profiles, "profiles", "", "Write profiles of the manager, and in the stage burst of the API server, into this folder. That costs both a little time.")
	flag.Parse()
	ctrl.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, s, strings.Split(*stages, ","))
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, s settings, names []string) error {
	stages := map[string]func(context.Context, settings, *report) error{"single": single, "burst": burst, "hanging": hanging, "fleet": fleets, "planner": plans}
	if i := slices.IndexFunc(names, func(name string) bool { return stages[name] == nil }); i >= 0 {
		return fmt.Errorf("there is no stage %q; there are single, burst, hanging, fleet and planner", names[i])
	}
	var r report
	defer r.print(os.Stdout)
	for _, name := range names {
		progress("stage %s", name)
		if err := stages[name](ctx, s, &r); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func progress(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "%s %s\n", time.Now().Format(time.TimeOnly), fmt.Sprintf(format, args...))
}
