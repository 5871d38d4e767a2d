package doctor

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/component-helpers/auth/rbac/validation"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
)

// store stands for an API server. Any write but a review panics.
type store struct {
	client.Client
	objects []client.Object
	version string
	served  map[schema.GroupKind]string
	// refused are the kinds that may not be read.
	refused []string
	// roles are those of whoever a review is about.
	roles    []*rbacv1.Role
	crds     []metav1.PartialObjectMetadata
	longhorn []replica
	kubeadm  map[string]any
}

func (s *store) RESTMapper() meta.RESTMapper {
	mapper := meta.NewDefaultRESTMapper([]schema.GroupVersion{
		clusterv1.GroupVersion, {Group: clusterv1.GroupVersion.Group, Version: "v1beta1"}, infrav1.GroupVersion, controlplanev1.GroupVersion,
	})
	for kind, version := range s.served {
		mapper.Add(kind.WithVersion(version), meta.RESTScopeNamespace)
	}
	return mapper
}

func (s *store) ServerVersion() (*version.Info, error) {
	return &version.Info{GitVersion: cmp.Or(s.version, "v1.34.3")}, nil
}

func (s *store) admit(o runtime.Object) error {
	kind := o.GetObjectKind().GroupVersionKind().GroupKind()
	if kinds, _, err := plugin.Scheme.ObjectKinds(o); kind.Empty() && err == nil {
		kind = kinds[0].GroupKind()
	}
	kind.Kind = strings.TrimSuffix(kind.Kind, "List")
	switch {
	case slices.Contains(s.refused, kind.Kind):
		return apierrors.NewForbidden(schema.GroupResource{Resource: kind.Kind}, "", errors.New("RBAC says no"))
	case slices.Contains(providerKinds, kind) && s.served[kind] == "", kind.Kind == "Replica" && s.longhorn == nil:
		return &meta.NoKindMatchError{GroupKind: kind}
	}
	return nil
}

func (s *store) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	if err := s.admit(into); err != nil {
		return err
	}
	if loose, ok := into.(*unstructured.Unstructured); ok {
		loose.Object = s.kubeadm
		return nil
	}
	for _, o := range s.objects {
		if reflect.TypeOf(o) == reflect.TypeOf(into) && client.ObjectKeyFromObject(o) == key {
			reflect.ValueOf(into).Elem().Set(reflect.ValueOf(o).Elem())
			return nil
		}
	}
	return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
}

func (s *store) List(_ context.Context, list client.ObjectList, options ...client.ListOption) error {
	if err := s.admit(list); err != nil {
		return err
	}
	switch list := list.(type) {
	case *metav1.PartialObjectMetadataList:
		list.Items = s.crds
		return nil
	case *unstructured.UnstructuredList:
		for _, r := range s.longhorn {
			list.Items = append(list.Items, unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"volumeName": r.volume, "nodeID": r.node}}})
		}
		return nil
	}
	only := (&client.ListOptions{}).ApplyOptions(options).Namespace
	var items []runtime.Object
	for _, o := range s.objects {
		if reflect.TypeOf(o).String()+"List" == reflect.TypeOf(list).String() && (only == "" || only == o.GetNamespace()) {
			items = append(items, o)
		}
	}
	return meta.SetList(list, items)
}

func (s *store) Create(_ context.Context, o client.Object, _ ...client.CreateOption) error {
	switch review := o.(type) {
	case *authorizationv1.SubjectAccessReview:
		review.Status.Allowed = review.Spec.User == "system:serviceaccount:lab:cluster-autoscaler" && s.allows(review.Spec.ResourceAttributes)
	case *authorizationv1.SelfSubjectAccessReview:
		review.Status.Allowed = s.allows(review.Spec.ResourceAttributes)
	default:
		panic("the doctor wrote something")
	}
	return s.admit(o)
}

func (s *store) allows(a *authorizationv1.ResourceAttributes) bool {
	asked := rbacv1.PolicyRule{Verbs: []string{a.Verb}, APIGroups: []string{a.Group}, Resources: []string{strings.TrimSuffix(a.Resource+"/"+a.Subresource, "/")}}
	if a.Name != "" {
		asked.ResourceNames = []string{a.Name}
	}
	return slices.ContainsFunc(s.roles, func(role *rbacv1.Role) bool {
		covered, _ := validation.Covers(role.Rules, []rbacv1.PolicyRule{asked})
		return covered && (role.Namespace == "" || role.Namespace == a.Namespace)
	})
}

func (s *store) add(objects ...client.Object) { s.objects = append(s.objects, objects...) }

func (s *store) remove(objects ...client.Object) {
	s.objects = slices.DeleteFunc(s.objects, func(o client.Object) bool { return slices.Contains(objects, o) })
}

// revoke takes a resource out of every role.
func (s *store) revoke(resource string) {
	for _, role := range s.roles {
		for i, rule := range role.Rules {
			role.Rules[i].Resources = slices.DeleteFunc(rule.Resources, func(r string) bool { return r == resource })
		}
	}
}
