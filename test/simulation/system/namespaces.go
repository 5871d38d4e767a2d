package system

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

// runNamespaces empties the namespaces and CRDs that are being deleted, one kind after another in random order.
func runNamespaces(store *kube.Store) {
	var ending []*cleanup
	store.Subscribe(func(change kube.Change) {
		_, isNamespace := change.New.(*corev1.Namespace)
		switch {
		case change.New == nil:
			ending = slices.DeleteFunc(ending, func(c *cleanup) bool { return c.holder.GetUID() == change.Old.GetUID() })
			for _, c := range ending {
				store.Loop.After(collectorLag, c.finish)
			}
		case (isNamespace || change.Kind == kube.CRDKind) && change.New.GetDeletionTimestamp() != nil && change.Old.GetDeletionTimestamp() == nil:
			c := &cleanup{store: store, kind: change.Kind, holder: change.New}
			ending = append(ending, c)
			c.begin()
		}
	})
}

type cleanup struct {
	store  *kube.Store
	kind   *kube.Kind
	holder client.Object
	// namespace is empty for a CRD.
	namespace string
	kinds     []*kube.Kind
}

func (c *cleanup) begin() {
	loop, wait := c.store.Loop, time.Duration(0)
	if c.kind != kube.CRDKind {
		c.namespace, wait = c.holder.GetName(), namespaceDelay
	}
	for _, i := range loop.Rand.Perm(len(kube.Kinds())) {
		kind := kube.Kinds()[i]
		if kind.Resource() != c.holder.GetName() && (c.namespace == "" || !kind.Namespaced) {
			continue
		}
		c.kinds, wait = append(c.kinds, kind), wait+loop.Between(5*time.Millisecond, 100*time.Millisecond)
		loop.After(wait, func() {
			for _, object := range c.store.All(kind, c.namespace) {
				_ = c.store.Delete(author, object)
			}
		})
	}
	loop.After(wait, c.finish)
}

func (c *cleanup) finish() {
	holder := c.store.Find(c.kind, "", c.holder.GetName())
	if holder != nil && !slices.ContainsFunc(c.kinds, func(kind *kube.Kind) bool { return len(c.store.All(kind, c.namespace)) > 0 }) {
		kube.Edit(c.store, author, holder, func(holder client.Object) { controllerutil.RemoveFinalizer(holder, kube.CleanupFinalizer) })
	}
}
