package metrics

import (
	"cmp"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

func stateOf(host survey.Host) infrav1.HostState {
	return cmp.Or(host.Status.State, infrav1.StateUnknown)
}

func (s scrape) reportHost(host survey.Host) {
	s.report(hostInfo, 1, host.Namespace, host.Name, poolOf(host).name, host.ClusterName(), host.NodeName(), string(host.Status.Mode))
	s.report(hostState, 1, host.Namespace, host.Name, string(stateOf(host)))
	for _, condition := range host.Status.Conditions {
		s.report(hostCondition, oneIf(condition.Status == metav1.ConditionTrue), host.Namespace, host.Name, condition.Type, condition.Reason)
	}
	if watts, source := drawOf(host); watts != nil {
		s.report(hostPower, watts.AsApproximateFloat64(), host.Namespace, host.Name, string(source))
	}
}

// drawOf returns what a host draws, or nil if that is not known.
func drawOf(host survey.Host) (*resource.Quantity, infrav1.WattsSource) {
	switch state := stateOf(host); {
	case host.Status.Power.Watts != nil:
		return host.Status.Power.Watts, infrav1.WattsMeasured
	case state == infrav1.StateUnknown:
		return nil, ""
	case state == infrav1.StateAsleep:
		return host.Spec.Watts.Asleep, infrav1.WattsDeclared
	}
	return host.Spec.Watts.Idle, infrav1.WattsDeclared
}
