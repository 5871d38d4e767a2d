package checker

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// rig is one host that has been drained and may be put to sleep, and a provider that the test plays.
type rig struct {
	*Checker
	machine *Host
	found   []string

	host         *infrav1.PowerHost
	record       *infrav1.PowerHostRecord
	node         *corev1.Node
	cluster      *clusterv1.Cluster
	controlPlane *controlplanev1.AdoptedControlPlane
	owner        *clusterv1.Machine
	powerMachine *infrav1.PowerMachine
}

func named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: "site", Name: name, UID: types.UID(name), CreationTimestamp: metav1.Now()}
}

func newRig() *rig {
	r := &rig{}
	r.Checker = New(Options{
		Namespace: "site", Lease: 40 * time.Second, Transit: time.Second, Recall: 5 * time.Second, Patience: time.Minute,
		Report: func(v Violation) { r.found = append(r.found, v.What) },
	})
	r.SetLeading(true, time.Now())
	r.machine = r.AddHost("a")
	r.machine.Changed(Up, true)

	r.controlPlane = &controlplanev1.AdoptedControlPlane{ObjectMeta: named("home")}
	r.cluster = &clusterv1.Cluster{ObjectMeta: named("home")}
	r.cluster.Spec.ControlPlaneRef = clusterv1.ContractVersionedObjectReference{Kind: controlplanev1.AdoptedControlPlaneKind, Name: "home"}
	r.host = &infrav1.PowerHost{ObjectMeta: named("a"), Spec: infrav1.PowerHostSpec{ClusterName: "home", Power: infrav1.PowerMethods{
		SSH: &infrav1.SSH{}, WakeOnLAN: &infrav1.WakeOnLAN{MACAddress: "00:00:5e:00:53:01"},
	}}}
	r.host.Status.Conditions = []metav1.Condition{{Type: clusterv1.ReadyCondition, Status: metav1.ConditionFalse, Message: "Unwell."}}
	r.record = &infrav1.PowerHostRecord{ObjectMeta: named("a"), Spec: infrav1.PowerHostRecordSpec{State: infrav1.StateAwake, ManagedSince: metav1.NowMicro()}}
	r.node = &corev1.Node{ObjectMeta: named("a"), Spec: corev1.NodeSpec{Unschedulable: true, Taints: []corev1.Taint{{Key: infrav1.UnclaimedTaint}}}}
	r.node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	r.put(r.controlPlane, r.cluster, r.host, r.record, r.node)
	return r
}

// put stores objects as a person.
func (r *rig) put(objects ...client.Object) {
	for _, object := range objects {
		r.write(Person, object, false)
	}
}

func (r *rig) write(author Author, object client.Object, deleted bool) {
	object.SetGeneration(object.GetGeneration() + 1)
	stored, _ := object.DeepCopyObject().(client.Object)
	r.Stored(Change{Object: stored, Deleted: deleted, Author: author, At: time.Now()})
}

func (r *rig) annotate(object client.Object, key, value string) {
	object.SetAnnotations(labels.Merge(object.GetAnnotations(), labels.Set{key: value}))
	r.put(object)
}

func (r *rig) remove(object client.Object) {
	object.SetDeletionTimestamp(new(metav1.Now()))
	r.put(object)
}

func (r *rig) editSpec(edit func(*infrav1.PowerHostSpec)) {
	edit(&r.host.Spec)
	r.put(r.host)
}

func (r *rig) pod(edit func(*corev1.Pod)) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: named("web"), Spec: corev1.PodSpec{NodeName: "a"}}
	edit(pod)
	r.put(pod)
	return pod
}

func (r *rig) claim(stage infrav1.ClaimStage) {
	r.owner, r.powerMachine = &clusterv1.Machine{ObjectMeta: named("m")}, &infrav1.PowerMachine{ObjectMeta: named("m")}
	r.owner.Spec.InfrastructureRef.Name, r.powerMachine.Annotations = "m", map[string]string{infrav1.HostAnnotation: "a"}
	time.Sleep(time.Second)
	r.record.Spec.Claim = &infrav1.Claim{MachineName: "m", PowerMachineName: "m", ClusterName: "home", Stage: stage, Since: metav1.NowMicro()}
	if stage != infrav1.ClaimPending {
		const id = "powerhost://site/a"
		r.owner.Spec.ProviderID, r.powerMachine.Spec.ProviderID, r.record.Spec.Claim.ProviderID = id, id, id
	}
	if stage == infrav1.ClaimReturning {
		r.owner.DeletionTimestamp = new(metav1.Now())
	}
	r.put(r.powerMachine, r.owner, r.record)
}

func (r *rig) join(controlPlane bool) {
	r.editSpec(func(spec *infrav1.PowerHostSpec) { spec.ClusterName, spec.Join = "", &infrav1.Join{} })
	r.record.Spec.Membership = &infrav1.Membership{ClusterName: "home", MachineName: "m", Stage: infrav1.JoinDone, Bootstrap: infrav1.Bootstrap{ControlPlane: controlPlane}}
	r.put(r.record)
}

// vacate makes it a host in no cluster, which the provider has woken.
func (r *rig) vacate() {
	r.editSpec(func(spec *infrav1.PowerHostSpec) { spec.ClusterName, spec.Join = "", &infrav1.Join{} })
	r.write(Person, r.node, true)
	r.machine.Changed(Off, false)
	r.record.Spec.State = infrav1.StateWaking
	r.put(r.record)
	r.machine.Changed(Booting, false)
	r.machine.Changed(Up, false)
	r.record.Spec.State = infrav1.StateAwake
	r.put(r.record)
}

// What follows is done by the provider.

func (r *rig) step(edit func(*infrav1.PowerHostRecordSpec)) {
	edit(&r.record.Spec)
	r.write(Provider, r.record, false)
}

func (r *rig) shutDown() {
	r.step(func(record *infrav1.PowerHostRecordSpec) {
		record.State, record.Shutdown = infrav1.StateStopping, &infrav1.Shutdown{AttemptTime: metav1.NowMicro()}
	})
	r.machine.AskedToSleep()
}

func (r *rig) fallAsleep() {
	time.Sleep(time.Second)
	r.shutDown()
	r.machine.Changed(Off, false)
	r.step(func(record *infrav1.PowerHostRecordSpec) {
		record.State, record.Shutdown = infrav1.StateAsleep, &infrav1.Shutdown{SentTime: metav1.NowMicro()}
	})
}

func (r *rig) beginDrain() {
	r.step(func(record *infrav1.PowerHostRecordSpec) { record.State = infrav1.StateDraining })
}

func (r *rig) evict() { r.write(Provider, r.pod(evictable), true) }

func evictable(pod *corev1.Pod) {
	pod.Annotations = map[string]string{"cluster-autoscaler.kubernetes.io/safe-to-evict": "true"}
}

func (r *rig) deleteNode() { r.write(Provider, r.node, true) }

func (r *rig) deleteMachine() { r.write(Provider, r.owner, true) }

func (r *rig) spareMachine() {
	r.owner.Annotations = map[string]string{clusterv1.ExcludeNodeDrainingAnnotation: sparedByProvider}
	r.write(Provider, r.owner, false)
}

func (r *rig) dropClaim() { r.step(func(record *infrav1.PowerHostRecordSpec) { record.Claim = nil }) }

func (r *rig) forget() {
	r.step(func(record *infrav1.PowerHostRecordSpec) { record.ManagedSince = metav1.MicroTime{} })
}

func (r *rig) cutPower() { r.machine.PowerCut() }

func (r *rig) wake() { r.machine.Signalled() }

func (r *rig) reset() { r.machine.ResetStarted() }
