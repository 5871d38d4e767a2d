package simulation

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

// AddBootstrapTemplate creates a kube.BootstrapTemplateKind, whose Machines get the data of a Secret.
func (s *Site) AddBootstrapTemplate(name, secret string) {
	s.T.Helper()
	template := &unstructured.Unstructured{Object: map[string]any{}}
	s.must(unstructured.SetNestedField(template.Object, secret, "spec", "template", "spec", "secretName"))
	template.SetGroupVersionKind(kube.BootstrapTemplateKind.GroupVersionKind)
	template.SetNamespace(Namespace)
	template.SetName(name)
	s.Create(template)
}
