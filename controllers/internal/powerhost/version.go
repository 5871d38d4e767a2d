package powerhost

import (
	"context"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/version"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// versionGoodFor is how long a control plane's version is believed.
const versionGoodFor = 5 * time.Minute

// serverVersions remembers the version of each cluster's API server.
type serverVersions struct {
	mu        sync.Mutex
	byCluster map[client.ObjectKey]serverVersion
}

type serverVersion struct {
	version *version.Version
	asked   time.Time
}

// observeVersion reads the control plane's version. A warning can do without.
func (r *Reconciler) observeVersion(ctx context.Context, v *view) error {
	if v.workload == nil {
		return nil
	}
	cluster, versions := client.ObjectKeyFromObject(v.cluster), &r.serverVersions
	versions.mu.Lock()
	known := versions.byCluster[cluster]
	due := v.now.Sub(known.asked) > versionGoodFor
	remember := func() {
		if versions.byCluster == nil {
			versions.byCluster = map[client.ObjectKey]serverVersion{}
		}
		versions.byCluster[cluster] = known
	}
	if due {
		known.asked = v.now
		remember()
	}
	versions.mu.Unlock()

	if due {
		if current, err := r.askVersion(ctx, cluster); err != nil {
			ctrl.LoggerFrom(ctx).Error(err, "Could not read the version of the control plane")
		} else {
			versions.mu.Lock()
			known.version = current
			remember()
			versions.mu.Unlock()
		}
	}
	v.observed.ControlPlaneVersion = known.version
	return nil
}

func (r *Reconciler) askVersion(ctx context.Context, cluster client.ObjectKey) (*version.Version, error) {
	clientset, err := r.clientset(ctx, cluster)
	if err != nil {
		return nil, err
	}
	info, err := clientset.Discovery().ServerVersion()
	if err != nil {
		return nil, fmt.Errorf("asking the API server: %w", err)
	}
	return version.ParseGeneric(info.GitVersion)
}
