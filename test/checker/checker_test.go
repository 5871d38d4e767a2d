package checker

import (
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// verdict is what the checker must say of a deed that comes a minute after the facts. Nothing, if want is empty.
type verdict struct {
	facts, deed func(*rig)
	want        string
}

func judgeAll(t *testing.T, verdicts map[string]verdict) {
	t.Helper()
	for name, v := range verdicts {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g, r := NewWithT(t), newRig()
				time.Sleep(time.Minute)
				v.facts(r)
				time.Sleep(time.Minute)
				g.Expect(r.found).To(BeEmpty(), "before the deed")
				v.deed(r)
				if v.want == "" {
					g.Expect(r.found).To(BeEmpty())
				} else {
					g.Expect(r.found).To(ContainElement(ContainSubstring(v.want)))
				}
			})
		})
	}
}

func both(first, second func(*rig)) func(*rig) {
	return func(r *rig) {
		first(r)
		second(r)
	}
}

func nothing(*rig) {}

func pause(r *rig) { r.annotate(r.host, clusterv1.PausedAnnotation, "") }

func mode(m infrav1.HostMode) func(*rig) {
	return func(r *rig) { r.annotate(r.host, infrav1.OverrideAnnotation, string(m)) }
}

func trait(one Trait) func(*rig) { return func(r *rig) { r.machine.Set(one, true) } }

func claim(stage infrav1.ClaimStage) func(*rig) { return func(r *rig) { r.claim(stage) } }

func pod(edit func(*corev1.Pod)) func(*rig) { return func(r *rig) { r.pod(edit) } }

var barePod = pod(func(*corev1.Pod) {})

func lag(r *rig) { r.SetLagging(true, time.Now()) }

func repair(r *rig) {
	Cordon(r.node)
	r.record.Spec.Node = &infrav1.RememberedNode{Unschedulable: true}
	r.put(r.node, r.record)
	time.Sleep(time.Minute)
	r.machine.Changed(Off, false)
}

func TestEachCheckOfTheGateIsMissed(t *testing.T) {
	verdicts := map[string]verdict{
		"nothing in the way":    {facts: nothing},
		"cut off":               {facts: func(r *rig) { r.SetCutOff(true, time.Now()) }, want: "could not be reached"},
		"paused host":           {facts: both(lag, pause), want: "paused"},
		"paused Cluster":        {facts: func(r *rig) { r.annotate(r.cluster, clusterv1.PausedAnnotation, "") }, want: "paused"},
		"paused control plane":  {facts: func(r *rig) { r.annotate(r.controlPlane, clusterv1.PausedAnnotation, "") }, want: "paused"},
		"paused Machine":        {facts: both(claim(infrav1.ClaimReturning), func(r *rig) { r.annotate(r.owner, clusterv1.PausedAnnotation, "") }), want: "paused"},
		"PowerHost removed":     {facts: func(r *rig) { r.remove(r.host) }, want: "its PowerHost was being removed"},
		"Cluster removed":       {facts: func(r *rig) { r.remove(r.cluster) }, want: "its Cluster was being removed"},
		"control plane removed": {facts: func(r *rig) { r.remove(r.controlPlane) }, want: "control plane object"},
		"namespace removed":     {facts: func(r *rig) { r.remove(&corev1.Namespace{ObjectMeta: named("site")}) }, want: "namespace"},
		"CRD removed":           {facts: func(r *rig) { r.remove(&metav1.PartialObjectMetadata{ObjectMeta: named(machineCRD)}) }, want: "CRD"},
		"duplicate": {facts: func(r *rig) {
			r.put(&infrav1.PowerHost{ObjectMeta: metav1.ObjectMeta{Namespace: "site", Name: "older"}, Spec: r.host.Spec})
		}, want: "went first"},
		"control-plane Node": {facts: func(r *rig) {
			r.node.Labels = map[string]string{"node-role.kubernetes.io/control-plane": ""}
			r.put(r.node)
		}, want: "control plane"},
		"Unmanaged":       {facts: mode(infrav1.ModeUnmanaged), want: "Unmanaged"},
		"AlwaysOn":        {facts: mode(infrav1.ModeAlwaysOn), want: "AlwaysOn"},
		"pending claim":   {facts: claim(infrav1.ClaimPending), want: "had claimed it"},
		"running Machine": {facts: claim(infrav1.ClaimProvisioned), want: "a Machine ran on it"},
		"etcd member":     {facts: func(r *rig) { r.join(true) }, want: "etcd"},
		"manager's host":  {facts: trait(RunsManager), want: "manager ran on it"},
		"last relay": {facts: func(r *rig) {
			r.put(&infrav1.PowerHost{ObjectMeta: named("far"), Spec: infrav1.PowerHostSpec{Power: infrav1.PowerMethods{WakeOnLAN: &infrav1.WakeOnLAN{Relay: &infrav1.WakeOnLANRelay{}}}}})
		}, want: "relay"},
		"under repair": {facts: both(repair, func(r *rig) { r.machine.Changed(Up, false) }), want: "under repair"},
		"no kubelet":   {facts: func(r *rig) { r.machine.Changed(Up, false) }, want: "without a kubelet"},
		"no cordon":    {facts: func(r *rig) { r.node.Spec.Unschedulable = false; r.put(r.node) }, want: "not cordoned"},
		"no taint":     {facts: func(r *rig) { r.node.Spec.Taints = nil; r.put(r.node) }, want: "not tainted"},
		"a pod":        {facts: barePod, want: "pod web"},
		"a DaemonSet's pod": {facts: pod(func(p *corev1.Pod) {
			p.OwnerReferences = []metav1.OwnerReference{{Kind: "DaemonSet", Controller: new(true)}}
		})},
		"a static pod":   {facts: pod(func(p *corev1.Pod) { p.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: ""} })},
		"a finished pod": {facts: pod(func(p *corev1.Pod) { p.Status.Phase = corev1.PodFailed })},
		"a skipped pod":  {facts: pod(func(p *corev1.Pod) { p.Labels = map[string]string{clusterv1.PodDrainLabel: "skip"} })},
		"a waived drain": {facts: both(both(barePod, claim(infrav1.ClaimReturning)), func(r *rig) { r.annotate(r.owner, clusterv1.ExcludeNodeDrainingAnnotation, "") })},
		"the provider's own waiver": {facts: both(both(barePod, claim(infrav1.ClaimReturning)), func(r *rig) {
			r.host.DeletionTimestamp = new(metav1.Now())
			r.put(r.host)
			r.spareMachine()
			r.host.DeletionTimestamp = nil
			r.put(r.host)
		}), want: "pod web"},
		"a hook":                 {facts: both(claim(infrav1.ClaimReturning), func(r *rig) { r.annotate(r.owner, clusterv1.PreTerminateDeleteHookAnnotationPrefix+"/backup", "") }), want: "hook"},
		"vacant":                 {facts: (*rig).vacate},
		"vacant, joined by hand": {facts: both((*rig).vacate, trait(Joined)), want: "someone else had joined it"},
		"vacant, started by hand": {facts: both((*rig).vacate, func(r *rig) {
			time.Sleep(time.Hour)
			r.machine.Changed(Booting, false)
			r.machine.Changed(Up, false)
		}), want: "neither woken nor reset"},
		"in use":         {facts: trait(InUse), want: "in use"},
		"another card":   {facts: trait(Unwakeable), want: "could not wake it"},
		"foreign device": {facts: trait(Miswired), want: "another machine's"},
	}
	for name, v := range verdicts {
		v.deed = (*rig).shutDown
		verdicts[name] = v
	}
	judgeAll(t, verdicts)
}

func TestLaggingCachesExcuseNoDestructiveDeed(t *testing.T) {
	keep := func(r *rig) {
		r.editSpec(func(spec *infrav1.PowerHostSpec) { spec.NodePolicy = infrav1.NodePolicyKeep })
	}
	asleep, serving := (*rig).fallAsleep, claim(infrav1.ClaimProvisioned)
	joined := func(r *rig) { r.join(false) }
	spoil := func(r *rig) {
		r.step(func(record *infrav1.PowerHostRecordSpec) { record.Membership.Stage = infrav1.JoinSpoiled })
	}
	fence := func(r *rig) {
		r.node.Spec.Taints = []corev1.Taint{{Key: corev1.TaintNodeOutOfService}}
		r.write(Provider, r.node, false)
	}
	letGo := func(r *rig) {
		r.step(func(record *infrav1.PowerHostRecordSpec) { record.Claim.Stage = infrav1.ClaimReturned })
		time.Sleep(time.Minute)
		r.write(Unknown, r.node, true)
	}
	verdicts := map[string]verdict{
		"drain":                     {nothing, (*rig).beginDrain, ""},
		"drain, AlwaysOn":           {mode(infrav1.ModeAlwaysOn), (*rig).beginDrain, "AlwaysOn"},
		"eviction":                  {nothing, (*rig).evict, ""},
		"eviction, paused":          {pause, (*rig).evict, "paused"},
		"plug":                      {asleep, (*rig).cutPower, ""},
		"plug, Unmanaged":           {both(asleep, mode(infrav1.ModeUnmanaged)), (*rig).cutPower, "Unmanaged"},
		"plug, under repair":        {repair, (*rig).cutPower, "under repair"},
		"plug of a running host":    {nothing, (*rig).cutPower, "without forceOff"},
		"wake, paused":              {both(asleep, pause), (*rig).wake, ""},
		"wake, under repair":        {repair, (*rig).wake, "under repair"},
		"Node":                      {asleep, (*rig).deleteNode, ""},
		"Node, Keep":                {both(asleep, keep), (*rig).deleteNode, "keeps the Node"},
		"Node by Cluster API":       {both(claim(infrav1.ClaimReturning), asleep), letGo, ""},
		"Node by Cluster API, Keep": {both(claim(infrav1.ClaimReturning), both(asleep, keep)), letGo, "keeps the Node"},
		"Node of a silent host":     {func(r *rig) { r.machine.Changed(Up, false) }, (*rig).deleteNode, "no device"},
		"out of service, paused":    {both(asleep, pause), fence, "paused"},
		"Machine, AlwaysOff":        {both(serving, mode(infrav1.ModeAlwaysOff)), (*rig).deleteMachine, ""},
		"Machine":                   {serving, (*rig).deleteMachine, "nothing called for"},
		"exclusion from draining":   {serving, (*rig).spareMachine, "excluded from draining"},
		"pending claim":             {claim(infrav1.ClaimPending), (*rig).dropClaim, "stood"},
		"provisioned claim":         {serving, (*rig).dropClaim, "was still there"},
		"join without a Machine":    {(*rig).vacate, func(r *rig) { r.machine.JoinStarted() }, "no Machine waited"},
		"reset":                     {joined, (*rig).reset, ""},
		"reset under a pod":         {both(joined, barePod), (*rig).reset, "pod web"},
		"reset, paused":             {both(joined, pause), (*rig).reset, "paused"},
		"reset without join":        {nothing, (*rig).reset, "clusterName"},
		"etcd member":               {both(serving, func(r *rig) { r.join(true) }), spoil, "stood"},
		"forgetting, marked":        {func(r *rig) { r.remove(r.host) }, (*rig).forget, "marks"},
	}
	for name, v := range verdicts {
		v.facts = both(lag, v.facts)
		verdicts[name] = v
	}
	judgeAll(t, verdicts)
}

func TestOnlyAnAttentiveManagerIsLate(t *testing.T) {
	misreport := func(r *rig) {
		r.host.Status.Conditions = []metav1.Condition{{Type: clusterv1.ReadyCondition, Status: metav1.ConditionTrue, Reason: infrav1.AsleepReason}}
		r.put(r.host)
	}
	wait := func(r *rig) {
		time.Sleep(90 * 24 * time.Hour)
		r.Advance(time.Now())
	}
	judgeAll(t, map[string]verdict{
		"report":             {misreport, wait, "said to be asleep"},
		"report, then ended": {misreport, func(r *rig) { time.Sleep(time.Second); r.machine.Changed(Off, false) }, "said to be asleep"},
		"report, lagging":    {both(lag, misreport), wait, ""},
		"report, no manager": {both(misreport, func(r *rig) { r.SetLeading(false, time.Now()) }), wait, ""},
		"recall":             {both((*rig).fallAsleep, pause), (*rig).wake, "paused"},
	})
}

func TestWorkIsEvictedOnlyWithoutAKubeletOrWithAWaiver(t *testing.T) {
	evict := func(author Author, edit func(*corev1.Pod)) func(*rig) {
		return func(r *rig) { r.write(author, r.pod(edit), true) }
	}
	ownedBy := func(kind string) func(*corev1.Pod) {
		return func(pod *corev1.Pod) {
			pod.OwnerReferences = []metav1.OwnerReference{{Kind: kind, Controller: new(true)}}
		}
	}
	const lost = "cannot start again elsewhere"
	judgeAll(t, map[string]verdict{
		"a bare pod":              {nothing, evict(Provider, func(*corev1.Pod) {}), lost},
		"a Job, by Cluster API":   {nothing, evict(ClusterAPI, ownedBy("Job")), lost},
		"a replica":               {nothing, evict(ClusterAPI, ownedBy("ReplicaSet")), ""},
		"a pod that may be lost":  {nothing, evict(ClusterAPI, evictable), ""},
		"a Job without a kubelet": {func(r *rig) { r.machine.Changed(Off, false) }, evict(ClusterAPI, ownedBy("Job")), ""},
	})
}
