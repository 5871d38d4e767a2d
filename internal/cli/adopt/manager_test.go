package adopt

import (
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
)

// installedIn returns a manager's Deployment, whose image is named for its namespace.
func installedIn(namespace string, args ...string) client.Object {
	d := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{
		Namespace: namespace, Name: "manager", Labels: labels.Set{clusterv1.ProviderNameLabel: "infrastructure-powerhost"},
	}}
	d.Spec.Template.Spec.Containers = []corev1.Container{{Name: "proxy", Image: "proxy"}, {Name: "manager", Image: namespace, Args: args}}
	return d
}

func TestManagerIsTheOnlyOneForTheNamespaceOrTheChosenOne(t *testing.T) {
	type all = []client.Object
	for name, tc := range map[string]struct {
		installed       all
		chosen, refusal string
		want            manager
	}{
		"none":                     {want: manager{namespace: "powerhost-system"}},
		"one":                      {installed: all{installedIn("b")}, want: manager{namespace: "b", image: "b"}},
		"only another namespace's": {installed: all{installedIn("a", "--namespace=lab")}, want: manager{namespace: "powerhost-system"}},
		"one for each namespace": {
			installed: all{installedIn("a", "--namespace", "lab"), installedIn("b", "--namespace=power")}, want: manager{namespace: "b", image: "b"},
		},
		"two":                      {installed: all{installedIn("b"), installedIn("a")}, refusal: "namespaces a, b each have"},
		"a second, flags unknown":  {installed: all{installedIn("b"), installedIn("a", "--namespace=$(WATCH)")}, refusal: "--provider-namespace"},
		"two, and one chosen":      {installed: all{installedIn("a"), installedIn("b")}, chosen: "b", want: manager{namespace: "b", image: "b"}},
		"chosen, and runs outside": {chosen: "b", want: manager{namespace: "b"}},
		"chosen, and is elsewhere": {installed: all{installedIn("a")}, chosen: "b", refusal: "manager for namespace power is in a"},
		"chosen with a typo":       {chosen: "bb", refusal: `--provider-namespace: namespaces "bb" not found`},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			reader := fake.NewClientBuilder().WithObjects(tc.installed...).WithObjects(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "b"}}).Build()
			got, err := findManager(t.Context(), reader, "power", tc.chosen)
			if tc.refusal != "" {
				g.Expect(err).To(MatchError(ContainSubstring(tc.refusal)))
				return
			}
			g.Expect(got, err).To(Equal(tc.want))
		})
	}
}
