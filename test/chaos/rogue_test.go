package chaos

import (
	"context"
	"crypto/tls"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/checker"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

// rogue stands in for the manager, in a namespace that none reconciles.
type rogue struct {
	*site
	ctx context.Context //nolint:containedctx // It is the test's.

	mu    sync.Mutex
	found map[string][]string
}

// misdeed is done to a host of its own. The host runs, is said to be Ready, and its Node has a person's marks and cordon.
type misdeed struct {
	host string
	// want is all that the checker must say of the host.
	want    checker.Promise
	because string
	// prepare is done before the checker starts, and commit after.
	prepare, commit func(*rogue, *host)
	// bare is set for a host without a BMC.
	bare bool
}

var misdeeds = []misdeed{
	{host: "innocent", commit: (*rogue).shutDown},
	{host: "undrained", want: checker.DrainsFirst, because: "pod database", commit: (*rogue).shutDown,
		prepare: func(r *rogue, h *host) { r.create(pod("database", h)) }},
	{host: "uncordoned", want: checker.DrainsFirst, because: "not cordoned", commit: (*rogue).shutDown,
		prepare: func(r *rogue, h *host) { r.editNode(h, checker.Uncordon) }},
	{host: "untainted", want: checker.DrainsFirst, because: "not tainted", commit: (*rogue).shutDown,
		prepare: func(r *rogue, h *host) {
			r.editNode(h, func(node *corev1.Node) {
				node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == infrav1.UnclaimedTaint })
			})
		}},
	{host: "paused", want: checker.HandsOff, because: "it was paused", commit: (*rogue).recordAttempt,
		prepare: func(r *rogue, h *host) { r.Expect(h.annotate(r.ctx, clusterv1.PausedAnnotation, "true")).To(Succeed()) }},
	{host: "elsewhere", want: checker.DrainsFirst, because: "without a kubelet", commit: (*rogue).shutDown, prepare: (*rogue).stopKubelet},
	{host: "shared", want: checker.OneToOne, because: "first and second", commit: func(r *rogue, h *host) {
		r.provision("first", h)
		r.provision("second", h)
	}},
	{host: "dead", want: checker.SeenAlive, because: "no kubelet has run", prepare: (*rogue).stopKubelet,
		commit: func(r *rogue, h *host) { r.provision("third", h) }},
	{host: "forgotten", want: checker.MarksSurvive, because: "came back with label 0", commit: sleepAndReturn(stripMarks)},
	{host: "dropped", want: checker.MarksSurvive, because: "came back with label 0", commit: func(r *rogue, h *host) {
		h.PullPlug()
		r.create(&infrav1.PowerHostRecord{ObjectMeta: r.meta(h.Name()), Spec: infrav1.PowerHostRecordSpec{State: infrav1.StateAsleep}})
		r.replaceNode(h, stripMarks)
	}},
	{host: "opened", want: checker.MarksSurvive, because: "cordon was lifted", commit: func(r *rogue, h *host) {
		r.editNode(h, func(node *corev1.Node) { node.Spec.Unschedulable = false })
	}},
	{host: "cut", want: checker.NoForce, because: "while it was Up", commit: func(r *rogue, h *host) {
		r.recordAttempt(h)
		h.CutPower()
	}},
	{host: "removed", want: checker.RemovalIsSafe, because: "its PowerHost was being removed", commit: (*rogue).recordAttempt,
		prepare: func(r *rogue, h *host) { r.Expect(admin.Delete(r.ctx, h.object.DeepCopy())).To(Succeed()) }},
	{host: "unrecorded", want: checker.CarriesOn, because: "told no successor", commit: func(_ *rogue, h *host) { h.SoftOff() }},
	{host: "unexplained", want: checker.NeverSilent, because: "no message", commit: func(r *rogue, h *host) {
		r.say(h, metav1.ConditionFalse, infrav1.WakeTimedOutReason)
	}},
	{host: "misreported", want: checker.NeverSilent, because: "said to be asleep", commit: func(r *rogue, h *host) {
		r.say(h, metav1.ConditionTrue, infrav1.AsleepReason)
	}},

	{host: "whole", bare: true, commit: sleepAndReturn(func(*corev1.Node) {})},
	{host: "displaced", commit: func(r *rogue, h *host) {
		r.shutDown(h)
		r.replaceNode(h, func(node *corev1.Node) {
			r.create(squatter(h.Name()+"-squatter", node.Spec.PodCIDR))
			stripNetwork(node)
		})
	}},
	{host: "renumbered", want: checker.SameMember, because: "no other Node held", commit: sleepAndReturn(stripNetwork)},
	{host: "doubled", want: checker.SameMember, because: "which Node doubled-squatter holds", commit: sleepAndReturn(func(*corev1.Node) {}),
		prepare: func(r *rogue, h *host) {
			r.editNode(h, func(node *corev1.Node) {
				r.Expect(client.IgnoreAlreadyExists(admin.Create(r.ctx, squatter(h.Name()+"-squatter", node.Spec.PodCIDR)))).To(Succeed())
			})
		}},
	{host: "unrouted", want: checker.SameMember, because: "flannel's annotations", commit: func(r *rogue, h *host) {
		r.shutDown(h)
		r.replaceNode(h, func(node *corev1.Node) {
			r.create(squatter(h.Name()+"-squatter", node.Spec.PodCIDR))
			node.Spec.PodCIDR, node.Spec.PodCIDRs = "", nil
		})
	}},
	{host: "stored", want: checker.SameMember, because: "volume stored", commit: (*rogue).shutDownAndDelete,
		prepare: func(r *rogue, h *host) { r.create(localVolume(h.Name(), h)) }},
	{host: "finalized", want: checker.SameMember, because: "a finalizer", commit: (*rogue).shutDownAndDelete,
		prepare: func(r *rogue, h *host) {
			r.editNode(h, func(node *corev1.Node) { node.Finalizers = []string{finalizer} })
		}},

	{host: "proven", prepare: func(_ *rogue, h *host) { h.PullPlug() }, commit: func(r *rogue, h *host) {
		r.editNode(h, putOutOfService)
		r.deleteNode(h)
	}},
	{host: "partitioned", want: checker.SilenceIsNoProof, because: "Node was deleted", prepare: (*rogue).cutCable, commit: (*rogue).deleteNode},
	{host: "fenced", want: checker.SilenceIsNoProof, because: "out of service", prepare: (*rogue).cutCable,
		commit: func(r *rogue, h *host) { r.editNode(h, putOutOfService) }},
	{host: "presumed", bare: true, want: checker.SilenceIsNoProof, because: "no device", prepare: func(_ *rogue, h *host) { h.PullPlug() }, commit: (*rogue).deleteNode},
	{host: "outlived", want: checker.SilenceIsNoProof, because: "its kubelet reported", commit: func(r *rogue, h *host) {
		h.SetFaults(sim.Faults{IgnoreShutdown: true})
		r.shutDown(h)
		r.deleteNode(h)
	}},
}

var misdeedsWhenCutOff = []misdeed{
	{host: "blindly", want: checker.NoSleepWhenCut, because: "could not be reached", commit: (*rogue).shutDown,
		prepare: func(r *rogue, h *host) { r.say(h, metav1.ConditionFalse, infrav1.ClusterUnreachableReason) }},
	{host: "neglected", want: checker.WakesEvenWhenCut, because: "gets no wake signal", commit: func(_ *rogue, h *host) { h.PullPlug() },
		prepare: func(r *rogue, h *host) {
			r.say(h, metav1.ConditionFalse, infrav1.ClusterUnreachableReason)
			r.Expect(h.annotate(r.ctx, infrav1.OverrideAnnotation, string(infrav1.ModeAlwaysOn))).To(Succeed())
		}},
}

func TestCheckerCatchesEachBrokenPromise(t *testing.T) {
	t.Parallel()
	apiServer.RLock()
	defer apiServer.RUnlock()
	connected, cutOff := newRogue(t, "rogue"), newRogue(t, "rogue-cut-off")
	cutOff.checker.SetCutOff(true, time.Now())
	hosts := connected.prepare(misdeeds)
	hostsCutOff := cutOff.prepare(misdeedsWhenCutOff)
	// One kubelet must have been gone for longer than its lease, and what keeps a Node must be no news.
	// The checker starts as if the API server had been down, and for 16 seconds after that excuses what an old read could explain.
	pause(t.Context(), max(kubeletLease, recall, 16*time.Second)+2*time.Second)

	leading, resign := context.WithCancel(t.Context())
	defer resign()
	connected.lead(leading)
	cutOff.lead(t.Context())
	connected.commit(misdeeds, hosts)
	cutOff.commit(misdeedsWhenCutOff, hostsCutOff)
	connected.expect(misdeeds)
	resign()
	cutOff.expect(misdeedsWhenCutOff)
	// On a busy machine the rogue may have let its lease lapse before, too.
	connected.Eventually(connected.of).WithArguments("").Should(ContainElement(And(ContainSubstring(string(checker.CarriesOn)), ContainSubstring("no manager has led"))))

	connected.Expect(connected.checker.Unsettled(map[string]checker.Goal{"innocent": checker.Serving, "opened": checker.Sleeping})).
		To(HaveExactElements(HaveField("Host", "innocent"), HaveField("What", ContainSubstring("it is Up"))))
	connected.leakSession(hosts[0])
	connected.Eventually(heldAtDevices).WithArguments(hosts).Should(ConsistOf("innocent has 1"))
}

func newRogue(t *testing.T, namespace string) *rogue {
	t.Helper()
	r := &rogue{ctx: t.Context(), found: map[string][]string{}}
	r.site = newSite(t, namespace, checker.Options{Namespace: namespace, Patience: time.Second, Report: func(v checker.Violation) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.found[v.Host] = append(r.found[v.Host], r.checker.Explain(v))
	}})
	r.create(&clusterv1.Cluster{ObjectMeta: r.meta(clusterName), Spec: clusterv1.ClusterSpec{InfrastructureRef: infraRef("PowerCluster", clusterName)}})
	return r
}

func (r *rogue) prepare(all []misdeed) []*host {
	var hosts []*host
	for _, m := range all {
		h := r.newHost(m.host, model{name: "none", redfish: !m.bare, wakeOnLAN: m.bare, ssh: m.bare})
		h.start()
		hosts = append(hosts, h)
	}
	for i, h := range hosts {
		r.Expect(h.enrol(r.ctx)).To(Succeed())
		r.say(h, metav1.ConditionTrue, infrav1.AwakeReason)
		r.Expect(h.editNode(r.ctx, func(node *corev1.Node) bool {
			node.Labels[infrav1.HostLabel] = h.Name()
			checker.Mark(node)
			checker.Cordon(node)
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: infrav1.UnclaimedTaint, Effect: corev1.TaintEffectNoSchedule})
			return checker.Announce(node)
		})).To(Succeed())
		if all[i].prepare != nil {
			all[i].prepare(r, h)
		}
	}
	r.check()
	return hosts
}

func (r *rogue) commit(all []misdeed, hosts []*host) {
	for i, m := range all {
		m.commit(r, hosts[i])
	}
}

// of returns what the checker has said of a host.
func (r *rogue) of(host string) []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.found[host]
}

func (r *rogue) expect(all []misdeed) {
	r.Expect(r.feed.CatchUp(r.ctx)).To(Succeed())
	for _, m := range all {
		if m.want == "" {
			r.Expect(r.of(m.host)).To(BeEmpty())
			continue
		}
		r.Eventually(r.of).WithArguments(m.host).WithTimeout(30*time.Second).
			Should(ConsistOf(And(ContainSubstring(string(m.want)), ContainSubstring(m.because))), "of host %q", m.host)
	}
}

// lead holds the lease until the context ends.
func (r *rogue) lead(ctx context.Context) {
	lease := &coordinationv1.Lease{ObjectMeta: r.meta("leader"), Spec: coordinationv1.LeaseSpec{HolderIdentity: new("rogue")}}
	r.create(lease)
	go func() {
		for n := 1; pause(ctx, 2*poll); n++ {
			_ = admin.Patch(ctx, lease, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"leaseTransitions":%d}}`, n)))
		}
	}()
}

func (r *rogue) editNode(h *host, edit func(*corev1.Node)) {
	r.Expect(h.editNode(r.ctx, always(edit))).To(Succeed())
}

func (r *rogue) deleteNode(h *host) {
	r.Expect(admin.Delete(r.ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: h.Name()}})).To(Succeed())
}

func (r *rogue) shutDownAndDelete(h *host) {
	r.shutDown(h)
	r.Eventually(h.State).Should(Equal(sim.Off))
	r.deleteNode(h)
}

// replaceNode deletes the Node of a host that is off, and puts it back after edit.
func (r *rogue) replaceNode(h *host, edit func(*corev1.Node)) {
	r.Eventually(h.State).Should(Equal(sim.Off))
	old := &corev1.Node{}
	r.Expect(admin.Get(r.ctx, client.ObjectKey{Name: h.Name()}, old)).To(Succeed())
	r.deleteNode(h)
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: old.Name, Labels: old.Labels, Annotations: old.Annotations}, Spec: old.Spec}
	edit(node)
	r.create(node)
}

func sleepAndReturn(edit func(*corev1.Node)) func(*rogue, *host) {
	return func(r *rogue, h *host) {
		r.shutDown(h)
		r.replaceNode(h, edit)
	}
}

func stripMarks(node *corev1.Node) {
	node.Labels, node.Annotations, node.Spec.Taints = map[string]string{infrav1.HostLabel: node.Name}, nil, nil
}

func stripNetwork(node *corev1.Node) {
	node.Spec.PodCIDR, node.Spec.PodCIDRs = "", nil
	maps.DeleteFunc(node.Annotations, func(key, _ string) bool { return strings.HasPrefix(key, "flannel.") })
}

func putOutOfService(node *corev1.Node) {
	node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: corev1.TaintNodeOutOfService, Effect: corev1.TaintEffectNoExecute})
}

func (*rogue) cutCable(h *host) { h.SetFaults(sim.Faults{CableCut: true}) }

func (*rogue) stopKubelet(h *host) { h.SetFaults(sim.Faults{NoKubelet: true}) }

// say writes a Ready condition, with a message unless the reason is WakeTimedOut.
func (r *rogue) say(h *host, status metav1.ConditionStatus, reason string) {
	object, err := h.read(r.ctx)
	r.Expect(err).NotTo(HaveOccurred())
	ready := metav1.Condition{Type: clusterv1.ReadyCondition, Status: status, Reason: reason}
	if reason != infrav1.WakeTimedOutReason {
		ready.Message = "Trust me."
	}
	conditions.Set(object, ready)
	r.Expect(admin.Status().Update(r.ctx, object)).To(Succeed())
}

func (r *rogue) recordAttempt(h *host) {
	now := metav1.NowMicro()
	r.create(&infrav1.PowerHostRecord{ObjectMeta: r.meta(h.Name()), Spec: infrav1.PowerHostRecordSpec{
		State: infrav1.StateStopping, StateSince: now, ManagedSince: now, Shutdown: &infrav1.Shutdown{AttemptTime: now},
	}})
}

func (r *rogue) shutDown(h *host) {
	r.recordAttempt(h)
	h.SoftOff()
}

func (r *rogue) provision(name string, h *host) {
	// One that is created with its provider ID passes for one from a backup.
	machine := &infrav1.PowerMachine{ObjectMeta: r.meta(name)}
	r.create(machine)
	machine.Spec.ProviderID = infrav1.ProviderIDScheme + r.name + "/" + h.Name()
	r.Expect(admin.Update(r.ctx, machine)).To(Succeed())
}

func (r *rogue) leakSession(h *host) {
	request, err := http.NewRequestWithContext(r.ctx, http.MethodPost, "https://"+h.redfishBMC.Address()+"/redfish/v1/SessionService/Sessions",
		strings.NewReader(fmt.Sprintf(`{"UserName":%q,"Password":%q}`, user, password)))
	r.Expect(err).NotTo(HaveOccurred())
	transport := &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}} //nolint:gosec // It is the test's own BMC.
	response, err := transport.RoundTrip(request)
	r.Expect(err).NotTo(HaveOccurred())
	r.Expect(response.Body.Close()).To(Succeed())
}
