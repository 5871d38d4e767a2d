package simulation

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

var peopleFaults = []*fault{
	button("a button starts a host", (*member).start),
	button("a button shuts a host down", (*member).ShutDownByHand),
	button("a button resets a host", (*member).Reboot),
	{name: "a button starts another system", cause: func(s *strike) bool {
		s.target.PullPlug()
		s.ail(s.target, func(a *ailing) { a.NoKubelet = true })
		s.target.start()
		return true
	}},
	{name: "a host is AlwaysOff", at: anyMoment, cause: override(infrav1.ModeAlwaysOff)},
	{name: "a duplicate is enrolled", at: anyMoment, cause: func(s *strike) bool {
		if host := s.target.host(); host == nil || host.DeletionTimestamp != nil {
			return false
		}
		twin := s.target.Object.DeepCopy()
		twin.Name, twin.Spec.NodeName, twin.Spec.Mode = s.uniqueName("twin"), s.target.Name(), infrav1.ModeAlwaysOff
		return s.create(twin) && s.hold("twin of "+s.target.Name(), func() {}, func() {})
	}},
	{name: "a Secret is edited", weight: 2, lasts: time.Minute, cause: func(s *strike) bool { return s.spoilSecret(s.setPassword("wrong")) }},
	{name: "a Secret is deleted", weight: 2, lasts: time.Minute, cause: func(s *strike) bool {
		return s.spoilSecret(func(name string) { _ = s.Store.Delete(kube.Person, &corev1.Secret{ObjectMeta: s.Meta(name)}) })
	}},
	{name: "a reset is asked for", weight: 8, fits: joins, cause: func(s *strike) bool {
		return annotate(s, s.target.host(), infrav1.ResetAnnotation, s.uniqueName("reset"))
	}},
	{name: "the bootstrap data changes", weight: 8, fits: joins, cause: func(s *strike) bool {
		s.SetBootstrap(joinToken, s.uniqueName("join"))
		return true
	}},
	{name: "a pod has a disruption budget", at: []moment{serving}, cause: (*strike).guardPod},
	{name: "a PowerMachine is deleted under a pod with a budget", weight: 8, at: []moment{serving}, cause: func(s *strike) bool {
		return s.guardPod() && s.deletePowerMachine()
	}},
	{name: "a PowerMachine is deleted under a hook", at: []moment{serving}, cause: func(s *strike) bool {
		prefix := pick(s.Rand, clusterv1.PreDrainDeleteHookAnnotationPrefix, clusterv1.PreTerminateDeleteHookAnnotationPrefix)
		return annotate(s, s.target.machine(), prefix+"/backup", "") && s.deletePowerMachine()
	}},
	{name: "a drain is waived", at: []moment{serving}, cause: func(s *strike) bool {
		return s.guardPod() && edit(s.driver, s.target.machine(), func(machine *clusterv1.Machine) {
			metav1.SetMetaDataAnnotation(&machine.ObjectMeta, clusterv1.ExcludeNodeDrainingAnnotation, "true")
		})
	}},
	{name: "a Job runs", weight: 12, at: []moment{serving}, cause: func(s *strike) bool {
		pod := s.placePod(s.OfJob)
		if pod != nil {
			s.later(s.between(10*time.Second, 2*time.Minute), func() { s.Finish(pod) })
		}
		return pod != nil
	}},
	{name: "a pool loses a replica under a bare pod", weight: 12, at: []moment{serving}, cause: func(s *strike) bool {
		p := s.target.pool
		if p.replicas < 2 || p.scaling == infrav1.ScalingAllHosts || p.scaling == infrav1.ScalingPolicy || s.placePod(func(*corev1.Pod) {}) == nil {
			return false
		}
		s.scale(p, p.replicas-1)
		return true
	}},
	{name: "a MachineDeployment is replaced", fits: func(m *member) bool { return m.pool.scaling != "" }, at: []moment{serving}, cause: func(s *strike) bool {
		s.ReplacePool(s.target.pool.name)
		return true
	}},
	{name: "a pod is bound to a host", weight: 8, at: []moment{awake, serving, inState(infrav1.StateDraining)}, cause: func(s *strike) bool {
		return s.placePod(pick(s.Rand,
			func(*corev1.Pod) {}, Evictable,
			func(pod *corev1.Pod) { pod.Annotations = map[string]string{"karpenter.sh/do-not-disrupt": "true"} },
			func(pod *corev1.Pod) { pod.Labels[clusterv1.PodDrainLabel] = "skip" },
			func(pod *corev1.Pod) { pod.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: "static"} },
		)) != nil
	}},
}

func button(name string, press func(*member)) *fault {
	return &fault{name: name, cause: func(s *strike) bool {
		press(s.target)
		return true
	}}
}

func override(mode infrav1.HostMode) func(*strike) bool {
	return func(s *strike) bool { return annotate(s, s.target.host(), infrav1.OverrideAnnotation, string(mode)) }
}

func (s *strike) setPassword(password string) func(string) {
	return func(name string) { s.SetSecret(name, map[string]string{"username": "root", "password": password}) }
}

func (s *strike) spoilSecret(spoil func(name string)) bool {
	name := pick(s.Rand, sshSecret, deviceSecret)
	return s.hold("Secret "+name, func() { spoil(name) }, func() { s.setPassword(Password)(name) })
}

// placePod puts a pod on a host that runs and is not on its way to sleep. It returns nil if it cannot.
func (s *strike) placePod(change func(*corev1.Pod)) *corev1.Pod {
	name := s.uniqueName("pod")
	template := podTemplate(name)
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: Apps, Name: name, Labels: template.Labels}, Spec: template.Spec}
	pod.Spec.NodeName = s.target.Name()
	if change(pod); !s.target.KubeletReports() || s.target.node() == nil || stopping(s.target) || !s.create(pod) {
		return nil
	}
	return pod
}

func (s *strike) guardPod() bool {
	pod := s.placePod(Evictable)
	if pod == nil {
		return false
	}
	budget := s.AddBudget(pod.Name, 1)
	return s.atEnd(func() { _ = s.Store.Delete(kube.Person, budget) })
}

// deletePowerMachine leaves the drain to the provider.
func (s *strike) deletePowerMachine() bool {
	claim := s.target.record().Claim
	return claim != nil && s.Store.Delete(kube.Person, &infrav1.PowerMachine{ObjectMeta: s.Meta(claim.PowerMachineName)}) == nil
}
