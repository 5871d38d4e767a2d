package metrics

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

var states = []infrav1.HostState{
	infrav1.StateUnknown, infrav1.StateAsleep, infrav1.StateWaking, infrav1.StateAwake, infrav1.StateDraining, infrav1.StateStopping,
}

// poolKey is the labels of a pool. With no name it stands for the hosts that are in none.
type poolKey struct{ namespace, name string }

func poolOf(host survey.Host) poolKey {
	if host.Pool == nil {
		return poolKey{namespace: host.Namespace}
	}
	return poolKey{host.Namespace, host.Pool.GetName()}
}

type poolFigures struct {
	hosts           map[infrav1.HostState]int
	target, current int32
}

// sumUpPools returns the pools that pass the filter, or have a host that did. A MachineDeployment
// and a MachineSet of one name are added up: two series with the same labels would fail the scrape.
func sumUpPools(seen *survey.Survey, mine func(client.Object) bool) map[poolKey]*poolFigures {
	pools := map[poolKey]*poolFigures{}
	figuresOf := func(key poolKey) *poolFigures {
		if pools[key] == nil {
			pools[key] = &poolFigures{hosts: map[infrav1.HostState]int{}}
		}
		return pools[key]
	}
	for _, host := range seen.Hosts {
		figuresOf(poolOf(host)).hosts[stateOf(host)]++
	}
	for _, pool := range seen.Pools {
		key := poolKey{pool.GetNamespace(), pool.GetName()}
		if pools[key] == nil && !mine(pool.Object) {
			continue
		}
		figures := figuresOf(key)
		figures.target += pool.Replicas
		for _, machine := range pool.Machines {
			if machine.Status.NodeRef.IsDefined() && machine.DeletionTimestamp.IsZero() {
				figures.current++
			}
		}
	}
	return pools
}

func (s scrape) reportPool(key poolKey, figures *poolFigures) {
	for _, state := range states {
		s.report(hostCount, float64(figures.hosts[state]), key.namespace, key.name, string(state))
	}
	if key.name != "" {
		s.report(poolTargetSize, float64(figures.target), key.namespace, key.name)
		s.report(poolCurrentSize, float64(figures.current), key.namespace, key.name)
	}
}

func (s scrape) reportPowerPool(pool *infrav1.PowerPool) {
	for _, condition := range pool.Status.Conditions {
		s.report(poolCondition, oneIf(condition.Status == metav1.ConditionTrue),
			pool.Namespace, pool.Spec.TargetRef.Name, pool.Name, condition.Type, condition.Reason)
	}
}
