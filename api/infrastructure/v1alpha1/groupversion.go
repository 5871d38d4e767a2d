// Package v1alpha1 holds the provider's kinds in the infrastructure.cluster.x-k8s.io group.
//
// +kubebuilder:object:generate=true
// +groupName=infrastructure.cluster.x-k8s.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the group and version of the kinds in this package.
var GroupVersion = schema.GroupVersion{Group: "infrastructure.cluster.x-k8s.io", Version: "v1alpha1"}

// AddToScheme registers the kinds in this package.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&PowerHost{}, &PowerHostList{},
		&PowerHostRecord{}, &PowerHostRecordList{},
		&PowerHostArchive{}, &PowerHostArchiveList{},
		&PowerMachine{}, &PowerMachineList{},
		&PowerMachineTemplate{}, &PowerMachineTemplateList{},
		&PowerPool{}, &PowerPoolList{},
		&PowerLimit{}, &PowerLimitList{},
		&PowerCluster{}, &PowerClusterList{},
		&PowerClusterTemplate{}, &PowerClusterTemplateList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
