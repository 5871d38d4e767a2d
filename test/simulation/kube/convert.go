package kube

import (
	"reflect"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// toStored returns a copy of a caller's object in the form in which its kind is stored.
func (k *Kind) toStored(object client.Object) (client.Object, error) {
	loose, isLoose := object.(*unstructured.Unstructured)
	if k.goType == nil {
		return deepCopy(object), nil
	}
	var err error
	if isLoose {
		object = k.New()
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(loose.Object, object)
	} else {
		object = deepCopy(object)
	}
	object.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
	return object, err
}

// copyInto fills a caller's object, in whatever form that has. If shared, a typed one points into stored.
func (k *Kind) copyInto(stored client.Object, out runtime.Object, shared bool) (err error) {
	switch out := out.(type) {
	case *metav1.PartialObjectMetadata:
		meta.AsPartialObjectMetadata(stored).DeepCopyInto(out)
		out.Generation = stored.GetGeneration()
		out.SetGroupVersionKind(k.GroupVersionKind)
	case *unstructured.Unstructured:
		out.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(deepCopy(stored))
		out.SetGroupVersionKind(k.GroupVersionKind)
	default:
		if !shared {
			stored = deepCopy(stored)
		}
		valueOf(out).Set(valueOf(stored))
	}
	return err
}

func (k *Kind) copyIntoList(stored []client.Object, list client.ObjectList, shared bool) error {
	items := valueOf(list).FieldByName("Items")
	items.Set(reflect.MakeSlice(items.Type(), len(stored), len(stored)))
	for i, object := range stored {
		item, _ := reflect.TypeAssert[runtime.Object](items.Index(i).Addr())
		if err := k.copyInto(object, item, shared); err != nil {
			return err
		}
	}
	return nil
}

func (k *Kind) key(namespace, name string) client.ObjectKey {
	if !k.Namespaced {
		namespace = ""
	}
	return client.ObjectKey{Namespace: namespace, Name: name}
}
