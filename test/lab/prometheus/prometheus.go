// Package prometheus runs a real Prometheus for a test, and asks it questions.
package prometheus

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/onsi/gomega"
	"github.com/prometheus/client_golang/api"
	apiv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/lab"
)

const (
	// requireVariable, set to 1, makes a missing program a failure.
	requireVariable = "POWERHOST_REQUIRE_PROMETHEUS"
	// Interval is the time between two scrapes. The first comes about five seconds after the start.
	Interval = time.Second
	// readyTimeout allows for a small machine that is compiling at the same time.
	readyTimeout = 2 * time.Minute
)

var listening = regexp.MustCompile(`msg="Listening on".* address=(\S+)\s`)

// Options configure a Server.
type Options struct {
	// Listen is the address of its API. The default is a free port of 127.0.0.1.
	Listen string
	Scrape []ScrapeConfig
	// RuleFiles are absolute paths.
	RuleFiles []string
	// History is what it has stored already, in the OpenMetrics format.
	History string
}

// Server is a running Prometheus. Its methods may be called concurrently.
type Server struct {
	// URL is that of its API, such as http://127.0.0.1:9090.
	URL string

	api     apiv1.API
	started time.Time
	stop    func()
}

// Require skips the test unless prometheus and promtool are on PATH.
func Require(t testing.TB) {
	t.Helper()
	for _, program := range []string{"prometheus", "promtool"} {
		if _, err := exec.LookPath(program); err == nil {
			continue
		}
		message := fmt.Sprintf("%s needs %s. Install Debian's prometheus, or its like.", t.Name(), program)
		if os.Getenv(requireVariable) == "1" {
			t.Fatal(message)
		}
		t.Skip(message)
	}
}

// Start runs a Prometheus until the test ends, and returns when it answers queries.
// Without the program it skips the test.
func Start(t testing.TB, options Options) *Server {
	t.Helper()
	Require(t)
	g := gomega.NewWithT(t)
	dir := t.TempDir()
	// JSON is YAML.
	config, err := json.Marshal(configOf(options))
	g.Expect(err).NotTo(gomega.HaveOccurred())
	g.Expect(os.WriteFile(filepath.Join(dir, "prometheus.yml"), config, 0o600)).To(gomega.Succeed())
	log, err := os.Create(filepath.Join(dir, "log"))
	g.Expect(err).NotTo(gomega.HaveOccurred())
	defer log.Close()

	if options.History != "" {
		g.Expect(os.WriteFile(filepath.Join(dir, "history"), []byte(options.History), 0o600)).To(gomega.Succeed())
		fill := exec.CommandContext(t.Context(), "promtool", "tsdb", "create-blocks-from", "--max-block-duration=1000h", "openmetrics", "history", "data")
		fill.Dir = dir
		said, err := fill.CombinedOutput()
		g.Expect(err).NotTo(gomega.HaveOccurred(), "%s", said)
	}

	// The test's own context ends before its cleanups, which may still ask.
	running, kill := context.WithCancel(context.WithoutCancel(t.Context()))
	t.Cleanup(kill)
	cmd := exec.CommandContext(running, "prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data",
		"--web.listen-address="+cmp.Or(options.Listen, "127.0.0.1:0"))
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, []string{"GOGC=300"}, log, log
	wait, err := lab.StartChild(cmd)
	g.Expect(err).NotTo(gomega.HaveOccurred())
	exited := make(chan struct{})
	go func() {
		<-wait //nolint:errcheck // It is killed, or its log says why it ended.
		close(exited)
	}()
	s := &Server{started: time.Now(), stop: func() { kill(); <-exited }}
	t.Cleanup(s.Stop)

	g.Eventually(func() error {
		said, err := os.ReadFile(log.Name())
		select {
		case <-exited:
			return gomega.StopTrying("Prometheus ended before it was ready:\n" + string(said))
		default:
			return cmp.Or(err, s.connect(t.Context(), said))
		}
	}, readyTimeout, 100*time.Millisecond).Should(gomega.Succeed())
	return s
}

// connect finds the address in the log, since only Prometheus knows which port was free.
func (s *Server) connect(ctx context.Context, log []byte) error {
	address := listening.FindSubmatch(log)
	if address == nil {
		return fmt.Errorf("the log names no address yet:\n%s", log)
	}
	s.URL = "http://" + string(address[1])
	client, err := api.NewClient(api.Config{Address: s.URL, RoundTripper: direct})
	if err != nil {
		return err
	}
	s.api = apiv1.NewAPI(client)
	_, err = s.Query(ctx, "vector(1)")
	return err
}

// Stop kills Prometheus and waits until it is gone. It is safe to repeat.
func (s *Server) Stop() { s.stop() }

// Query evaluates an expression that gives a vector, now.
func (s *Server) Query(ctx context.Context, query string) (model.Vector, error) {
	value, _, err := s.api.Query(ctx, query, time.Now())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", query, err)
	}
	vector, ok := value.(model.Vector)
	if !ok {
		return nil, fmt.Errorf("%s gives a %s, not a vector", query, value.Type())
	}
	return vector, nil
}

// Value is Query for an expression that must give one sample.
func (s *Server) Value(ctx context.Context, query string) (float64, error) {
	vector, err := s.Query(ctx, query)
	if err != nil {
		return 0, err
	}
	if len(vector) != 1 {
		return 0, fmt.Errorf("%s gives %d samples, not one: %s", query, len(vector), vector)
	}
	return float64(vector[0].Value), nil
}
