package system

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

// runStatefulSets gives each StatefulSet one pod, and makes it anew only once the last has gone.
func runStatefulSets(store *kube.Store) {
	sets := kube.NewWorker(store.Loop, 0, func(key client.ObjectKey) {
		if set := kube.Get[appsv1.StatefulSet](store, key.Namespace, key.Name); set != nil {
			pod := podOf(set, "StatefulSet", &set.Spec.Template)
			pod.Name = set.Name + "-0"
			_ = store.Create(author, pod) // It is refused while the last exists.
		}
	})
	store.Subscribe(func(change kube.Change) {
		switch object := change.Object().(type) {
		case *appsv1.StatefulSet:
			sets.Add(object.Namespace, object.Name)
		case *corev1.Pod:
			if owner := metav1.GetControllerOfNoCopy(object); change.New == nil && owner != nil && owner.Kind == "StatefulSet" {
				sets.Add(object.Namespace, owner.Name)
			}
		}
	})
}
