package kube

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// table holds objects in the order of their namespaces and names. Nil is empty.
type table struct {
	keys    []client.ObjectKey
	objects []client.Object
}

func (t *table) find(key client.ObjectKey) (int, bool) {
	return slices.BinarySearchFunc(t.keys, key, func(a, b client.ObjectKey) int {
		if a.Namespace != b.Namespace {
			return strings.Compare(a.Namespace, b.Namespace)
		}
		return strings.Compare(a.Name, b.Name)
	})
}

func (t *table) get(key client.ObjectKey) client.Object {
	if i, found := t.find(key); found {
		return t.objects[i]
	}
	return nil
}

func (t *table) put(object client.Object) {
	key := client.ObjectKeyFromObject(object)
	if i, found := t.find(key); found {
		t.objects[i] = object
	} else {
		t.keys, t.objects = slices.Insert(t.keys, i, key), slices.Insert(t.objects, i, object)
	}
}

func (t *table) remove(object client.Object) {
	if i, found := t.find(client.ObjectKeyFromObject(object)); found {
		t.keys, t.objects = slices.Delete(t.keys, i, i+1), slices.Delete(t.objects, i, i+1)
	}
}

// list returns a slice of its own.
func (t *table) list(options *client.ListOptions) []client.Object {
	if t == nil {
		return nil
	}
	var found []client.Object
	for _, object := range t.objects {
		if selects(options, object) {
			found = append(found, object)
		}
	}
	return found
}

func selects(options *client.ListOptions, object client.Object) bool {
	switch namespace := object.GetNamespace(); {
	case options.Namespace != "" && namespace != "" && namespace != options.Namespace:
		return false
	case options.LabelSelector != nil && !options.LabelSelector.Matches(labels.Set(object.GetLabels())):
		return false
	}
	return options.FieldSelector == nil || options.FieldSelector.Matches(selectable{object})
}

// selectable gives the fields by which the API server selects.
type selectable struct{ object client.Object }

func (s selectable) Has(field string) bool {
	_, known := s.lookUp(field)
	return known
}

func (s selectable) Get(field string) string {
	value, _ := s.lookUp(field)
	return value
}

func (s selectable) lookUp(field string) (value string, known bool) {
	switch field {
	case "metadata.name":
		return s.object.GetName(), true
	case "metadata.namespace":
		return s.object.GetNamespace(), true
	}
	switch object := s.object.(type) {
	case *corev1.Pod:
		if field == "status.phase" {
			return string(object.Status.Phase), true
		}
		return object.Spec.NodeName, field == "spec.nodeName"
	case *corev1.Secret:
		return string(object.Type), field == "type"
	case *resourcev1.ResourceSlice:
		return ptr.Deref(object.Spec.NodeName, ""), field == resourcev1.ResourceSliceSelectorNodeName
	}
	return "", false
}

// index keeps a table for each value that a function finds in objects.
type index struct {
	values  client.IndexerFunc
	byValue map[string]*table
}

func newIndex(values client.IndexerFunc) *index {
	return &index{values: values, byValue: map[string]*table{}}
}

// update takes nil for an object that did not, or does not, exist.
func (x *index) update(before, after client.Object) {
	var values []string
	if after != nil {
		values = x.values(after)
	}
	if before != nil {
		for _, value := range x.values(before) {
			if t := x.byValue[value]; t != nil && !slices.Contains(values, value) {
				if t.remove(before); len(t.keys) == 0 {
					delete(x.byValue, value)
				}
			}
		}
	}
	for _, value := range values {
		if x.byValue[value] == nil {
			x.byValue[value] = &table{}
		}
		x.byValue[value].put(after)
	}
}
