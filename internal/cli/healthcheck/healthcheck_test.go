package healthcheck

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/intstr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

func TestLimitSparesAPoolOfAnySizeAndAllowsOneDeadHostOfSeveral(t *testing.T) {
	g, check := NewWithT(t), &clusterv1.MachineHealthCheck{}
	g.Expect(json.Unmarshal([]byte(LimitPatch), check)).To(Succeed())
	for machines := 1; machines <= 1000; machines++ {
		g.Expect(ReplacesAll(check, machines)).To(BeFalse(), "of %d", machines)
		g.Expect(intstr.GetScaledValueFromIntOrPercent(new(intstr.FromString(Limit)), machines, false)).
			To(BeNumerically(">=", min(machines-1, 1)), "of %d", machines)
	}
}

func TestChecksThatReplaceAWholePool(t *testing.T) {
	type trigger = clusterv1.MachineHealthCheckRemediationTriggerIf
	atMost := func(value string) trigger { return trigger{UnhealthyLessThanOrEqualTo: new(intstr.Parse(value))} }
	for name, tc := range map[string]struct {
		trigger trigger
		sizes   []int
	}{
		"no limit":      {trigger{}, []int{1, 2, 3, 4}},
		"all":           {atMost("100%"), []int{1, 2, 3, 4}},
		"nearly all":    {atMost("99%"), nil},
		"a number":      {atMost("2"), []int{1, 2}},
		"none":          {atMost("0"), nil},
		"a range":       {trigger{UnhealthyInRange: "[2-3]"}, []int{2, 3}},
		"a range first": {trigger{UnhealthyInRange: "[0-9]", UnhealthyLessThanOrEqualTo: new(intstr.FromString(Limit))}, []int{1, 2, 3, 4}},
	} {
		check := &clusterv1.MachineHealthCheck{}
		check.Spec.Remediation.TriggerIf = tc.trigger
		var sizes []int
		for machines := 1; machines <= 4; machines++ {
			if ReplacesAll(check, machines) {
				sizes = append(sizes, machines)
			}
		}
		NewWithT(t).Expect(sizes).To(Equal(tc.sizes), name)
	}
}
