package integration

import (
	"cmp"
	"slices"
	"sync"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	toolscache "k8s.io/client-go/tools/cache"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/parity"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

func TestClusterAPIActsInTheOrderThatItsModelDoes(t *testing.T) {
	t.Parallel()
	for name, scenario := range parity.Scenarios {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			p := &paritySite{Gomega: s.WithT, site: s}
			for _, kind := range []client.Object{&clusterv1.Cluster{}, &clusterv1.Machine{}, &infrav1.PowerMachine{}, &corev1.Node{}, &corev1.Pod{}} {
				t.Cleanup(s.watch(kind, toolscache.ResourceEventHandlerFuncs{
					AddFunc:    func(object any) { p.record(object, false) },
					UpdateFunc: func(_, object any) { p.record(object, false) },
					DeleteFunc: func(object any) { p.record(object, true) },
				}))
			}
			scenario(s.ctx, p)
		})
	}
}

type paritySite struct {
	Gomega
	site *site

	mu      sync.Mutex
	history []parity.Change
}

func (*paritySite) Client() client.Client  { return admin }
func (p *paritySite) PodNamespace() string { return p.site.apps() }
func (p *paritySite) Cluster() client.ObjectKey {
	return client.ObjectKey{Namespace: p.site.name, Name: clusterName}
}

func (p *paritySite) AddPool(name string, replicas int32) {
	s := p.site
	s.create(&clusterv1.MachineDeployment{
		ObjectMeta: s.meta(name), Spec: clusterv1.MachineDeploymentSpec{ClusterName: clusterName, Replicas: &replicas, Template: s.machineTemplate(name)},
	})
}

func (p *paritySite) AddHost(name, pool string, policy infrav1.NodePolicy) parity.Host {
	h := p.site.newHost(name, spec(func(s *infrav1.PowerHostSpec) { s.NodePolicy = policy }))
	h.object.Labels["pool"] = pool
	h.enrol()
	return parity.Host{NodeName: h.Name(), FailNode: func() { h.SetFaults(sim.Faults{NodeNotReady: true}) }}
}

func (p *paritySite) record(item any, deleted bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if object, isObject := item.(client.Object); isObject {
		p.history = append(p.history, parity.Change{Object: object, Deleted: deleted})
	}
}

// History merges the watches by resource version, which in the lab is the revision of its one etcd.
func (p *paritySite) History() []parity.Change {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.SortedStableFunc(slices.Values(p.history), func(a, b parity.Change) int {
		first, second := a.Object.GetResourceVersion(), b.Object.GetResourceVersion()
		return cmp.Or(cmp.Compare(len(first), len(second)), cmp.Compare(first, second))
	})
}
