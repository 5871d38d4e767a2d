package estimate

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/placement"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/replay"
)

func nodes(names ...string) *cluster {
	c := &cluster{Cluster: &placement.Cluster{}}
	for _, name := range names {
		c.Nodes = append(c.Nodes, (&replay.Host{Name: name, Amounts: traceHost}).Node())
	}
	return c
}

// run adds a pod of a ReplicaSet, with the label app.
func (c *cluster) run(node string, cores int64) *corev1.Pod {
	requests := replay.Amounts{Size: placement.Size{CPU: 1000 * cores, Memory: 1 << 20}}.Resources()
	c.Pods = append(c.Pods, corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "apps", Name: node + "-pod", Labels: map[string]string{"app": node},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: node, Controller: new(true)}},
		},
		Spec:   corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: requests}}}},
		Status: corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}},
	})
	return &c.Pods[len(c.Pods)-1]
}

func TestEachHostSleepsOrSaysWhatKeepsItOnAndHowToFreeIt(t *testing.T) {
	c := nodes("control", "empty", "light", "bare", "pinned", "guarded", "storage")
	c.Nodes[0].Labels["node-role.kubernetes.io/control-plane"] = ""
	c.run("light", 1)
	c.run("bare", 1).OwnerReferences = nil
	c.run("pinned", 1).Spec.NodeSelector = map[string]string{corev1.LabelHostname: "pinned"}
	c.Budgets = []policyv1.PodDisruptionBudget{{
		ObjectMeta: metav1.ObjectMeta{Namespace: "apps", Name: "one"},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: c.run("guarded", 1).Labels}},
	}}
	c.storage = map[string][]string{"storage": {"the local volume of claim apps/data"}}

	o := &options{idleWatts: new(50.), price: new(0.2)}
	hosts, _ := o.plan(c)
	e := o.conclude(hosts)
	g, text := NewWithT(t), e.text(plugin.Page{})
	for _, line := range []string{
		`empty +50 W +sleep`, `light +50 W +sleep`, `control: It .*control.plane`, `bare: .*apps/bare-pod.*safe-to-evict`,
		`pinned: .*apps/pinned-pod.*Loosen`, `guarded: .*apps/one.*Run more replicas`, `storage: .*apps/data.*--include-storage`,
		`2 of 6 workers could sleep`, `saves 100 W on average, or 876 kWh and 175 in money a year`,
	} {
		g.Expect(text).To(MatchRegexp(line))
	}
	g.Expect(e.WorthIt).To(BeTrue())
}

func TestFullAndLoneHostsAreNotWorthIt(t *testing.T) {
	g, o, full := NewWithT(t), &options{}, nodes("a", "b")
	full.run("a", 10)
	full.run("b", 10)
	for _, c := range []*cluster{full, nodes("a")} {
		hosts, _ := o.plan(c)
		g.Expect(hosts).To(HaveEach(And(HaveField("Why", Not(BeEmpty())), HaveField("IdleWatts.Guessed", true))))
		g.Expect(o.conclude(hosts).Verdict).To(HavePrefix("Not worth it"))
	}
}
