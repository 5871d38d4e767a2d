package http

import (
	"net/http"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

func TestAStateIsReadByItsPathAndValues(t *testing.T) {
	const nested = `{"data":{"status":"Running"}}`
	for _, c := range []struct {
		body, path string
		on, off    []string
		want       power.State
	}{
		{body: nested, path: ".data.status", want: power.On},
		{body: nested, path: "data.status", want: power.On},
		{body: nested, path: "$.data.status", want: power.On},
		{body: nested, path: "{.data.status}", want: power.On},
		{body: nested, path: " { $.data['status'] } ", want: power.On},
		{body: nested, path: "..status", want: power.On},
		{body: `{"POWER":"OFF"}`, path: "['POWER','POWER1']", want: power.Off},
		{body: `{"POWER1":"ON"}`, path: ".['POWER', 'POWER1']", want: power.On},
		{body: `[{"id":1,"on":true},{"id":2,"on":false}]`, path: "[?(@.id==2)].on", want: power.Off},
		{body: `{"a":1.0}`, path: ".a", want: power.On},
		{body: `"stopped"`, path: "$", want: power.Off},
		{body: " CHANGING\r\n", want: power.Changing},
		{body: "0", on: []string{"0"}, want: power.On},
		{body: "Halted", off: []string{"HALTED"}, want: power.Off},
		// The rest is unreadable.
		{body: "off", off: []string{"halted"}},
		{body: ""},
		{body: "<html>off</html>", path: ".a"},
		{body: `{"a":"off"} trailing`, path: ".a"},
		{body: `null`, path: "[0]"},
		{body: `[null]`, path: "[?(@.id==2)].on"},
		{body: `{"a":null}`, path: ".a"},
		{body: `{"a":{}}`, path: ".a"},
		{body: `{"a":"off"}`, path: ".a[0]"},
		{body: `{"a":["off","off"]}`, path: ".a"},
		{body: `{"code":-105,"message":"no"}`, path: ".output"},
		{body: `{"a":"off","b":"` + strings.Repeat("x", maxDescent) + `"}`, path: "..a"},
	} {
		g, url := NewWithT(t), answering(t, c.body).URL()
		config := bareMachine(url)
		config.Spec.State = &infrav1.HTTPState{HTTPReading: readingAt(url, c.path), OnValues: c.on, OffValues: c.off}
		state, err := build(t, config).Observe(t.Context())
		g.Expect(state).To(Equal(c.want), "%s in %.60s: %v", c.path, c.body, err)
		if c.want == "" {
			g.Expect(err).To(failWith(infrav1.DeviceFailedReason))
		}
	}
}

func TestWattsAreANumberOrUnknown(t *testing.T) {
	read := func(value string) (*float64, error) {
		url := answering(t, value).URL()
		config := bareMachine(url)
		config.Spec.Watts = &infrav1.HTTPWatts{HTTPReading: readingAt(url, ".w")}
		return build(t, config).Watts(t.Context())
	}
	g := NewWithT(t)
	for _, body := range []string{`{"w":41.5}`, `{"w":" 41.5"}`, `{"w":[41.5]}`, `{"w":4.15e1}`} {
		g.Expect(read(body)).To(HaveValue(Equal(41.5)), body)
	}
	for _, body := range []string{`{}`, `{"w":null}`, `{"w":"unavailable"}`, `{"w":"unknown"}`, `{"w":[]}`, `{"w":-1}`} {
		g.Expect(read(body)).To(BeNil(), body)
	}
	for _, body := range []string{`{"w":"NaN"}`, `{"w":"Inf"}`, `{"w":true}`, `{"w":"41 W"}`, `{"w":[1,2]}`, `garbage`} {
		g.Expect(read(body)).Error().To(failWith(infrav1.DeviceFailedReason), body)
	}
}

func TestMessagesShowNothingThatWasSent(t *testing.T) {
	const telltale = `(?i)hunter|sesame|webhook|literal|plain|key=`
	for name, echo := range map[string]http.HandlerFunc{
		"in an error": func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, r.RequestURI+r.Header.Get("Authorization"), http.StatusBadRequest)
		},
		"the token":    func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("bad Sesame")) },
		"a part of it": func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("hunter")) },
		"a query":      func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("no literal")) },
		"a header":     func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("plain")) },
		"no answer":    func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		url := serve(t, echo).URL()
		config := bareMachine(url)
		config.authenticate(infrav1.AuthenticationBearer)
		config.Spec.State = &infrav1.HTTPState{HTTPReading: readingAt(url+"/webhook?key=literal&p=$(password)", "")}
		config.Spec.State.Headers = map[string]string{"X-Key": "plain"}
		NewWithT(t).Expect(build(t, config).Observe(t.Context())).Error().To(MatchError(Not(MatchRegexp(telltale))), name)
	}
}
