package system

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

const (
	collectorLag = 50 * time.Millisecond
	// namespaceDelay is how long Kubernetes waits before it empties a namespace.
	namespaceDelay = 5 * time.Second
)

// collector deletes, in the background, the objects whose owners have all gone.
type collector struct {
	store      *kube.Store
	dependents map[types.UID][]reference
}

type reference struct {
	kind *kube.Kind
	key  client.ObjectKey
}

func runCollector(store *kube.Store) {
	c := &collector{store: store, dependents: map[types.UID][]reference{}}
	store.Subscribe(c.hear)
}

func ownersOf(object client.Object) []metav1.OwnerReference {
	if object == nil {
		return nil
	}
	return object.GetOwnerReferences()
}

func (c *collector) hear(change kube.Change) {
	self := reference{change.Kind, client.ObjectKeyFromObject(change.Object())}
	if before, after := ownersOf(change.Old), ownersOf(change.New); !slices.EqualFunc(before, after, func(a, b metav1.OwnerReference) bool { return a.UID == b.UID }) {
		for _, owner := range before {
			if c.dependents[owner.UID] = slices.DeleteFunc(c.dependents[owner.UID], func(r reference) bool { return r == self }); len(c.dependents[owner.UID]) == 0 {
				delete(c.dependents, owner.UID)
			}
		}
		for _, owner := range after {
			c.dependents[owner.UID] = append(c.dependents[owner.UID], self)
		}
		if change.New != nil && c.orphaned(change.New) {
			c.collectSoon(self)
		}
	}
	if change.New == nil {
		for _, dependent := range c.dependents[change.Old.GetUID()] {
			c.collectSoon(dependent)
		}
	}
}

func (c *collector) collectSoon(r reference) {
	c.store.Loop.After(c.store.Loop.Between(collectorLag/5, collectorLag), func() {
		if object := c.store.Find(r.kind, r.key.Namespace, r.key.Name); object != nil && c.orphaned(object) {
			_ = c.store.Delete(author, object)
		}
	})
}

func (c *collector) orphaned(object client.Object) bool {
	owners := object.GetOwnerReferences()
	return len(owners) > 0 && !slices.ContainsFunc(owners, func(owner metav1.OwnerReference) bool {
		kind := kube.KindNamed(schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind())
		if kind == nil {
			return true
		}
		found := c.store.Find(kind, object.GetNamespace(), owner.Name)
		return found != nil && found.GetUID() == owner.UID
	})
}
