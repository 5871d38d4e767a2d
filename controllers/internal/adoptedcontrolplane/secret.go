package adoptedcontrolplane

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	capisecret "sigs.k8s.io/cluster-api/util/secret"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/reconciler"
)

// renewAfterAnnotation says when the token in a kubeconfig Secret is to be replaced.
const renewAfterAnnotation = "powerhost.cluster.x-k8s.io/renew-after"

func secretName(cluster string) string { return capisecret.Name(cluster, capisecret.Kubeconfig) }

// renewalOf returns when a Secret's token is to be replaced, or zero if it holds none of ours.
func renewalOf(secret *corev1.Secret) time.Time {
	if secret == nil {
		return time.Time{}
	}
	renewAfter, _ := time.Parse(time.RFC3339, secret.Annotations[renewAfterAnnotation])
	return renewAfter
}

// ownedBy goes by name, and also by our label: a restore from backup drops owner references.
func ownedBy(secret *corev1.Secret, controlPlane *controlplanev1.AdoptedControlPlane) bool {
	if owner := metav1.GetControllerOf(secret); owner != nil {
		return owner.Kind == controlplanev1.AdoptedControlPlaneKind && owner.Name == controlPlane.Name
	}
	return secret.Labels[managedByLabel] == managedBy
}

const (
	managedByLabel = "app.kubernetes.io/managed-by"
	managedBy      = "powerhost"
)

// writeSecret puts a kubeconfig where Cluster API looks for it.
func (r *Reconciler) writeSecret(ctx context.Context, controlPlane *controlplanev1.AdoptedControlPlane, cluster *clusterv1.Cluster, existing *corev1.Secret, access access) error {
	secret := existing.DeepCopy()
	if secret == nil {
		secret = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Namespace, Name: secretName(cluster.Name)}, Type: clusterv1.ClusterSecretType}
	}
	metav1.SetMetaDataLabel(&secret.ObjectMeta, clusterv1.ClusterNameLabel, cluster.Name)

	switch ref := controlPlane.Spec.KubeconfigRef; {
	case ref.Name == secret.Name && (ref.Key == "" || ref.Key == capisecret.KubeconfigDataName):
		// The user's own Secret is in the right place. It stays theirs.
	case existing != nil && !ownedBy(existing, controlPlane):
		return reconciler.Because(controlplanev1.KubeconfigConflictReason,
			"Secret %s exists and is not the provider's, which needs that name for the cluster's kubeconfig. Rename or delete it.", secret.Name)
	default:
		metav1.SetMetaDataLabel(&secret.ObjectMeta, managedByLabel, managedBy)
		secret.Data = map[string][]byte{capisecret.KubeconfigDataName: access.kubeconfig}
		delete(secret.Annotations, renewAfterAnnotation)
		if !access.renewAfter.IsZero() {
			metav1.SetMetaDataAnnotation(&secret.ObjectMeta, renewAfterAnnotation, access.renewAfter.UTC().Format(time.RFC3339))
		}
		if err := controllerutil.SetControllerReference(controlPlane, secret, r.Client.Scheme(), controllerutil.WithBlockOwnerDeletion(false)); err != nil {
			return err
		}
	}
	return r.store(ctx, secret, existing)
}

// store creates a Secret, or updates it if it differs from the existing one.
func (r *Reconciler) store(ctx context.Context, secret, existing *corev1.Secret) error {
	var err error
	if existing == nil {
		err = r.Client.Create(ctx, secret)
	} else if !equality.Semantic.DeepEqual(secret, existing) {
		err = r.Client.Update(ctx, secret)
	}
	if apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return reconciler.Because(clusterv1.DeletingReason, "The namespace is being deleted.")
	}
	if err != nil {
		return fmt.Errorf("writing Secret %s: %w", secret.Name, err)
	}
	return nil
}
