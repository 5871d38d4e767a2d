package policy

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/cluster-api/util"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/placement"
)

// NewPlacement keeps of a cluster what a decision about these Nodes needs, while others are leaving.
func NewPlacement(cluster *placement.Cluster, nodes, leaving []string, at time.Time) *Placement {
	p := &Placement{Time: at, Nodes: map[string]Tenancy{}, Workloads: map[types.UID]Workload{}}
	stranded := map[types.UID]string{}
	for _, pod := range cluster.Unschedulable() {
		stranded[pod.UID] = pod.Name
	}
	tenants := map[string][]types.UID{}
	for i := range cluster.Pods {
		pod := &cluster.Pods[i]
		// A bare pod that is evicted does not come back, so it cannot be stranded.
		owner := metav1.GetControllerOfNoCopy(pod)
		if owner == nil || owner.Kind == "DaemonSet" || owner.Kind == "Node" || !pod.DeletionTimestamp.IsZero() {
			continue
		}
		workload := p.Workloads[owner.UID]
		workload.Pods++
		if name, is := stranded[pod.UID]; is {
			workload.Stranded++
			workload.Example = name
		}
		p.Workloads[owner.UID] = workload
		tenants[pod.Spec.NodeName] = append(tenants[pod.Spec.NodeName], owner.UID)
	}
	for _, name := range nodes {
		p.Nodes[name] = Tenancy{Obstacle: cmp.Or(inOtherHands(cluster.Nodes, name), cluster.Obstacle(name, leaving...)), Workloads: tenants[name]}
	}
	return p
}

func inOtherHands(nodes []corev1.Node, name string) string {
	switch i := slices.IndexFunc(nodes, func(node corev1.Node) bool { return node.Name == name }); {
	case i < 0:
	case !util.IsNodeReady(&nodes[i]):
		return fmt.Sprintf("Node %s is not Ready, so it could not be drained.", name)
	case nodes[i].Spec.Unschedulable:
		return fmt.Sprintf("Node %s is cordoned, so someone may be working on it.", name)
	}
	return ""
}
