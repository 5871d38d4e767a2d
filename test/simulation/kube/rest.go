package kube

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Server is the address of the simulated API servers. No request to it leaves the process.
const Server = "https://api.simulation.invalid:6443"

func (p *Process) restConfig(link *Link) *rest.Config {
	return &rest.Config{Host: Server, Transport: p.Transport(link), QPS: -1}
}

// Transport serves the store to clients that need REST. It can get, list, watch, create and delete.
func (p *Process) Transport(link *Link) http.RoundTripper { return transport{p, link} }

type transport struct {
	process *Process
	link    *Link
}

// restRequest is a request for a kind.
type restRequest struct {
	kind         *Kind
	key          client.ObjectKey
	query        url.Values
	selection    *client.ListOptions
	metadataOnly bool
	body         []byte
}

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) {
	answer, err := t.serve(r)
	code := http.StatusOK
	if refusal, refused := errors.AsType[*apierrors.StatusError](err); refused {
		status := refusal.Status()
		status.APIVersion, status.Kind = "v1", "Status"
		answer, code = status, int(status.Code)
	} else if err != nil {
		return nil, err
	}
	body, streams := answer.(io.ReadCloser)
	if !streams {
		text, err := json.Marshal(answer)
		if err != nil {
			return nil, err
		}
		body = io.NopCloser(bytes.NewReader(text))
	}
	return &http.Response{StatusCode: code, Header: http.Header{"Content-Type": {runtime.ContentTypeJSON}}, Body: body, Request: r}, nil
}

func (t transport) serve(r *http.Request) (any, error) {
	host := t.process.host
	switch r.URL.Path {
	case "/version":
		return Do(r.Context(), t.process, apiCall(t.link, "get", "Version", ""), func() (any, error) { return version.Info{GitVersion: host.Version}, nil })
	case "/apis/metrics.k8s.io/v1beta1/nodes":
		return Do(r.Context(), t.process, apiCall(t.link, "list", "NodeMetrics", ""), host.nodeMetrics)
	case "/apis/metrics.k8s.io/v1beta1/pods":
		return Do(r.Context(), t.process, apiCall(t.link, "list", "PodMetrics", ""), host.podMetrics)
	}
	q, err := parseREST(r)
	if err != nil {
		return nil, err
	}
	verb, do := "get", q.get
	switch {
	case r.Method == http.MethodPost:
		verb, do = "create", q.create
	case r.Method == http.MethodDelete:
		verb, do = "delete", q.delete
	case r.Method != http.MethodGet:
		return nil, apierrors.NewMethodNotSupported(q.kind.resource, r.Method)
	case q.query.Has("sendInitialEvents"):
		return nil, apierrors.NewBadRequest("sendInitialEvents is not simulated")
	case q.query.Has("watch"):
		verb, do = "watch", func(*Store) (any, error) { return t.process.watches.open(r.Context(), t.link, q), nil } //nolint:unparam // The other verbs can fail.
	case q.key.Name == "":
		verb, do = "list", q.list
	}
	// Without a name, the selectors tell one host's request from another's.
	call := apiCall(t.link, verb, q.kind.Kind, cmp.Or(q.key.Name, q.key.Namespace+q.query.Get("labelSelector")+q.query.Get("fieldSelector")))
	// Only informers ask for metadata, and their back-off after a failure is random.
	call.patient = q.metadataOnly
	return Do(r.Context(), t.process, call, func() (any, error) { return do(host.Store) })
}

func parseREST(r *http.Request) (_ *restRequest, err error) {
	q := &restRequest{query: r.URL.Query(), metadataOnly: strings.Contains(r.Header.Get("Accept"), "as=PartialObjectMetadata")}
	_, path, _ := strings.Cut(r.URL.Path, "/v1/")
	parts := strings.Split(path, "/")
	if len(parts) > 2 && parts[0] == "namespaces" {
		q.key.Namespace, parts = parts[1], parts[2:]
	}
	if q.kind = served.byResource[parts[0]]; q.kind == nil || q.kind.goType == nil || len(parts) > 2 {
		return nil, apierrors.NewNotFound(schema.GroupResource{}, r.URL.Path)
	}
	if len(parts) == 2 {
		q.key.Name = parts[1]
	}
	q.selection = &client.ListOptions{Namespace: q.key.Namespace}
	if q.selection.LabelSelector, err = labels.Parse(q.query.Get("labelSelector")); err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	if q.selection.FieldSelector, err = fields.ParseSelector(q.query.Get("fieldSelector")); err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	if r.Body != nil {
		defer r.Body.Close()
		q.body, err = io.ReadAll(r.Body)
	}
	return q, err
}

// onWire returns a stored object with the kind that a client needs to decode it.
func (q *restRequest) onWire(object client.Object, err error) (any, error) {
	if err != nil {
		return nil, err
	}
	if q.metadataOnly {
		metadata := &metav1.PartialObjectMetadata{}
		err = q.kind.copyInto(object, metadata, true)
		metadata.SetGroupVersionKind(metav1.SchemeGroupVersion.WithKind("PartialObjectMetadata"))
		return metadata, err
	}
	object = shallowCopy(object)
	object.GetObjectKind().SetGroupVersionKind(q.kind.GroupVersionKind)
	return object, nil
}

func (q *restRequest) get(s *Store) (any, error) { return q.onWire(s.get(q.kind, q.key)) }

func (q *restRequest) list(s *Store) (any, error) {
	found, err := s.list(q.kind, q.selection)
	if err != nil {
		return nil, err
	}
	list, gvk := q.kind.newList(), q.kind.GroupVersion().WithKind(q.kind.Kind+"List")
	if q.metadataOnly {
		list, gvk = &metav1.PartialObjectMetadataList{}, metav1.SchemeGroupVersion.WithKind("PartialObjectMetadataList")
	}
	list.GetObjectKind().SetGroupVersionKind(gvk)
	list.SetResourceVersion(strconv.FormatUint(s.version, 10))
	return list, q.kind.copyIntoList(found, list, true)
}

func (q *restRequest) decode(into runtime.Object) error {
	if _, _, err := clientgoscheme.Codecs.UniversalDeserializer().Decode(q.body, nil, into); err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	into.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
	return nil
}

func (q *restRequest) create(s *Store) (any, error) {
	object := q.kind.New()
	if err := q.decode(object); err != nil {
		return nil, err
	}
	object.SetNamespace(q.key.Namespace)
	return q.onWire(s.create(Provider, q.kind, object, q.query.Has("dryRun")))
}

func (q *restRequest) delete(s *Store) (any, error) {
	options := &metav1.DeleteOptions{}
	if err := q.decode(options); err != nil {
		return nil, err
	}
	return metav1.Status{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, Status: metav1.StatusSuccess}, s.delete(Provider, q.kind, q.key, options)
}
