// Package enqueue turns events into requests.
package enqueue

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
)

// Requests returns a request for each object that the cache lists.
func Requests(ctx context.Context, reader client.Reader, list client.ObjectList, options ...client.ListOption) []ctrl.Request {
	var requests []ctrl.Request
	err := reader.List(ctx, list, append(options, client.UnsafeDisableDeepCopy)...)
	if err == nil {
		err = meta.EachListItem(list, func(item runtime.Object) error {
			if object, ok := item.(client.Object); ok {
				requests = append(requests, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(object)})
			}
			return nil
		})
	}
	if err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "Could not find the objects that an event concerns")
	}
	return requests
}

// SameNamespace has an event concern every object of list's kind in its namespace.
func SameNamespace(reader client.Reader, list client.ObjectList) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, object client.Object) []ctrl.Request {
		empty, _ := list.DeepCopyObject().(client.ObjectList)
		return Requests(ctx, reader, empty, client.InNamespace(object.GetNamespace()))
	})
}

// InsideNamespace has an event of a Namespace concern every object of list's kind in it.
func InsideNamespace(reader client.Reader, list client.ObjectList) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, namespace client.Object) []ctrl.Request {
		// A manager that watches one namespace cannot list another.
		empty, _ := list.DeepCopyObject().(client.ObjectList)
		return slices.DeleteFunc(Requests(ctx, reader, empty), func(request ctrl.Request) bool { return request.Namespace != namespace.GetName() })
	})
}
