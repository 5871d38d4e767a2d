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

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// endpoint is where a program serves its metrics or profiles.
type endpoint struct {
	client *http.Client
	url    string
}

func (e endpoint) get(ctx context.Context, path string, read func(io.Reader) error) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, e.url+path, http.NoBody)
	if err != nil {
		return err
	}
	response, err := e.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", request.URL, response.Status)
	}
	return read(response.Body)
}

// scrape returns the samples of one metric.
func (e endpoint) scrape(ctx context.Context, metric string) (samples model.Vector, err error) {
	err = e.get(ctx, "/metrics", func(body io.Reader) error {
		parser := expfmt.NewTextParser(model.UTF8Validation)
		families, err := parser.TextToMetricFamilies(body)
		if err != nil {
			return err
		}
		if families[metric] == nil {
			return fmt.Errorf("%s has no metric %s", e.url, metric)
		}
		samples, err = expfmt.ExtractSamples(&expfmt.DecodeOptions{}, families[metric])
		return err
	})
	return samples, err
}

// profile writes processor profiles of five seconds each until it is stopped, and then one of the heap.
func (e endpoint) profile(ctx context.Context, folder, name string) (stop func()) {
	if folder == "" {
		return func() {}
	}
	save := func(path, file string) error {
		return e.get(ctx, "/debug/pprof/"+path, func(body io.Reader) error {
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
