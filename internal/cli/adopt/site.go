package adopt

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

const (
	defaultNamespace = "power"
	defaultCluster   = "home"
)

// site is the cluster as it is.
type site struct {
	namespace, cluster string
	// foreignNamespace is set if the namespace exists, and has not opted in.
	foreignNamespace bool
	// adopted is the Cluster, or nil.
	adopted *clusterv1.Cluster
	manager manager

	nodes []corev1.Node
	// storage names what each Node holds.
	storage map[string][]string
	// drivers has the devices that DRA drivers publish for each Node.
	drivers map[string][]infrav1.DeviceCount

	// hosts and pools are those that are printed again: the members of the Cluster, and the pools that join none.
	hosts []survey.Host
	pools []*survey.Pool
	// all is everything in the namespace.
	all       *survey.Survey
	templates []infrav1.PowerMachineTemplate
	checks    []clusterv1.MachineHealthCheck
	// elsewhere has the other PowerHosts of this cluster's Nodes, by the Node's name.
	elsewhere map[string]types.NamespacedName
}

// readSite works out the namespace and the Cluster's name where they are empty.
func readSite(ctx context.Context, reader client.Client, namespace string, o options) (*site, error) {
	if problems := validation.IsDNS1123Label(namespace); namespace != "" && len(problems) > 0 {
		return nil, fmt.Errorf("--namespace %q is not valid: %s", namespace, strings.Join(problems, "; "))
	}
	var (
		clusters      clusterv1.ClusterList
		controlPlanes controlplanev1.AdoptedControlPlaneList
		hosts         infrav1.PowerHostList
		nodes         corev1.NodeList
	)
	for _, list := range []client.ObjectList{&clusters, &controlPlanes, &hosts, &nodes} {
		if err := reader.List(ctx, list); err != nil {
			return nil, fmt.Errorf("reading the cluster: %w", err)
		}
	}
	local := localClusters(clusters.Items, controlPlanes.Items)
	key, err := chooseCluster(local, namespace, o.cluster)
	if err != nil {
		return nil, err
	}
	s := &site{namespace: key.Namespace, cluster: key.Name, nodes: nodes.Items, elsewhere: map[string]types.NamespacedName{}}
	if i := slices.IndexFunc(clusters.Items, func(c clusterv1.Cluster) bool { return client.ObjectKeyFromObject(&c) == key }); i >= 0 {
		s.adopted = &clusters.Items[i]
	}
	if err := s.checkName(controlPlanes.Items); err != nil {
		return nil, err
	}
	for _, host := range hosts.Items {
		in := types.NamespacedName{Namespace: host.Namespace, Name: cmp.Or(host.Spec.ClusterName, host.Status.ClusterName)}
		if (in == key && host.Spec.Join != nil) || (in != key && slices.Contains(local, in)) {
			s.elsewhere[host.NodeName()] = client.ObjectKeyFromObject(&host)
		}
	}
	if err := s.readNamespace(ctx, reader); err != nil {
		return nil, err
	}
	if s.foreignNamespace && namespace == "" {
		return nil, fmt.Errorf("namespace %s exists, and may be in use for something else. "+
			"Whoever can read its Secrets could drain and delete Nodes, so choose it or a new one with --namespace", s.namespace)
	}
	if s.manager, err = findManager(ctx, reader, s.namespace, o.providerNamespace); err != nil {
		return nil, err
	}
	if s.drivers, err = readDrivers(ctx, reader); err != nil {
		return nil, err
	}
	s.storage, err = ReadStorage(ctx, reader, s.nodes)
	return s, err
}

// localClusters returns the Clusters that stand for the cluster they are in.
func localClusters(clusters []clusterv1.Cluster, controlPlanes []controlplanev1.AdoptedControlPlane) []types.NamespacedName {
	var local []types.NamespacedName
	for _, cluster := range clusters {
		ref := cluster.Spec.ControlPlaneRef
		if ref.Kind == controlplanev1.AdoptedControlPlaneKind && slices.ContainsFunc(controlPlanes, func(c controlplanev1.AdoptedControlPlane) bool {
			return c.Namespace == cluster.Namespace && c.Name == ref.Name && c.Spec.Source == controlplanev1.SourceLocal
		}) {
			local = append(local, client.ObjectKeyFromObject(&cluster))
		}
	}
	return local
}

func chooseCluster(local []types.NamespacedName, namespace, name string) (types.NamespacedName, error) {
	matches := slices.DeleteFunc(slices.Clone(local), func(c types.NamespacedName) bool {
		return c.Namespace != cmp.Or(namespace, c.Namespace) || c.Name != cmp.Or(name, c.Name)
	})
	switch len(matches) {
	case 0:
		return types.NamespacedName{Namespace: cmp.Or(namespace, defaultNamespace), Name: cmp.Or(name, defaultCluster)}, nil
	case 1:
		return matches[0], nil
	}
	return types.NamespacedName{}, fmt.Errorf("this cluster is adopted more than once, as %v; choose one with --namespace and --cluster", matches)
}

// checkName refuses a name that stands for another cluster.
func (s *site) checkName(controlPlanes []controlplanev1.AdoptedControlPlane) error {
	cluster := cmp.Or(s.adopted, s.clusterObject())
	ref := cluster.Spec.ControlPlaneRef
	if ref.Kind != controlplanev1.AdoptedControlPlaneKind || cluster.Spec.InfrastructureRef.Kind != powerClusterKind ||
		slices.ContainsFunc(controlPlanes, func(c controlplanev1.AdoptedControlPlane) bool {
			return c.Namespace == s.namespace && c.Name == ref.Name && c.Spec.Source != controlplanev1.SourceLocal
		}) {
		return fmt.Errorf("the name %s is taken in namespace %s, by a Cluster that is not adopted with source Local; choose another with --cluster", s.cluster, s.namespace)
	}
	return nil
}

func (s *site) readNamespace(ctx context.Context, reader client.Reader) error {
	namespace := &corev1.Namespace{}
	err := reader.Get(ctx, client.ObjectKey{Name: s.namespace}, namespace)
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("reading namespace %s: %w", s.namespace, err)
	}
	s.foreignNamespace = err == nil && namespace.Labels[controlplanev1.AdoptLocalClusterLabel] != "true"

	var (
		templates infrav1.PowerMachineTemplateList
		checks    clusterv1.MachineHealthCheckList
	)
	for _, list := range []client.ObjectList{&templates, &checks} {
		if err := reader.List(ctx, list, client.InNamespace(s.namespace)); err != nil {
			return fmt.Errorf("reading namespace %s: %w", s.namespace, err)
		}
	}
	s.templates, s.checks = templates.Items, checks.Items
	if s.all, err = survey.Take(ctx, reader, s.namespace); err != nil {
		return err
	}
	s.hosts = slices.DeleteFunc(slices.Clone(s.all.Hosts), func(host survey.Host) bool { return host.Spec.ClusterName != s.cluster })
	s.pools = slices.DeleteFunc(slices.Clone(s.all.Pools), func(pool *survey.Pool) bool {
		return pool.ClusterName != s.cluster || pool.Machine.Bootstrap.ConfigRef.IsDefined()
	})
	return nil
}
