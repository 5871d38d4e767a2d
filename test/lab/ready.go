package lab

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"k8s.io/client-go/rest"
)

const (
	// readyTimeout allows for a small machine that is compiling at the same time.
	readyTimeout = 3 * time.Minute
	probeTimeout = 10 * time.Second
	pollInterval = 100 * time.Millisecond
)

// probe returns nil once something is ready, and otherwise what is lacking.
type probe func(context.Context) error

// run starts a program and waits until it is ready. One that never is gets killed.
func (l *Lab) run(ctx context.Context, c command, probes ...probe) (*Process, error) {
	p, err := l.startProcess(c)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		select {
		case <-p.exited:
			cancel(fmt.Errorf("%s ended before it was ready: %s", p.name, p.cmd.ProcessState))
		case <-ctx.Done():
		}
	}()
	for _, ready := range probes {
		if err := await(ctx, ready); err != nil {
			p.Kill()
			return nil, p.explain(err)
		}
	}
	return p, nil
}

func await(ctx context.Context, ready probe) error {
	ctx, cancel := context.WithTimeoutCause(ctx, readyTimeout, fmt.Errorf("not ready after %s", readyTimeout))
	defer cancel()
	for {
		attempt, cancelAttempt := context.WithTimeout(ctx, probeTimeout)
		err := ready(attempt)
		cancelAttempt()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w (%w)", context.Cause(ctx), err)
		case <-time.After(pollInterval):
		}
	}
}

// answers probes for a 200 from a server of the lab.
func (l *Lab) answers(url string) probe {
	return func(ctx context.Context) error {
		client, err := rest.HTTPClientFor(rest.AnonymousClientConfig(l.Config))
		if err != nil {
			return err
		}
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
		if err != nil {
			return err
		}
		request.Close = true
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("%s: %s", url, response.Status)
		}
		return nil
	}
}
