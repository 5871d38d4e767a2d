package kube

import (
	"net/http"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	ctrlmanager "sigs.k8s.io/controller-runtime/pkg/manager"
)

// manager is the part of a ctrl.Manager that controllers use. The rest panics.
type manager struct {
	ctrl.Manager
	process   *Process
	logger    logr.Logger
	cache     *informerCache
	elected   chan struct{}
	runnables []ctrlmanager.Runnable
}

func newManager(p *Process, logger logr.Logger) *manager {
	m := &manager{process: p, logger: logger, cache: newInformerCache(p, p.host.Management), elected: make(chan struct{})}
	p.subscribe(m.cache.hear)
	close(m.elected)
	return m
}

func (p *Process) client(link *Link, cache *informerCache) *Client {
	return &Client{store: p.host.Store, author: Provider, process: p, link: link, cache: cache}
}

func (m *manager) Add(runnable ctrlmanager.Runnable) error {
	m.runnables = append(m.runnables, runnable)
	return nil
}

func (m *manager) Elected() <-chan struct{}             { return m.elected }
func (m *manager) GetLogger() logr.Logger               { return m.logger }
func (m *manager) GetScheme() *runtime.Scheme           { return Scheme }
func (m *manager) GetRESTMapper() meta.RESTMapper       { return served }
func (m *manager) GetCache() cache.Cache                { return m.cache }
func (m *manager) GetFieldIndexer() client.FieldIndexer { return m.cache }
func (m *manager) GetClient() client.Client             { return m.process.client(m.cache.link, m.cache) }
func (m *manager) GetAPIReader() client.Reader          { return m.process.client(m.cache.link, nil) }
func (m *manager) GetConfig() *rest.Config              { return m.process.restConfig(m.cache.link) }

func (m *manager) GetControllerOptions() config.Controller {
	return config.Controller{Logger: m.logger}
}

func (m *manager) GetHTTPClient() *http.Client {
	return &http.Client{Transport: m.process.Transport(m.cache.link)}
}

func (m *manager) GetEventRecorder(string) events.EventRecorder { return recorder{m.process} }
