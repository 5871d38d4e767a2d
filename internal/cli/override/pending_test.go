package override

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
)

func TestWakeSaysThatItDoesNotHelpAPendingPod(t *testing.T) {
	g := NewWithT(t)
	wake, sleep := verbs[0], verbs[1]
	of := func(cluster string) func(fleet.Host) { return func(h fleet.Host) { h.Spec.ClusterName = cluster } }
	asleep := host("", infrav1.StateAsleep, "Asleep", of("home"))
	hint := func(v verb, h fleet.Host, pods ...infrav1.PendingPod) []string {
		reader := fake.NewClientBuilder().WithScheme(plugin.Scheme).WithObjects(&infrav1.PowerCluster{
			ObjectMeta: metav1.ObjectMeta{Namespace: "power", Name: "home-x7k2p", Labels: map[string]string{clusterv1.ClusterNameLabel: "home"}},
			Status:     infrav1.PowerClusterStatus{Plan: &infrav1.PlanStatus{PendingPods: pods}},
		}).Build()
		return v.stillPending(t.Context(), reader, "power", []fleet.Host{h})
	}
	other := infrav1.PendingPod{Pod: "ml/huge", Outlook: infrav1.OutlookNoHost, Message: "It fits no host that sleeps."}
	its := infrav1.PendingPod{Pod: "ml/train", Outlook: infrav1.OutlookBlocked, Host: "a", Message: "Host a could run it, but gpu is scaled by hand."}
	coming := infrav1.PendingPod{Pod: "web/one", Outlook: infrav1.OutlookComing, Host: "a"}

	g.Expect(hint(wake, asleep, other, its)).To(ConsistOf("Pod ml/train is Pending, and this does not help it: a Node takes pods only once a Machine has claimed its host, " +
		"which takes a replica of its pool. Host a could run it, but gpu is scaled by hand."))
	g.Expect(hint(wake, asleep, coming, other)).To(ConsistOf(HavePrefix("Pod ml/huge is Pending")))
	g.Expect(hint(wake, asleep, coming)).To(BeEmpty())
	g.Expect(hint(wake, asleep)).To(BeEmpty())
	g.Expect(hint(sleep, asleep, its)).To(BeEmpty())
	g.Expect(hint(wake, host("", infrav1.StateAwake, "Awake", of("home"), claimed), its)).To(BeEmpty())
	g.Expect(hint(wake, host("", infrav1.StateAsleep, "Asleep", of("office")), its)).To(BeEmpty())
	g.Expect(hint(wake, host("", infrav1.StateAsleep, "Asleep", of("")), its)).To(HaveLen(1))

	unreadable := fake.NewClientBuilder().WithScheme(runtime.NewScheme()).Build()
	g.Expect(wake.stillPending(t.Context(), unreadable, "power", []fleet.Host{asleep})).To(BeEmpty())
}
