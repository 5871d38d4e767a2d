package powerhost

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/kit"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/lifecycle"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/node"
)

// deleteForMoveAnnotation is on an object that clusterctl move has copied and is about to delete.
const deleteForMoveAnnotation = "clusterctl.cluster.x-k8s.io/delete-for-move"

// Deleting one of these deletes every Machine or PowerMachine, and is no scale-down.
var machineCRDs = []string{"powermachines.infrastructure.cluster.x-k8s.io", "machines.cluster.x-k8s.io"}

// observeScope finds out how much the provider may do to the host.
func (r *Reconciler) observeScope(ctx context.Context, v *view) error {
	scope, err := r.surroundings(ctx, v)
	if err != nil {
		return err
	}
	duplicate, sameNode, err := r.duplicate(ctx, v)
	if err != nil {
		return err
	}
	var modeErr error
	v.observed.Mode, v.overrideEnd, modeErr = v.host.Mode(v.now)

	switch paused := pausedObject(v); {
	case scope.Kind != lifecycle.Paused && kit.Deleting(v.host) && v.cluster != nil && !kit.Deleting(v.cluster):
		scope = releasing("The PowerHost is being deleted.", scope.SparesNodes)
		scope.HostDeleted = true
	case scope.Kind == lifecycle.Active && kit.Deleting(v.host):
		scope = releasing("The PowerHost is being deleted.", true)
	case scope.Kind != lifecycle.Active:
	case paused != "":
		scope = pausing(fmt.Sprintf("The %s has the annotation %s.", paused, clusterv1.PausedAnnotation))
	case duplicate != "":
		scope = lifecycle.Scope{Kind: lifecycle.Refused, Reason: infrav1.DuplicateHostReason, Message: duplicate}
	case node.RunsControlPlane(v.observed.Record.Node) && !v.mayRunControlPlane():
		scope = lifecycle.Scope{Kind: lifecycle.Refused, Reason: infrav1.ControlPlaneNodeReason,
			Message: "The Node belongs to the control plane, so the host is never claimed or switched. Delete the PowerHost."}
	case modeErr != nil:
		scope.Reason = infrav1.InvalidOverrideReason
		scope.Message = fmt.Sprintf("The %v. The host is only observed until that is corrected or removed.", modeErr)
	}
	scope.ForeignNode = sameNode
	v.observed.Scope = scope

	// Nothing was sent while the host was paused, so no deadline has been running.
	if v.tracker.paused && scope.Kind != lifecycle.Paused && v.workload != nil {
		v.tracker.interrupt()
		v.observed.WatchedSince, v.observed.Kubelet.LastBeat = v.now, time.Time{}
	}
	v.tracker.paused = scope.Kind == lifecycle.Paused

	// Only a live view sees all that can end a host. Once one has, caches are not believed.
	if v.live {
		v.tracker.ending = scope.Kind == lifecycle.Ending
	} else if v.tracker.ending && scope.Kind != lifecycle.Ending {
		v.doubtful = true
	}
	return nil
}

// mayRunControlPlane is true of a host that was joined for that, or whose Node is a thing of the past.
func (v *view) mayRunControlPlane() bool {
	membership := v.observed.Record.Membership
	return v.observed.Join != nil && (membership == nil || membership.Bootstrap.ControlPlane)
}

func releasing(message string, sparesNodes bool) lifecycle.Scope {
	return lifecycle.Scope{Kind: lifecycle.Ending, Reason: infrav1.ReleasingReason, Message: message, SparesNodes: sparesNodes}
}

func missing(what string) lifecycle.Scope {
	return lifecycle.Scope{Kind: lifecycle.Ending, Reason: infrav1.ClusterNotFoundReason, SparesNodes: true,
		Message: what + " does not exist in this namespace. The host is left as it is until it does."}
}

func pausing(message string) lifecycle.Scope {
	return lifecycle.Scope{Kind: lifecycle.Paused, Reason: clusterv1.PausedReason, Message: message}
}

// surroundings returns the scope that the Cluster, its control plane, the
// namespace and the provider's own installation leave.
func (r *Reconciler) surroundings(ctx context.Context, v *view) (lifecycle.Scope, error) {
	switch {
	case metav1.HasAnnotation(v.host.ObjectMeta, deleteForMoveAnnotation):
		return pausing("The PowerHost has been moved to another management cluster."), nil
	case v.awaitsRecord():
		return pausing("The PowerHost has been moved or restored. Waiting up to two minutes for its PowerHostRecord."), nil
	case v.clusterName == "":
		return r.installation(ctx, v)
	case v.cluster == nil:
		return missing("Cluster " + v.clusterName), nil
	case annotations.IsPaused(v.cluster, v.cluster):
		return pausing("The Cluster is paused."), nil
	case kit.Deleting(v.cluster):
		return releasing("The Cluster is being deleted.", true), nil
	}

	ref := v.cluster.Spec.ControlPlaneRef
	controlPlane, found, err := r.controlPlane(ctx, v)
	switch {
	case err != nil:
		return lifecycle.Scope{}, fmt.Errorf("reading %s %s: %w", ref.Kind, ref.Name, err)
	case !found:
		return missing(ref.Kind + " " + ref.Name), nil
	case kit.Deleting(controlPlane):
		return releasing("The control plane object is being deleted.", true), nil
	}

	scope, err := r.installation(ctx, v)
	if err == nil && scope.Kind == lifecycle.Active && annotations.HasPaused(controlPlane) && !kit.Deleting(v.host) {
		scope = pausing("The control plane object is paused.")
	}
	return scope, err
}

// installation returns the scope that the namespace and the provider's CRDs leave.
func (r *Reconciler) installation(ctx context.Context, v *view) (lifecycle.Scope, error) {
	namespace, err := kit.Find[corev1.Namespace](ctx, v.reader, "", v.host.Namespace)
	if err != nil {
		return lifecycle.Scope{}, err
	}
	if namespace != nil && kit.Deleting(namespace) {
		return releasing("The namespace is being deleted.", false), nil
	}
	if v.live {
		for _, name := range machineCRDs {
			crd, found, err := r.liveMetadata(ctx, schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}, client.ObjectKey{Name: name})
			if err != nil {
				return lifecycle.Scope{}, fmt.Errorf("reading CRD %s: %w", name, err)
			}
			if !found || kit.Deleting(crd) {
				return releasing("The CRD "+name+" is being deleted.", false), nil
			}
		}
	}
	return lifecycle.Scope{}, nil
}

// controlPlane returns the Cluster's control plane object. That of another
// provider is not cached, and is taken to be in order until a live view looks.
func (r *Reconciler) controlPlane(ctx context.Context, v *view) (object client.Object, found bool, err error) {
	ref := v.cluster.Spec.ControlPlaneRef
	switch {
	case ref.Kind == controlplanev1.AdoptedControlPlaneKind:
		adopted, err := kit.Find[controlplanev1.AdoptedControlPlane](ctx, v.reader, v.host.Namespace, ref.Name)
		return adopted, adopted != nil, err
	case ref.IsDefined() && v.live:
		return r.liveMetadata(ctx, ref.GroupKind(), client.ObjectKey{Namespace: v.host.Namespace, Name: ref.Name})
	}
	return &metav1.PartialObjectMetadata{}, true, nil
}

func (r *Reconciler) liveMetadata(ctx context.Context, kind schema.GroupKind, key client.ObjectKey) (object client.Object, found bool, err error) {
	metadata := &metav1.PartialObjectMetadata{}
	mapping, err := r.Client.RESTMapper().RESTMapping(kind)
	if err == nil {
		metadata.SetGroupVersionKind(mapping.GroupVersionKind)
		err = r.Live.Get(ctx, key, metadata)
	}
	if apierrors.IsNotFound(err) || meta.IsNoMatchError(err) {
		return nil, false, nil
	}
	return metadata, err == nil, err
}

// pausedObject names the kind of the object whose annotation pauses the host.
func pausedObject(v *view) string {
	switch {
	case annotations.HasPaused(v.host):
		return "PowerHost"
	case v.machine != nil && annotations.HasPaused(v.machine):
		return "Machine"
	case v.powerMachine != nil && annotations.HasPaused(v.powerMachine):
		return "PowerMachine"
	}
	return ""
}

// duplicate explains which other host is the same machine and goes first, if one does.
func (r *Reconciler) duplicate(ctx context.Context, v *view) (message string, sameNode bool, err error) {
	for _, identity := range fleet.Identities(v.host) {
		twins := &infrav1.PowerHostList{}
		if err := r.Client.List(ctx, twins, client.MatchingFields{kit.HostsByIdentity: identity.Twin}, client.UnsafeDisableDeepCopy); err != nil {
			return "", false, err
		}
		for i := range twins.Items {
			twin := fleet.Host{PowerHost: &twins.Items[i]}
			if twin.UID == v.host.UID {
				continue
			}
			if twin.Record, err = kit.Find[infrav1.PowerHostRecord](ctx, v.reader, twin.Namespace, twin.Name); err != nil {
				return "", false, err
			}
			if fleet.Precedes(twin, fleet.Host{PowerHost: v.host, Record: v.record}) {
				return fmt.Sprintf("PowerHost %s/%s has the same %s, so this one is never claimed or switched. Correct or delete one of the two.",
					twin.Namespace, twin.Name, identity.What), identity.SameNode, nil
			}
		}
	}
	return "", false, nil
}
