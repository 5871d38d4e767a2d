package adoptedcontrolplane

import (
	"context"
	"fmt"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/utils/ptr"
	capisecret "sigs.k8s.io/cluster-api/util/secret"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/reconciler"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/kubeconfig"
)

const (
	// serviceAccount has just the rights that Cluster API and the provider need in an adopted cluster.
	serviceAccount = "powerhost-workload"
	tokenLifetime  = time.Hour
)

// fromLocal returns access to the manager's own cluster: that in the kubeconfig
// Secret while it is young and works, or else a new token.
func (r *Reconciler) fromLocal(ctx context.Context, controlPlane *controlplanev1.AdoptedControlPlane, secret *corev1.Secret) (access, error) {
	if err := r.allowLocal(ctx, controlPlane, secret); err != nil {
		return access{}, err
	}
	if renewAfter := renewalOf(secret); renewAfter.After(r.Clock.Now()) && renewAfter.Before(r.Clock.Now().Add(tokenLifetime)) {
		if config, err := kubeconfig.SelfContained(secret.Data[capisecret.KubeconfigDataName]); err == nil {
			if current, err := r.try(ctx, config); err == nil {
				current.renewAfter = renewAfter
				return current, nil
			}
		}
	}

	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: ptr.To(int64(tokenLifetime.Seconds()))}}
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: r.ProviderNamespace, Name: serviceAccount}}
	if err := r.Client.SubResource("token").Create(ctx, account, request); err != nil {
		return access{}, reconciler.Because(controlplanev1.TokenRequestFailedReason,
			"No token for ServiceAccount %s/%s: %v. Install the provider's manifests again.", account.Namespace, account.Name, err)
	}
	local := rest.CopyConfig(r.LocalConfig)
	if err := rest.LoadTLSFiles(local); err != nil {
		return access{}, fmt.Errorf("reading the cluster's CA: %w", err)
	}
	const name = "local"
	fresh, err := r.try(ctx, &clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{name: {
			Server: local.Host, CertificateAuthorityData: local.CAData, TLSServerName: local.ServerName, InsecureSkipTLSVerify: local.Insecure,
		}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: request.Status.Token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	})
	// The API server may grant less than was asked for.
	granted := time.Duration(ptr.Deref(request.Spec.ExpirationSeconds, 0)) * time.Second
	fresh.renewAfter = r.Clock.Now().Add(min(granted, tokenLifetime) / 2)
	return fresh, err
}

// allowLocal refuses a namespace without the label, and a cluster other than the adopted one.
func (r *Reconciler) allowLocal(ctx context.Context, controlPlane *controlplanev1.AdoptedControlPlane, secret *corev1.Secret) error {
	system, own := &corev1.Namespace{}, &corev1.Namespace{}
	if err := r.Client.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, system); err != nil {
		return fmt.Errorf("reading the namespace kube-system: %w", err)
	}
	if err := sameCluster(controlPlane, string(system.UID)); err != nil {
		return err
	}
	if err := r.Uncached.Get(ctx, client.ObjectKey{Name: controlPlane.Namespace}, own); err != nil {
		return fmt.Errorf("reading the namespace: %w", err)
	}
	if own.Labels[controlplanev1.AdoptLocalClusterLabel] == "true" {
		return nil
	}
	if !renewalOf(secret).IsZero() && ownedBy(secret, controlPlane) {
		if err := r.Client.Delete(ctx, secret); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("withdrawing the kubeconfig Secret: %w", err)
		}
	}
	return reconciler.Because(controlplanev1.NamespaceNotAllowedReason,
		"Source Local lets whoever reads Secrets in this namespace drain and delete every Node. To allow that, run: kubectl label namespace %s %s=true",
		own.Name, controlplanev1.AdoptLocalClusterLabel)
}
