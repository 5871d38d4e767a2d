package doctor

import (
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

func checkPowerLimits(s *snapshot) []finding {
	var findings []finding
	for i := range s.powerLimits.Items {
		l := &s.powerLimits.Items[i]
		o := named("PowerLimit", l)
		if ready := falseCondition(l.Status.Conditions, clusterv1.ReadyCondition); ready != nil {
			findings = append(findings, o.reports(failed, ready))
		}
		if met := falseCondition(l.Status.Conditions, infrav1.MetCondition); met != nil && met.Reason == infrav1.ObstructedReason {
			findings = append(findings, o.reports(failed, met))
		}
		findings = append(findings, pausedByHand(o, l)...)
	}
	return findings
}
