package release

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// objects are the documents of a manifest, in order.
type objects []*unstructured.Unstructured

func decode(t *testing.T, manifest string) objects {
	t.Helper()
	var all objects
	decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifest))
	for {
		object := &unstructured.Unstructured{}
		err := decoder.Decode(&object.Object)
		if errors.Is(err, io.EOF) {
			return all
		}
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		if len(object.Object) > 0 {
			all = append(all, object)
		}
	}
}

func (o objects) kinds() []string {
	var kinds []string
	for _, object := range o {
		kinds = append(kinds, object.GetKind())
	}
	return kinds
}

func (o objects) ofKind(kind string) objects {
	return slices.DeleteFunc(slices.Clone(o), func(object *unstructured.Unstructured) bool { return object.GetKind() != kind })
}

func (o objects) without(kind string) objects {
	return slices.DeleteFunc(slices.Clone(o), func(object *unstructured.Unstructured) bool { return object.GetKind() == kind })
}

// only returns the one object of a kind as a T, which must have a field for all that the object holds.
func only[T any](t *testing.T, o objects, kind string) *T {
	t.Helper()
	found := o.ofKind(kind)
	NewWithT(t).Expect(found).To(HaveLen(1), "objects of kind %s", kind)
	return typed[T](t, found[0])
}

func typed[T any](t *testing.T, object *unstructured.Unstructured) *T {
	t.Helper()
	result := new(T)
	NewWithT(t).Expect(runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(object.Object, result, true)).To(Succeed())
	return result
}

func podOf(t *testing.T, o objects) corev1.PodSpec {
	t.Helper()
	return only[appsv1.Deployment](t, o, "Deployment").Spec.Template.Spec
}

// byName makes two manifests comparable whatever their order.
func (o objects) byName() map[string]map[string]any {
	named := map[string]map[string]any{}
	for _, object := range o {
		named[object.GetKind()+" "+object.GetNamespace()+"/"+object.GetName()] = object.Object
	}
	return named
}

// withImage sets the image of every Deployment's first container, as a release does.
func (o objects) withImage(t *testing.T, image string) objects {
	t.Helper()
	for _, deployment := range o.ofKind("Deployment") {
		containers, _, err := unstructured.NestedFieldNoCopy(deployment.Object, "spec", "template", "spec", "containers")
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		containers.([]any)[0].(map[string]any)["image"] = image
	}
	return o
}
