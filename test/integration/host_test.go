package integration

import (
	"slices"
	"strings"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/placement"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/checker/simhost"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

// host is a simulated machine and its PowerHost.
type host struct {
	*simhost.Host
	site *site
	// object is the PowerHost as it is created.
	object *infrav1.PowerHost
}

// hostOption changes a host's hardware or its PowerHost.
type hostOption struct {
	hardware func(*sim.Options)
	spec     func(*infrav1.PowerHostSpec)
	// device attaches one to the hardware, and declares it in the spec.
	device func(*host)
}

func hardware(edit func(*sim.Options)) hostOption       { return hostOption{hardware: edit} }
func spec(edit func(*infrav1.PowerHostSpec)) hostOption { return hostOption{spec: edit} }

func mode(m infrav1.HostMode) hostOption {
	return spec(func(s *infrav1.PowerHostSpec) { s.Mode = m })
}
func idleSeconds(n int32) hostOption {
	return spec(func(s *infrav1.PowerHostSpec) { s.Timeouts.IdleSeconds = &n })
}
func wakeSeconds(n int32) hostOption {
	return spec(func(s *infrav1.PowerHostSpec) { s.Timeouts.WakeSeconds = n })
}

var keepNode = spec(func(s *infrav1.PowerHostSpec) { s.NodePolicy = infrav1.NodePolicyKeep })

// newHost returns a host that is off and not enrolled.
func (s *site) newHost(name string, options ...hostOption) *host {
	s.t.Helper()
	h := &host{site: s}
	machine := sim.Options{
		Name: s.name + "-" + name, Client: clientset, Password: password, Labels: map[string]string{"site": s.name},
		BootTime: time.Second, ShutdownTime: 500 * time.Millisecond, LeaseDuration: lease, RunPod: sim.RunAgent,
	}
	for _, option := range options {
		if option.hardware != nil {
			option.hardware(&machine)
		}
	}
	var err error
	h.Host, err = simhost.New(s.checker, machine)
	s.Expect(err).NotTo(HaveOccurred())

	h.object = &infrav1.PowerHost{ObjectMeta: s.meta(h.Name()), Spec: infrav1.PowerHostSpec{
		ClusterName: clusterName, Address: h.Address(),
		Power: infrav1.PowerMethods{
			WakeOnLAN: &infrav1.WakeOnLAN{MACAddress: h.MAC().String(), BroadcastAddress: h.Address(), Port: port(h.WakePort())},
			SSH:       &infrav1.SSH{Port: port(h.SSHPort()), CredentialsRef: infrav1.SecretReference{Name: "ssh"}},
		},
	}}
	h.object.Labels = map[string]string{"pool": poolName}
	for _, option := range options {
		if option.spec != nil {
			option.spec(&h.object.Spec)
		}
		if option.device != nil {
			option.device(h)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hosts = append(s.hosts, h)
	return h
}

func port(n int) int32 { return int32(n) } //nolint:gosec // A port fits.

// sleepingHost enrols a host that is off.
func (s *site) sleepingHost(name string, options ...hostOption) *host {
	s.t.Helper()
	return s.newHost(name, options...).enrol()
}

// runningHost enrols a host whose Node is Ready.
func (s *site) runningHost(name string, options ...hostOption) *host {
	s.t.Helper()
	return s.newHost(name, options...).boot().enrol()
}

// claimedHost returns the only host of a pool of one, with its Machine Running.
func (s *site) claimedHost(options ...hostOption) *host {
	s.t.Helper()
	h := s.sleepingHost("a", options...)
	s.addPool(1)
	s.waitRunning(1)
	return h
}

func (h *host) enrol() *host {
	h.site.t.Helper()
	h.site.create(h.object.DeepCopy())
	return h
}

func (h *host) boot() *host {
	h.site.t.Helper()
	h.PressPowerButton()
	h.site.Eventually(h.nodeReady).Should(BeTrue())
	return h
}

func (h *host) ref() *infrav1.PowerHost {
	return &infrav1.PowerHost{ObjectMeta: h.site.meta(h.object.Name)}
}

func (h *host) edit(edit func(*infrav1.PowerHost)) {
	h.site.t.Helper()
	object := h.ref()
	h.site.change(object, func() { edit(object) })
}

// annotate sets an annotation, or removes it if the value is empty.
func (h *host) annotate(key, value string) {
	h.site.t.Helper()
	h.edit(func(object *infrav1.PowerHost) {
		metav1.SetMetaDataAnnotation(&object.ObjectMeta, key, value)
		if value == "" {
			delete(object.Annotations, key)
		}
	})
}

func (h *host) editNode(edit func(*corev1.Node)) {
	h.site.t.Helper()
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: h.Name()}}
	h.site.change(node, func() { edit(node) })
}

func (h *host) status() infrav1.PowerHostStatus {
	if object := get[infrav1.PowerHost](h.site, h.site.name, h.object.Name); object != nil {
		return object.Status
	}
	return infrav1.PowerHostStatus{}
}

func (h *host) record() infrav1.PowerHostRecordSpec {
	if record := get[infrav1.PowerHostRecord](h.site, h.site.name, h.object.Name); record != nil {
		return record.Spec
	}
	return infrav1.PowerHostRecordSpec{}
}

func (h *host) state() infrav1.HostState { return h.status().State }
func (h *host) machineName() string      { return h.status().MachineName }
func (h *host) ready() string            { return describe(h.status().Conditions, clusterv1.ReadyCondition) }
func (h *host) claimable() string        { return describe(h.status().Conditions, infrav1.ClaimableCondition) }
func (h *host) node() *corev1.Node       { return get[corev1.Node](h.site, "", h.Name()) }
func (h *host) shutdowns() int           { return h.Stats().Shutdowns }
func (h *host) boots() int               { return h.Stats().Boots }

func (h *host) nodeReady() bool {
	node := h.node()
	return node != nil && util.IsNodeReady(node)
}

// marks returns what the Node has of the provider's or of a scale-down's.
func (h *host) marks() []string {
	node := h.node()
	if node == nil {
		return nil
	}
	var marks []string
	for _, taint := range node.Spec.Taints {
		if taint.Key == infrav1.UnclaimedTaint || taint.Key == "ToBeDeletedByClusterAutoscaler" || strings.HasSuffix(taint.Key, "/powerhost") {
			marks = append(marks, taint.Key)
		}
	}
	for _, key := range []string{infrav1.KeepLabel, infrav1.CordonAnnotation, "node.kubernetes.io/exclude-disruption"} {
		if metav1.HasLabel(node.ObjectMeta, key) || metav1.HasAnnotation(node.ObjectMeta, key) {
			marks = append(marks, key)
		}
	}
	for _, condition := range node.Status.Conditions {
		if condition.Type == "Suspended" {
			marks = append(marks, "Suspended")
		}
	}
	if node.Spec.Unschedulable {
		marks = append(marks, "cordon")
	}
	return marks
}

// beOpenForPods matches the marks of a Node whose last Machine has only just
// gone, and which is therefore still protected from deletion.
var beOpenForPods = Or(BeEmpty(), Equal([]string{infrav1.KeepLabel}))

// waitAsleep waits until the hardware is off and the provider knows it.
func (h *host) waitAsleep() {
	h.site.t.Helper()
	h.site.Eventually(h.State).Should(Equal(sim.Off))
	h.site.Eventually(h.state).Should(Equal(infrav1.StateAsleep))
}

// staysUp checks that the host is not shut down for a while.
func (h *host) staysUp() {
	h.site.t.Helper()
	before := h.shutdowns()
	h.site.Consistently(h.shutdowns).Should(Equal(before))
	h.site.Expect(h.State()).To(Equal(sim.Up))
}

// runPod puts a pod on the host that may be evicted, and waits until it runs.
func (h *host) runPod(name string, podLabels map[string]string) *corev1.Pod {
	s := h.site
	s.t.Helper()
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.apps(), Name: name, Labels: podLabels, Annotations: map[string]string{placement.SafeToEvict: "true"}},
		Spec:       corev1.PodSpec{NodeName: h.Name(), Containers: []corev1.Container{{Name: "app", Image: "app"}}},
	}
	// The namespace's ServiceAccount may not be there yet.
	s.Eventually(func() error { return admin.Create(s.ctx, pod) }).Should(Succeed())
	s.Eventually(func() bool { return s.podRuns(pod) }).Should(BeTrue())
	return pod
}

// podRuns reports whether this very pod runs, and has never been restarted.
func (s *site) podRuns(pod *corev1.Pod) bool {
	now := get[corev1.Pod](s, pod.Namespace, pod.Name)
	return now != nil && now.UID == pod.UID && now.DeletionTimestamp.IsZero() && now.Status.Phase == corev1.PodRunning &&
		!slices.ContainsFunc(now.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.RestartCount > 0 })
}

// runGuardedPod puts a pod on the host, with a budget that allows no disruption.
func (h *host) runGuardedPod() (*corev1.Pod, *policyv1.PodDisruptionBudget) {
	const name = "database"
	s := h.site
	s.t.Helper()
	selector := map[string]string{"app": name}
	pod := h.runPod(name, selector)
	budget := &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.apps(), Name: name + "-budget"},
		Spec:       policyv1.PodDisruptionBudgetSpec{MinAvailable: ptr.To(intstr.FromInt32(1)), Selector: &metav1.LabelSelector{MatchLabels: selector}},
	}
	s.create(budget)
	return pod, budget
}

func (s *site) allHosts() []*host {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.hosts)
}

// powered returns the hosts whose hardware is not off.
func (s *site) powered() []string {
	var names []string
	for _, h := range s.allHosts() {
		if h.State() != sim.Off {
			names = append(names, h.Name())
		}
	}
	return names
}

var gpuTaint = corev1.Taint{Key: "example.com/gpu", Value: "yes", Effect: corev1.TaintEffectPreferNoSchedule}

// decorate puts on a Node what a person would.
func decorate(node *corev1.Node) {
	metav1.SetMetaDataLabel(&node.ObjectMeta, "example.com/shelf", "top")
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, "example.com/owner", "lab")
	node.Spec.Taints = append(node.Spec.Taints, gpuTaint)
}

func decorated(node *corev1.Node) bool {
	return node != nil && node.Labels["example.com/shelf"] == "top" && node.Annotations["example.com/owner"] == "lab" &&
		slices.Contains(node.Spec.Taints, gpuTaint)
}
