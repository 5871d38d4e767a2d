package simulation

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

// StartManager starts a process with empty caches, unless one runs.
func (s *Site) StartManager() {
	if s.ManagerRuns() {
		return
	}
	options, registry := s.ManagerOptions, prometheus.NewRegistry()
	s.Metrics = registry
	s.watcher.managerStarts()
	s.process = s.Manager.Start(func(ctx context.Context, p *kube.Process) (context.Context, error) {
		options.Controller = p.ControllerOptions()
		options.Controller.MaxConcurrentReconciles = cmp.Or(s.Concurrency, options.Controller.MaxConcurrentReconciles)
		return power.WithSpawner(ctx, p.Go), controllers.Setup(ctx, p.Manager(), controllers.Connections{
			Clusters: p.Clusters(), Drivers: s.Fleet.Drivers(p), ReadUPS: s.readUPS, Metrics: registry,
			WrapTransport: func(http.RoundTripper) http.RoundTripper { return p.Transport(s.Manager.Workload) },
		}, options)
	})
}

// ManagerRuns reports whether it has been started and not killed since.
func (s *Site) ManagerRuns() bool { return s.process != nil && !s.process.Dead() }

// KillManager kills it now, if it runs.
func (s *Site) KillManager() {
	if s.process != nil {
		s.process.Kill()
	}
}

// KillManagerAtWrite kills it in its nth next write to an API server, or call that can change a host.
func (s *Site) KillManagerAtWrite(n int, moment kube.Moment) { s.process.KillAtWrite(n, moment) }

// RestartManager kills it and starts it again.
func (s *Site) RestartManager() {
	s.KillManager()
	s.StartManager()
}

// CutOff keeps the manager and Cluster API from the workload cluster, whose kubelets carry on.
// To cut off the manager alone, from either cluster, use the links of Manager.
func (s *Site) CutOff() {
	s.Manager.Workload.Cut()
	s.ClusterAPI.SetWorkloadDown(true)
}

// Reconnect undoes CutOff.
func (s *Site) Reconnect() {
	s.Manager.Workload.Restore()
	s.ClusterAPI.SetWorkloadDown(false)
}

// EventsOf returns the provider's Events about an object, oldest first.
func (s *Site) EventsOf(name string) []kube.Event {
	return slices.DeleteFunc(s.Manager.Events(), func(event kube.Event) bool { return event.Name != name })
}

// Events returns their reasons.
func (s *Site) Events(name string) []string {
	var reasons []string
	for _, event := range s.EventsOf(name) {
		reasons = append(reasons, event.Reason)
	}
	return reasons
}

// EventTime returns when the first Event with this reason was recorded.
func (s *Site) EventTime(name, reason string) time.Time {
	s.T.Helper()
	i := slices.Index(s.Events(name), reason)
	if i < 0 {
		s.T.Fatalf("%s has no Event %s.", name, reason)
	}
	return s.EventsOf(name)[i].Time
}
