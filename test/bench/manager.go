package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	coordinationinformers "k8s.io/client-go/informers/coordination/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/lab"
)

// manager is the built manager, as it is shipped.
type manager struct {
	*lab.Process
	diagnostics, profiler string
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
	for _, address := range []*string{&m.diagnostics, &m.profiler} {
		if *address, err = l.ReserveAddress(ctx); err != nil {
			return nil, err
		}
	}
	m.Process, err = l.StartManager(ctx, lab.ManagerOptions{
		Args: []string{"--leader-elect", "--insecure-diagnostics", "--diagnostics-address=" + m.diagnostics, "--profiler-address=" + m.profiler},
		// The lab has its programs collect garbage less often than Go does.
		Env: []string{"GOGC=100"},
	})
	return m, err
}

// during returns what the manager uses while run runs.
func (m *manager) during(ctx context.Context, profiles, name string, run func() error) (usage, error) {
	defer m.profile(ctx, profiles, name)()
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
	err = get(ctx, "http://"+m.diagnostics+"/metrics", func(body io.Reader) error {
		parser := expfmt.NewTextParser(model.UTF8Validation)
		families, err := parser.TextToMetricFamilies(body)
		if err != nil {
			return err
		}
		samples, err := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, families["rest_client_requests_total"])
		for _, sample := range samples {
			if sample.Metric["method"] != http.MethodGet {
				total += float64(sample.Value)
			}
		}
		return err
	})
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

func get(ctx context.Context, url string, read func(io.Reader) error) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", url, response.Status)
	}
	return read(response.Body)
}

// profile writes processor profiles of five seconds each until it is stopped, and then one of the heap.
func (m *manager) profile(ctx context.Context, folder, name string) (stop func()) {
	if folder == "" {
		return func() {}
	}
	save := func(path, file string) error {
		return get(ctx, "http://"+m.profiler+"/debug/pprof/"+path, func(body io.Reader) error {
			data, err := io.ReadAll(body)
			return errors.Join(err, os.MkdirAll(folder, 0o750), os.WriteFile(filepath.Join(folder, file), data, 0o600))
		})
	}
	running, cancel := context.WithCancel(ctx)
	var group sync.WaitGroup
	group.Go(func() {
		var err error
		for i := 0; running.Err() == nil && err == nil; i++ {
			err = save("profile?seconds=5", fmt.Sprintf("%s-cpu-%03d.pprof", name, i))
		}
		if err := errors.Join(err, save("heap", name+"-heap.pprof")); err != nil {
			progress("profiling %s: %v", name, err)
		}
	})
	return func() {
		cancel()
		group.Wait()
	}
}
