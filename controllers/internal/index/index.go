// Package index holds the indexes of the manager's cache.
package index

import (
	"context"
	"errors"
	"strconv"

	"sigs.k8s.io/controller-runtime/pkg/client"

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
	// RecordsDeparting finds, under Departing, the PowerHostRecords whose Machine's drain has met pods, or whose host is handed over.
	RecordsDeparting = "departing"
	Departing        = "true"
	// RecordsByStay finds PowerHostRecords by the reason of their stay.
	RecordsByStay = "stay"
	// PowerMachinesByHost finds PowerMachines by the host that they chose, and
	// those that have none under the empty name.
	PowerMachinesByHost = "host"
)

// AddAll adds the indexes to the manager's cache.
func AddAll(ctx context.Context, indexer client.FieldIndexer) error {
	return errors.Join(
		add(ctx, indexer, &infrav1.PowerHost{}, HostsByCluster, func(host *infrav1.PowerHost) []string {
			return []string{host.Spec.ClusterName}
		}),
		add(ctx, indexer, &infrav1.PowerHost{}, HostsByIdentity, func(host *infrav1.PowerHost) (keys []string) {
			for _, identity := range fleet.Identities(host) {
				keys = append(keys, identity.Key)
			}
			return keys
		}),
		add(ctx, indexer, &infrav1.PowerHost{}, HostsBySecret, func(host *infrav1.PowerHost) []string {
			return host.Spec.Power.SecretNames()
		}),
		add(ctx, indexer, &infrav1.PowerHost{}, RelayedHostsByCluster, func(host *infrav1.PowerHost) []string {
			if !fleet.NeedsRelay(host) {
				return nil
			}
			return []string{host.Spec.ClusterName}
		}),
		add(ctx, indexer, &infrav1.PowerHostRecord{}, RecordsByState, func(record *infrav1.PowerHostRecord) []string {
			return []string{string(record.Spec.State)}
		}),
		add(ctx, indexer, &infrav1.PowerHostRecord{}, RecordsByMachine, ofClaim(func(claim *infrav1.Claim) string { return claim.MachineName })),
		add(ctx, indexer, &infrav1.PowerHostRecord{}, RecordsByPowerMachine, ofClaim(func(claim *infrav1.Claim) string { return claim.PowerMachineName })),
		add(ctx, indexer, &infrav1.PowerHostRecord{}, RecordsDeparting, func(record *infrav1.PowerHostRecord) []string {
			return []string{strconv.FormatBool(record.Spec.HandOver != nil || (record.Spec.Claim != nil && record.Spec.Claim.Departure != ""))}
		}),
		add(ctx, indexer, &infrav1.PowerHostRecord{}, RecordsByStay, func(record *infrav1.PowerHostRecord) []string {
			if record.Spec.Stay == nil {
				return nil
			}
			return []string{string(record.Spec.Stay.Reason)}
		}),
		add(ctx, indexer, &infrav1.PowerMachine{}, PowerMachinesByHost, func(machine *infrav1.PowerMachine) []string {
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

func add[T client.Object](ctx context.Context, indexer client.FieldIndexer, kind T, name string, keys func(T) []string) error {
	return indexer.IndexField(ctx, kind, name, func(object client.Object) []string {
		if typed, ok := object.(T); ok {
			return keys(typed)
		}
		return nil
	})
}

// In lists the objects of a namespace that an index has under key.
func In(namespace, index, key string) client.ListOption {
	options := &client.ListOptions{Namespace: namespace}
	client.MatchingFields{index: key}.ApplyToList(options)
	return options
}
