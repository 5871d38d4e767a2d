package plugin

import (
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// WithoutMetrics says what scaling Policy lacks in a cluster that does not serve them.
const WithoutMetrics = "The cluster does not serve metrics.k8s.io. Under scaling Policy a pod then counts by its requests alone, and one without any is never moved, so its host stays on."

// ServesMetrics reports whether a cluster can tell what its pods use.
func ServesMetrics(mapper meta.RESTMapper) (bool, error) {
	_, err := mapper.RESTMapping(schema.GroupKind{Group: "metrics.k8s.io", Kind: "PodMetrics"}, "v1beta1")
	if meta.IsNoMatchError(err) {
		return false, nil
	}
	return err == nil, err
}
