package placement_test

import (
	"context"
	"errors"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/placement"
)

// cases ask whether Node a can go, with the Node "leaving" on its way out. No words mean yes.
type cases map[string]struct {
	cluster *placement.Cluster
	words   string
}

func obstacleOfA(c *placement.Cluster) string {
	layout := c.Layout([]corev1.Node{{ObjectMeta: metav1.ObjectMeta{Name: "a"}}, {ObjectMeta: metav1.ObjectMeta{Name: "leaving"}}}, []string{"leaving"})
	room, _ := layout.Find("a")
	packing := layout.Packing(room)
	packing.Close(room)
	packing.Place(layout.Ahead)
	if stuck, _ := packing.Empty(room, false); stuck != nil && layout.Rooms[room].Obstacle == "" {
		return packing.NoRoom(stuck)
	}
	return layout.Rooms[room].Obstacle
}

func (c cases) run(t *testing.T) {
	for name, test := range c {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			obstacle := obstacleOfA(test.cluster)
			if test.words == "" {
				g.Expect(obstacle).To(BeEmpty())
			}
			g.Expect(obstacle).To(ContainSubstring(test.words))
			g.Expect(obstacleOfA(test.cluster)).To(Equal(obstacle), "Asking must change nothing.")
		})
	}
}

func TestPodsThatWouldLoseSomethingKeepTheirNode(t *testing.T) {
	scratch := mounts("scratch", corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
	logs := mounts("logs", corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{}})
	inMemory := mounts("shm", corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{Medium: corev1.StorageMediumMemory}})
	safe := func(value string) change { return annotated(autoscaler+"safe-to-evict", value) }
	safeVolumes := func(value string) change { return annotated(autoscaler+"safe-to-evict-local-volumes", value) }
	disabled := func(c *placement.Cluster) {
		metav1.SetMetaDataAnnotation(&c.Nodes[0].ObjectMeta, autoscaler+"scale-down-disabled", "true")
	}
	huge := asks("cpu", "64")
	cases{
		"no pod":                 {cluster(), ""},
		"no such Node":           {&placement.Cluster{}, "Node a is not in the cluster"},
		"scale-down disabled":    {cluster(disabled), "scale-down-disabled=true"},
		"replicated":             {cluster(pod("p", "a")), ""},
		"custom controller":      {cluster(pod("p", "a", ownedBy("Workflow"))), ""},
		"bare":                   {cluster(pod("p", "a", bare)), "Pod shop/p has no controller"},
		"bare on another Node":   {cluster(pod("p", "b", bare)), ""},
		"bare and dispensable":   {cluster(pod("p", "a", bare, safe("true"), huge)), ""},
		"not safe":               {cluster(pod("p", "a", safe("false"))), `safe-to-evict="false"`},
		"not plainly safe":       {cluster(pod("p", "a", safe("False"))), `safe-to-evict="False"`},
		"emptyDir":               {cluster(pod("p", "a", scratch)), "in volume scratch"},
		"emptyDir in memory":     {cluster(pod("p", "a", inMemory)), ""},
		"metrics-server":         {cluster(pod("p", "a", scratch, func(p *corev1.Pod) { p.Labels = map[string]string{"k8s-app": "metrics-server"} })), ""},
		"one volume is waived":   {cluster(pod("p", "a", scratch, logs, safeVolumes("scratch"))), "in volume logs"},
		"all volumes are waived": {cluster(pod("p", "a", scratch, logs, safeVolumes("logs, scratch"))), ""},
		"safe with volumes":      {cluster(pod("p", "a", scratch, logs, safe("true"))), ""},
		"DaemonSet":              {cluster(pod("p", "a", ownedBy("DaemonSet"), logs, huge, safe("false"))), ""},
		"like a DaemonSet":       {cluster(pod("p", "a", annotated(autoscaler+"daemonset-pod", "true"), logs)), ""},
		"mirror":                 {cluster(pod("p", "a", bare, annotated(corev1.MirrorPodAnnotationKey, "x"))), ""},
		"finished":               {cluster(pod("p", "a", bare, phase(corev1.PodSucceeded)), pod("q", "a", bare, phase(corev1.PodFailed))), ""},
		"terminating":            {cluster(pod("p", "a", bare, terminating)), ""},
		"the first by name":      {cluster(pod("q", "a", bare), pod("p", "a", bare)), "shop/p"},
	}.run(t)
}

func TestBudgetsMustAllowAllLeavingPodsTogether(t *testing.T) {
	type pdb = policyv1.PodDisruptionBudget
	always := func(b *pdb) { b.Spec.UnhealthyPodEvictionPolicy = new(policyv1.AlwaysAllow) }
	cases{
		"one of one":            {cluster(pod("p", "a"), pod("q", "b"), budget("web", 1)), ""},
		"one of none":           {cluster(pod("p", "a"), budget("web", 0)), "Pod shop/p is held by PodDisruptionBudget shop/web"},
		"two of one":            {cluster(pod("p", "a"), pod("q", "a"), budget("web", 1)), "2 of its pods would go, and it allows 1"},
		"one on another leaver": {cluster(pod("p", "a"), pod("q", "leaving"), budget("web", 1)), "2 of its pods would go"},
		"only another leaver's": {cluster(pod("q", "leaving"), budget("web", 0)), ""},
		"safe to evict":         {cluster(pod("p", "a", annotated(autoscaler+"safe-to-evict", "true")), budget("web", 0)), "is held by"},
		"another namespace":     {cluster(pod("p", "a"), budget("web", 0, func(b *pdb) { b.Namespace = "other" })), ""},
		"no selector":           {cluster(pod("p", "a"), budget("web", 0, func(b *pdb) { b.Spec.Selector = nil })), ""},
		"empty selector":        {cluster(pod("p", "a"), budget("web", 0, func(b *pdb) { b.Spec.Selector = &metav1.LabelSelector{} })), "is held by"},
		"status behind":         {cluster(pod("p", "a"), budget("web", 1, func(b *pdb) { b.Generation = 2 })), "has not followed"},
		"two budgets":           {cluster(pod("p", "a"), budget("web", 1), budget("all", 1)), "two PodDisruptionBudgets, shop/all and shop/web"},
		"not started":           {cluster(pod("p", "a", phase(corev1.PodPending)), budget("web", -1)), ""},
		"unready, rest healthy": {cluster(pod("p", "a", unready), budget("web", 0)), ""},
		"unready, rest short":   {cluster(pod("p", "a", unready), budget("web", -1)), "is held by"},
		"unready, always":       {cluster(pod("p", "a", unready), budget("web", -1, always)), ""},
	}.run(t)
}

func TestEveryPodMustFitOnANodeThatStays(t *testing.T) {
	const nowhere = "no other Node is Ready and schedulable"
	cpu := func(amount string) change { return asks("cpu", amount) }
	gpu := asks("example.com/gpu", "1")
	hasGPU := nodeB(func(n *corev1.Node) { n.Status.Allocatable["example.com/gpu"] = resource.MustParse("1") })
	claim := mounts("data", corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}})
	selects := func(p *corev1.Pod) { p.Spec.NodeSelector = map[string]string{"disk": "ssd"} }
	gated := func(p *corev1.Pod) { p.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "wait"}} }
	byField := &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchFields: []corev1.NodeSelectorRequirement{{Key: "metadata.name", Operator: "In", Values: []string{"a"}}},
	}}}
	port := hostPort("", "")
	cases{
		"exactly":                   {cluster(pod("p", "a", cpu("1500m")), pod("q", "b", cpu("2500m"))), ""},
		"not quite":                 {cluster(pod("p", "a", cpu("1501m")), pod("q", "b", cpu("2500m"))), "Pod shop/p has nowhere to go: on Node b, its request for 1501m of cpu does not fit."},
		"each but not both":         {cluster(pod("p", "a", asks("memory", "5Gi")), pod("q", "a", asks("memory", "5Gi"))), "shop/q has nowhere"},
		"an init container":         {cluster(pod("p", "a", cpu("5"), asInit(nil))), "5 of cpu"},
		"no request, Node overfull": {cluster(pod("p", "a", cpu("0")), pod("q", "b", cpu("5"))), ""},
		"beside a DaemonSet":        {cluster(pod("p", "a", cpu("3")), pod("q", "b", cpu("3"), ownedBy("DaemonSet"))), "of cpu"},
		"beside a finished pod":     {cluster(pod("p", "a", cpu("3")), pod("q", "b", cpu("3"), phase(corev1.PodSucceeded))), ""},
		"a GPU":                     {cluster(pod("p", "a", gpu), hasGPU), ""},
		"no GPU":                    {cluster(pod("p", "a", gpu)), "1 of example.com/gpu"},
		"too many pods":             {cluster(pod("p", "a"), pod("q", "a"), pod("r", "b"), pod("s", "b")), "no more pods are allowed"},
		"a selector":                {cluster(pod("p", "a", selects), node("c"), node("d")), "on Node b and 2 more, its node selector or affinity does not match"},
		"an affinity":               {cluster(pod("p", "a", onlyOn("a"))), "selector or affinity"},
		"a taint":                   {cluster(pod("p", "a"), tainted("gpu", "NoSchedule")), "does not tolerate the taint gpu"},
		"an evicting taint":         {cluster(pod("p", "a"), tainted("gpu", "NoExecute")), "the taint gpu"},
		"a soft taint":              {cluster(pod("p", "a"), tainted("gpu", "PreferNoSchedule")), ""},
		"a tolerated taint":         {cluster(pod("p", "a", toleratesAll), tainted("gpu", "NoSchedule")), ""},
		"an unclaimed host":         {cluster(pod("p", "a", toleratesAll), tainted(infrav1.UnclaimedTaint, "NoSchedule")), nowhere},
		"a cordon":                  {cluster(pod("p", "a"), nodeB(func(n *corev1.Node) { n.Spec.Unschedulable = true })), nowhere},
		"not Ready":                 {cluster(pod("p", "a"), nodeB(func(n *corev1.Node) { n.Status.Conditions[0].Status = "Unknown" })), nowhere},
		"only on another leaver":    {cluster(node("leaving"), pod("p", "a", onlyOn("a", "leaving"))), "on Node b, its node selector"},
		"after another leaver's":    {cluster(pod("p", "a", cpu("3")), pod("q", "leaving", cpu("3"))), "shop/p has nowhere"},
		"after a pending pod":       {cluster(pod("p", "a", cpu("3")), pod("q", "", cpu("3"))), "shop/p has nowhere"},
		"after a hopeless pod":      {cluster(pod("p", "a", cpu("3")), pod("q", "", cpu("64"))), ""},
		"before a gated pod":        {cluster(pod("p", "a", cpu("3")), pod("q", "", cpu("3"), gated)), ""},
		"a host port":               {cluster(pod("p", "a", port), pod("q", "b", hostPort("192.0.2.1", "TCP"))), "host port 80 is taken"},
		"a sidecar's host port":     {cluster(pod("p", "a", port), pod("q", "b", port, asInit(new(corev1.ContainerRestartPolicyAlways)))), "host port 80"},
		"an init container's port":  {cluster(pod("p", "a", port), pod("q", "b", port, asInit(nil))), ""},
		"another protocol":          {cluster(pod("p", "a", port), pod("q", "b", hostPort("", "UDP"))), ""},
		"another address":           {cluster(pod("p", "a", hostPort("192.0.2.1", "")), pod("q", "b", hostPort("192.0.2.2", ""))), ""},
		"a shared volume":           {cluster(pod("p", "a", claim), volume(nil)), ""},
		"a volume in reach":         {cluster(pod("p", "a", claim), volume(among("a", "b"))), ""},
		"a local volume":            {cluster(pod("p", "a", claim), volume(among("a"))), "PersistentVolume disk is out of reach"},
		"a volume pinned by name":   {cluster(pod("p", "a", claim), volume(byField)), "out of reach"},
		"no volume":                 {cluster(pod("p", "a", claim)), "PersistentVolumeClaim data, which is bound to no volume"},
		"the choosy pod goes first": {cluster(node("c"), pod("p", "a", cpu("3")), pod("q", "a", cpu("2"), onlyOn("a", "b"))), ""},
		"large pods go first": {
			cluster(node("c"), pod("p", "a", cpu("1")), pod("q", "a", cpu("1")), pod("r", "a", cpu("3")), pod("s", "a", cpu("3"))), "",
		},
		"several causes": {
			cluster(node("c"), tainted("gpu", "NoSchedule"), pod("p", "a", cpu("5"))),
			"on Node b, it does not tolerate the taint gpu; on Node c, its request for 5 of cpu does not fit.",
		},
	}.run(t)
}

// withoutBudgets may list everything else.
type withoutBudgets struct{ client.Reader }

func (withoutBudgets) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	if _, budgets := list.(*policyv1.PodDisruptionBudgetList); budgets {
		return errors.New("forbidden")
	}
	return nil
}

func TestPartOfAClusterIsNeverTakenForTheWhole(t *testing.T) {
	NewWithT(t).Expect(placement.Gather(t.Context(), withoutBudgets{})).Error().To(MatchError("listing the cluster's PodDisruptionBudgets: forbidden"))
}
