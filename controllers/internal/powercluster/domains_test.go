package powercluster

import (
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/index"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/reconciler"
)

func TestControlPlaneIsOfferedOnlyDomainsInWhichItWouldFindAHost(t *testing.T) {
	g, scheme := NewWithT(t), runtime.NewScheme()
	g.Expect(infrav1.AddToScheme(scheme)).To(Succeed())
	kind := schema.GroupVersionKind{Group: "controlplane.cluster.x-k8s.io", Version: "v1beta2", Kind: "KubeadmControlPlane"}
	mapper := meta.NewDefaultRESTMapper([]schema.GroupVersion{kind.GroupVersion()})
	mapper.Add(kind, meta.RESTScopeNamespace)

	controlPlane := &unstructured.Unstructured{}
	controlPlane.SetGroupVersionKind(kind)
	controlPlane.SetName("home")
	g.Expect(unstructured.SetNestedField(controlPlane.Object, "masters", "spec", "machineTemplate", "spec", "infrastructureRef", "name")).To(Succeed())
	template := &infrav1.PowerMachineTemplate{ObjectMeta: metav1.ObjectMeta{Name: "masters"}}
	template.Spec.Template.Spec.HostSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"pool": "masters"}}
	host := func(name, pool, domain string) *infrav1.PowerHost {
		return &infrav1.PowerHost{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"pool": pool}},
			Spec:       infrav1.PowerHostSpec{Join: &infrav1.Join{}, FailureDomain: domain},
		}
	}
	stored := fake.NewClientBuilder().WithScheme(scheme).WithRESTMapper(mapper).
		WithObjects(controlPlane, template, host("a", "masters", "mixed"), host("b", "workers", "mixed"), host("c", "workers", "shed"), host("d", "masters", "")).
		WithIndex(&infrav1.PowerHost{}, index.HostsByCluster, func(client.Object) []string { return []string{""} }).Build()

	cluster := &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: "home"}}
	cluster.Spec.ControlPlaneRef = clusterv1.ContractVersionedObjectReference{APIGroup: kind.Group, Kind: kind.Kind, Name: "home"}
	r := &Reconciler{Base: reconciler.Base{Client: stored, Uncached: stored}}
	g.Expect(r.failureDomains(t.Context(), cluster)).To(Equal([]clusterv1.FailureDomain{
		{Name: "mixed", ControlPlane: new(true)}, {Name: "shed", ControlPlane: new(false)},
	}))
}
