// Package secrets watches, reads and labels users' Secrets, without caching their data.
package secrets

import (
	"context"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

// syncTimeout is how long a reconcile waits for the first list of a namespace's Secrets.
const syncTimeout = 10 * time.Second

// Store tells when Secrets change. It caches their metadata, and only in
// namespaces that a reconciler has asked about, until those are deleted.
type Store struct {
	metadata metadata.Interface
	writer   client.Writer
	uncached client.Reader
	lifetime context.Context //nolint:containedctx // A watch outlives the reconcile that starts it.

	mu          sync.Mutex
	byNamespace map[string]*secretWatch
	subscribers []func(*secretWatch) error
}

type secretWatch struct {
	informer toolscache.SharedIndexInformer
	stop     context.CancelFunc
}

// New returns a Store whose watches end with ctx.
func New(ctx context.Context, mgr ctrl.Manager) (*Store, error) {
	reader, err := metadata.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	s := &Store{metadata: reader, writer: mgr.GetClient(), uncached: mgr.GetAPIReader(), lifetime: ctx, byNamespace: map[string]*secretWatch{}}
	namespaces, err := mgr.GetCache().GetInformer(ctx, &corev1.Namespace{})
	if err == nil {
		_, err = namespaces.AddEventHandler(toolscache.ResourceEventHandlerFuncs{DeleteFunc: func(namespace any) {
			if name, err := toolscache.DeletionHandlingMetaNamespaceKeyFunc(namespace); err == nil {
				s.forget(name)
			}
		}})
	}
	return s, err
}

// Source hands the events of every watched namespace to a handler.
func (s *Store) Source(events handler.EventHandler) source.Source {
	return source.Func(func(ctx context.Context, q workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
		subscribe := func(w *secretWatch) error {
			return (&source.Informer{Informer: w.informer, Handler: events}).Start(ctx, q)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.subscribers = append(s.subscribers, subscribe)
		for _, w := range s.byNamespace {
			if err := subscribe(w); err != nil {
				return err
			}
		}
		return nil
	})
}

// Watch has the Secrets of a namespace cause events from now on, and those that exist one each.
func (s *Store) Watch(namespace string) error {
	_, err := s.watch(namespace)
	return err
}

// Metadata returns that of a Secret, which is empty if there is none. It watches the namespace.
func (s *Store) Metadata(ctx context.Context, namespace, name string) (*metav1.PartialObjectMetadata, error) {
	w, err := s.watch(namespace)
	if err != nil {
		return nil, err
	}
	if !w.informer.HasSynced() {
		ctx, cancel := context.WithTimeout(ctx, syncTimeout)
		defer cancel()
		if !toolscache.WaitForCacheSync(ctx.Done(), w.informer.HasSynced) {
			return nil, fmt.Errorf("listing the Secrets of namespace %s: %w", namespace, ctx.Err())
		}
	}
	cached, _, err := w.informer.GetStore().GetByKey(toolscache.NewObjectName(namespace, name).String())
	if secret, found := cached.(*metav1.PartialObjectMetadata); found {
		return secret.DeepCopy(), nil
	}
	return EmptyMetadata(), err
}

func (s *Store) watch(namespace string) (_ *secretWatch, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if w := s.byNamespace[namespace]; w != nil {
		return w, nil
	}
	narrow := func(options *metav1.ListOptions) { options.FieldSelector = possibleCredentials().String() }
	w := &secretWatch{
		informer: metadatainformer.NewFilteredMetadataInformer(s.metadata, corev1.SchemeGroupVersion.WithResource("secrets"), namespace, 0, nil, narrow).Informer(),
	}
	err = w.informer.SetTransform(slimSecret)
	for _, subscribe := range s.subscribers {
		if err == nil {
			err = subscribe(w)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("watching the Secrets of namespace %s: %w", namespace, err)
	}
	ctx, stop := context.WithCancel(s.lifetime)
	w.stop, s.byNamespace[namespace] = stop, w
	go w.informer.RunWithContext(ctx)
	return w, nil
}

func (s *Store) forget(namespace string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if w := s.byNamespace[namespace]; w != nil {
		w.stop()
		delete(s.byNamespace, namespace)
	}
}

// EmptyMetadata returns an empty object that stands for the metadata of a Secret.
func EmptyMetadata() *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}}
}

// possibleCredentials leaves out the types that most Secrets of a cluster have, and none that the provider reads.
func possibleCredentials() fields.Selector {
	var terms []fields.Selector
	for _, other := range []corev1.SecretType{
		corev1.SecretTypeDockercfg, corev1.SecretTypeDockerConfigJson, corev1.SecretTypeBootstrapToken, "helm.sh/release.v1",
	} {
		terms = append(terms, fields.OneTermNotEqualSelector("type", string(other)))
	}
	return fields.AndSelectors(terms...)
}

// slimSecret drops the annotations, since one of kubectl's can hold a copy of the data.
func slimSecret(object any) (any, error) {
	if secret, err := meta.Accessor(object); err == nil {
		secret.SetAnnotations(nil)
		secret.SetManagedFields(nil)
	}
	return object, nil
}
