package kube

import (
	"errors"
	"reflect"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// Kind is one that the store serves.
type Kind struct {
	schema.GroupVersionKind
	Namespaced bool
	resource   schema.GroupResource
	// goType is nil for a kind that is stored unstructured.
	goType reflect.Type
	// spec and status are the numbers of those fields, or zero.
	spec, status int
}

// Scheme knows every typed kind.
var Scheme = newScheme()

// The kinds that are stored unstructured.
var (
	CRDKind = &Kind{GroupVersionKind: schema.GroupVersionKind{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"}}
	// HostedControlPlaneKind is the control plane of another provider.
	HostedControlPlaneKind = &Kind{GroupVersionKind: controlplanev1.GroupVersion.WithKind("HostedControlPlane"), Namespaced: true}
	// BootstrapKind and BootstrapTemplateKind are those of a bootstrap provider.
	BootstrapKind         = &Kind{GroupVersionKind: schema.GroupVersionKind{Group: "bootstrap.cluster.x-k8s.io", Version: "v1", Kind: "StandIn"}, Namespaced: true}
	BootstrapTemplateKind = &Kind{GroupVersionKind: BootstrapKind.GroupVersion().WithKind("StandInTemplate"), Namespaced: true}
)

var served = newRegistry(slices.Concat(
	[]*Kind{CRDKind, HostedControlPlaneKind, BootstrapKind, BootstrapTemplateKind},
	typed(false, &corev1.Namespace{}, &corev1.Node{}, &corev1.PersistentVolume{}, &storagev1.VolumeAttachment{}, &resourcev1.ResourceSlice{},
		&storagev1.StorageClass{}, &resourcev1.DeviceClass{},
		&admissionv1.ValidatingAdmissionPolicy{}, &admissionv1.ValidatingAdmissionPolicyBinding{}),
	typed(true, &corev1.Pod{}, &corev1.PodTemplate{}, &corev1.Secret{}, &corev1.ConfigMap{}, &corev1.ServiceAccount{}, &corev1.PersistentVolumeClaim{},
		&coordinationv1.Lease{}, &policyv1.PodDisruptionBudget{}, &appsv1.DaemonSet{}, &appsv1.ReplicaSet{}, &appsv1.StatefulSet{}, &batchv1.Job{}, &resourcev1.ResourceClaim{},
		&clusterv1.Cluster{}, &clusterv1.Machine{}, &clusterv1.MachineSet{}, &clusterv1.MachineDeployment{}, &clusterv1.MachineHealthCheck{},
		&clusterv1.MachineDrainRule{}, &controlplanev1.AdoptedControlPlane{}, &infrav1.PowerCluster{}, &infrav1.PowerHost{},
		&infrav1.PowerHostRecord{}, &infrav1.PowerHostArchive{}, &infrav1.PowerMachine{}, &infrav1.PowerMachineTemplate{}, &infrav1.PowerPool{}, &infrav1.PowerLimit{}),
))

func newScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	utilruntime.Must(errors.Join(clientgoscheme.AddToScheme(scheme), clusterv1.AddToScheme(scheme), infrav1.AddToScheme(scheme), controlplanev1.AddToScheme(scheme)))
	return scheme
}

func typed(namespaced bool, objects ...client.Object) []*Kind {
	var kinds []*Kind
	for _, object := range objects {
		gvk, err := apiutil.GVKForObject(object, Scheme)
		utilruntime.Must(err)
		kind := &Kind{GroupVersionKind: gvk, Namespaced: namespaced, goType: reflect.TypeOf(object).Elem()}
		if field, found := kind.goType.FieldByName("Spec"); found {
			kind.spec = field.Index[0]
		}
		if field, found := kind.goType.FieldByName("Status"); found {
			kind.status = field.Index[0]
		}
		kinds = append(kinds, kind)
	}
	return kinds
}

// registry is the served kinds, and their RESTMapper.
type registry struct {
	meta.RESTMapper
	all    []*Kind
	byName map[schema.GroupKind]*Kind
	// byType has the pointer types of objects and of their lists.
	byType     map[reflect.Type]*Kind
	byResource map[string]*Kind
}

func newRegistry(kinds []*Kind) *registry {
	mapper := meta.NewDefaultRESTMapper(nil)
	r := &registry{RESTMapper: mapper, all: kinds, byName: map[schema.GroupKind]*Kind{}, byType: map[reflect.Type]*Kind{}, byResource: map[string]*Kind{}}
	for _, kind := range kinds {
		plural, _ := meta.UnsafeGuessKindToResource(kind.GroupVersionKind)
		kind.resource = plural.GroupResource()
		r.byName[kind.GroupKind()], r.byResource[plural.Resource] = kind, kind
		if kind.Namespaced {
			mapper.Add(kind.GroupVersionKind, meta.RESTScopeNamespace)
		} else {
			mapper.Add(kind.GroupVersionKind, meta.RESTScopeRoot)
		}
		if kind.goType != nil {
			r.byType[reflect.PointerTo(kind.goType)], r.byType[reflect.TypeOf(kind.newList())] = kind, kind
		}
	}
	return r
}

func (r *registry) RESTMapping(name schema.GroupKind, _ ...string) (*meta.RESTMapping, error) {
	kind := r.byName[name]
	if kind == nil {
		return nil, &meta.NoKindMatchError{GroupKind: name}
	}
	return r.RESTMapper.RESTMapping(name, kind.Version)
}

// Kinds returns all that are served. The slice is shared.
func Kinds() []*Kind { return served.all }

// KindNamed returns nil for a kind that is not served.
func KindNamed(name schema.GroupKind) *Kind { return served.byName[name] }

// KindOf returns the kind of an object or a list.
func KindOf(object runtime.Object) (*Kind, error) {
	if kind := served.byType[reflect.TypeOf(object)]; kind != nil {
		return kind, nil
	}
	gvk, err := apiutil.GVKForObject(object, Scheme)
	if err != nil {
		return nil, err
	}
	gvk.Kind = strings.TrimSuffix(gvk.Kind, "List")
	if kind := served.byName[gvk.GroupKind()]; kind != nil {
		return kind, nil
	}
	return nil, &meta.NoKindMatchError{GroupKind: gvk.GroupKind()}
}

// Resource returns the kind's plural and group, which is also the name of its CRD.
func (k *Kind) Resource() string { return k.resource.String() }

// New returns an empty object.
func (k *Kind) New() client.Object {
	if k.goType == nil {
		object := &unstructured.Unstructured{}
		object.SetGroupVersionKind(k.GroupVersionKind)
		return object
	}
	object, _ := reflect.New(k.goType).Interface().(client.Object)
	return object
}

func (k *Kind) newList() client.ObjectList {
	object, err := Scheme.New(k.GroupVersion().WithKind(k.Kind + "List"))
	utilruntime.Must(err)
	list, _ := object.(client.ObjectList)
	return list
}

// Custom reports whether the kind comes from a CRD.
func (k *Kind) Custom() bool { return strings.HasSuffix(k.Group, clusterv1.GroupVersion.Group) }
