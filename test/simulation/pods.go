package simulation

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

func podTemplate(app string) corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": app}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app"}}},
	}
}

// RunPod puts a pod on the host that may be evicted, and waits until it runs.
func (h *Host) RunPod(name string, podLabels map[string]string) *corev1.Pod {
	h.site.T.Helper()
	return h.RunBarePod(name, Evictable, func(pod *corev1.Pod) { pod.Labels = podLabels })
}

// RunBarePod is RunPod for one whose eviction would lose it.
func (h *Host) RunBarePod(name string, edits ...func(*corev1.Pod)) *corev1.Pod {
	s := h.site
	s.T.Helper()
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: Apps, Name: name}, Spec: podTemplate(name).Spec}
	pod.Spec.NodeName = h.Name()
	for _, edit := range edits {
		edit(pod)
	}
	s.Create(pod)
	s.WaitFor("pod "+name+" to run", func() bool { return s.PodRuns(pod) })
	return pod
}

// Evictable has a pod say that it may be lost.
func Evictable(pod *corev1.Pod) {
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, "cluster-autoscaler.kubernetes.io/safe-to-evict", "true")
}

// OfJob creates a Job of a pod's name, and makes it the pod's controller.
func (s *Site) OfJob(pod *corev1.Pod) {
	s.T.Helper()
	job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}}
	s.Create(job)
	pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(job, batchv1.SchemeGroupVersion.WithKind("Job"))}
}

// Finish has a pod succeed, if it is still there.
func (s *Site) Finish(pod *corev1.Pod) {
	if stored := kube.Get[corev1.Pod](s.Store, pod.Namespace, pod.Name); stored != nil {
		kube.Edit(s.Store, kube.Kubelet, stored, func(pod *corev1.Pod) { pod.Status.Phase = corev1.PodSucceeded })
	}
}

// RunGuardedPod puts a pod on the host, with a budget that allows no disruption.
func (h *Host) RunGuardedPod() (*corev1.Pod, *policyv1.PodDisruptionBudget) {
	const name = "database"
	h.site.T.Helper()
	return h.RunPod(name, podTemplate(name).Labels), h.site.AddBudget(name, 1)
}

// PodRuns reports whether this very pod is said to run, and has never been restarted.
func (s *Site) PodRuns(pod *corev1.Pod) bool {
	now := kube.Get[corev1.Pod](s.Store, pod.Namespace, pod.Name)
	return now != nil && now.UID == pod.UID && now.DeletionTimestamp == nil && now.Status.Phase == corev1.PodRunning &&
		!slices.ContainsFunc(now.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.RestartCount > 0 })
}

// AddApp creates a ReplicaSet whose pods each request so much CPU, such as "500m".
func (s *Site) AddApp(name string, replicas int32, cpu string, edits ...func(*appsv1.ReplicaSet)) *appsv1.ReplicaSet {
	s.T.Helper()
	app := &appsv1.ReplicaSet{ObjectMeta: metav1.ObjectMeta{Namespace: Apps, Name: name}, Spec: appsv1.ReplicaSetSpec{Replicas: &replicas, Template: podTemplate(name)}}
	app.Spec.Template.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu)}
	for _, edit := range edits {
		edit(app)
	}
	s.Create(app)
	return app
}

// AddDaemonSet creates one whose pods tolerate everything, as those of a network plugin do.
func (s *Site) AddDaemonSet(name string) *appsv1.DaemonSet {
	s.T.Helper()
	set := &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: Apps, Name: name}, Spec: appsv1.DaemonSetSpec{Template: podTemplate(name)}}
	set.Spec.Template.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	s.Create(set)
	return set
}

// AddBudget creates a disruption budget for the pods of an app.
func (s *Site) AddBudget(app string, minAvailable int32) *policyv1.PodDisruptionBudget {
	s.T.Helper()
	budget := &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: Apps, Name: app + "-budget"},
		Spec:       policyv1.PodDisruptionBudgetSpec{MinAvailable: new(intstr.FromInt32(minAvailable)), Selector: &metav1.LabelSelector{MatchLabels: podTemplate(app).Labels}},
	}
	s.Create(budget)
	return budget
}
