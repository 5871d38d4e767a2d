package kube

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Author is who made a change.
type Author string

// The authors.
const (
	Provider          Author = "provider"
	ClusterAPI        Author = "cluster-api"
	Kubelet           Author = "kubelet"
	ControllerManager Author = "kube-controller-manager"
	Scheduler         Author = "kube-scheduler"
	Person            Author = "person"
)

// Change is one write. Its objects are shared, and must not be changed.
type Change struct {
	Author Author
	Kind   *Kind
	// Old is nil for a creation, and New for a removal.
	Old, New client.Object
	version  uint64
}

// Object returns the new object, or the one that was removed.
func (c Change) Object() client.Object { return cmp.Or(c.New, c.Old) }

// Store is an API server without the wire. It is for the loop's callbacks and the test's
// goroutine. What it returns is shared and must not be changed, and what it is given becomes its own.
type Store struct {
	// Webhook, if set, can refuse the creation of an object.
	Webhook func(client.Object) error
	Loop    *Loop
	// Trace is a hash of every change so far.
	Trace Trace

	tables      map[*Kind]*table
	podsByNode  *index
	version     uint64
	subscribers []*subscriber
	// nodeFields holds the manager of each tracked field of each Node.
	nodeFields map[string]map[string]string
	// enforcedFrom is when the admission policies last came into force.
	enforcedFrom time.Time
}

type subscriber struct{ hear func(Change) }

// NewStore returns an empty store.
func NewStore(loop *Loop) *Store {
	s := &Store{Loop: loop, tables: map[*Kind]*table{}, nodeFields: map[string]map[string]string{}}
	for _, kind := range served.all {
		s.tables[kind] = &table{}
	}
	s.podsByNode = newIndex(func(pod client.Object) []string { return []string{selectable{pod}.Get("spec.nodeName")} })
	return s
}

// Subscribe has hear called with each change as it is stored. It may read the store, and must not write to it.
func (s *Store) Subscribe(hear func(Change)) (stop func()) {
	added := &subscriber{hear}
	s.subscribers = append(s.subscribers, added)
	return func() {
		s.subscribers = slices.DeleteFunc(slices.Clone(s.subscribers), func(other *subscriber) bool { return other == added })
	}
}

// Find returns nil if there is no such object.
func (s *Store) Find(kind *Kind, namespace, name string) client.Object {
	return s.tables[kind].get(kind.key(namespace, name))
}

// All returns the objects of a kind in a namespace, or in all if that is empty, in order.
func (s *Store) All(kind *Kind, namespace string) []client.Object {
	return s.tables[kind].list(&client.ListOptions{Namespace: namespace})
}

// PodsOn returns the pods that are bound to a Node, or to none if the name is empty.
func (s *Store) PodsOn(node string) []*corev1.Pod {
	return narrow[corev1.Pod](s.podsByNode.byValue[node], "")
}

// Get returns nil if there is no such object.
func Get[T any](s *Store, namespace, name string) *T {
	object, _ := any(s.Find(served.byType[reflect.TypeFor[*T]()], namespace, name)).(*T)
	return object
}

// List is All for a typed kind.
func List[T any](s *Store, namespace string) []*T {
	return narrow[T](s.tables[served.byType[reflect.TypeFor[*T]()]], namespace)
}

func narrow[T any](t *table, namespace string) []*T {
	if t == nil {
		return nil
	}
	all := make([]*T, 0, len(t.objects))
	for i, object := range t.objects {
		if typed, ok := any(object).(*T); ok && (namespace == "" || t.keys[i].Namespace == namespace) {
			all = append(all, typed)
		}
	}
	return all
}

// Edit changes a copy of a stored object, status included, and returns what is then stored.
// It is for models, whose reads are never stale, so it panics if the write is refused.
func Edit[T client.Object](s *Store, author Author, object T, edit func(T)) T {
	edited, _ := deepCopy(object).(T)
	edit(edited)
	stored, err := s.update(author, mustKind(object), edited, wholeObject, false)
	if err != nil {
		panic(fmt.Sprintf("%s could not write %T %s: %v", author, object, object.GetName(), err))
	}
	edited, _ = stored.(T)
	return edited
}

// Create stores a new object.
func (s *Store) Create(author Author, object client.Object) error {
	_, err := s.create(author, mustKind(object), object, false)
	return err
}

// Delete deletes an object, or begins to.
func (s *Store) Delete(author Author, object client.Object, options ...client.DeleteOption) error {
	return s.delete(author, mustKind(object), client.ObjectKeyFromObject(object), (&client.DeleteOptions{}).ApplyOptions(options).AsDeleteOptions())
}

func mustKind(object client.Object) *Kind {
	kind, err := KindOf(object)
	if err != nil {
		panic(err)
	}
	return kind
}

func (s *Store) get(kind *Kind, key client.ObjectKey) (client.Object, error) {
	if object := s.Find(kind, key.Namespace, key.Name); object != nil {
		return object, nil
	}
	return nil, apierrors.NewNotFound(kind.resource, key.Name)
}

func (s *Store) list(kind *Kind, options *client.ListOptions) ([]client.Object, error) {
	if options.FieldSelector == nil {
		return s.tables[kind].list(options), nil
	}
	for _, term := range options.FieldSelector.Requirements() {
		if !(selectable{kind.New()}).Has(term.Field) {
			return nil, apierrors.NewBadRequest("field label not supported: " + term.Field)
		}
	}
	return s.tables[kind].list(options), nil
}

// commit takes nil for after to remove before.
func (s *Store) commit(author Author, kind *Kind, before, after client.Object) {
	s.version++
	change := Change{Author: author, Kind: kind, Old: before, New: after, version: s.version}
	if after == nil {
		s.tables[kind].remove(before)
	} else {
		after.SetResourceVersion(strconv.FormatUint(s.version, 10))
		s.tables[kind].put(after)
	}
	switch object := change.Object().(type) {
	case *corev1.Pod:
		s.podsByNode.update(before, after)
	case *corev1.Node:
		s.trackFields(author, object, change)
	case *admissionv1.ValidatingAdmissionPolicyBinding:
		s.enforcedFrom = time.Now().Add(policyDelay)
	}
	s.Trace.Note(string(author), kind.Kind, string(change.Object().GetUID()))
	for _, subscriber := range s.subscribers {
		subscriber.hear(change)
	}
}
