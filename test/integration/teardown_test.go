package integration

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

func (s *site) expectUntouched(hosts []*host, pods []*corev1.Pod) {
	s.t.Helper()
	for _, h := range hosts {
		s.Eventually(h.marks).Should(BeEmpty())
		s.Expect(h.nodeReady()).To(BeTrue())
		s.Expect(h.Stats()).To(And(HaveField("Boots", 1), HaveField("Commands", BeEmpty())))
	}
	for _, pod := range pods {
		s.Expect(s.podRuns(pod)).To(BeTrue(), "pod %s was disturbed", pod.Name)
	}
}

func TestDeletingTheNamespaceSwitchesNothingOffAndPutsASleepersNodeBack(t *testing.T) {
	s := newSite(t)
	awake, asleep := s.runningHost("a"), s.newHost("b").boot()
	pod := awake.runPod("web", nil)
	asleep.editNode(decorate)
	asleep.object.Spec.Mode = infrav1.ModeAlwaysOff
	asleep.enrol()
	s.addPool(1)
	asleep.waitAsleep()
	s.Eventually(asleep.node).Should(BeNil())
	s.Eventually(s.machines).Should(ConsistOf(HaveField("Status.NodeRef.Name", awake.Name())))

	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.name}}
	s.delete(namespace)
	s.waitGone(namespace)
	s.expectUntouched([]*host{awake}, []*corev1.Pod{pod})
	s.Eventually(asleep.marks).Should(Equal(marksOfSleep))
	s.Expect(asleep.node()).To(Satisfy(decorated))

	// The Event's commands remove what a provider that is gone cannot.
	events := &eventsv1.EventList{}
	s.Eventually(func() ([]eventsv1.Event, error) {
		err := admin.List(s.ctx, events, client.MatchingFields{"reason": "NodeLeftBehind", "regarding.name": asleep.Name()})
		return events.Items, err
	}).ShouldNot(BeEmpty())
	asleep.boot()
	_, commands, _ := strings.Cut(events.Items[0].Note, "sleep: kubectl ")
	for command := range strings.SplitSeq(commands, "; kubectl ") {
		s.Eventually(func() error {
			_, err := theLab.Kubectl(s.ctx, "", strings.Fields(strings.ReplaceAll(command, "'", ""))...)
			return err
		}).Should(Succeed())
	}
	s.Eventually(asleep.marks).Should(BeEmpty())
}

// marksOfSleep are what keeps a dead Node that the provider has let go of from halting the autoscaler.
var marksOfSleep = []string{"ToBeDeletedByClusterAutoscaler", "node.kubernetes.io/exclude-disruption", "Suspended"}
