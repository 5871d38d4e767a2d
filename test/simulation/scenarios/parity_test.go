package scenarios

import (
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/parity"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/hardware"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

func TestModelOfClusterAPIActsInTheAgreedOrder(t *testing.T) {
	for name, scenario := range parity.Scenarios {
		t.Run(name, func(t *testing.T) {
			simulation.Run(t, simulation.Options{}, func(s *simulation.Site) {
				site := &paritySite{Gomega: s.WithT, site: s}
				s.Store.Subscribe(func(change kube.Change) {
					site.history = append(site.history, parity.Change{Object: change.Object(), Deleted: change.New == nil})
				})
				scenario(s.T.Context(), site)
			})
		})
	}
}

type paritySite struct {
	Gomega
	site    *simulation.Site
	history []parity.Change
}

func (p *paritySite) Client() client.Client    { return p.site.Client }
func (p *paritySite) History() []parity.Change { return p.history }
func (*paritySite) PodNamespace() string       { return simulation.Apps }
func (*paritySite) Cluster() client.ObjectKey {
	return client.ObjectKey{Namespace: simulation.Namespace, Name: simulation.ClusterName}
}

func (p *paritySite) AddPool(name string, replicas int32) { p.site.AddPoolNamed(name, replicas) }

func (p *paritySite) AddHost(name, pool string, policy infrav1.NodePolicy) parity.Host {
	h := p.site.SleepingHost(name, simulation.InPool(pool), simulation.Spec(func(s *infrav1.PowerHostSpec) { s.NodePolicy = policy }))
	return parity.Host{NodeName: h.Name(), FailNode: func() { h.SetFaults(hardware.Faults{NodeNotReady: true}) }}
}
