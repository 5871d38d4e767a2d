package adopt

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/talos"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

// armTalos says what takes the place of ethtool.
const armTalos = "From Talos 1.12, give the card an EthernetConfig with wakeOnLan: [magic]"

// sleeplessTalos reports whether a stored host runs Talos, and has no method that can shut that down.
func (p *plan) sleeplessTalos(host survey.Host) bool {
	return talos.Runs(p.nodeNamed(host.NodeName())) && !talos.CanSleep(p.current(host.PowerHost).Spec.Power)
}

func (p *plan) needsTalosJob() bool {
	return slices.ContainsFunc(p.added, func(c *candidate) bool { return talos.Runs(c.node) && !c.hasBMC() }) ||
		slices.ContainsFunc(p.hosts, func(host survey.Host) bool {
			return talos.UsesJob(p.current(host.PowerHost).Spec.Power) || p.sleeplessTalos(host)
		})
}

// reviewTalos says what is left to do before Talos hosts can sleep.
func (p *plan) reviewTalos(ctx context.Context, reader client.Reader) error {
	if !p.needsTalosJob() {
		return nil
	}
	for _, host := range p.hosts {
		switch {
		case !p.sleeplessTalos(host):
		// The patch would replace the job that wakes it.
		case host.Spec.Power.Job != nil:
			p.notef("Warning: host %s runs Talos, which none of its methods can shut down. %s", host.Name, talos.ExtendJob)
		default:
			p.notef("Warning: host %s runs Talos, which none of its methods can shut down. To give it the job: "+
				"kubectl powerhost adopt %s --refresh | kubectl apply -f -", host.Name, host.NodeName())
		}
	}
	err := reader.Get(ctx, client.ObjectKey{Namespace: p.namespace, Name: talos.SecretName}, &corev1.Secret{})
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("reading Secret %s: %w", talos.SecretName, err)
	}
	if err != nil {
		p.notef("No Talos host can sleep without the Secret %s. Its certificate lasts a year, and kubectl powerhost doctor warns before it ends. "+
			"Run after applying: %s", talos.SecretName, talos.SecretCommand(p.namespace, p.nodes))
	}
	return nil
}
