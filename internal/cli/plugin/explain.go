package plugin

import (
	"errors"
	"fmt"
	"net"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
)

// explained is an error that has its next step already.
type explained struct{ error }

func (e explained) Unwrap() error { return e.error }

// Explain adds the next step to an error from the API server. It returns any other error, and nil, as it is.
func Explain(err error) error {
	var (
		network *net.OpError
		advice  string
	)
	switch {
	case err == nil, errors.As(err, &explained{}):
		return err
	case meta.IsNoMatchError(err):
		advice = "Cluster API or the provider is not installed in this cluster. Check that the context is the management cluster's, " +
			"or run: clusterctl init --infrastructure powerhost"
	case apierrors.IsForbidden(err):
		advice = "Ask the cluster's administrator for that right, or name a namespace in which you have it with --namespace."
	case apierrors.IsUnauthorized(err):
		advice = "The cluster does not accept the kubeconfig's credentials. Log in again."
	case errors.As(err, &network):
		advice = "The cluster cannot be reached. Check the network, and: kubectl config current-context"
	default:
		return err
	}
	return explained{fmt.Errorf("%w\n%s", err, advice)}
}
