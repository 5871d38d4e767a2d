package handover

import (
	"cmp"
	"strconv"

	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

// rollout reports whether a MachineSet is being replaced by another, or is still replacing one.
func rollout(pool *survey.Pool, set *clusterv1.MachineSet) (replaced, rolling bool) {
	for _, other := range pool.Sets {
		if other != set && !deleting(other) {
			replaced = replaced || cmp.Or(cmp.Compare(revision(other), revision(set)), other.CreationTimestamp.Compare(set.CreationTimestamp.Time)) > 0
			rolling = rolling || ptr.Deref(other.Spec.Replicas, 0) > 0
		}
	}
	return replaced || deleting(set), rolling
}

func revision(set *clusterv1.MachineSet) int {
	number, _ := strconv.Atoi(set.Annotations[clusterv1.RevisionAnnotation])
	return number
}
