package reconciler

import (
	"context"
	"fmt"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/limit"
)

// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=powerlimits,verbs=get;list;watch

// Limits returns those of a namespace. They may share memory with the cache.
func (b Base) Limits(ctx context.Context, reader client.Reader, namespace string, now time.Time) (limit.Set, error) {
	list := &infrav1.PowerLimitList{}
	if err := reader.List(ctx, list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing PowerLimits: %w", err)
	}
	return slices.DeleteFunc(limit.ReadAll(list.Items, now), func(l *limit.Limit) bool { return !b.Mine(l.PowerLimit) }), nil
}
