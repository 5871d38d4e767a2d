package powerhost

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/index"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/host"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/node"
)

// observeRelays finds out whether some host could not be woken if this one slept.
func (r *Reconciler) observeRelays(ctx context.Context, v *view) error {
	if v.node == nil || !v.mayLeave() {
		return nil
	}
	needy, err := r.HostsOf(ctx, index.RelayedHostsByCluster, v.cluster)
	if err != nil {
		return err
	}
	needy = slices.DeleteFunc(needy, func(host *infrav1.PowerHost) bool {
		return objects.Deleting(host) || (host.Name != v.host.Name && !fleet.Relays(v.node.Labels, host))
	})
	if v.relays = len(needy) > 0; !v.relays {
		return nil
	}
	staying, err := r.stayingRelays(ctx, v, needy)
	v.snapshot.LastRelayOf = fleet.LastRelayOf(v.host.Name, v.node.Labels, needy, staying)
	return err
}

// mayLeave spares the hosts that serve a Machine the look at all others.
func (v *view) mayLeave() bool {
	return v.snapshot.Claim != host.Wanted || v.snapshot.Mode == infrav1.ModeAlwaysOff || v.snapshot.Stored.Shed != nil
}

// stayingRelays returns the labels of other Nodes that are awake and not on
// their way to sleep: enough of them to serve each needy host that can be served.
func (r *Reconciler) stayingRelays(ctx context.Context, v *view, needy []*infrav1.PowerHost) ([]labels.Set, error) {
	var staying []labels.Set
	asked := sets.New[string]()
	for _, host := range needy {
		selector := labels.Set(host.Spec.Power.WakeOnLAN.Relay.NodeSelector)
		// The API server would refuse the list. The host's own wake says what is wrong.
		if _, err := labels.ValidatedSelectorFromSet(selector); err != nil || asked.Has(selector.String()) {
			continue
		}
		asked.Insert(selector.String())
		nodes := &corev1.NodeList{}
		if err := v.workload.List(ctx, nodes, client.MatchingLabels(selector)); err != nil {
			return nil, fmt.Errorf("listing the Nodes that could relay: %w", err)
		}
		for i := range nodes.Items {
			other := &nodes.Items[i]
			stays, err := r.stays(ctx, v, other)
			if err != nil {
				return nil, err
			}
			if stays {
				staying = append(staying, other.Labels)
				break
			}
		}
	}
	return staying, nil
}

// stays asks the record too, since a Node is Ready for most of a minute after its host has gone.
func (r *Reconciler) stays(ctx context.Context, v *view, other *corev1.Node) (bool, error) {
	if other.Name == v.node.Name || !node.Describe(other).Ready {
		return false, nil
	}
	for _, request := range r.hostsOfNode(ctx, client.ObjectKeyFromObject(v.cluster), other.Name) {
		record, err := objects.Find[infrav1.PowerHostRecord](ctx, v.reader, request.Namespace, request.Name)
		if err != nil {
			return false, err
		}
		if record != nil && !slices.Contains([]infrav1.HostState{infrav1.StateAwake, infrav1.StateDraining}, record.Spec.State) {
			return false, nil
		}
		// Of relays that are shed together, the last by name is spared before it is drained.
		if (fleet.Host{Record: record}).IsShed() && v.snapshot.Stored.Shed != nil && record.Name < v.host.Name {
			return false, nil
		}
	}
	return true, nil
}
