package powerhost

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/host"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/node"
)

const (
	// deleteForMoveAnnotation is on an object that clusterctl move has copied and is about to delete.
	deleteForMoveAnnotation = "clusterctl.cluster.x-k8s.io/delete-for-move"
	// recordTimeout is how long after a host its record may arrive.
	recordTimeout = 2 * time.Minute
)

// Deleting one of these deletes every Machine or PowerMachine, and is no scale-down.
var machineCRDs = []string{"powermachines.infrastructure.cluster.x-k8s.io", "machines.cluster.x-k8s.io"}

// observeSurroundings reads what says how much the provider may do to the host.
func (r *Reconciler) observeSurroundings(ctx context.Context, v *view) error {
	s, t := &v.snapshot, v.tracker
	around := &s.Surroundings
	around.Host = describe("", v.host)
	around.Moved, around.AwaitsRecord = metav1.HasAnnotation(v.host.ObjectMeta, deleteForMoveAnnotation), v.recordDeadline().After(v.now)
	// A host that was joined for that may run the control plane, and the Node of one in no cluster is a thing of the past.
	joinedForIt := s.Join != nil && (s.Stored.Membership == nil || s.Stored.Membership.Bootstrap.ControlPlane)
	around.ControlPlaneNode = !joinedForIt && node.RunsControlPlane(cmp.Or(s.Remembered, s.Stored.Node))
	for _, phase := range []func(context.Context, *view) error{r.observeControlPlane, r.observeNamespace, r.observeTwins} {
		if err := phase(ctx, v); err != nil {
			return err
		}
	}
	if t.ending && s.Uncached {
		if err := r.observeCRDs(ctx, v); err != nil {
			return err
		}
	}

	scope := around.Scope().Kind
	// A claim may hold a deleted host for the sake of a control plane that has gone, which no cache would show.
	heldInOutage := around.Host.Deleting && s.Stored.Claim != nil && v.workload == nil
	v.doubtful = v.doubtful || (t.ending && scope != host.Ending) || heldInOutage
	// Nothing was sent while the host was paused, so no deadline has been running.
	if t.paused && scope != host.Paused && v.workload != nil {
		t.since, s.WatchedSince, s.Kubelet.LastHeartbeat = v.now, v.now, time.Time{}
	}
	t.paused = scope == host.Paused
	return nil
}

func describe(name string, object client.Object) host.Object {
	return host.Object{Name: name, Deleting: objects.Deleting(object), Paused: annotations.HasPaused(object)}
}

// recordDeadline is until when a restore may yet bring the record that a host with join has had, or zero.
func (v *view) recordDeadline() time.Time {
	if v.snapshot.Join == nil || v.tracker.hadRecord || objects.Deleting(v.host) || !controllerutil.ContainsFinalizer(v.host, infrav1.Finalizer) {
		return time.Time{}
	}
	return v.host.CreationTimestamp.Add(recordTimeout)
}

// observeControlPlane describes the Cluster and its control plane object. That of
// another provider is not cached, and is taken to be in order until it is read uncached.
func (r *Reconciler) observeControlPlane(ctx context.Context, v *view) error {
	around := &v.snapshot.Surroundings
	if v.clusterName == "" {
		return nil
	}
	around.Cluster = host.Object{Name: "Cluster " + v.clusterName, Missing: v.cluster == nil}
	if v.cluster == nil {
		return nil
	}
	around.Cluster.Deleting, around.Cluster.Paused = objects.Deleting(v.cluster), annotations.IsPaused(v.cluster, v.cluster)

	ref := v.cluster.Spec.ControlPlaneRef
	name, key := ref.Kind+" "+ref.Name, client.ObjectKey{Namespace: v.host.Namespace, Name: ref.Name}
	var err error
	switch {
	case ref.Kind == controlplanev1.AdoptedControlPlaneKind:
		adopted := &controlplanev1.AdoptedControlPlane{}
		err = v.reader.Get(ctx, key, adopted, client.UnsafeDisableDeepCopy)
		around.ControlPlane = describe(name, adopted)
		around.ControlPlane.Missing, err = apierrors.IsNotFound(err), client.IgnoreNotFound(err)
	case ref.IsDefined() && v.snapshot.Uncached:
		around.ControlPlane, err = r.describeUncached(ctx, name, ref.GroupKind(), key)
	}
	if err != nil {
		return fmt.Errorf("reading %s: %w", name, err)
	}
	return nil
}

func (r *Reconciler) observeNamespace(ctx context.Context, v *view) error {
	namespace, err := objects.Find[corev1.Namespace](ctx, v.reader, "", v.host.Namespace, client.UnsafeDisableDeepCopy)
	v.snapshot.Surroundings.Namespace.Deleting = namespace != nil && objects.Deleting(namespace)
	return err
}

func (r *Reconciler) observeCRDs(ctx context.Context, v *view) error {
	for _, name := range machineCRDs {
		crd, err := r.describeUncached(ctx, name, schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}, client.ObjectKey{Name: name})
		if err != nil {
			return fmt.Errorf("reading CRD %s: %w", name, err)
		}
		if crd.Missing || crd.Deleting {
			v.snapshot.Surroundings.DeletedCRD = name
		}
	}
	v.snapshot.Surroundings.CRDsChecked = true
	return nil
}

func (r *Reconciler) describeUncached(ctx context.Context, name string, kind schema.GroupKind, key client.ObjectKey) (host.Object, error) {
	metadata := &metav1.PartialObjectMetadata{}
	mapping, err := r.Client.RESTMapper().RESTMapping(kind)
	if err == nil {
		metadata.SetGroupVersionKind(mapping.GroupVersionKind)
		err = r.Uncached.Get(ctx, key, metadata)
	}
	if apierrors.IsNotFound(err) || meta.IsNoMatchError(err) {
		return host.Object{Name: name, Missing: true}, nil
	}
	return describe(name, metadata), err
}
