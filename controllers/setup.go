// Package controllers adds the provider's reconcilers to a manager.
package controllers

import (
	"context"
	"fmt"

	"github.com/prometheus/client_golang/prometheus"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/transport"
	"k8s.io/utils/clock"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/controllers/clustercache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/adoptedcontrolplane"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/enqueue"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/index"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/plan"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/powercluster"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/powerhost"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/powerlimit"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/powermachine"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/powermachinetemplate"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/powerpool"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/reconciler"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/secrets"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/metrics"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/nut"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/methods"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/workload"
)

// Options configure the reconcilers.
type Options struct {
	// WatchFilter limits them to objects with this value of Cluster API's watch-filter label.
	WatchFilter string
	// Controller holds what all controllers share, such as their concurrency.
	Controller controller.Options
	// Namespace is where the provider is installed.
	Namespace string
	// BootID is that of the manager's kernel, and PodName, PodUID and NodeName
	// those of its pod, if it has one. It never puts that host to sleep.
	BootID   string
	PodName  string
	PodUID   types.UID
	NodeName string
	// AgentImage is the image of the pods that nodePod and relays run. The default
	// is that of the manager's own pod.
	AgentImage string
}

// Connections lead to all that lies outside the management cluster.
type Connections struct {
	// Clusters leads to the workload clusters.
	Clusters clustercache.ClusterCache
	// Drivers lead to the hosts and their devices.
	Drivers methods.Drivers
	// ReadUPS leads to the servers of UPSes.
	ReadUPS nut.Reader
	// WrapTransport, if set, carries the requests to a cluster that is being adopted.
	WrapTransport transport.WrapperFunc
	// Metrics is given the provider's metrics.
	Metrics prometheus.Registerer
}

// Connect returns the real connections.
func Connect(ctx context.Context, mgr ctrl.Manager, options Options) (Connections, error) {
	cluster := clusterv1.GroupVersion.WithKind(clusterv1.ClusterKind)
	if _, err := mgr.GetRESTMapper().RESTMapping(cluster.GroupKind(), cluster.Version); meta.IsNoMatchError(err) {
		return Connections{}, fmt.Errorf("the cluster does not serve %s; install Cluster API v1.11 or later first, with clusterctl init", clusterv1.GroupVersion)
	}
	clusters, err := setupClusterCache(ctx, mgr, options)
	if err != nil {
		return Connections{}, fmt.Errorf("setting up connections to workload clusters: %w", err)
	}
	return Connections{Clusters: clusters, Drivers: methods.Network{}, ReadUPS: nut.Read, Metrics: ctrlmetrics.Registry}, nil
}

// Setup adds every reconciler to mgr, whose scheme must know the kinds of
// Kubernetes, Cluster API and this provider.
func Setup(ctx context.Context, mgr ctrl.Manager, connections Connections, options Options) error {
	if err := index.AddAll(ctx, mgr.GetFieldIndexer()); err != nil {
		return fmt.Errorf("adding indexes (are the provider's CRDs installed?): %w", err)
	}
	secretStore, err := secrets.New(ctx, mgr)
	if err != nil {
		return fmt.Errorf("watching namespaces: %w", err)
	}
	debouncer, err := enqueue.NewDebouncer(ctx, mgr.GetCache())
	if err != nil {
		return fmt.Errorf("counting hosts: %w", err)
	}
	workloads, err := workload.New(ctx, connections.Clusters, mgr.GetCache(), mgr.GetAPIReader())
	if err != nil {
		return fmt.Errorf("watching Clusters: %w", err)
	}
	base := reconciler.Base{
		Debouncer:   debouncer,
		Client:      mgr.GetClient(),
		Uncached:    mgr.GetAPIReader(),
		Secrets:     secretStore,
		Recorder:    mgr.GetEventRecorder("powerhost"),
		Clock:       clock.RealClock{},
		WatchFilter: options.WatchFilter,
		Controller:  options.Controller,
	}
	collector := metrics.New(metrics.Options{Cache: mgr.GetCache(), Mine: base.Mine, Elected: mgr.Elected(), Clock: base.Clock})
	if err := connections.Metrics.Register(collector); err != nil {
		return fmt.Errorf("registering the metrics: %w", err)
	}
	self := powerhost.Self{Pod: types.NamespacedName{Namespace: options.Namespace, Name: options.PodName}, PodUID: options.PodUID, NodeName: options.NodeName, BootID: options.BootID}
	agentImage := options.AgentImage
	if agentImage == "" {
		if agentImage, err = self.Image(ctx, base.Uncached); err != nil {
			return err
		}
	}
	for _, r := range []interface{ SetupWithManager(ctrl.Manager) error }{
		&powerhost.Reconciler{Base: base.ForController(), Workloads: workloads, Self: self, AgentImage: agentImage, Drivers: connections.Drivers, Metrics: collector},
		&powermachine.Reconciler{Base: base.ForController()},
		&powermachinetemplate.Reconciler{Base: base.ForController()},
		&powerpool.Reconciler{Base: base.ForController(), Workloads: workloads},
		&plan.Reconciler{Base: base.ForController(), Workloads: workloads},
		&powerlimit.Reconciler{Base: base.ForController(), ReadUPS: connections.ReadUPS},
		&powercluster.Reconciler{Base: base.ForController()},
		&adoptedcontrolplane.Reconciler{Base: base.ForController(), LocalConfig: mgr.GetConfig(), ProviderNamespace: options.Namespace, WrapTransport: connections.WrapTransport},
	} {
		if err := r.SetupWithManager(mgr); err != nil {
			return fmt.Errorf("setting up %T: %w", r, err)
		}
	}
	return nil
}

func setupClusterCache(ctx context.Context, mgr ctrl.Manager, options Options) (clustercache.ClusterCache, error) {
	return clustercache.SetupWithManager(ctx, mgr, clustercache.Options{
		SecretClient:     mgr.GetAPIReader(),
		WatchFilterValue: options.WatchFilter,
		Cache: clustercache.CacheOptions{
			DefaultTransform: cache.TransformStripManagedFields(),
			ByObject: map[client.Object]cache.ByObject{
				&coordinationv1.Lease{}: {Namespaces: map[string]cache.Config{corev1.NamespaceNodeLease: {}}},
				&corev1.Node{}:          {Transform: slimNode},
				&corev1.Pod{}:           {Field: workload.PendingPods},
			},
		},
		Client: clustercache.ClientOptions{UserAgent: mgr.GetConfig().UserAgent, QPS: mgr.GetConfig().QPS, Burst: mgr.GetConfig().Burst},
	}, options.Controller)
}

// slimNode drops the list of images, which is most of a Node and of no use here.
func slimNode(object any) (any, error) {
	if node, ok := object.(*corev1.Node); ok {
		node.ManagedFields, node.Status.Images = nil, nil
	}
	return object, nil
}
