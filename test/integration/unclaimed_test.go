package integration

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

func TestBareNodeIsRefilledByItsManagedFields(t *testing.T) {
	s := newSite(t)
	h := s.claimedHost(idleSeconds(0))
	s.Eventually(s.kubectl).WithArguments("get", "ph,phr,pm,pmt,pcl,acp").WithPolling(time.Second).
		Should(MatchRegexp(h.Name() + ` +home +Auto +Awake +\S+ +` + s.machines()[0].Name + ` +True +Awake`))
	s.Eventually(func() string {
		return describe(get[clusterv1.Cluster](s, s.name, clusterName).Status.Conditions, clusterv1.AvailableCondition)
	}).Should(says("True/Available"))
	h.editNode(func(node *corev1.Node) {
		decorate(node)
		node.Labels["site"], node.Labels["team"] = "not-as-registered", "old"
	})
	s.scale(0)
	s.waitRunning(0)
	h.waitAsleep()
	s.Eventually(h.node).Should(BeNil())

	h.annotate(clusterv1.PausedAnnotation, "true")
	s.Eventually(h.claimable).Should(says("False/Paused"))
	h.boot()
	h.editNode(func(node *corev1.Node) { node.Labels["team"] = "new" })
	h.annotate(clusterv1.PausedAnnotation, "")

	s.Eventually(h.node).Should(Satisfy(decorated))
	wanted := And(HaveKeyWithValue("team", "new"), HaveKeyWithValue("site", "not-as-registered"))
	s.Expect(h.node().Labels).To(wanted)
	s.Eventually(h.record).Should(HaveField("Node.Labels", wanted))

	record := &infrav1.PowerHostRecord{}
	s.Expect(admin.Get(t.Context(), client.ObjectKeyFromObject(h.object), record)).To(Succeed())
	s.Expect(record.ManagedFields).To(BeEmpty(), "tracking them makes each write dearer")
}
