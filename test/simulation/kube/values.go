package kube

import (
	"maps"
	"reflect"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var (
	timeType      = reflect.TypeFor[metav1.Time]()
	microTimeType = reflect.TypeFor[metav1.MicroTime]()
	quantityType  = reflect.TypeFor[resource.Quantity]()
	// timeFields holds, for each struct type, the numbers of the fields that lead to a time.
	timeFields sync.Map
)

// equal is equality.Semantic.DeepEqual for API types, which have no cycles, at a fraction of the cost.
func equal(a, b reflect.Value) bool {
	switch a.Kind() {
	case reflect.Pointer:
		if a.IsNil() || b.IsNil() || a.Pointer() == b.Pointer() {
			return a.Pointer() == b.Pointer()
		}
		return equal(a.Elem(), b.Elem())
	case reflect.Struct:
		return equalStructs(a, b)
	case reflect.Slice:
		if a.Len() != b.Len() || a.Pointer() == b.Pointer() {
			return a.Len() == b.Len()
		}
		for i := range a.Len() {
			if !equal(a.Index(i), b.Index(i)) {
				return false
			}
		}
		return true
	case reflect.Map:
		if a.Len() != b.Len() || a.Len() == 0 || a.Pointer() == b.Pointer() {
			return a.Len() == b.Len()
		}
		if texts, ok := reflect.TypeAssert[map[string]string](a); ok {
			others, _ := reflect.TypeAssert[map[string]string](b)
			return maps.Equal(texts, others)
		}
		return equality.Semantic.DeepEqual(a.Interface(), b.Interface())
	case reflect.String:
		return a.String() == b.String()
	default:
		return a.Equal(b)
	}
}

func equalStructs(a, b reflect.Value) bool {
	switch a.Type() {
	case timeType, microTimeType:
		return timeIn(a).Equal(*timeIn(b))
	case quantityType:
		one, _ := reflect.TypeAssert[resource.Quantity](a)
		other, _ := reflect.TypeAssert[resource.Quantity](b)
		return one.Cmp(other) == 0
	}
	for i := range a.NumField() {
		if !equal(a.Field(i), b.Field(i)) {
			return false
		}
	}
	return true
}

func timeIn(wrapper reflect.Value) *time.Time {
	inner, _ := reflect.TypeAssert[*time.Time](wrapper.Field(0).Addr())
	return inner
}

// roundTimes loses what JSON would lose.
func roundTimes(value reflect.Value) {
	switch value.Kind() {
	case reflect.Pointer:
		if !value.IsNil() {
			roundTimes(value.Elem())
		}
	case reflect.Slice:
		for i := range value.Len() {
			roundTimes(value.Index(i))
		}
	case reflect.Struct:
		switch value.Type() {
		case timeType:
			round(timeIn(value), time.Second)
		case microTimeType:
			round(timeIn(value), time.Microsecond)
		default:
			for _, i := range fieldsWithTimes(value.Type()) {
				roundTimes(value.Field(i))
			}
		}
	default:
	}
}

func round(t *time.Time, unit time.Duration) {
	if !t.IsZero() {
		*t = t.Truncate(unit).Local()
	}
}

func fieldsWithTimes(of reflect.Type) []int {
	if known, found := timeFields.Load(of); found {
		numbers, _ := known.([]int)
		return numbers
	}
	var numbers []int
	for i := range of.NumField() {
		inner := of.Field(i).Type
		for inner.Kind() == reflect.Pointer || inner.Kind() == reflect.Slice {
			inner = inner.Elem()
		}
		if inner == timeType || inner == microTimeType || (inner.Kind() == reflect.Struct && of.Field(i).IsExported() && len(fieldsWithTimes(inner)) > 0) {
			numbers = append(numbers, i)
		}
	}
	timeFields.Store(of, numbers)
	return numbers
}

func valueOf(object any) reflect.Value { return reflect.ValueOf(object).Elem() }

func deepCopy(object client.Object) client.Object {
	copied, _ := object.DeepCopyObject().(client.Object)
	return copied
}

// shallowCopy returns an object whose own fields may be replaced, and not what they point to.
func shallowCopy(object client.Object) client.Object {
	if _, loose := object.(*unstructured.Unstructured); loose {
		return deepCopy(object)
	}
	value := reflect.New(valueOf(object).Type())
	value.Elem().Set(valueOf(object))
	copied, _ := reflect.TypeAssert[client.Object](value)
	return copied
}
