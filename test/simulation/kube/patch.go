package kube

import (
	"encoding/json"
	"fmt"
	"reflect"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func (s *Store) patch(author Author, kind *Kind, key client.ObjectKey, patchType types.PatchType, data []byte, part part, dryRun bool) (client.Object, error) {
	stored, err := s.get(kind, key)
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(stored)
	if err != nil {
		return nil, err
	}
	patched := kind.New()
	switch patchType {
	case types.MergePatchType:
		text, err = jsonpatch.MergePatch(text, data)
	case types.StrategicMergePatchType:
		text, err = strategicpatch.StrategicMergePatch(text, data, patched)
	default:
		err = fmt.Errorf("patches of type %s are not simulated", patchType)
	}
	if err == nil {
		err = json.Unmarshal(text, patched)
	}
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	if kind.goType != nil {
		patched.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
	}
	return s.update(author, kind, patched, part, dryRun)
}

// locks reports whether a patch is a difference with an optimistic lock, which amounts to an update.
// One without may have been made from a part of the object, as those of Cluster API's helper are.
func locks(patch client.Patch) bool {
	value := reflect.Indirect(reflect.ValueOf(patch))
	if value.Kind() != reflect.Struct {
		return false
	}
	options := value.FieldByName("opts")
	return options.IsValid() && options.FieldByName("OptimisticLock").Bool()
}

func decodeApplied(configuration runtime.ApplyConfiguration) (*Kind, client.Object, error) {
	loose := &unstructured.Unstructured{}
	text, err := json.Marshal(configuration)
	if err == nil {
		err = json.Unmarshal(text, loose)
	}
	if err != nil {
		return nil, nil, err
	}
	kind, err := KindOf(loose)
	if err != nil {
		return nil, nil, err
	}
	object, err := kind.toStored(loose)
	return kind, object, err
}

// apply takes the applier for the only manager of the object.
func (s *Store) apply(author Author, kind *Kind, object client.Object) (client.Object, error) {
	stored := s.Find(kind, object.GetNamespace(), object.GetName())
	if stored == nil {
		return s.create(author, kind, object, false)
	}
	object.SetResourceVersion(stored.GetResourceVersion())
	return s.update(author, kind, object, mainResource, false)
}
