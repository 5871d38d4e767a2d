package load_test

import (
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/load"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/web"
)

const seven = `{"status":"success","data":{"resultType":"scalar","result":[1,"7"]}`

func queryRequest(address, query string, numbers ...int) load.Request {
	return load.Request{
		Signal: infrav1.Signal{Prometheus: &infrav1.PrometheusSignal{Address: address, Query: query}},
		Field:  "spec.load.signals[0]", Nodes: nodes(numbers...), Namespace: "power",
	}
}

func read(t *testing.T, request load.Request) load.Reading {
	return new(load.Reader).Read(t.Context(), request)
}

func answer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func expectNothingBut(g Gomega, reading load.Reading, words string) {
	g.Expect(reading.Problem).To(And(ContainSubstring(words), HaveSuffix("."), Not(ContainSubstring("hunter2")), Not(ContainSubstring("%!"))))
	g.Expect(reading.ByNode).To(BeEmpty())
	g.Expect(reading.Pool).To(BeNil())
}

// secrets has the Secret power/login, unless its data is nil.
type secrets struct {
	client.Reader
	data map[string]string
}

func (s secrets) Get(_ context.Context, key client.ObjectKey, object client.Object, _ ...client.GetOption) error {
	if s.data == nil || key.String() != "power/login" {
		return apierrors.NewNotFound(corev1.Resource("secrets"), key.Name)
	}
	secret := object.(*corev1.Secret)
	secret.Data = map[string][]byte{}
	for key, value := range s.data {
		secret.Data[key] = []byte(value)
	}
	return nil
}

func TestCredentialsComeFromASecretAndAppearInNoMessage(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user+" "+password == "me hunter2" || r.Header.Get("Authorization") == "Bearer hunter2" {
			answer(200, seven+"}")(w, r)
			return
		}
		answer(401, "hunter2 would have done")(w, r)
	})
	for name, test := range map[string]struct {
		data  map[string]string
		words string
	}{
		"token":         {map[string]string{"token": "hunter2\n"}, ""},
		"password":      {map[string]string{"username": "me", "password": "hunter2\n"}, ""},
		"wrong token":   {map[string]string{"token": "hunter22"}, "refuses access (HTTP 401). Check spec.load.signals[0].prometheus.credentialsRef"},
		"no Secret":     {nil, "Secret login, which spec.load.signals[0].prometheus.credentialsRef names, does not exist"},
		"no password":   {map[string]string{"username": "me"}, `no key "password"`},
		"empty token":   {map[string]string{"token": " "}, "is empty"},
		"two lines":     {map[string]string{"token": "hunter2\nX: y"}, "not one line"},
		"colon in name": {map[string]string{"username": "m:e", "password": "hunter2"}, "has a colon"},
	} {
		t.Run(name, func(t *testing.T) {
			request := queryRequest(url, "7")
			request.Signal.Prometheus.CredentialsRef.Name, request.Secrets = "login", secrets{data: test.data}
			if reading := read(t, request); test.words == "" {
				NewWithT(t).Expect(reading).To(Equal(load.Reading{Pool: new(7.0)}))
			} else {
				expectNothingBut(NewWithT(t), reading, test.words)
			}
		})
	}
}

func TestBadAnswerIsExplainedAndNeverRepeated(t *testing.T) {
	const noNumber = "not a number or an instant vector"
	for name, test := range map[string]struct {
		handler http.HandlerFunc
		words   string
	}{
		"a web page":    {answer(200, "<html>hunter2"), noNumber},
		"no data":       {answer(200, `{"status":"success"}`), noNumber},
		"null data":     {answer(200, `{"status":"success","data":null}`), noNumber},
		"null series":   {answer(200, `{"status":"success","data":{"resultType":"vector","result":[null]}}`), "no result"},
		"no value":      {answer(200, `{"status":"success","data":{"resultType":"vector","result":[{"metric":{}}]}}`), "no result"},
		"null scalar":   {answer(200, `{"status":"success","data":{"resultType":"scalar","result":null}}`), noNumber},
		"not found":     {answer(404, "hunter2"), "HTTP 404"},
		"not ready":     {answer(503, "hunter2"), "is not ready"},
		"failed":        {answer(422, `{"status":"error","errorType":"execution","error":"hunter2"}`), "cannot evaluate"},
		"unknown error": {answer(400, `{"status":"error","errorType":"hunter2","error":"hunter2"}`), "HTTP 400"},
		"too large":     {answer(200, strings.Repeat(" ", web.MaxBody)+seven+"}"), "larger than 4 MiB"},
		"hangs up":      {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, "the connection broke"},
		"redirects":     {http.RedirectHandler(serve(t, answer(200, seven+"}")), http.StatusTemporaryRedirect).ServeHTTP, "to another port"},
	} {
		t.Run(name, func(t *testing.T) {
			expectNothingBut(NewWithT(t), read(t, queryRequest(serve(t, test.handler), "7", 1)), test.words)
		})
	}
}

func TestBadAddressIsNamedAndNotRepeated(t *testing.T) {
	host := strings.TrimPrefix(serve(t, answer(200, seven+"}")), "http://")
	for _, address := range []string{"", host, "ftp://" + host, "http://me:hunter2@" + host, "http://" + host + "?token=hunter2", "http://" + host + "/hunter2%"} {
		expectNothingBut(NewWithT(t), read(t, queryRequest(address, "7")), "spec.load.signals[0].prometheus.address")
	}
}

func TestSilentServerCostsBoundedTime(t *testing.T) {
	url := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
		panic(http.ErrAbortHandler)
	})
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	expectNothingBut(NewWithT(t), new(load.Reader).Read(ctx, queryRequest(url, "7")), "timed out")
}

func TestWarningOfAPartialResultIsAProblem(t *testing.T) {
	g := NewWithT(t)
	warn := func(warning string) load.Reading {
		return read(t, queryRequest(serve(t, answer(200, fmt.Sprintf(`%s,"warnings":[%q]}`, seven, warning))), "7"))
	}
	g.Expect(warn("store hunter2 is down")).To(And(
		HaveField("Pool", HaveValue(Equal(7.0))), HaveField("Problem", And(ContainSubstring("may be incomplete"), Not(ContainSubstring("hunter2"))))))
	g.Expect(warn("PromQL info: metric might not be a counter").Problem).To(BeEmpty())
}

func TestQueryArrivesAsItIsUnderTheAddressesPathByTrustedTLS(t *testing.T) {
	const query = "a{b=~\"c&time=1|%41+é\"} # $(token)\n"
	g, asked := NewWithT(t), make(chan *http.Request, 1)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = r.ParseForm()
		asked <- r
		answer(200, seven+"}")(w, r)
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()

	request := queryRequest(server.URL+"/prometheus/", query)
	expectNothingBut(g, read(t, request), "spec.load.signals[0].prometheus.tls.fingerprint")
	request.Signal.Prometheus.TLS.CABundle = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	g.Expect(read(t, request).Pool).To(HaveValue(Equal(7.0)))
	r := <-asked
	g.Expect(r.URL.Path).To(Equal("/prometheus/api/v1/query"))
	g.Expect(r.Form.Get("query")).To(Equal(query))
	g.Expect(r.Form).NotTo(HaveKey("time"))
}
