package main

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"

	coordinationinformers "k8s.io/client-go/informers/coordination/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/lab"
)

// manager is the built manager, as it is shipped.
type manager struct {
	*lab.Process
	diagnostics, profiler endpoint
	renewals              atomic.Int64
}

// usage is what the manager has used. The writes of leader election are not counted.
type usage struct {
	cpu    time.Duration
	writes float64
}

func startManager(ctx context.Context, l *lab.Lab) (m *manager, err error) {
	m = &manager{}
	if err := m.countRenewals(ctx, l); err != nil {
		return nil, err
	}
	args := []string{"--leader-elect", "--insecure-diagnostics"}
	for flag, served := range map[string]*endpoint{"--diagnostics-address": &m.diagnostics, "--profiler-address": &m.profiler} {
		address, err := l.ReserveAddress(ctx)
		if err != nil {
			return nil, err
		}
		args, *served = append(args, flag, address), endpoint{http.DefaultClient, "http://" + address}
	}
	m.Process, err = l.StartManager(ctx, lab.ManagerOptions{
		Args: args,
		// The lab has its programs collect garbage less often than Go does.
		Env: []string{"GOGC=100"},
	})
	return m, err
}

// during returns what the manager uses while run runs.
func (m *manager) during(ctx context.Context, profiles, name string, run func() error) (usage, error) {
	defer m.profiler.profile(ctx, profiles, name)()
	// A scrape is not part of the work.
	writesBefore, err := m.writes(ctx)
	if err != nil {
		return usage{}, err
	}
	before, err := m.Usage()
	if err != nil {
		return usage{}, err
	}
	if err := run(); err != nil {
		return usage{}, err
	}
	after, err := m.Usage()
	if err != nil {
		return usage{}, err
	}
	writes, err := m.writes(ctx)
	used := usage{cpu: after.CPU - before.CPU, writes: max(writes-writesBefore, 0)}
	progress("%s: %.1f s of processor, %.0f writes, peak %d MiB", name, used.cpu.Seconds(), used.writes, after.PeakMemory>>20)
	return used, err
}

// writes counts the requests that are no reads, refused ones too.
func (m *manager) writes(ctx context.Context) (total float64, err error) {
	samples, err := m.diagnostics.scrape(ctx, "rest_client_requests_total")
	for _, sample := range samples {
		if sample.Metric["method"] != http.MethodGet {
			total += float64(sample.Value)
		}
	}
	return total - float64(m.renewals.Load()), err
}

// countRenewals watches the lease of leader election.
func (m *manager) countRenewals(ctx context.Context, l *lab.Lab) error {
	clientset, err := kubernetes.NewForConfig(l.Config)
	if err != nil {
		return err
	}
	leases := coordinationinformers.NewLeaseInformer(clientset, "powerhost-system", 0, nil)
	_, err = leases.AddEventHandler(cache.ResourceEventHandlerFuncs{UpdateFunc: func(_, _ any) { m.renewals.Add(1) }})
	go leases.RunWithContext(ctx)
	return err
}
