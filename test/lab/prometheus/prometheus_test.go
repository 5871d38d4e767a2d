package prometheus

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestServerScrapesItsTargetsUntilItIsStopped(t *testing.T) {
	g := NewWithT(t)
	target := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		fmt.Fprintln(w, "jobs_waiting 7")
	}))
	defer target.Close()
	s := Start(t, Options{Scrape: []ScrapeConfig{{JobName: "queue", StaticConfigs: []StaticConfig{{Targets: []string{target.Listener.Addr().String()}}}}}})

	g.Eventually(s.Value, time.Minute, Interval).WithArguments(t.Context(), `jobs_waiting{job="queue"}`).Should(Equal(7.0))
	g.Expect(s.Value(t.Context(), "nothing")).Error().To(MatchError(ContainSubstring("0 samples")))

	s.Stop()
	g.Expect(s.Query(t.Context(), "jobs_waiting")).Error().To(MatchError(ContainSubstring("connect")))
}
