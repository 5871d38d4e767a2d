package reconciler

import (
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientset "k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
)

func TestEventsOfOneReasonKeepEachNoteAndCountRepeats(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		server := clientset.NewSimpleClientset().EventsV1()
		broadcaster := events.NewBroadcaster(&events.EventSinkImpl{Interface: server})
		defer broadcaster.Shutdown()
		g.Expect(broadcaster.StartRecordingToSinkWithContext(t.Context())).To(Succeed())
		base := Base{Client: fake.NewFakeClient(), Recorder: broadcaster.NewRecorder(scheme.Scheme, "powerhost")}

		object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "power", Name: "pool", ResourceVersion: "7"}}
		for _, note := range []string{"Deleted Machine a.", "Deleted Machine b.", "Deleted Machine b."} {
			base.Notice(t.Context(), object, "MachineDeleted", note)
			time.Sleep(time.Second)
		}

		stored, err := server.Events("power").List(t.Context(), metav1.ListOptions{})
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(stored.Items).To(ConsistOf(
			And(HaveField("Note", "Deleted Machine a."), HaveField("Series", BeNil())),
			And(HaveField("Note", "Deleted Machine b."), HaveField("Series.Count", BeEquivalentTo(2))),
		))
	})
}
