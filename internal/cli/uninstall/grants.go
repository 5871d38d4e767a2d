package uninstall

import (
	"context"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/podrun"
)

const (
	rbac      = "rbac.authorization.k8s.io/v1"
	admission = "admissionregistration.k8s.io/v1"

	autoscalerRole = "powerhost-cluster-autoscaler"
	helmRelease    = "meta.helm.sh/release-name"
)

// ref names an object that may exist.
type ref struct{ apiVersion, kind, namespace, name string }

// workloadGrants are what the provider, adopt and the release's files put into an adopted cluster, but for the token that a remote one is reached by.
// Each right goes before the policy that limits it.
var workloadGrants = []ref{
	{rbac, "RoleBinding", "kube-system", "powerhost-kubeadm-join"},
	{rbac, "Role", "kube-system", "powerhost-kubeadm-join"},
	{admission, "ValidatingAdmissionPolicyBinding", "", "powerhost-kubeadm-join"},
	{admission, "ValidatingAdmissionPolicy", "", "powerhost-kubeadm-join"},
	{admission, "ValidatingAdmissionPolicyBinding", "", "powerhost-keep-node"},
	{admission, "ValidatingAdmissionPolicy", "", "powerhost-keep-node"},
	{"v1", "Namespace", "", podrun.NodeNamespace},
}

// remoteGrants are those of workload-rbac.yaml.
var remoteGrants = []ref{
	{"v1", "Secret", "kube-system", "powerhost-workload-token"},
	{"v1", "ServiceAccount", "kube-system", "powerhost-workload"},
	{rbac, "ClusterRoleBinding", "", "powerhost-workload"},
	{rbac, "ClusterRole", "", "powerhost-workload"},
}

var monitoringGrants = []ref{
	{rbac, "ClusterRoleBinding", "", "powerhost-system-metrics-reader"},
	{rbac, "ClusterRole", "", "powerhost-system-metrics-reader"},
	{"v1", "Secret", "powerhost-system", "powerhost-metrics-reader"},
}

// autoscalerIn returns the objects of cluster-autoscaler.yaml, and those that it makes. The binding that tells where they are goes last.
func autoscalerIn(namespace string) []ref {
	return []ref{
		{"apps/v1", "Deployment", namespace, "cluster-autoscaler"},
		{"v1", "ServiceAccount", namespace, "cluster-autoscaler"},
		{rbac, "RoleBinding", namespace, "cluster-autoscaler-management"},
		{rbac, "Role", namespace, "cluster-autoscaler-management"},
		{rbac, "RoleBinding", namespace, "cluster-autoscaler-workload"},
		{rbac, "Role", namespace, "cluster-autoscaler-workload"},
		{"v1", "ConfigMap", namespace, "cluster-autoscaler-status"},
		{"coordination.k8s.io/v1", "Lease", namespace, "cluster-autoscaler"},
		{rbac, "ClusterRole", "", autoscalerRole},
		{rbac, "ClusterRoleBinding", "", autoscalerRole},
	}
}

func (s *site) readGrants(ctx context.Context) (err error) {
	binding := &rbacv1.ClusterRoleBinding{}
	if err := s.client.Get(ctx, client.ObjectKey{Name: autoscalerRole}, binding); client.IgnoreNotFound(err) != nil {
		return err
	}
	if len(binding.Subjects) > 0 {
		if s.autoscaler, err = s.existing(ctx, autoscalerIn(binding.Subjects[0].Namespace)); err != nil {
			return err
		}
	}
	tokens, err := s.existing(ctx, remoteGrants[:1])
	if err != nil {
		return err
	}
	grants := monitoringGrants
	if s.reachedByToken = len(tokens) > 0; !s.reachedByToken {
		grants = slices.Concat(workloadGrants, grants)
	}
	s.rights, err = s.existing(ctx, grants)
	// The last command takes these.
	s.rights = slices.DeleteFunc(s.rights, func(object client.Object) bool { return object.GetAnnotations()[helmRelease] != "" })
	return err
}

// revocation has the commands that take the provider's rights out of a cluster that it reaches by a token.
func revocation() (lines []string) {
	for _, r := range slices.Concat(workloadGrants, remoteGrants) {
		line := "kubectl delete --ignore-not-found " + strings.ToLower(r.kind) + " " + r.name
		if r.namespace != "" {
			line += " --namespace " + r.namespace
		}
		lines = append(lines, line)
	}
	return lines
}

// existing returns the metadata of each, once.
func (s *site) existing(ctx context.Context, refs []ref) (objects []client.Object, err error) {
	seen := sets.New[ref]()
	for _, r := range refs {
		if r.name == "" || seen.Has(r) {
			continue
		}
		seen.Insert(r)
		object := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: r.apiVersion, Kind: r.kind}}
		if err := s.client.Get(ctx, client.ObjectKey{Namespace: r.namespace, Name: r.name}, object); err == nil {
			objects = append(objects, object)
		} else if client.IgnoreNotFound(err) != nil && !meta.IsNoMatchError(err) {
			return nil, fmt.Errorf("reading %s %s: %w", r.kind, r.name, err)
		}
	}
	return objects, nil
}
