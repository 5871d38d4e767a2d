package doctor

import (
	"context"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	kubeadmv1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

// gatherer takes a snapshot. It only reads, and asks what someone may do.
type gatherer struct {
	// client and config are those of the context.
	client  client.Client
	config  *rest.Config
	connect func(*rest.Config) (client.Client, error)
	// discover returns what tells the version of an API server.
	discover func(*rest.Config) (discovery.ServerVersionInterface, error)
}

// installation begins a snapshot. It fails only if the API server does not answer.
func (g gatherer) installation(ctx context.Context, now time.Time) (*snapshot, error) {
	s := &snapshot{now: now, served: map[schema.GroupKind][]string{}}
	for _, kind := range append([]schema.GroupKind{clusterKind, machinePoolKind}, providerKinds...) {
		mappings, err := g.client.RESTMapper().RESTMappings(kind)
		if err != nil && !meta.IsNoMatchError(err) {
			return nil, fmt.Errorf("asking the API server for its kinds: %w", err)
		}
		for _, mapping := range mappings {
			s.served[kind] = append(s.served[kind], mapping.GroupVersionKind.Version)
		}
	}
	s.version = g.version(g.config)
	crds := metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinitionList"}}
	s.crds.err = g.client.List(ctx, &crds)
	var deployments appsv1.DeploymentList
	s.deployments.err = g.client.List(ctx, &deployments)
	s.crds.value, s.deployments.value = crds.Items, deployments.Items
	return s, nil
}

// site completes a snapshot with the objects of its namespace.
func (g gatherer) site(ctx context.Context, s *snapshot) {
	var (
		clusters      clusterv1.ClusterList
		controlPlanes controlplanev1.AdoptedControlPlaneList
		powerClusters infrav1.PowerClusterList
		healthChecks  clusterv1.MachineHealthCheckList
	)
	if s.Survey, s.siteErr = survey.Take(ctx, g.client, s.namespace); s.siteErr != nil {
		return
	}
	for _, list := range []client.ObjectList{&clusters, &controlPlanes, &powerClusters, &s.templates, &s.powerPools, &s.powerLimits, &s.powerMachines} {
		if s.siteErr = g.client.List(ctx, list, client.InNamespace(s.namespace)); s.siteErr != nil {
			return
		}
	}
	s.healthChecks.err = g.client.List(ctx, &healthChecks, client.InNamespace(s.namespace))
	s.healthChecks.value = healthChecks.Items

	for i := range clusters.Items {
		c := &cluster{Cluster: &clusters.Items[i]}
		c.adopted = referent(controlPlanes.Items, c.Namespace, c.Spec.ControlPlaneRef, controlplanev1.AdoptedControlPlaneKind)
		c.power = referent(powerClusters.Items, c.Namespace, c.Spec.InfrastructureRef, powerClusterKind)
		hasPool := slices.ContainsFunc(s.Pools, func(p *survey.Pool) bool { return p.GetNamespace() == c.Namespace && p.ClusterName == c.Name })
		if hasPool || c.Spec.InfrastructureRef.Kind == powerClusterKind || len(s.hostsOf(c)) > 0 {
			c.kubeadm = g.kubeadmControlPlane(ctx, c)
			s.clusters = append(s.clusters, c)
		}
	}
	g.workloads(ctx, s)

	s.secrets = map[types.NamespacedName]reading[*corev1.Secret]{}
	for _, host := range s.Hosts {
		for _, name := range host.Spec.Power.SecretNames() {
			key := types.NamespacedName{Namespace: host.Namespace, Name: name}
			if _, read := s.secrets[key]; !read {
				s.secrets[key] = g.secret(ctx, key)
			}
		}
	}
	g.jobs(ctx, s)

	s.autoscalers = findAutoscalers(s.deployments.value)
	for _, a := range s.autoscalers {
		a.denied = denied(ctx, s.rightsOf(a), askAbout(g.client, a.Namespace, a.serviceAccount()))
	}
}

func (g gatherer) version(config *rest.Config) reading[*version.Version] {
	server, err := g.discover(config)
	if err != nil {
		return reading[*version.Version]{err: err}
	}
	info, err := server.ServerVersion()
	if err != nil {
		return reading[*version.Version]{err: err}
	}
	// This drops a distribution's suffix, which as a semantic version would be a pre-release.
	parsed, err := version.ParseGeneric(info.GitVersion)
	return reading[*version.Version]{parsed, err}
}

func (g gatherer) secret(ctx context.Context, key types.NamespacedName) reading[*corev1.Secret] {
	secret := &corev1.Secret{}
	if err := g.client.Get(ctx, key, secret); err != nil {
		return reading[*corev1.Secret]{err: client.IgnoreNotFound(err)}
	}
	return reading[*corev1.Secret]{value: secret}
}

func (g gatherer) kubeadmControlPlane(ctx context.Context, c *cluster) (r reading[*kubeadmv1.KubeadmControlPlane]) {
	if ref := c.Spec.ControlPlaneRef; ref.Kind == kubeadmKind {
		found := &unstructured.Unstructured{}
		found.SetGroupVersionKind(kubeadmv1.GroupVersion.WithKind(kubeadmKind))
		if r.err = g.client.Get(ctx, client.ObjectKey{Namespace: c.Namespace, Name: ref.Name}, found); r.err == nil {
			r.value = &kubeadmv1.KubeadmControlPlane{}
			r.err = runtime.DefaultUnstructuredConverter.FromUnstructured(found.Object, r.value)
		}
	}
	return r
}

// referent returns the item that ref names, or nil.
func referent[T any, P interface {
	*T
	metav1.Object
}](items []T, namespace string, ref clusterv1.ContractVersionedObjectReference, kind string) *T {
	for i := range items {
		if item := P(&items[i]); ref.Kind == kind && item.GetNamespace() == namespace && item.GetName() == ref.Name {
			return item
		}
	}
	return nil
}
