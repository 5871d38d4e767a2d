// Command manager runs the controllers of the powerhost provider.
//
// It admits certificates with a negative serial number, which some BMCs have.
//
//go:debug x509negativeserial=1
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/component-base/logs"
	logsv1 "k8s.io/component-base/logs/api/v1"
	_ "k8s.io/component-base/logs/json/register"
	"k8s.io/klog/v2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/flags"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/version"
)

// The diagnostics endpoint checks who is asking.
// +kubebuilder:rbac:groups=authentication.k8s.io,resources=tokenreviews,verbs=create
// +kubebuilder:rbac:groups=authorization.k8s.io,resources=subjectaccessreviews,verbs=create

type options struct {
	controllers     controllers.Options
	diagnostics     flags.ManagerOptions
	logs            *logs.Options
	namespace       string
	leaderElect     bool
	leaseDuration   time.Duration
	renewDeadline   time.Duration
	retryPeriod     time.Duration
	healthAddress   string
	profilerAddress string
	qps             float32
	burst           int
	showVersion     bool
}

func main() {
	runAgentIfAsked()
	o := parseFlags()
	if o.showVersion {
		fmt.Println(version.Get())
		return
	}
	if err := run(ctrl.SetupSignalHandler(), o); err != nil {
		klog.Background().Error(err, "The manager has stopped")
		klog.FlushAndExit(klog.ExitFlushTimeout, 1)
	}
}

func parseFlags() *options {
	o := &options{logs: logs.NewOptions()}
	fs := pflag.CommandLine
	fs.AddGoFlagSet(flag.CommandLine)
	logsv1.AddFlags(o.logs, fs)
	flags.AddManagerOptions(fs, &o.diagnostics)
	fs.StringVar(&o.namespace, "namespace", "", "Reconcile only objects in this namespace. The default is all namespaces.")
	fs.StringVar(&o.controllers.WatchFilter, "watch-filter", "", "Reconcile only objects whose label "+clusterv1.WatchLabel+" has this value.")
	fs.BoolVar(&o.leaderElect, "leader-elect", false, "Hold a lease, so that only one manager acts at a time.")
	fs.DurationVar(&o.leaseDuration, "leader-elect-lease-duration", 15*time.Second, "How long another manager waits for a leader that has stopped renewing its lease.")
	fs.DurationVar(&o.renewDeadline, "leader-elect-renew-deadline", 10*time.Second, "How long the leader tries to renew its lease before it exits. Less than the lease's duration.")
	fs.DurationVar(&o.retryPeriod, "leader-elect-retry-period", 2*time.Second, "How often the lease is renewed, or asked for.")
	fs.StringVar(&o.healthAddress, "health-addr", ":19440", "The address of /healthz and /readyz.")
	fs.StringVar(&o.profilerAddress, "profiler-address", "", "The address of pprof, such as localhost:6060. The default is none.")
	fs.IntVar(&o.controllers.Controller.MaxConcurrentReconciles, "concurrency", 10, "How many objects of each kind are reconciled at once.")
	fs.DurationVar(&o.controllers.Controller.CacheSyncTimeout, "cache-sync-timeout", 2*time.Minute, "How long the manager waits at its start for the objects of a kind, before it exits.")
	fs.Float32Var(&o.qps, "kube-api-qps", 100, "Requests a second to each API server.")
	fs.IntVar(&o.burst, "kube-api-burst", 200, "Requests in one burst to each API server.")
	fs.StringVar(&o.controllers.AgentImage, "agent-image", "", "The image of the pods that nodePod and relays run. The default is that of the manager's own pod.")
	fs.BoolVar(&o.showVersion, "version", false, "Print the version and exit.")
	pflag.Parse()

	o.controllers.Namespace = cmp.Or(os.Getenv("POD_NAMESPACE"), "powerhost-system")
	o.controllers.PodName = os.Getenv("POD_NAME")
	o.controllers.PodUID = types.UID(os.Getenv("POD_UID"))
	o.controllers.NodeName = os.Getenv("NODE_NAME")
	// Only Linux has this file.
	bootID, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	o.controllers.BootID = strings.TrimSpace(string(bootID))
	return o
}

func run(ctx context.Context, o *options) error {
	if err := logsv1.ValidateAndApply(o.logs, nil); err != nil {
		return err
	}
	ctrl.SetLogger(klog.Background())

	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), clusterv1.AddToScheme(scheme),
		infrav1.AddToScheme(scheme), controlplanev1.AddToScheme(scheme)); err != nil {
		return err
	}
	config, err := ctrl.GetConfig()
	if err != nil {
		return fmt.Errorf("finding the management cluster (outside one, pass --kubeconfig): %w", err)
	}
	config.QPS, config.Burst, config.UserAgent = o.qps, o.burst, "powerhost/"+version.Get()
	_, metrics, err := flags.GetManagerOptions(o.diagnostics)
	if err != nil {
		return err
	}

	caches := &firstCaches{byKind: map[string]toolscache.SharedIndexInformer{}}
	caching := cache.Options{DefaultTransform: cache.TransformStripManagedFields(), NewInformer: caches.newInformer}
	if o.namespace != "" {
		caching.DefaultNamespaces = map[string]cache.Config{o.namespace: {}}
	}
	mgr, err := ctrl.NewManager(config, ctrl.Options{
		Scheme:                        scheme,
		Cache:                         caching,
		Client:                        client.Options{Cache: &client.CacheOptions{DisableFor: []client.Object{&corev1.Secret{}}}},
		Metrics:                       *metrics,
		HealthProbeBindAddress:        o.healthAddress,
		PprofBindAddress:              o.profilerAddress,
		LeaderElection:                o.leaderElect,
		LeaderElectionID:              "powerhost-manager",
		LeaderElectionNamespace:       o.controllers.Namespace,
		LeaderElectionReleaseOnCancel: true,
		LeaseDuration:                 &o.leaseDuration,
		RenewDeadline:                 &o.renewDeadline,
		RetryPeriod:                   &o.retryPeriod,
	})
	if err != nil {
		return fmt.Errorf("creating the manager: %w", err)
	}
	if err := errors.Join(mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("caches", caches.filled)); err != nil {
		return err
	}
	connections, err := controllers.Connect(ctx, mgr, o.controllers)
	if err != nil {
		return err
	}
	if err := controllers.Setup(ctx, mgr, connections, o.controllers); err != nil {
		return err
	}
	klog.Background().Info("Starting", "version", version.Get())
	return caches.run(ctx, mgr, o.controllers.Controller.CacheSyncTimeout)
}
