package node

import (
	"context"
	"errors"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
)

func TestDrainEvictsInTheOrderOfItsRules(t *testing.T) {
	g := NewWithT(t)
	pod := func(name string) *corev1.Pod {
		return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "apps", Name: name, Labels: map[string]string{"app": name}}, Spec: corev1.PodSpec{NodeName: "a"}}
	}
	rule := func(app string, order int32, machines map[string]string) *clusterv1.MachineDrainRule {
		return &clusterv1.MachineDrainRule{ObjectMeta: metav1.ObjectMeta{Namespace: "power", Name: app}, Spec: clusterv1.MachineDrainRuleSpec{
			Drain:    clusterv1.MachineDrainRuleDrainConfig{Behavior: clusterv1.MachineDrainRuleDrainBehaviorDrain, Order: &order},
			Machines: []clusterv1.MachineDrainRuleMachineSelector{{Selector: &metav1.LabelSelector{MatchLabels: machines}}},
			Pods:     []clusterv1.MachineDrainRulePodSelector{{Selector: &metav1.LabelSelector{MatchLabels: pod(app).Labels}}},
		}}
	}
	done, skipped := pod("done"), pod("skipped")
	done.Status.Phase, skipped.Labels[clusterv1.PodDrainLabel] = corev1.PodSucceeded, "Skip"
	done.Labels[clusterv1.PodDrainLabel] = "wait-completed"
	scheme := runtime.NewScheme()
	g.Expect(errors.Join(corev1.AddToScheme(scheme), clusterv1.AddToScheme(scheme))).To(Succeed())
	c := fake.NewClientBuilder().WithScheme(scheme).
		WithIndex(&corev1.Pod{}, "spec.nodeName", func(client.Object) []string { return []string{"a"} }).
		WithObjects(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "apps"}}, pod("storage"), pod("web"), pod("x"), pod("y"), done, skipped,
			rule("storage", 10, nil), rule("web", 20, map[string]string{"pool": "other"})).Build()
	drainer := Drainer{Management: c, Workload: c, Cluster: &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: "power"}}}

	plan, err := drainer.Plan(t.Context(), "a")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(plan.Blocking()).To(Equal("pods apps/storage, apps/web, apps/x and 1 more"))
	g.Expect(plan.Evict(t.Context())).To(BeEmpty())
	plan, err = drainer.Plan(t.Context(), "a")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(plan.Blocking()).To(Equal("pod apps/storage"))
	g.Expect(plan.Evict(t.Context())).To(BeEmpty())
	plan, err = drainer.Plan(t.Context(), "a")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(plan.Blocking()).To(BeEmpty(), "a finished pod holds up those of a later order")
}

func TestPodWhoseDaemonSetCannotBeReadIsNotDrained(t *testing.T) {
	g := NewWithT(t)
	owner := metav1.OwnerReference{APIVersion: "apps/v1", Kind: "DaemonSet", Name: "network", Controller: new(true)}
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "apps", Name: "network-a", OwnerReferences: []metav1.OwnerReference{owner}}}
	scheme, cut := runtime.NewScheme(), errors.New("the link is cut")
	g.Expect(errors.Join(corev1.AddToScheme(scheme), clusterv1.AddToScheme(scheme))).To(Succeed())
	c := fake.NewClientBuilder().WithScheme(scheme).WithObjects(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "apps"}}, pod).
		WithIndex(&corev1.Pod{}, "spec.nodeName", func(client.Object) []string { return []string{"a"} }).
		WithInterceptorFuncs(interceptor.Funcs{Get: func(context.Context, client.WithWatch, client.ObjectKey, client.Object, ...client.GetOption) error {
			return cut
		}}).Build()

	g.Expect(Drainer{Management: c, Workload: c, Cluster: &clusterv1.Cluster{}}.Plan(t.Context(), "a")).Error().To(MatchError(cut))
}
