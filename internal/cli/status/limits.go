package status

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/limit"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

// Limit is a PowerLimit.
type Limit struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Cluster   string `json:"cluster"`
	// Rule is what it asks for, in words.
	Rule  string `json:"rule"`
	Holds bool   `json:"holds"`
	Why   string `json:"why"`
	// Met is there while a ceiling holds.
	Met        *bool              `json:"met,omitempty"`
	Hosts      int32              `json:"hosts"`
	AwakeHosts int32              `json:"awakeHosts"`
	Watts      *resource.Quantity `json:"watts,omitempty"`
	ShedHosts  []string           `json:"shedHosts,omitempty"`
	// Waiting counts the Machines that it keeps from a host, and Kept the hosts that it keeps awake.
	Waiting int `json:"waitingMachines,omitempty"`
	Kept    int `json:"keptHosts,omitempty"`
}

// addLimits covers all, or those that select one of the report's hosts.
func (r *Report) addLimits(v fleetView, selection plugin.Selection) {
	for _, l := range limit.ReadAll(v.powerLimits, r.Time.Time) {
		hosts := slices.DeleteFunc(slices.Clone(v.Hosts), func(host survey.Host) bool { return host.Namespace != l.Namespace || !l.Selects(host.Host) })
		if !selection.All() && !slices.ContainsFunc(hosts, func(host survey.Host) bool { return selection.Has(host.PowerHost) }) {
			continue
		}
		row := Limit{
			Namespace: l.Namespace, Name: l.Name, Cluster: l.Spec.ClusterName, Rule: limit.Rule(&l.Spec), Holds: l.Holds, Why: l.Why,
			Hosts: l.Status.Hosts, AwakeHosts: l.Status.AwakeHosts, Watts: l.Status.Watts, ShedHosts: l.Status.ShedHosts,
		}
		if l.Holds && conditions.Has(l, infrav1.MetCondition) {
			row.Met = new(conditions.IsTrue(l, infrav1.MetCondition))
		}
		for i := range v.powerMachines {
			if machine := &v.powerMachines[i]; machine.Namespace == l.Namespace && strings.HasPrefix(conditions.GetMessage(machine, clusterv1.ReadyCondition), l.String()) {
				row.Waiting++
			}
		}
		for _, host := range hosts {
			if reason := conditions.GetReason(host.PowerHost, clusterv1.ReadyCondition); l.Holds && l.IsFreeze() &&
				(reason == infrav1.FrozenReason || (host.HandOver() != nil && host.HandOver().Pool.Name == "")) {
				row.Kept++
			}
		}
		r.Limits = append(r.Limits, row)

		s := r.about(limitKind, l.PowerLimit)
		if len(l.Status.Conditions) == 0 {
			s.unreported(l.PowerLimit)
		}
		for _, condition := range l.Status.Conditions {
			if condition.Type != infrav1.ActiveCondition && condition.Reason != infrav1.SheddingReason {
				s.condition(condition)
			}
		}
	}
}

func (l layout) limits(r Report) string {
	var remarks []Remark
	for _, row := range r.Limits {
		remarks = append(remarks, Remark{Kind: limitKind, Namespace: row.Namespace, Name: row.Name, Message: row.describe()})
	}
	return l.section(plugin.Bold, "Limits", remarks)
}

func (l Limit) describe() string {
	text := fmt.Sprintf("Allows %s. Does not hold. %s", l.Rule, l.Why)
	if l.Holds {
		awake := fmt.Sprintf("%d of %s awake", l.AwakeHosts, plugin.Count(int(l.Hosts), "host"))
		if l.Watts != nil {
			awake += fmt.Sprintf(" at %d W", l.Watts.Value())
		}
		if l.Met != nil && !*l.Met {
			awake += ", which is too much"
		}
		text = fmt.Sprintf("Allows %s. Holds, with %s. %s", l.Rule, awake, l.Why)
	}
	if shed := l.ShedHosts; len(shed) > 0 {
		verb := map[bool]string{true: "has shed", false: "last shed"}[l.Holds]
		if text += fmt.Sprintf(" It %s %s", verb, strings.Join(shed[:min(len(shed), namesShown)], ", ")); len(shed) > namesShown {
			text += fmt.Sprintf(" and %d more", len(shed)-namesShown)
		}
		text += "."
	}
	if l.Waiting > 0 {
		text += fmt.Sprintf(" It keeps %s waiting.", plugin.Count(l.Waiting, "Machine"))
	}
	if l.Kept > 0 {
		text += fmt.Sprintf(" It keeps %s from sleep.", plugin.Count(l.Kept, "host"))
	}
	return text
}
