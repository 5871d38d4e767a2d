package plan

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/reconciler"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/planner"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/pool"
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

// poolOf returns a pool whose MachineSet has a step on record, and these Machines on the API server.
func poolOf(t *testing.T, replicas int32, machines []clusterv1.Machine) (*Reconciler, *scope, *events.FakeRecorder) {
	g, scheme, recorder := NewWithT(t), runtime.NewScheme(), events.NewFakeRecorder(10)
	builder := runtime.NewSchemeBuilder(infrav1.AddToScheme, clusterv1.AddToScheme, corev1.AddToScheme)
	g.Expect(builder.AddToScheme(scheme)).To(Succeed())
	set := &clusterv1.MachineSet{ObjectMeta: metav1.ObjectMeta{Name: "set", Annotations: map[string]string{infrav1.StepAnnotation: "{}"}}}
	set.Spec.Replicas = &replicas
	stored := fake.NewClientBuilder().WithScheme(scheme).WithObjects(set).WithLists(&clusterv1.MachineList{Items: machines}).Build()
	r := &Reconciler{Base: reconciler.Base{Client: stored, Uncached: stored, Recorder: recorder}}
	s := &scope{pool: &infrav1.PowerPool{}, policy: &policyScope{tracker: &tracker{}}}
	s.pool.Name, s.pool.Spec.TargetRef = "pool", infrav1.TargetReference{Kind: infrav1.MachineSetKind, Name: "set"}
	g.Expect(r.findTarget(t.Context(), s)).To(Succeed())
	return r, s, recorder
}

func TestReplicasFallOnlyIfTheAPIServerShowsTheOneMark(t *testing.T) {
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
			g := NewWithT(t)
			r, s, _ := poolOf(t, 2, test.uncached)
			s.plan = pool.Plan{Replicas: 1, Policy: policy.Decision{Replicas: 1, Because: "it is idle", Mark: "a"}}
			g.Expect(objects.LostRace(r.apply(t.Context(), s, machinesWith(ourMark, "")))).To(Equal(test.want == 2))
			g.Expect(r.findTarget(t.Context(), s)).To(Succeed())
			g.Expect(s.replicas()).To(Equal(test.want))
		})
	}
}

func TestAMarkOutlivesItsPolicyOnlyWhileClusterAPIHasAMachineToTake(t *testing.T) {
	for replicas, want := range map[int32]policy.Mark{1: policy.OurMark, 2: policy.Unmarked} {
		g := NewWithT(t)
		r, s, _ := poolOf(t, replicas, machinesWith(ourMark, ""))
		g.Expect(r.reconcileDelete(t.Context(), s)).To(BeZero())
		machine := &clusterv1.Machine{}
		g.Expect(r.Uncached.Get(t.Context(), client.ObjectKey{Name: "a"}, machine)).To(Succeed())
		g.Expect(markOf(machine)).To(Equal(want))
		g.Expect(r.findTarget(t.Context(), s)).To(Succeed())
		g.Expect(s.target.GetAnnotations()).To(BeEmpty())
	}
}

func TestADecisionThatIsNotCarriedOutSaysWhy(t *testing.T) {
	g := NewWithT(t)
	r, s, recorder := poolOf(t, 2, nil)
	s.plan.Policy = policy.Decision{Replicas: 3, Because: "it is busy"}
	s.target.SetAnnotations(map[string]string{clusterv1.PausedAnnotation: ""})
	r.reportPolicy(t.Context(), s)
	g.Expect(s.pool.Status.Policy.Decision).To(Equal("Would scale from 2 to 3, because it is busy. But MachineSet set is paused."))
	g.Expect(recorder.Events).NotTo(Receive())

	s.pool.Spec.Action, *s.target.replicas = infrav1.PolicyRecommend, new(int32(1))
	r.reportPolicy(t.Context(), s)
	g.Expect(s.pool.Status.Policy.Decision).To(Equal("Would scale from 1 to 3, because it is busy."))
	g.Expect(recorder.Events).To(Receive(HavePrefix("Normal Recommended")))
}
