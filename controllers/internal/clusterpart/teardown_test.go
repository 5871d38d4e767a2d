package clusterpart

import (
	"errors"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/clock"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/reconciler"
)

func TestInfrastructureWaitsForItsHostsOnlyIfTheyAreBeingLetGoOf(t *testing.T) {
	scheme, now := runtime.NewScheme(), metav1.Now()
	NewWithT(t).Expect(errors.Join(infrav1.AddToScheme(scheme), corev1.AddToScheme(scheme))).To(Succeed())
	for name, test := range map[string]struct {
		namespace, cluster *metav1.Time
		obstacle           string
		claim              *infrav1.Claim
		want               int
	}{
		"deleted alone":    {},
		"with its Cluster": {cluster: &now, obstacle: infrav1.ReleasingReason, want: 1},
		"with its namespace, before the host knows": {namespace: &now, want: 1},
		"with a claim, and without a control plane": {namespace: &now, obstacle: infrav1.ClusterNotFoundReason, claim: &infrav1.Claim{}, want: 1},
		"once the host is released":                 {namespace: &now, obstacle: infrav1.ReleasedReason},
	} {
		t.Run(name, func(t *testing.T) {
			host := metav1.ObjectMeta{Namespace: "lab", Name: "a"}
			stored := fake.NewClientBuilder().WithScheme(scheme).WithObjects(
				&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "lab", DeletionTimestamp: test.namespace, Finalizers: []string{"kubernetes"}}},
				&infrav1.PowerHost{ObjectMeta: host, Spec: infrav1.PowerHostSpec{ClusterName: "home"}},
				&infrav1.PowerHostRecord{ObjectMeta: host, Spec: infrav1.PowerHostRecordSpec{Claim: test.claim, Availability: &infrav1.Availability{Obstacle: test.obstacle}}},
			).Build()
			s := &scope{
				Base:    new(reconciler.Base{Client: stored, Uncached: stored, Clock: clock.RealClock{}}.ForController()),
				Part:    Part{Object: &infrav1.PowerCluster{ObjectMeta: metav1.ObjectMeta{DeletionTimestamp: new(metav1.Now())}}},
				cluster: &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: "lab", Name: "home", DeletionTimestamp: test.cluster}},
			}
			held, _, err := s.heldHosts(t.Context())
			NewWithT(t).Expect(held, err).To(Equal(test.want))
		})
	}
}
