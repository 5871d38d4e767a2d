package kit

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
)

// The indexes of the manager's cache.
const (
	// HostsByCluster finds PowerHosts by spec.clusterName, and those with join under the empty name.
	HostsByCluster = "cluster"
	// HostsByIdentity finds PowerHosts by the key of a fleet.Identity.
	HostsByIdentity = "identity"
	// HostsBySecret finds PowerHosts by the name of a Secret that they read.
	HostsBySecret = "secret"
	// RelayedHostsByCluster finds the PowerHosts that only a relay can wake, by spec.clusterName.
	RelayedHostsByCluster = "relayed"
	// RecordsByState finds PowerHostRecords by their state.
	RecordsByState = "state"
	// RecordsByMachine finds PowerHostRecords by the Machine of their claim.
	RecordsByMachine = "machine"
	// RecordsByPowerMachine finds PowerHostRecords by the PowerMachine of their claim.
	RecordsByPowerMachine = "powerMachine"
	// RecordsByStay finds PowerHostRecords by the reason of their stay.
	RecordsByStay = "stay"
	// PowerMachinesByHost finds PowerMachines by the host that they chose, and
	// those that have none under the empty name.
	PowerMachinesByHost = "host"
)

// AddIndexes adds the indexes to the manager's cache.
func AddIndexes(ctx context.Context, indexer client.FieldIndexer) error {
	return errors.Join(
		index(ctx, indexer, &infrav1.PowerHost{}, HostsByCluster, func(host *infrav1.PowerHost) []string {
			return []string{host.Spec.ClusterName}
		}),
		index(ctx, indexer, &infrav1.PowerHost{}, HostsByIdentity, func(host *infrav1.PowerHost) (keys []string) {
			for _, identity := range fleet.Identities(host) {
				keys = append(keys, identity.Key)
			}
			return keys
		}),
		index(ctx, indexer, &infrav1.PowerHost{}, HostsBySecret, func(host *infrav1.PowerHost) []string {
			return host.Spec.Power.SecretNames()
		}),
		index(ctx, indexer, &infrav1.PowerHost{}, RelayedHostsByCluster, func(host *infrav1.PowerHost) []string {
			if !fleet.NeedsRelay(host) {
				return nil
			}
			return []string{host.Spec.ClusterName}
		}),
		index(ctx, indexer, &infrav1.PowerHostRecord{}, RecordsByState, func(record *infrav1.PowerHostRecord) []string {
			return []string{string(record.Spec.State)}
		}),
		index(ctx, indexer, &infrav1.PowerHostRecord{}, RecordsByMachine, ofClaim(func(claim *infrav1.Claim) string { return claim.MachineName })),
		index(ctx, indexer, &infrav1.PowerHostRecord{}, RecordsByPowerMachine, ofClaim(func(claim *infrav1.Claim) string { return claim.PowerMachineName })),
		index(ctx, indexer, &infrav1.PowerHostRecord{}, RecordsByStay, func(record *infrav1.PowerHostRecord) []string {
			if record.Spec.Stay == nil {
				return nil
			}
			return []string{string(record.Spec.Stay.Reason)}
		}),
		index(ctx, indexer, &infrav1.PowerMachine{}, PowerMachinesByHost, func(machine *infrav1.PowerMachine) []string {
			return []string{machine.Annotations[infrav1.HostAnnotation]}
		}),
	)
}

func ofClaim(key func(*infrav1.Claim) string) func(*infrav1.PowerHostRecord) []string {
	return func(record *infrav1.PowerHostRecord) []string {
		if record.Spec.Claim == nil {
			return nil
		}
		return []string{key(record.Spec.Claim)}
	}
}

func index[T client.Object](ctx context.Context, indexer client.FieldIndexer, kind T, name string, keys func(T) []string) error {
	return indexer.IndexField(ctx, kind, name, func(object client.Object) []string {
		if typed, ok := object.(T); ok {
			return keys(typed)
		}
		return nil
	})
}

// Requests returns a request for each object that the cache lists.
func (b Base) Requests(ctx context.Context, list client.ObjectList, options ...client.ListOption) []ctrl.Request {
	var requests []ctrl.Request
	err := b.Client.List(ctx, list, append(options, client.UnsafeDisableDeepCopy)...)
	if err == nil {
		err = meta.EachListItem(list, func(item runtime.Object) error {
			if object, ok := item.(client.Object); ok {
				requests = append(requests, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(object)})
			}
			return nil
		})
	}
	if err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "Could not find the objects that an event concerns")
	}
	return requests
}

// In lists the objects of a namespace that an index has under key.
func In(namespace, index, key string) client.ListOption {
	options := &client.ListOptions{Namespace: namespace}
	client.MatchingFields{index: key}.ApplyToList(options)
	return options
}

// SameNamespace has an event concern every object of list's kind in its namespace.
func (b Base) SameNamespace(list client.ObjectList) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, object client.Object) []ctrl.Request {
		empty, _ := list.DeepCopyObject().(client.ObjectList)
		return b.Requests(ctx, empty, client.InNamespace(object.GetNamespace()))
	})
}

// InsideNamespace has an event of a Namespace concern every object of list's kind in it.
func (b Base) InsideNamespace(list client.ObjectList) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, namespace client.Object) []ctrl.Request {
		// A manager that watches one namespace cannot list another.
		empty, _ := list.DeepCopyObject().(client.ObjectList)
		return slices.DeleteFunc(b.Requests(ctx, empty), func(request ctrl.Request) bool { return request.Namespace != namespace.GetName() })
	})
}
