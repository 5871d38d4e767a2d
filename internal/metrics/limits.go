package metrics

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

func (s scrape) reportLimit(limit *infrav1.PowerLimit) {
	namespace, name := limit.Namespace, limit.Name
	for _, condition := range limit.Status.Conditions {
		s.report(limitCondition, oneIf(condition.Status == metav1.ConditionTrue), namespace, name, condition.Type, condition.Reason)
	}
	s.report(limitAwakeHosts, float64(limit.Status.AwakeHosts), namespace, name)
	if most := limit.Spec.MaxAwakeHosts; most != nil {
		s.report(limitMaxAwakeHosts, float64(*most), namespace, name)
	}
	if watts := limit.Status.Watts; watts != nil {
		s.report(limitWatts, watts.AsApproximateFloat64(), namespace, name)
	}
	if most := limit.Spec.MaxWatts; most != nil {
		s.report(limitMaxWatts, most.AsApproximateFloat64(), namespace, name)
	}
}
