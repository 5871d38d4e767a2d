package secrets

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/join"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// BootstrapData reads what a Machine would join a host with, which is nil if it
// is not meant to join any. Data that is awaited or refused is a *power.Fault.
func (s *Store) BootstrapData(ctx context.Context, machine *clusterv1.Machine) (*join.Data, error) {
	bootstrap := machine.Spec.Bootstrap
	name := ptr.Deref(bootstrap.DataSecretName, "")
	switch {
	case name == "" && bootstrap.ConfigRef.IsDefined():
		return nil, power.Faultf(infrav1.WaitingForBootstrapDataReason,
			"Waiting for %s %s to write the bootstrap data. Look at its conditions.", bootstrap.ConfigRef.Kind, bootstrap.ConfigRef.Name)
	case name == "":
		return nil, nil //nolint:nilnil // Most Machines have none.
	}
	secret, err := objects.Find[corev1.Secret](ctx, s.uncached, machine.Namespace, name)
	if err != nil {
		return nil, fmt.Errorf("reading the bootstrap data: %w", err)
	}
	if secret == nil {
		return nil, power.Faultf(infrav1.WaitingForBootstrapDataReason, "Secret %s, which holds the Machine's bootstrap data, does not exist. Create it.", name)
	}
	return join.Parse(secret.Data)
}
