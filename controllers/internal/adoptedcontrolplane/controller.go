// Package adoptedcontrolplane reconciles AdoptedControlPlanes: it keeps the
// kubeconfig and CA Secrets of a cluster that Cluster API did not build.
package adoptedcontrolplane

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/clusterpart"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/enqueue"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/reconciler"
)

// +kubebuilder:rbac:groups=controlplane.cluster.x-k8s.io,resources=adoptedcontrolplanes,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=controlplane.cluster.x-k8s.io,resources=adoptedcontrolplanes/status,verbs=patch
// +kubebuilder:rbac:groups="",resources=secrets,verbs=create;update;delete

const (
	// recheckInterval is how often a cluster that answers is asked again. It is
	// far less than the life of a token.
	recheckInterval = time.Minute
	retryInterval   = 10 * time.Second
)

// Reconciler reconciles AdoptedControlPlanes.
type Reconciler struct {
	reconciler.Base
	// LocalConfig leads to the cluster that the manager runs in.
	LocalConfig *rest.Config
	// ProviderNamespace holds the ServiceAccount whose tokens source Local hands out.
	ProviderNamespace string
	// WrapTransport, if set, carries the requests to a cluster that is being adopted.
	WrapTransport transport.WrapperFunc
}

// SetupWithManager adds the reconciler to mgr.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) error {
	via := handler.EnqueueRequestsFromMapFunc
	return ctrl.NewControllerManagedBy(mgr).
		WithOptions(r.Controller).
		For(&controlplanev1.AdoptedControlPlane{}).
		Watches(&clusterv1.Cluster{}, via(clusterpart.Of(controlplanev1.AdoptedControlPlaneKind,
			func(spec *clusterv1.ClusterSpec) clusterv1.ContractVersionedObjectReference {
				return spec.ControlPlaneRef
			})),
			builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WatchesRawSource(r.Secrets.Source(via(r.readersOf))).
		Watches(&corev1.Namespace{}, enqueue.InsideNamespace(r.Client, &controlplanev1.AdoptedControlPlaneList{}), builder.WithPredicates(predicate.LabelChangedPredicate{})).
		Complete(r)
}

// readersOf maps a Secret to the control planes that read or write it.
func (r *Reconciler) readersOf(ctx context.Context, secret client.Object) []ctrl.Request {
	list := &controlplanev1.AdoptedControlPlaneList{}
	if err := r.Client.List(ctx, list, client.InNamespace(secret.GetNamespace())); err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "Could not find the control planes that a Secret concerns")
	}
	var requests []ctrl.Request
	for i := range list.Items {
		controlPlane := &list.Items[i]
		cluster := controlPlane.Labels[clusterv1.ClusterNameLabel]
		if name := secret.GetName(); name == controlPlane.Spec.KubeconfigRef.Name || name == secretName(cluster) || name == authorityName(cluster) {
			requests = append(requests, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(controlPlane)})
		}
	}
	return requests
}

// Reconcile keeps the kubeconfig Secret current, and reports whether the cluster answers.
func (r *Reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	controlPlane := &controlplanev1.AdoptedControlPlane{}
	return clusterpart.Part{
		Object: controlPlane, Condition: clusterv1.AvailableCondition, EndsHosts: true,
		Reconcile: func(ctx context.Context, cluster *clusterv1.Cluster) (time.Duration, error) {
			controlPlane.Status.ExternalManagedControlPlane = ptr.To(true)
			if err := r.adopt(ctx, controlPlane, cluster); err != nil {
				return retryInterval, err
			}
			return recheckInterval, nil
		},
	}.Run(ctx, &r.Base, request)
}

func (r *Reconciler) adopt(ctx context.Context, controlPlane *controlplanev1.AdoptedControlPlane, cluster *clusterv1.Cluster) error {
	if cluster == nil {
		return reconciler.Because(controlplanev1.WaitingForOwnerReason,
			"Waiting for Cluster API to make a Cluster the owner. Check that a Cluster has this object as its controlPlaneRef.")
	}
	if err := r.Secrets.Watch(cluster.Namespace); err != nil {
		return err
	}
	secret, err := objects.Find[corev1.Secret](ctx, r.Uncached, cluster.Namespace, secretName(cluster.Name))
	if err != nil {
		return err
	}
	source := r.fromSecret
	if controlPlane.Spec.Source == controlplanev1.SourceLocal {
		source = r.fromLocal
	}
	access, err := source(ctx, controlPlane, secret)
	if err != nil {
		return err
	}
	if err := sameCluster(controlPlane, access.clusterUID); err != nil {
		return err
	}
	if err := r.writeSecret(ctx, controlPlane, cluster, secret, access); err != nil {
		return err
	}
	// An annotation, since clusterctl move does not carry status.
	metav1.SetMetaDataAnnotation(&controlPlane.ObjectMeta, controlplanev1.ClusterUIDAnnotation, access.clusterUID)
	controlPlane.Spec.ControlPlaneEndpoint = access.endpoint
	controlPlane.Status.Initialization.ControlPlaneInitialized = ptr.To(true)
	return r.writeAuthority(ctx, controlPlane, cluster, access.authority)
}

func sameCluster(controlPlane *controlplanev1.AdoptedControlPlane, uid string) error {
	adopted := controlPlane.Annotations[controlplanev1.ClusterUIDAnnotation]
	if adopted == "" || adopted == uid {
		return nil
	}
	return reconciler.Because(controlplanev1.WrongClusterReason,
		"Source %s leads to a cluster whose kube-system namespace has the UID %s, but the adopted one had %s. "+
			"Give the adopted cluster's kubeconfig with source Secret. If the cluster was rebuilt, remove the annotation %s.",
		controlPlane.Spec.Source, uid, adopted, controlplanev1.ClusterUIDAnnotation)
}
