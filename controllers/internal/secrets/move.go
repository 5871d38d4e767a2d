package secrets

import (
	"context"

	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// +kubebuilder:rbac:groups="",resources=secrets,verbs=patch

// moveLabel has clusterctl move carry an object that no Cluster owns.
const moveLabel = "clusterctl.cluster.x-k8s.io/move"

// LabelForMove has clusterctl move carry a Secret of the user's along with
// what refers to it. Nothing else depends on that, so a failure is only logged.
func (s *Store) LabelForMove(ctx context.Context, secret client.Object) {
	if _, labelled := secret.GetLabels()[moveLabel]; labelled || secret.GetUID() == "" {
		return
	}
	target := EmptyMetadata()
	target.Namespace, target.Name = secret.GetNamespace(), secret.GetName()
	patch := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"labels":{"`+moveLabel+`":""}}}`))
	if err := s.writer.Patch(ctx, target, patch); client.IgnoreNotFound(err) != nil {
		ctrl.LoggerFrom(ctx).Error(err, "Could not label a Secret for clusterctl move", "Secret", target.Name)
	}
}
