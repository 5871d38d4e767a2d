package prometheus

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestServerScrapesAndFindsTheEmptyPanelsOfADashboard(t *testing.T) {
	g := NewWithT(t)
	target := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		fmt.Fprintln(w, "jobs_waiting 7")
	}))
	defer target.Close()
	s := Start(t, Options{Scrape: []ScrapeConfig{{JobName: "a.queue", StaticConfigs: []StaticConfig{{Targets: []string{target.Listener.Addr().String()}}}}}})

	g.Eventually(s.Value, time.Minute, Interval).WithArguments(t.Context(), `jobs_waiting{job="a.queue"}`).Should(Equal(7.0))
	g.Expect(s.Value(t.Context(), "nothing")).Error().To(MatchError(ContainSubstring("0 samples")))

	check := func(variable, query string) error {
		path := filepath.Join(t.TempDir(), "dashboard.json")
		g.Expect(os.WriteFile(path, fmt.Appendf(nil, `{
			"templating": {"list": [{"name": "job", "type": "query", "query": %q, "allValue": ".*"}]},
			"panels": [{"title": "Jobs", "targets": [{"expr": %q, "instant": true}]}]}`, variable, query), 0o600)).To(Succeed())
		return s.CheckDashboard(t.Context(), path)
	}
	const jobs = "label_values(jobs_waiting, job)"
	g.Expect(check(jobs, `max_over_time(jobs_waiting{job=~"$job"}[$__range])`)).To(Succeed())
	g.Expect(check(jobs, `jobs_waiting{job="$job"}`)).To(MatchError(MatchRegexp(`panel "Jobs".* gives no data`)))
	g.Expect(check(jobs, `jobs_waiting * 0 / 0`)).To(MatchError(ContainSubstring("gives no data")))
	g.Expect(check(jobs, `sum(`)).To(MatchError(ContainSubstring("parse error")))
	g.Expect(check("label_values(jobs_waiting, team)", "jobs_waiting")).To(MatchError(MatchRegexp("variable job.* gives no data")))

	s.Stop()
	g.Expect(s.Query(t.Context(), "jobs_waiting")).Error().To(MatchError(ContainSubstring("connect")))
}
