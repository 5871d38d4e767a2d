package doctor

import (
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/version"
	kubeadmv1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

// reading is a value, or why it is not known.
type reading[T any] struct {
	value T
	err   error
}

// snapshot is all that the checks look at.
type snapshot struct {
	now time.Time
	// version is that of the API server.
	version reading[*version.Version]
	// served holds the versions of each kind that the API server has.
	served      map[schema.GroupKind][]string
	crds        reading[[]metav1.PartialObjectMetadata]
	deployments reading[[]appsv1.Deployment]

	// namespace is empty for all of them. What follows is of that namespace, and void if siteErr is set.
	namespace string
	siteErr   error
	*survey.Survey
	clusters      []*cluster
	templates     infrav1.PowerMachineTemplateList
	powerPools    infrav1.PowerPoolList
	powerLimits   infrav1.PowerLimitList
	powerMachines infrav1.PowerMachineList
	healthChecks  reading[[]clusterv1.MachineHealthCheck]
	// secrets are those that hosts and their jobs name. One that does not exist is nil.
	secrets map[types.NamespacedName]reading[*corev1.Secret]
	// jobSecrets names those that each PodTemplate needs.
	jobSecrets  map[types.NamespacedName]reading[[]string]
	autoscalers []*autoscaler
}

// place says whether a cluster is that of the context.
type place int

const (
	somewhere place = iota
	here
	elsewhere
)

// cluster is a Cluster that has PowerHosts or is meant to. Its parts are nil if it has none.
type cluster struct {
	*clusterv1.Cluster
	adopted    *controlplanev1.AdoptedControlPlane
	power      *infrav1.PowerCluster
	kubeadm    reading[*kubeadmv1.KubeadmControlPlane]
	kubeconfig reading[*corev1.Secret]
	// denied are the rights that the kubeconfig lacks.
	denied  reading[[]right]
	place   place
	version reading[*version.Version]
	// Clusters that are here share one workload.
	workload *workload
}

// workload is what is read from the cluster that the hosts are Nodes of.
type workload struct {
	nodes    reading[[]corev1.Node]
	dns      reading[[]corev1.Pod]
	volumes  reading[[]corev1.PersistentVolume]
	replicas reading[[]replica]
	// metrics is whether it serves metrics.k8s.io.
	metrics reading[bool]
}

// replica is a copy of a Longhorn volume.
type replica struct{ volume, node string }

func (c *cluster) object() object { return named(clusterv1.ClusterKind, c) }

func hostObject(host survey.Host) object { return named("PowerHost", host.PowerHost) }

func poolObject(pool *survey.Pool) object { return named(pool.Kind, pool) }

// cluster returns the Cluster of this name, or nil.
func (s *snapshot) cluster(namespace, name string) *cluster {
	if i := slices.IndexFunc(s.clusters, func(c *cluster) bool { return c.Namespace == namespace && c.Name == name }); i >= 0 {
		return s.clusters[i]
	}
	return nil
}

// hostsOf returns the members of a Cluster.
func (s *snapshot) hostsOf(c *cluster) []survey.Host {
	return slices.DeleteFunc(slices.Clone(s.Hosts), func(host survey.Host) bool {
		return host.Namespace != c.Namespace || host.ClusterName() != c.Name
	})
}

// hostsIn returns the members of all the Clusters that stand for one workload.
func (s *snapshot) hostsIn(w *workload) []survey.Host {
	var hosts []survey.Host
	for _, c := range s.clusters {
		if c.workload == w {
			hosts = append(hosts, s.hostsOf(c)...)
		}
	}
	return hosts
}

// inhabited returns one Cluster for each workload that has hosts.
func (s *snapshot) inhabited() []*cluster {
	var found []*cluster
	for _, c := range s.clusters {
		if len(s.hostsOf(c)) > 0 && !slices.ContainsFunc(found, func(other *cluster) bool { return other.workload == c.workload }) {
			found = append(found, c)
		}
	}
	return found
}
