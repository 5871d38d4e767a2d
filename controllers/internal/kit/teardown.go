package kit

import (
	"context"
	"fmt"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// TeardownPatience is how long a deletion waits for a cluster that does not
// answer, before it leaves the provider's marks on the Nodes.
const TeardownPatience = 90 * time.Second

// awaitHosts keeps a part of a Cluster that is being deleted, and with it the
// way to the Nodes, until the hosts have been let go of. It removes the
// finalizer then, and until then returns what it waits for.
func (b Base) awaitHosts(ctx context.Context, part client.Object, cluster *clusterv1.Cluster) (waitingFor string, err error) {
	if cluster == nil || b.Clock.Since(part.GetDeletionTimestamp().Time) > TeardownPatience {
		return "", b.RemoveFinalizer(ctx, part)
	}
	hosts, err := b.HostsOf(ctx, HostsByCluster, cluster)
	if err != nil {
		return "", err
	}
	var held int
	for _, host := range hosts {
		reason := conditions.GetReason(host, clusterv1.ReadyCondition)
		free := host.Spec.Join != nil && host.Status.ClusterName == ""
		if b.Mine(host) && !free && reason != infrav1.ReleasedReason && reason != infrav1.ClusterNotFoundReason {
			held++
		}
	}
	if held == 0 {
		return "", b.RemoveFinalizer(ctx, part)
	}
	return fmt.Sprintf("Waiting for the provider's marks to be taken off the Nodes of %d hosts. Nothing is switched off.", held), nil
}
