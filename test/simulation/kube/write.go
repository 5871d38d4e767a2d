package kube

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// part is what an update may change.
type part int

const (
	mainResource part = iota
	statusOnly
	wholeObject
)

// CleanupFinalizer holds a Namespace or a CRD until what it contains has gone.
const CleanupFinalizer = "kubernetes"

// Suffix returns five characters for a generated name.
func (s *Store) Suffix() string {
	const alphabet = "bcdfghjklmnpqrstvwxz2456789"
	var suffix [5]byte
	for i := range suffix {
		suffix[i] = alphabet[s.Loop.Rand.IntN(len(alphabet))]
	}
	return string(suffix[:])
}

func (s *Store) create(author Author, kind *Kind, object client.Object, dryRun bool) (client.Object, error) {
	if !kind.Namespaced {
		object.SetNamespace("")
	}
	for generate := object.GetName() == "" && object.GetGenerateName() != ""; generate; {
		object.SetName(object.GetGenerateName() + s.Suffix())
		generate = s.Find(kind, object.GetNamespace(), object.GetName()) != nil
	}
	if err := s.admitCreation(kind, object); err != nil {
		return nil, err
	}
	object.SetUID(types.UID(fmt.Sprintf("00000000-0000-4000-8000-%012x", s.version+1)))
	object.SetCreationTimestamp(metav1.Now())
	object.SetDeletionTimestamp(nil)
	object.SetManagedFields(fieldsAtCreation(author, object))
	if kind.Custom() {
		object.SetGeneration(1)
	}
	if _, isNode := object.(*corev1.Node); kind.status != 0 && !isNode {
		valueOf(object).Field(kind.status).SetZero()
	}
	defaultNew(object)
	normalize(kind, object)
	if !dryRun {
		s.commit(author, kind, nil, object)
	}
	return object, nil
}

func (s *Store) update(author Author, kind *Kind, object client.Object, part part, dryRun bool) (client.Object, error) {
	stored, err := s.get(kind, client.ObjectKeyFromObject(object))
	if err != nil {
		return nil, err
	}
	if part == statusOnly && kind.status == 0 {
		return nil, apierrors.NewNotFound(kind.resource, object.GetName())
	}
	if err := checkCurrent(kind, stored, object); err != nil {
		return nil, err
	}
	normalize(kind, object)
	object = merge(kind, stored, object, part)
	if err := admitUpdate(kind, stored, object); err != nil {
		return nil, err
	}
	if kind.unchanged(stored, object) {
		return stored, nil
	}
	if kind.Custom() && kind.spec != 0 && !equal(valueOf(stored).Field(kind.spec), valueOf(object).Field(kind.spec)) {
		object.SetGeneration(stored.GetGeneration() + 1)
	}
	switch {
	case dryRun:
	case object.GetDeletionTimestamp() != nil && len(object.GetFinalizers()) == 0 && ptr.Deref(object.GetDeletionGracePeriodSeconds(), 0) == 0:
		s.commit(author, kind, stored, nil)
	default:
		s.commit(author, kind, stored, object)
	}
	return object, nil
}

func checkCurrent(kind *Kind, stored, object client.Object) error {
	switch version := object.GetResourceVersion(); {
	case version == "" && kind.Custom():
		return invalid(kind, object, field.Required(field.NewPath("metadata", "resourceVersion"), "must be specified for an update"))
	case version != "" && version != stored.GetResourceVersion(), object.GetUID() != "" && object.GetUID() != stored.GetUID():
		return conflict(kind, stored)
	}
	return nil
}

func conflict(kind *Kind, object client.Object) error {
	return apierrors.NewConflict(kind.resource, object.GetName(), errors.New("the object has been modified; please apply your changes to the latest version and try again"))
}

func invalid(kind *Kind, object client.Object, cause *field.Error) error {
	return apierrors.NewInvalid(kind.GroupKind(), object.GetName(), field.ErrorList{cause})
}

// merge returns object with all that the update may not change taken from stored.
func merge(kind *Kind, stored, object client.Object, part part) client.Object {
	if part == statusOnly {
		merged := shallowCopy(stored)
		valueOf(merged).Field(kind.status).Set(valueOf(object).Field(kind.status))
		return merged
	}
	if part == mainResource && kind.status != 0 {
		valueOf(object).Field(kind.status).Set(valueOf(stored).Field(kind.status))
	}
	object.SetNamespace(stored.GetNamespace())
	object.SetUID(stored.GetUID())
	object.SetResourceVersion(stored.GetResourceVersion())
	object.SetGeneration(stored.GetGeneration())
	object.SetCreationTimestamp(stored.GetCreationTimestamp())
	object.SetDeletionTimestamp(stored.GetDeletionTimestamp())
	object.SetDeletionGracePeriodSeconds(stored.GetDeletionGracePeriodSeconds())
	object.SetManagedFields(stored.GetManagedFields())
	return object
}

func (k *Kind) unchanged(a, b client.Object) bool {
	if k.goType == nil {
		return equality.Semantic.DeepEqual(a, b)
	}
	return equal(valueOf(a), valueOf(b))
}

func (s *Store) delete(author Author, kind *Kind, key client.ObjectKey, options *metav1.DeleteOptions) error {
	stored, err := s.get(kind, key)
	if err != nil {
		return err
	}
	if must := options.Preconditions; must != nil &&
		(ptr.Deref(must.UID, stored.GetUID()) != stored.GetUID() || ptr.Deref(must.ResourceVersion, stored.GetResourceVersion()) != stored.GetResourceVersion()) {
		return conflict(kind, stored)
	}
	if err := s.admitDeletion(kind, stored); err != nil || len(options.DryRun) > 0 {
		return err
	}
	grace, finalizers := gracePeriod(stored, options), stored.GetFinalizers()
	if _, isNamespace := stored.(*corev1.Namespace); (isNamespace || kind == CRDKind) && stored.GetDeletionTimestamp() == nil {
		finalizers = append(slices.Clone(finalizers), CleanupFinalizer)
	}
	if grace == 0 && len(finalizers) == 0 {
		s.commit(author, kind, stored, nil)
		return nil
	}
	if before := stored.GetDeletionGracePeriodSeconds(); before != nil && *before <= grace {
		return nil
	}
	marked := shallowCopy(stored)
	marked.SetDeletionTimestamp(new(metav1.NewTime(time.Now().Add(time.Duration(grace) * time.Second).Truncate(time.Second))))
	marked.SetDeletionGracePeriodSeconds(&grace)
	marked.SetFinalizers(finalizers)
	if kind.Custom() {
		marked.SetGeneration(stored.GetGeneration() + 1)
	}
	s.commit(author, kind, stored, marked)
	return nil
}

func gracePeriod(object client.Object, options *metav1.DeleteOptions) int64 {
	pod, isPod := object.(*corev1.Pod)
	if !isPod || pod.Spec.NodeName == "" || Finished(pod) {
		return 0
	}
	return ptr.Deref(cmp.Or(options.GracePeriodSeconds, pod.Spec.TerminationGracePeriodSeconds), 0)
}
