package adoptedcontrolplane

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/url"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	capisecret "sigs.k8s.io/cluster-api/util/secret"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/reconciler"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/kubeconfig"
)

// dialTimeout bounds the question to a cluster of who it is.
const dialTimeout = 10 * time.Second

// access is a kubeconfig that has been seen to work.
type access struct {
	kubeconfig []byte
	endpoint   clusterv1.APIEndpoint
	clusterUID string
	// authority is the CA data by which the API server was trusted, if any.
	authority []byte
	// renewAfter is when a token of source Local is to be replaced.
	renewAfter time.Time
}

// fromSecret returns the access that the user's kubeconfig gives.
func (r *Reconciler) fromSecret(ctx context.Context, controlPlane *controlplanev1.AdoptedControlPlane, _ *corev1.Secret) (access, error) {
	name, key := controlPlane.Spec.KubeconfigRef.Name, cmp.Or(controlPlane.Spec.KubeconfigRef.Key, capisecret.KubeconfigDataName)
	secret, err := objects.Find[corev1.Secret](ctx, r.Uncached, controlPlane.Namespace, name)
	switch {
	case err != nil:
		return access{}, err
	case secret == nil:
		return access{}, reconciler.Because(controlplanev1.SecretNotFoundReason,
			"Secret %s does not exist. Create it: kubectl -n %s create secret generic %s --from-file=%s=KUBECONFIG", name, controlPlane.Namespace, name, key)
	case len(secret.Data[key]) == 0:
		return access{}, reconciler.Because(controlplanev1.KubeconfigInvalidReason, "Secret %s has no key %q. Add it, or set spec.kubeconfigRef.key.", name, key)
	}
	r.Secrets.LabelForMove(ctx, secret)
	config, err := kubeconfig.SelfContained(secret.Data[key])
	if err != nil {
		return access{}, reconciler.Because(controlplanev1.KubeconfigInvalidReason, "The kubeconfig in key %q of Secret %s %v.", key, name, err)
	}
	return r.try(ctx, config)
}

// try asks the cluster of a self-contained kubeconfig who it is.
func (r *Reconciler) try(ctx context.Context, config *clientcmdapi.Config) (access, error) {
	data, err := clientcmd.Write(*config)
	if err != nil {
		return access{}, err
	}
	unusable := reconciler.Because(controlplanev1.KubeconfigInvalidReason, "The kubeconfig's server, certificates or key cannot be used. Check that kubectl works with it.")
	restConfig, err := clientcmd.RESTConfigFromKubeConfig(data)
	if err != nil {
		return access{}, unusable
	}
	restConfig.Timeout, restConfig.WrapTransport = dialTimeout, r.WrapTransport
	endpoint, ok := endpointOf(restConfig.Host)
	core, err := corev1client.NewForConfig(restConfig)
	if !ok || err != nil {
		return access{}, unusable
	}
	namespace, err := core.Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	if err != nil {
		// The rest of a network error names a source port, and would differ each time.
		if cause, ok := errors.AsType[*net.OpError](err); ok {
			err = cause.Err
		}
		return access{}, reconciler.Because(controlplanev1.ClusterUnreachableReason,
			"The API server at %s did not let the provider read the namespace kube-system: %.500v. Check the address, the credential and its rights.", endpoint.String(), err)
	}
	return access{kubeconfig: data, endpoint: endpoint, clusterUID: string(namespace.UID), authority: restConfig.CAData}, nil
}

func endpointOf(server string) (clusterv1.APIEndpoint, bool) {
	address, err := url.Parse(server)
	if err != nil || address.Hostname() == "" {
		return clusterv1.APIEndpoint{}, false
	}
	port, err := strconv.ParseUint(cmp.Or(address.Port(), map[string]string{"https": "443", "http": "80"}[address.Scheme]), 10, 16)
	return clusterv1.APIEndpoint{Host: address.Hostname(), Port: int32(port)}, err == nil
}
