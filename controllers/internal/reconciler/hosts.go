package reconciler

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/index"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
)

// Hosts returns the hosts of a namespace with their records. They share memory
// with the cache, and must be copied before they are changed.
func (b Base) Hosts(ctx context.Context, namespace string) ([]fleet.Host, error) {
	return b.ReadHosts(ctx, b.Client, namespace)
}

// ReadHosts is Hosts from any reader.
func (b Base) ReadHosts(ctx context.Context, reader client.Reader, namespace string) ([]fleet.Host, error) {
	hostList, recordList := &infrav1.PowerHostList{}, &infrav1.PowerHostRecordList{}
	for _, list := range []client.ObjectList{hostList, recordList} {
		if err := reader.List(ctx, list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
			return nil, fmt.Errorf("listing hosts: %w", err)
		}
	}
	records := make(map[string]*infrav1.PowerHostRecord, len(recordList.Items))
	for i := range recordList.Items {
		records[recordList.Items[i].Name] = &recordList.Items[i]
	}
	hosts := make([]fleet.Host, 0, len(hostList.Items))
	for i := range hostList.Items {
		if host := &hostList.Items[i]; b.Mine(host) {
			hosts = append(hosts, fleet.Host{PowerHost: host, Record: records[host.Name]})
		}
	}
	return hosts, nil
}

// UpdateRecord stores a record under an optimistic lock. Only the provider writes records, so the
// API server is told not to track who set which field, which would be much of the cost of each write.
func (b Base) UpdateRecord(ctx context.Context, record *infrav1.PowerHostRecord) error {
	record.ManagedFields = []metav1.ManagedFieldsEntry{{}}
	return b.Client.Update(ctx, record)
}

// HostsOf returns the hosts that an index has under a Cluster's name, and those
// with join that it may have. They share memory with the cache.
func (b Base) HostsOf(ctx context.Context, field string, cluster client.Object) ([]*infrav1.PowerHost, error) {
	var hosts []*infrav1.PowerHost
	for _, name := range []string{cluster.GetName(), ""} {
		list := &infrav1.PowerHostList{}
		if err := b.Client.List(ctx, list, index.In(cluster.GetNamespace(), field, name), client.UnsafeDisableDeepCopy); err != nil {
			return nil, fmt.Errorf("listing hosts: %w", err)
		}
		for i := range list.Items {
			host := fleet.Host{PowerHost: &list.Items[i]}
			if name == "" {
				var err error
				if host.Record, err = objects.Find[infrav1.PowerHostRecord](ctx, b.Client, host.Namespace, host.Name, client.UnsafeDisableDeepCopy); err != nil {
					return nil, err
				}
			}
			if in := host.ClusterName(); in == "" || in == cluster.GetName() {
				hosts = append(hosts, host.PowerHost)
			}
		}
	}
	return hosts, nil
}
