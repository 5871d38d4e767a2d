package adoptedcontrolplane

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	capisecret "sigs.k8s.io/cluster-api/util/secret"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
)

// placeholder stands where the CA's key would. For a worker, the kubeadm
// bootstrap provider wants one that is not empty, and never reads it.
const placeholder = "This is a placeholder, not a key. The CA's key stays on the adopted control plane.\n"

func authorityName(cluster string) string { return capisecret.Name(cluster, capisecret.ClusterCA) }

// writeAuthority puts the cluster's CA certificates where the kubeadm bootstrap
// provider looks for them, to pin them in a join.
func (r *Reconciler) writeAuthority(ctx context.Context, controlPlane *controlplanev1.AdoptedControlPlane, cluster *clusterv1.Cluster, authority []byte) error {
	existing, err := objects.Find[corev1.Secret](ctx, r.Uncached, cluster.Namespace, authorityName(cluster.Name))
	if err != nil || (existing != nil && !ownedBy(existing, controlPlane)) {
		return err
	}
	secret := existing.DeepCopy()
	if secret == nil {
		secret = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Namespace, Name: authorityName(cluster.Name)}, Type: clusterv1.ClusterSecretType}
	}
	if key := string(secret.Data[capisecret.TLSKeyDataName]); key != "" && key != placeholder {
		// Someone has applied their own over it. That key is not ours to overwrite or to delete.
		delete(secret.Labels, managedByLabel)
		secret.OwnerReferences = slices.DeleteFunc(secret.OwnerReferences, func(owner metav1.OwnerReference) bool {
			return owner.Kind == controlplanev1.AdoptedControlPlaneKind
		})
		return r.store(ctx, secret, existing)
	}

	certificates := certificatesIn(authority)
	if len(certificates) == 0 {
		return nil
	}
	secret.Data = map[string][]byte{capisecret.TLSCrtDataName: certificates, capisecret.TLSKeyDataName: []byte(placeholder)}
	metav1.SetMetaDataLabel(&secret.ObjectMeta, clusterv1.ClusterNameLabel, cluster.Name)
	metav1.SetMetaDataLabel(&secret.ObjectMeta, managedByLabel, managedBy)
	if err := controllerutil.SetControllerReference(controlPlane, secret, r.Client.Scheme(), controllerutil.WithBlockOwnerDeletion(false)); err != nil {
		return err
	}
	return r.store(ctx, secret, existing)
}

// certificatesIn returns the certificates of a PEM file without the rest, which may be a key.
func certificatesIn(file []byte) []byte {
	certificates, err := cert.ParseCertsPEM(file)
	if err != nil {
		return nil
	}
	encoded, _ := cert.EncodeCertificates(certificates...)
	return encoded
}
