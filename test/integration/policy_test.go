package integration

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/utils/ptr"
)

// serveLoad stands in for Prometheus, with a value for each of the site's hosts. With none it is down.
func (s *site) serveLoad() (address string, set func(values ...float64)) {
	var answer atomic.Pointer[string]
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		series := ptr.Deref(answer.Load(), "")
		if series == "" {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"status":"success","data":{"resultType":"vector","result":[%s]}}`, series)
	}))
	s.atEnd(server.Close)
	return server.URL, func(values ...float64) {
		var series []string
		for i, value := range values {
			series = append(series, fmt.Sprintf(`{"metric":{"node":%q},"value":[%d,"%g"]}`, s.allHosts()[i].Name(), time.Now().Unix(), value))
		}
		answer.Store(new(strings.Join(series, ",")))
	}
}
