package integration

import (
	"fmt"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

const flannelsData = "flannel.alpha.coreos.com/backend-data"

// storedRecord returns each value in the spec of the host's record by its path, whether or not today's types know it.
func (h *host) storedRecord() map[string]string {
	record := &unstructured.Unstructured{}
	record.SetGroupVersionKind(infrav1.GroupVersion.WithKind("PowerHostRecord"))
	h.site.Expect(admin.Get(h.site.ctx, client.ObjectKeyFromObject(h.object), record)).To(Succeed())
	values := map[string]string{}
	var collect func(path string, value any)
	collect = func(path string, value any) {
		fields, isObject := value.(map[string]any)
		if !isObject {
			values[path] = fmt.Sprint(value)
		}
		for name, field := range fields {
			collect(path+"/"+name, field)
		}
	}
	collect("", record.Object["spec"])
	return values
}

func TestUpgradeSwitchesNothingAndForgetsNothing(t *testing.T) {
	startEarly(t)
	s := newSite(t)
	s.Eventually(s.available).Should(HavePrefix("True/"))
	s.manager.Kill()
	b := s.readBackup("testdata/stored-by-dbcbc13.yaml")
	serving, idle, deleted, kept := s.storedHost(b, "serving"), s.storedHost(b, "idle"), s.storedHost(b, "deleted"), s.storedHost(b, "kept")
	s.restore(b)
	pod := serving.runPod("app", nil)
	s.waitRunning(1)
	machine := s.machines()[0].UID

	type before struct {
		record  map[string]string
		savings infrav1.Savings
		boots   int
		node    *corev1.Node
	}
	was := map[*host]before{}
	for _, h := range s.allHosts() {
		s.Eventually(h.record).ShouldNot(BeZero())
		was[h] = before{h.storedRecord(), h.record().Savings, h.boots(), h.node()}
	}
	uidOf := func(node *corev1.Node) types.UID {
		if node == nil {
			return ""
		}
		return node.UID
	}

	s.startManager()
	// The stored status says that all is well, so only a login shows that the manager has looked.
	for _, h := range []*host{serving, idle} {
		s.Eventually(h.Stats).Should(HaveField("Logins", BeNumerically(">", 0)))
	}
	s.Consistently(func(g Gomega) {
		for h, was := range was {
			g.Expect(h.Stats()).To(And(HaveField("Boots", was.boots), HaveField("Shutdowns", 0), HaveField("MagicPackets", 0)), h.Name())
			g.Expect(uidOf(h.node())).To(Equal(uidOf(was.node)), h.Name())
		}
	}).WithTimeout(aWhile + 15*time.Second).Should(Succeed())
	s.Expect(s.podRuns(pod)).To(BeTrue())
	s.Expect(s.machines()).To(ConsistOf(And(HaveField("UID", machine), HaveField("Status.Phase", "Running"))))
	for h, ready := range map[*host]string{serving: "True/Awake", idle: "True/Idle", deleted: "True/Asleep", kept: "True/Asleep"} {
		s.Expect(h.ready()).To(says(ready), h.Name())
		now := h.storedRecord()
		for path, value := range was[h].record {
			// Savings go on, and each login reads the simulated certificate's end anew.
			if !slices.Contains([]string{"/savings/asleepSeconds", "/savings/declaredJoules", "/savings/since", "/certificateExpiry"}, path) {
				s.Expect(now).To(HaveKeyWithValue(path, value), h.Name())
			}
		}
		s.Expect(h.record().Savings).To(And(HaveField("AsleepSeconds", BeNumerically(">=", was[h].savings.AsleepSeconds)),
			HaveField("DeclaredJoules", HaveValue(BeNumerically(">=", *was[h].savings.DeclaredJoules)))), h.Name())
	}

	var stored infrav1.Savings
	for _, was := range was {
		stored.AsleepSeconds += was.savings.AsleepSeconds
	}
	s.Expect(stored.AsleepSeconds).NotTo(BeZero())
	s.Expect(s.report().Months).To(ContainElement(And(
		HaveField("Month", "(earlier)"), HaveField("HoursAsleep", BeNumerically("~", float64(stored.AsleepSeconds)/3600, 1e-5)), HaveField("Source", "Declared"))))

	t.Log("Every host then cycles, and comes back as the member that it was.")
	for range 2 {
		s.scale(4)
		s.waitRunning(4)
		for h, was := range was {
			s.Eventually(h.marks).Should(beOpenForPods)
			node := h.node()
			s.Expect(node).To(Satisfy(decorated), h.Name())
			if was.node == nil {
				s.Expect(node.Annotations).NotTo(HaveKey(flannelsData), "its pod range was never stored, so flannel must start afresh")
				continue
			}
			s.Expect(node.Spec.PodCIDRs).To(And(HaveLen(1), Equal(was.node.Spec.PodCIDRs)), h.Name())
			s.Expect(node.Annotations).To(HaveKeyWithValue(flannelsData, was.node.Annotations[flannelsData]), h.Name())
		}
		s.scale(0)
		s.waitRunning(0)
		for _, h := range []*host{serving, idle, deleted} {
			h.waitAsleep()
			s.Eventually(h.node).Should(BeNil())
		}
		s.Expect(kept.State()).To(Equal(sim.Off))
		s.Expect(uidOf(kept.node())).To(Equal(was[kept].node.UID))
	}
}
