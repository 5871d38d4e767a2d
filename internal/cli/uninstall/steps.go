package uninstall

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/override"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/node"
)

type step struct {
	says string
	do   func(context.Context) error
}

// steps leaves out those with nothing to do. A freeze stays until its Cluster has gone, since its end could let a host sleep.
func (s *site) steps() []step {
	var (
		ceilings, freezes, hosts []client.Object
		holding                  string
	)
	for i := range s.limits.Items {
		if l := &s.limits.Items[i]; l.Spec.Sleep == infrav1.SleepForbidden {
			freezes = append(freezes, l)
		} else {
			if ceilings = append(ceilings, l); conditions.IsTrue(l, infrav1.ActiveCondition) {
				holding += " Warning: " + plugin.Name(l) + " holds now. Check that all hosts may run at once."
			}
		}
	}
	for _, host := range s.hosts {
		hosts = append(hosts, host.PowerHost)
	}
	steps := []step{
		s.removal("Delete the release's cluster-autoscaler: %s.", s.autoscaler),
		s.removal("End the ceilings, so that every host may wake: %s."+holding, ceilings),
		s.waking(),
		s.removal("Delete %s, with all pools. That takes the provider's marks off the Nodes, and leaves them and their pods running.", plugin.Items(&s.clusters)),
		s.removal("Delete the credentials: %s. The hosts and their devices accept these logins until you remove them there.", s.secrets),
		s.removal("Delete what is left: %s. The savings go too; to keep them, first run: kubectl powerhost report -A -o csv",
			slices.Concat(hosts, freezes, plugin.Items(&s.pools), plugin.Items(&s.powerClusters), plugin.Items(&s.controlPlanes))),
		s.removal("Delete the rights and policies: %s.", s.rights),
	}
	for i := range s.namespaces.Items {
		namespace := &s.namespaces.Items[i]
		steps = append(steps, step{
			fmt.Sprintf("Delete namespace %s if nothing else is in it, and otherwise remove its label %s.", namespace.Name, controlplanev1.AdoptLocalClusterLabel),
			func(ctx context.Context) error { return s.vacate(ctx, namespace) },
		})
	}
	return slices.DeleteFunc(steps, func(s step) bool { return s.do == nil })
}

func (s *site) removal(format string, objects []client.Object) step {
	if len(objects) == 0 {
		return step{}
	}
	var names []string
	for _, object := range objects {
		names = append(names, plugin.Name(object))
	}
	return step{fmt.Sprintf(format, strings.Join(names, ", ")), func(ctx context.Context) error { return plugin.Remove(ctx, s.client, s.progress, objects...) }}
}

// waking keeps the hosts that run awake too, since any may be about to sleep.
func (s *site) waking() step {
	var (
		left               []fleet.Host
		sleepers, setAside []string
		byNamespace        = map[string][]fleet.Host{}
	)
	for _, host := range s.hosts {
		mode, _, _ := host.Mode(time.Now())
		switch _, beyondReach := override.Obstacle(host.PowerHost); {
		case beyondReach:
			continue
		case slices.Contains(s.leave, host.Name):
			left = append(left, host.Host)
			continue
		case host.Status.State == infrav1.StateAwake:
		case mode == infrav1.ModeAlwaysOff, mode == infrav1.ModeUnmanaged, conditions.IsTrue(host.PowerHost, infrav1.UnderRepairCondition):
			setAside = append(setAside, host.Name)
			fallthrough
		default:
			sleepers = append(sleepers, host.Name)
		}
		byNamespace[host.Namespace] = append(byNamespace[host.Namespace], host.Host)
	}
	if len(byNamespace)+len(left) == 0 {
		return step{}
	}
	says := "Keep every running host awake."
	if len(sleepers) > 0 {
		says += " Wake " + plugin.Some(sleepers, 20) + "."
	}
	if len(setAside) > 0 {
		says += fmt.Sprintf(" Warning: someone has set %s aside, and may have the case open. --leave keeps a host as it is.", strings.Join(setAside, ", "))
	}
	return step{says, func(ctx context.Context) error {
		for _, host := range left {
			if err := override.New(infrav1.ModeUnmanaged, time.Now(), 0).Write(ctx, s.client, host.PowerHost, ""); err != nil {
				return err
			}
		}
		for _, namespace := range sets.List(sets.KeySet(byNamespace)) {
			if err := override.Wake(ctx, s.client, byNamespace[namespace], s.timeout, s.progress); err != nil {
				return fmt.Errorf("%w\nStart such a host by hand, or name it in --leave. To go back instead, apply again what the steps before have deleted, and run: kubectl powerhost -n %s auto --all", err, namespace)
			}
		}
		return nil
	}}
}

func commands(page plugin.Page, sentence string, lines []string) string {
	return page.Wrap("", sentence) + "  " + strings.Join(lines, "\n  ") + "\n"
}

// whatIsLeft is for a person to do. A second run may no longer know of it.
func (s *site) whatIsLeft(page plugin.Page) (blocks []string) {
	for _, host := range s.hosts {
		if slices.Contains(s.leave, host.Name) && host.Status.State != infrav1.StateAwake {
			blocks = append(blocks, page.Wrap("", fmt.Sprintf("Host %s stays asleep, and its Node stays in the cluster. %s", host.Name, node.LeftBehindAdvice(host.NodeName()))))
		}
	}
	for i := range s.controlPlanes.Items {
		if controlPlane := &s.controlPlanes.Items[i]; controlPlane.Spec.Source != controlplanev1.SourceLocal {
			blocks = append(blocks, commands(page, fmt.Sprintf("The provider's token cannot end itself. Once %s has gone, run as an administrator of the cluster behind it:", plugin.Name(controlPlane)), revocation()))
		}
	}
	if s.reachedByToken {
		blocks = append(blocks, commands(page, "A provider in another cluster may be switching this one's hosts, so its token and rights stay. Once none is, run:", revocation()))
	}
	return blocks
}

// lastCommands deletes only the namespace that is the provider's own: another may be shared.
func lastCommands(managers []*appsv1.Deployment) []string {
	const ownNamespace, ours = "powerhost-system", " --selector cluster.x-k8s.io/provider=infrastructure-powerhost"
	const byClusterctl = "clusterctl delete --infrastructure powerhost --include-crd"
	if len(managers) == 0 {
		return []string{byClusterctl}
	}
	switch namespace, release := managers[0].Namespace, managers[0].Annotations[helmRelease]; {
	case release != "" && len(validation.IsDNS1123Subdomain(release)) == 0:
		lines := []string{fmt.Sprintf("helm uninstall %s --namespace %s", release, namespace), "kubectl delete crd" + ours}
		if namespace == ownNamespace {
			lines = append(lines, "kubectl delete namespace "+namespace)
		}
		return lines
	case namespace != ownNamespace:
		return []string{byClusterctl, "kubectl delete clusterrolebindings,clusterroles" + ours}
	}
	return []string{byClusterctl + " --include-namespace"}
}
