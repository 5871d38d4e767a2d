package powerhost

import (
	"context"
	"slices"
	"time"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/node"
)

// devices is what a host's Node was last seen to offer to ResourceClaims.
type devices struct {
	// servingSince is zero while the Node takes no pods.
	servingSince, readAt time.Time
	found                []infrav1.DeviceCount
	// complete is set if the drivers had had their time to start, so that what was not found is gone.
	complete bool
}

// observeDevices reads the Node's ResourceSlices when it begins and ends to take
// pods, and now and then in between. They matter only once the whole pool
// sleeps, which is not worth a watch, nor the rights to one.
func (r *Reconciler) observeDevices(ctx context.Context, v *view) error {
	seen, remembered := &v.tracker.devices, v.snapshot.Remembered
	if v.node == nil || remembered == nil || v.snapshot.Node.Bare {
		return nil
	}
	serving, served := node.Serving(v.node), !seen.servingSince.IsZero()
	if serving != served || (serving && v.now.Sub(seen.readAt) >= node.DeviceTimeout) {
		seen.readAt = v.now
		if err := seen.read(ctx, v, serving && served); err != nil {
			ctrl.LoggerFrom(ctx).Error(err, "Could not read the Node's ResourceSlices, so a pod with a ResourceClaim may not wake its pool")
		}
		if !serving {
			seen.servingSince = time.Time{}
		} else if !served {
			seen.servingSince = v.now
		}
	}
	if seen.complete {
		remembered.Devices = slices.Clone(seen.found)
	} else {
		remembered.Devices = node.MostDevices(remembered.Devices, seen.found)
	}
	return nil
}

func (d *devices) read(ctx context.Context, v *view, complete bool) error {
	published := &resourcev1.ResourceSliceList{}
	// Kubernetes has this version from 1.34.
	if err := v.connection.Uncached.List(ctx, published, client.MatchingFields{resourcev1.ResourceSliceSelectorNodeName: v.node.Name}); err != nil && !meta.IsNoMatchError(err) {
		return err
	}
	d.found, d.complete = node.Devices(published.Items), complete
	return nil
}
