package plan

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/reconciler"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/planner"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/pool"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

// machinesWith returns Machines a and b, with these values of the delete-machine annotation.
func machinesWith(marks ...string) (machines []clusterv1.Machine) {
	for i, name := range []string{"a", "b"} {
		meta := metav1.ObjectMeta{Name: name, Labels: map[string]string{clusterv1.MachineSetNameLabel: "set"}}
		if marks[i] != "" {
			meta.Annotations = map[string]string{clusterv1.DeleteMachineAnnotation: marks[i]}
		}
		machines = append(machines, clusterv1.Machine{ObjectMeta: meta})
	}
	return machines
}

const ourMark = pool.PlannersMark

// rig is a MachineSet with notes, whose Machines are one way in the cache and may be another on the API server.
type rig struct {
	*WithT
	*Reconciler
	pool     *survey.Pool
	recorder *events.FakeRecorder
}

func newRig(t *testing.T, replicas int32, cached, stored []clusterv1.Machine) rig {
	r, scheme := rig{WithT: NewWithT(t), recorder: events.NewFakeRecorder(10)}, runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(infrav1.AddToScheme, clusterv1.AddToScheme, corev1.AddToScheme)
	r.Expect(builder.AddToScheme(scheme)).To(Succeed())
	set := &clusterv1.MachineSet{ObjectMeta: metav1.ObjectMeta{Name: "set", Annotations: map[string]string{infrav1.StepAnnotation: `{"scheduled":1}`}}}
	set.Spec.Replicas = &replicas
	server := fake.NewClientBuilder().WithScheme(scheme).WithObjects(set).WithLists(&clusterv1.MachineList{Items: stored}).Build()
	r.Reconciler = &Reconciler{Base: reconciler.Base{Client: server, Uncached: server, Recorder: r.recorder}}
	r.pool = &survey.Pool{Object: set, Kind: infrav1.MachineSetKind, Replicas: replicas}
	for i := range cached {
		cached[i].ResourceVersion, r.pool.Machines = stored[i].ResourceVersion, append(r.pool.Machines, &cached[i])
	}
	return r
}

func (r rig) carryOut(t *testing.T, decision planner.Decision) (*clusterv1.MachineSet, error) {
	s := &scope{tracker: &tracker{overwritten: map[types.UID]string{}}, cluster: &clusterv1.Cluster{}}
	err, set := r.apply(t.Context(), s, r.pool, &planner.Pool{}, &decision), &clusterv1.MachineSet{}
	r.Expect(r.Uncached.Get(t.Context(), client.ObjectKey{Name: "set"}, set)).To(Succeed())
	return set, err
}

func TestReplicasFallOnlyIfTheAPIServerShowsJustTheMarks(t *testing.T) {
	for name, test := range map[string]struct {
		uncached []clusterv1.Machine
		want     int32
	}{
		"as in the cache":         {uncached: machinesWith(ourMark, ""), want: 1},
		"the mark has been taken": {uncached: machinesWith("", ""), want: 2},
		"it has been moved":       {uncached: machinesWith("", ourMark), want: 2},
		"a person has added one":  {uncached: machinesWith(ourMark, "yes"), want: 2},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, 2, machinesWith(ourMark, ""), test.uncached)
			set, err := r.carryOut(t, planner.Decision{Replicas: 1, Because: "it is idle", Marks: []string{"a"}})
			r.Expect(objects.LostRace(err)).To(Equal(test.want == 2))
			r.Expect(set.Spec.Replicas).To(HaveValue(Equal(test.want)))
		})
	}
}

func TestAMarkOutlivesItsPowerPoolOnlyWhileClusterAPIHasAMachineToTake(t *testing.T) {
	for replicas, want := range map[int32]planner.Mark{1: planner.OurMark, 2: planner.Unmarked} {
		r := newRig(t, replicas, machinesWith(ourMark, ""), machinesWith(ourMark, ""))
		r.Expect(r.carryOut(t, planner.Decision{Replicas: replicas})).To(HaveField("Annotations", BeEmpty()))
		machine := &clusterv1.Machine{}
		r.Expect(r.Uncached.Get(t.Context(), client.ObjectKey{Name: "a"}, machine)).To(Succeed())
		r.Expect(pool.MarkOf(machine)).To(Equal(want))
	}
}

func TestADecisionThatIsNotCarriedOutSaysWhy(t *testing.T) {
	r := newRig(t, 2, nil, nil)
	s := &poolReport{
		poolTracker: &poolTracker{}, pool: &infrav1.PowerPool{}, replicas: 2,
		observed: &planner.Pool{Frozen: "MachineSet set is paused."}, decision: &planner.Decision{Replicas: 3, Because: "it is busy"},
	}
	r.reportPolicy(t.Context(), s)
	r.Expect(s.pool.Status.Policy.Decision).To(Equal("Would scale from 2 to 3, because it is busy. But MachineSet set is paused."))
	r.Expect(r.recorder.Events).NotTo(Receive())

	s.pool.Spec.Action, s.replicas = infrav1.PolicyRecommend, 1
	r.reportPolicy(t.Context(), s)
	r.Expect(s.pool.Status.Policy.Decision).To(Equal("Would scale from 1 to 3, because it is busy."))
	r.Expect(r.recorder.Events).To(Receive(HavePrefix("Normal Recommended")))
}
