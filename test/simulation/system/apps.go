package system

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

// apps makes the pods of ReplicaSets and DaemonSets.
type apps struct {
	store *kube.Store
	// daemons is keyed by Node.
	replicas, daemons *kube.Worker
}

func runApps(store *kube.Store) {
	a := &apps{store: store}
	a.replicas, a.daemons = kube.NewWorker(store.Loop, 0, a.syncReplicas), kube.NewWorker(store.Loop, 0, a.syncDaemons)
	store.Subscribe(a.hear)
	runStatefulSets(store)
}

func (a *apps) hear(change kube.Change) {
	switch object := change.Object().(type) {
	case *appsv1.ReplicaSet:
		a.replicas.Add(object.Namespace, object.Name)
	case *appsv1.DaemonSet:
		for _, node := range kube.List[corev1.Node](a.store, "") {
			a.daemons.Add("", node.Name)
		}
	case *corev1.Node:
		if len(kube.List[appsv1.DaemonSet](a.store, "")) > 0 {
			a.daemons.Add("", object.Name)
		}
	case *corev1.Pod:
		switch owner := metav1.GetControllerOfNoCopy(object); {
		case owner == nil || change.Old == nil || (change.New != nil && active(object)):
		case owner.Kind == "ReplicaSet":
			a.replicas.Add(object.Namespace, owner.Name)
		case owner.Kind == "DaemonSet":
			a.daemons.Add("", object.Spec.NodeName)
		}
	}
}

func active(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil && !kube.Finished(pod) }

func podOf(owner client.Object, kind string, template *corev1.PodTemplateSpec) *corev1.Pod {
	template = template.DeepCopy()
	return &corev1.Pod{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
		Namespace: owner.GetNamespace(), GenerateName: owner.GetName() + "-", Labels: template.Labels, Annotations: template.Annotations,
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, appsv1.SchemeGroupVersion.WithKind(kind))},
	}}
}

func (a *apps) syncReplicas(key client.ObjectKey) {
	set := kube.Get[appsv1.ReplicaSet](a.store, key.Namespace, key.Name)
	if set == nil {
		return
	}
	pods := slices.DeleteFunc(kube.List[corev1.Pod](a.store, set.Namespace), func(pod *corev1.Pod) bool { return !metav1.IsControlledBy(pod, set) || !active(pod) })
	wanted := int(ptr.Deref(set.Spec.Replicas, 1))
	for range wanted - len(pods) {
		_ = a.store.Create(author, podOf(set, "ReplicaSet", &set.Spec.Template))
	}
	// Pods without a Node go first.
	slices.SortStableFunc(pods, func(a, b *corev1.Pod) int { return cmp.Compare(b.Spec.NodeName, a.Spec.NodeName) })
	for _, pod := range pods[min(wanted, len(pods)):] {
		_ = a.store.Delete(author, pod)
	}
}

func (a *apps) syncDaemons(key client.ObjectKey) {
	node := kube.Get[corev1.Node](a.store, "", key.Name)
	if node == nil {
		return
	}
	for _, set := range kube.List[appsv1.DaemonSet](a.store, "") {
		if slices.ContainsFunc(a.store.PodsOn(node.Name), func(pod *corev1.Pod) bool { return metav1.IsControlledBy(pod, set) }) {
			continue
		}
		pod := podOf(set, "DaemonSet", &set.Spec.Template)
		for _, taint := range conditionTaints {
			if evicts(taint) || taint.Key == corev1.TaintNodeUnschedulable {
				pod.Spec.Tolerations = append(pod.Spec.Tolerations, corev1.Toleration{Key: taint.Key, Operator: corev1.TolerationOpExists, Effect: taint.Effect})
			}
		}
		if pod.Spec.NodeName = node.Name; fits(pod, node) {
			_ = a.store.Create(author, pod)
		}
	}
}

func runBudgets(store *kube.Store) {
	budgets := kube.NewWorker(store.Loop, 0, func(key client.ObjectKey) {
		if budget := kube.Get[policyv1.PodDisruptionBudget](store, key.Namespace, key.Name); budget != nil {
			kube.Edit(store, author, budget, func(budget *policyv1.PodDisruptionBudget) { budget.Status = store.BudgetStatus(budget) })
		}
	})
	store.Subscribe(func(change kube.Change) {
		if change.Kind.Kind == "Pod" || (change.Kind.Kind == "PodDisruptionBudget" && change.Author != author) {
			for _, budget := range kube.List[policyv1.PodDisruptionBudget](store, change.Object().GetNamespace()) {
				budgets.Add(budget.Namespace, budget.Name)
			}
		}
	})
}
