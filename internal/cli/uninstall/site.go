package uninstall

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/override"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/talos"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

// doomedLabel is put on the Secrets first, so that a second run finds them when what named them has gone.
const doomedLabel = "powerhost.cluster.x-k8s.io/uninstall"

// site is all that is the provider's in a management cluster.
type site struct {
	*plugin.Env
	options
	client   client.WithWatch
	progress *plugin.Progress

	hosts         []survey.Host
	clusters      clusterv1.ClusterList
	controlPlanes controlplanev1.AdoptedControlPlaneList
	powerClusters infrav1.PowerClusterList
	pools         infrav1.PowerPoolList
	limits        infrav1.PowerLimitList
	deployments   appsv1.DeploymentList
	namespaces    corev1.NamespaceList
	// These are only metadata.
	secrets, autoscaler, rights []client.Object
	// reachedByToken is set if a provider in another cluster may be switching this one's hosts, as after clusterctl move.
	reachedByToken bool
}

func (s *site) read(ctx context.Context) error {
	all, err := survey.Take(ctx, s.client, "")
	if err != nil {
		return err
	}
	s.hosts = all.Hosts
	machines := &clusterv1.MachineList{}
	for _, list := range []client.ObjectList{&s.clusters, machines, &s.controlPlanes, &s.powerClusters, &s.pools, &s.limits, &s.deployments} {
		if err := s.client.List(ctx, list); err != nil {
			return err
		}
	}
	if err := s.client.List(ctx, &s.namespaces, client.HasLabels{controlplanev1.AdoptLocalClusterLabel}); err != nil {
		return err
	}
	if err := cmp.Or(s.chooseClusters(machines.Items), s.checkWakes()); err != nil {
		return fmt.Errorf("nothing was changed, because %w", err)
	}
	for _, name := range s.leave {
		if !slices.ContainsFunc(s.hosts, func(host survey.Host) bool { return host.Name == name }) && len(s.hosts) > 0 {
			return fmt.Errorf("--leave names %q, which is no host; kubectl powerhost status -A lists them", name)
		}
	}
	if err := s.readSecrets(ctx); err != nil {
		return err
	}
	return s.readGrants(ctx)
}

// chooseClusters keeps those of the provider, and refuses any whose deletion would do more than let go of hosts.
func (s *site) chooseClusters(machines []clusterv1.Machine) error {
	var ours []clusterv1.Cluster
	for _, cluster := range s.clusters.Items {
		var onHosts, elsewhere string
		for i := range machines {
			switch machine := &machines[i]; {
			case machine.Namespace != cluster.Namespace || machine.Spec.ClusterName != cluster.Name:
			case machine.Spec.InfrastructureRef.Kind == "PowerMachine":
				onHosts = machine.Name
			default:
				elsewhere = machine.Name
			}
		}
		switch adopted := cluster.Spec.ControlPlaneRef.Kind == controlplanev1.AdoptedControlPlaneKind; {
		case !adopted && onHosts == "" && cluster.Spec.InfrastructureRef.Kind != "PowerCluster":
		case !adopted:
			return fmt.Errorf("%s was built by Cluster API, and deleting it would take it apart; move it with clusterctl move, or delete it yourself", plugin.Name(&cluster))
		case elsewhere != "":
			return fmt.Errorf("%s also has Machine %s of another provider, which deleting it would destroy; remove that first", plugin.Name(&cluster), elsewhere)
		case annotations.IsPaused(&cluster, &cluster):
			return fmt.Errorf("%s is paused; end that first", plugin.Name(&cluster))
		default:
			ours = append(ours, cluster)
		}
	}
	if i := slices.IndexFunc(s.hosts, func(host survey.Host) bool { return annotations.HasPaused(host) }); i >= 0 {
		return fmt.Errorf("%s is paused; remove its annotation %s first", plugin.Name(s.hosts[i].PowerHost), clusterv1.PausedAnnotation)
	}
	s.clusters.Items = ours
	return nil
}

// checkWakes refuses to strand a host unasked, and to wake any on a battery.
func (s *site) checkWakes() error {
	for _, host := range s.hosts {
		if obstacle, found := override.Obstacle(host.PowerHost); found && host.Status.State == infrav1.StateAsleep && !slices.Contains(s.leave, host.Name) {
			return fmt.Errorf("host %s sleeps, and cannot be woken: %s\nMend that, or pass --leave %[1]s and start it by hand", host.Name, plugin.Line(obstacle.Message))
		}
	}
	for i := range s.limits.Items {
		if l := &s.limits.Items[i]; l.Spec.When.UPS != nil && l.Spec.Sleep != infrav1.SleepForbidden && conditions.IsTrue(l, infrav1.ActiveCondition) {
			return fmt.Errorf("%s holds, so its UPS may be on battery; wait for its end, or delete it", plugin.Name(l))
		}
	}
	return nil
}

func (s *site) readSecrets(ctx context.Context) (err error) {
	if s.keepSecrets {
		return nil
	}
	var named []ref
	add := func(owner client.Object, names ...string) {
		for _, name := range names {
			named = append(named, ref{"v1", "Secret", owner.GetNamespace(), name})
		}
	}
	for _, host := range s.hosts {
		if add(host, host.Spec.Power.SecretNames()...); talos.UsesJob(host.Spec.Power) {
			add(host, talos.SecretName)
			named = append(named, ref{"v1", "PodTemplate", host.Namespace, talos.TemplateName})
		}
	}
	for i := range s.controlPlanes.Items {
		add(&s.controlPlanes.Items[i], s.controlPlanes.Items[i].Spec.KubeconfigRef.Name)
	}
	for i := range s.limits.Items {
		l := &s.limits.Items[i]
		if ups := l.Spec.When.UPS; ups != nil {
			add(l, ups.CredentialsRef.Name)
		}
		if query := l.Spec.When.Prometheus; query != nil {
			add(l, query.CredentialsRef.Name)
		}
	}
	for i := range s.pools.Items {
		for _, signal := range ptr.Deref(s.pools.Items[i].Spec.Load, infrav1.Load{}).Signals {
			if signal.Prometheus != nil {
				add(&s.pools.Items[i], signal.Prometheus.CredentialsRef.Name)
			}
		}
	}
	marked := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "SecretList"}}
	if err := s.client.List(ctx, marked, client.HasLabels{doomedLabel}); err != nil {
		return err
	}
	for i := range marked.Items {
		add(&marked.Items[i], marked.Items[i].Name)
	}
	s.secrets, err = s.existing(ctx, named)
	return err
}

func (s *site) markSecrets(ctx context.Context) error {
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"labels":{%q:""}}}`, doomedLabel))
	for _, secret := range s.secrets {
		if err := s.client.Patch(ctx, secret, patch, plugin.FieldOwner); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("labelling %s: %w", plugin.Name(secret), err)
		}
	}
	return nil
}
