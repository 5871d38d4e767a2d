package capi

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

// cloneBootstrap gives a new Machine a configuration in place of the template that it names, if it names one.
func (m *Model) cloneBootstrap(machine *clusterv1.Machine, owners []metav1.OwnerReference) bool {
	ref := &machine.Spec.Bootstrap.ConfigRef
	if !ref.IsDefined() {
		return true
	}
	template, found := m.find(machine.Namespace, *ref).(*unstructured.Unstructured)
	if !found {
		return false
	}
	content, _, _ := unstructured.NestedMap(template.Object, "spec", "template")
	config := &unstructured.Unstructured{Object: content}
	config.SetGroupVersionKind(kube.BootstrapKind.GroupVersionKind)
	config.SetNamespace(machine.Namespace)
	config.SetName(machine.Name)
	config.SetOwnerReferences(owners)
	ref.Kind, ref.Name = config.GetKind(), config.GetName()
	return m.store.Create(author, config) == nil
}

// followBootstrap also plays the bootstrap provider, whose data is the Secret that a configuration names.
func (m *Model) followBootstrap(machine *clusterv1.Machine) *clusterv1.Machine {
	config, found := m.find(machine.Namespace, machine.Spec.Bootstrap.ConfigRef).(*unstructured.Unstructured)
	if !found || machine.Spec.Bootstrap.DataSecretName != nil {
		return machine
	}
	m.adopt(config, machine, "Machine")
	secret, _, _ := unstructured.NestedString(config.Object, "spec", "secretName")
	return kube.Edit(m.store, author, machine, func(machine *clusterv1.Machine) { machine.Spec.Bootstrap.DataSecretName = &secret })
}
