// Package parity holds scenarios that run both in the simulation and against the real Cluster API,
// and expect the same changes in the same order of each. So the model of Cluster API cannot drift.
package parity

import (
	"context"

	"github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// Site is an installation with a manager and an adopted Cluster.
type Site interface {
	gomega.Gomega
	// Client acts as a person, and has no cache.
	Client() client.Client
	// Cluster names it. Its namespace is the site's.
	Cluster() client.ObjectKey
	// PodNamespace is where workloads run.
	PodNamespace() string
	// AddHost enrols a sleeping host in a pool, and AddPool creates that pool's MachineDeployment.
	AddHost(name, pool string, policy infrav1.NodePolicy) Host
	AddPool(name string, replicas int32)
	// History returns the changes of Clusters, Machines, PowerMachines, Nodes and pods, in the order in which they were stored.
	History() []Change
}

// Host is one of a pool.
type Host struct {
	NodeName string
	// FailNode has the kubelet report that its Node is not Ready.
	FailNode func()
}

// Change is one version of an object.
type Change struct {
	Object  client.Object
	Deleted bool
}

// Scenarios each need a site. Those that share one have a pool each.
var Scenarios = map[string]func(context.Context, Site){
	"a scale up and down, then the deletion of the Cluster": inTurn(scaleUpAndDown, deleteCluster),
	"a deletion that a hook and a budget hold":              holdDeletion,
	"a scale-down that takes the empty hosts":               spareBusyHosts,
	"a scale-down that is called off":                       callOff,
	"a kept Node, then a remediation":                       inTurn(keepNode, remediate),
}

func inTurn(scenarios ...func(context.Context, Site)) func(context.Context, Site) {
	return func(ctx context.Context, site Site) {
		for _, scenario := range scenarios {
			scenario(ctx, site)
		}
	}
}
