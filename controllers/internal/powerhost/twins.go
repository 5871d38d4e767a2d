package powerhost

import (
	"context"
	"fmt"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/enqueue"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/index"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
)

// twins maps a host that is new, changed or gone to those that share an identity with it.
func (r *Reconciler) twins(ctx context.Context, object client.Object) []ctrl.Request {
	host, ok := object.(*infrav1.PowerHost)
	if !ok {
		return nil
	}
	r.specChanges.Add(1)
	var requests []ctrl.Request
	for _, identity := range fleet.Identities(host) {
		requests = append(requests, enqueue.Requests(ctx, r.Client, &infrav1.PowerHostList{}, client.MatchingFields{index.HostsByIdentity: identity.Twin})...)
	}
	return requests
}

// identities are those of one generation of a host's spec.
type identities struct {
	generation int64
	all        []fleet.Identity
	// uniqueAt is the count of specChanges at which no other host had one of them, or nil.
	uniqueAt *int64
}

// observeTwins finds another host that is the same machine, and goes first.
func (r *Reconciler) observeTwins(ctx context.Context, v *view) (err error) {
	known, changes := &v.tracker.identities, r.specChanges.Load()
	if known.all == nil || known.generation != v.host.Generation {
		*known = identities{generation: v.host.Generation, all: fleet.Identities(v.host)}
	}
	if known.uniqueAt != nil && *known.uniqueAt == changes && !v.snapshot.Uncached {
		return nil
	}
	known.uniqueAt = nil
	unique := true
	for _, identity := range known.all {
		twins := &infrav1.PowerHostList{}
		if err := r.Client.List(ctx, twins, client.MatchingFields{index.HostsByIdentity: identity.Twin}, client.UnsafeDisableDeepCopy); err != nil {
			return err
		}
		for i := range twins.Items {
			twin := fleet.Host{PowerHost: &twins.Items[i]}
			if twin.UID == v.host.UID {
				continue
			}
			unique = false
			if twin.Record, err = objects.Find[infrav1.PowerHostRecord](ctx, v.reader, twin.Namespace, twin.Name); err != nil {
				return err
			}
			if around := &v.snapshot.Surroundings; fleet.Precedes(twin, v.fleetHost()) {
				around.Twin, around.TwinHasNode = fmt.Sprintf("PowerHost %s/%s has the same %s, so this one is never claimed or switched. Correct or delete one of the two.",
					twin.Namespace, twin.Name, identity.What), identity.SameNode
				return nil
			}
		}
	}
	if unique {
		known.uniqueAt = new(changes)
	}
	return nil
}
