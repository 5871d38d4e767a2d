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

// lookUp returns what is known, and whether it is the caller's turn to ask again.
func (s *serverVersions) lookUp(cluster client.ObjectKey, now time.Time) (_ *version.Version, due bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	known := s.byCluster[cluster]
	if due = now.Sub(known.asked) > versionGoodFor; due {
		if s.byCluster == nil {
			s.byCluster = map[client.ObjectKey]serverVersion{}
		}
		s.byCluster[cluster] = serverVersion{version: known.version, asked: now}
	}
	return known.version, due
}

// store keeps the answer to a question that lookUp has asked for.
func (s *serverVersions) store(cluster client.ObjectKey, answer serverVersion) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.byCluster[cluster] = answer
}

// observeVersion reads the control plane's version. A warning can do without.
func (r *Reconciler) observeVersion(ctx context.Context, v *view) error {
	if v.workload == nil {
		return nil
	}
	cluster := client.ObjectKeyFromObject(v.cluster)
	known, due := r.serverVersions.lookUp(cluster, v.now)
	if due {
		if current, err := r.askVersion(ctx, cluster); err != nil {
			ctrl.LoggerFrom(ctx).Error(err, "Could not read the version of the control plane")
		} else {
			known = current
			r.serverVersions.store(cluster, serverVersion{version: current, asked: v.now})
		}
	}
	v.observed.ControlPlaneVersion = known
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
