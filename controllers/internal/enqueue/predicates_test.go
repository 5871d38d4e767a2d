package enqueue

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/event"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
)

func TestHostsHearOfEveryChangeToTheirScopeButItsStatus(t *testing.T) {
	type object = controlplanev1.AdoptedControlPlane
	for name, test := range map[string]struct {
		change func(*object)
		heard  bool
	}{
		"the spec":               {func(o *object) { o.Generation++ }, true},
		"a pause":                {func(o *object) { o.Annotations[clusterv1.PausedAnnotation] = "" }, true},
		"another cluster":        {func(o *object) { o.Annotations[controlplanev1.ClusterUIDAnnotation] = "another" }, true},
		"the cluster, forgotten": {func(o *object) { o.Annotations = nil }, true},
		"a label":                {func(o *object) { o.Labels = map[string]string{"site": "edge"} }, true},
		"a deletion":             {func(o *object) { o.DeletionTimestamp = new(metav1.Now()) }, true},
		"the status":             {func(o *object) { o.Status.ExternalManagedControlPlane = new(true) }, false},
	} {
		t.Run(name, func(t *testing.T) {
			before := &object{ObjectMeta: metav1.ObjectMeta{
				ResourceVersion: "1", Annotations: map[string]string{controlplanev1.ClusterUIDAnnotation: "adopted"},
			}}
			after := before.DeepCopy()
			after.ResourceVersion = "2"
			test.change(after)
			NewWithT(t).Expect(IgnoreStatus.Update(event.UpdateEvent{ObjectOld: before, ObjectNew: after})).To(Equal(test.heard))
		})
	}
}
