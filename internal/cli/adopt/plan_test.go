package adopt

import (
	"fmt"
	"net"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/healthcheck"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/hostcmd"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

func resources(cpu, memory string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)}
}

type nodeEdit = func(*corev1.Node)

func worker(name string, edits ...nodeEdit) corev1.Node {
	n := corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels.Set{corev1.LabelHostname: name}}, Status: corev1.NodeStatus{
		Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		Addresses:  []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "2001:db8::1"}, {Type: corev1.NodeInternalIP, Address: "192.0.2.11"}},
		NodeInfo:   corev1.NodeSystemInfo{OperatingSystem: "linux", Architecture: "amd64", KubeletVersion: "v1.34.3"},
	}}
	sized("4", "7810Mi")(&n)
	for _, edit := range edits {
		edit(&n)
	}
	return n
}

func sized(cpu, memory string) nodeEdit {
	return func(n *corev1.Node) {
		n.Status.Capacity, n.Status.Allocatable = resources(cpu, memory), resources(cpu, memory)
	}
}
func labelled(key, value string) nodeEdit { return func(n *corev1.Node) { n.Labels[key] = value } }
func annotated(key, value string) nodeEdit {
	return func(n *corev1.Node) { metav1.SetMetaDataAnnotation(&n.ObjectMeta, key, value) }
}
func ready(status corev1.ConditionStatus) nodeEdit {
	return func(n *corev1.Node) { n.Status.Conditions[0].Status = status }
}

func planOf(nodes ...corev1.Node) *plan {
	return &plan{
		site:    &site{namespace: "power", cluster: "home", nodes: nodes, all: &survey.Survey{}, manager: manager{namespace: defaultProviderNamespace}},
		options: options{selector: labels.Everything()},
	}
}

// carryOut plays an inspection that finds an armed card on each Node, and returns the pool of each new host.
func (p *plan) carryOut(g Gomega) map[string]string {
	candidates, err := p.choose()
	g.Expect(err).NotTo(HaveOccurred())
	for i, c := range candidates {
		if c.mac == nil {
			c.judge(hostcmd.Card{Name: "eth0", MAC: fmt.Sprintf("02:00:00:00:00:%02x", i), WakeOn: hostcmd.Armed}, nil, false)
		}
	}
	p.enrol(candidates)
	pools := map[string]string{}
	for _, c := range p.added {
		pools[c.node.Name] = c.poolName
	}
	return pools
}

// withHost adds a host that the provider remembers, and its pool unless that has no name.
func (p *plan) withHost(name, value, poolName string) *plan {
	host := survey.Host{Host: fleet.Host{PowerHost: &infrav1.PowerHost{ObjectMeta: p.meta(name)}, Record: &infrav1.PowerHostRecord{}}}
	host.Labels, host.Spec.ClusterName = labels.Set{poolLabel: value}, "home"
	host.Spec.Power.WakeOnLAN = &infrav1.WakeOnLAN{MACAddress: "02-00-00-00-00-FF"}
	host.Record.Spec.Node = &infrav1.RememberedNode{Allocatable: resources("4", "7800Mi"), NodeInfo: infrav1.NodeInfo{Architecture: "amd64"}}
	if poolName != "" {
		objects := p.newPool(poolName, value)
		host.Pool = &survey.Pool{Object: objects[1], Kind: infrav1.MachineDeploymentKind, ClusterName: "home"}
		host.Pool.Template, _ = objects[0].(*infrav1.PowerMachineTemplate)
		host.Pool.PowerPool, _ = objects[3].(*infrav1.PowerPool)
		p.pools = append(p.pools, host.Pool)
	}
	p.hosts = append(p.hosts, host)
	p.all.Hosts, p.all.Pools = p.hosts, p.pools
	return p
}

func TestNodesThatMustNotSleepAreLeftOutWithTheReason(t *testing.T) {
	const mac = "02:00:00:00:00:aa"
	for name, tc := range map[string]struct {
		node corev1.Node
		why  string
	}{
		"control plane":       {worker("a", labelled("node-role.kubernetes.io/control-plane", "")), "control plane"},
		"etcd":                {worker("a", labelled("node-role.kubernetes.io/etcd", "true")), "control plane"},
		"MicroK8s":            {worker("a", labelled("node.kubernetes.io/microk8s-controlplane", "microk8s-controlplane")), "control plane"},
		"old MicroK8s":        {worker("a", labelled("microk8s.io/cluster", "true")), "control plane"},
		"k0s":                 {worker("a", labelled("node.k0sproject.io/role", "control-plane")), "control plane"},
		"RKE 1":               {worker("a", labelled("node-role.kubernetes.io/controlplane", "true")), "control plane"},
		"another provider's":  {worker("a", annotated(clusterv1.MachineAnnotation, "md-0-x")), "Machine /md-0-x"},
		"another Cluster's":   {worker("taken"), "PowerHost lab/taken"},
		"virtual":             {worker("a", labelled("type", "virtual-kubelet")), "virtual"},
		"Windows":             {worker("a", func(n *corev1.Node) { n.Status.NodeInfo.OperatingSystem = "windows" }), "windows"},
		"not Ready":           {worker("a", ready(corev1.ConditionFalse)), "not Ready"},
		"silent, with a MAC":  {worker("a", ready(corev1.ConditionUnknown), annotated(cbaMAC, mac)), "not Ready"},
		"off, without a MAC":  {worker("a", ready(corev1.ConditionUnknown), annotated(cbaPoweredOff, "true")), "not Ready"},
		"storage":             {worker("disk"), "a replica and 1 more.*--include-storage"},
		"no address":          {worker("a", func(n *corev1.Node) { n.Status.Addresses = nil }), "no IP address"},
		"the MAC of a host":   {worker("a", annotated(cbaMAC, "02:00:00:00:00:ff")), "PowerHost old has the same MAC"},
		"the MAC of its twin": {worker("a", annotated(cbaMAC, "02:00:00:00:00:bb")), "Node b has the same MAC"},
	} {
		t.Run(name, func(t *testing.T) {
			g, p := NewWithT(t), planOf(tc.node, worker("b", annotated(cbaMAC, "02:00:00:00:00:bb"))).withHost("old", "workers", "home-workers")
			p.storage = map[string][]string{"disk": {"a replica", "a volume"}}
			p.elsewhere = map[string]types.NamespacedName{"taken": {Namespace: "lab", Name: "taken"}}
			g.Expect(p.carryOut(g)).NotTo(HaveKey(tc.node.Name))
			g.Expect(p.documents()[0].Comment).To(MatchRegexp("Left out %s: .*%s", tc.node.Name, tc.why))
			g.Expect(p.sufficient()).To(Succeed())
			p.names = []string{tc.node.Name}
			g.Expect(p.sufficient()).To(MatchError(ContainSubstring("cannot be adopted")))
		})
	}
}

func TestCordonedStoringAndSwitchedOffNodesBecomeHosts(t *testing.T) {
	g := NewWithT(t)
	p := planOf(
		worker("cordoned", func(n *corev1.Node) { n.Spec.Unschedulable = true }, annotated(cbaMAC, "unknown")),
		worker("disk"),
		worker("off", ready(corev1.ConditionUnknown), labelled(cbaManaged, "true"), annotated(cbaPoweredOff, "2030-01-31T18:00:00Z"),
			annotated(cbaMAC, "02:00:00:00:00:aa"), annotated(cbaMACOverride, "02-00-00-00-00-BB")),
	)
	p.storage, p.includeStorage = map[string][]string{"disk": {"a volume"}}, true
	g.Expect(p.carryOut(g)).To(HaveLen(3))
	g.Expect(p.added[0].remarks).To(ContainElements(ContainSubstring("on eth0"), ContainSubstring("not a MAC address"), ContainSubstring("cordoned")))
	g.Expect(p.hostObject(p.added[0]).Spec).To(And(HaveField("NodePolicy", BeEmpty()), HaveField("Address", "192.0.2.11")))
	g.Expect(p.hostObject(p.added[1]).Spec.NodePolicy).To(Equal(infrav1.NodePolicyKeep))
	g.Expect(p.added[2].mac).To(Equal(net.HardwareAddr{2, 0, 0, 0, 0, 0xbb}))
	g.Expect(p.notes).To(ConsistOf(ContainSubstring("stop cluster-bare-autoscaler")))
}

func TestCardThatCannotWakeItsHostNeedsAFlag(t *testing.T) {
	g, card, c := NewWithT(t), hostcmd.Card{Name: "eth0", MAC: "02:00:00:00:00:01", WakeOn: hostcmd.Unable}, &candidate{}
	c.judge(card, nil, false)
	g.Expect(c.failure).To(ContainSubstring("--include-unwakeable"))
	c = &candidate{}
	c.judge(card, nil, true)
	g.Expect(c.failure).To(BeEmpty())
	g.Expect(c.remarks).To(ConsistOf(ContainSubstring("Warning")))
}

func TestShapesAreNamedAsTheHardwareWasSold(t *testing.T) {
	g := NewWithT(t)
	for memory, want := range map[string]int{
		"0": 1, "906Mi": 1, "3792Mi": 4, "7810Mi": 8, "8Gi": 8, "8200Mi": 8, "13900Mi": 16, "15890Mi": 16, "23Gi": 24, "64230Mi": 64, "187Gi": 192, "503Gi": 512,
	} {
		g.Expect(shape{"amd64", resources("4", memory), nil}.String()).To(Equal(fmt.Sprintf("4cpu-%dgb", want)), memory)
	}
	gpu := resources("16", "62Gi")
	gpu["nvidia.com/gpu"], gpu["amd.com/gpu"], gpu["devices.kubevirt.io/kvm"] = resource.MustParse("2"), resource.MustParse("0"), resource.MustParse("1k")
	g.Expect(shape{"arm64", gpu, devicesOf(gpu, nil)}.String()).To(Equal("16cpu-64gb-arm64-nvidia-x2"))
}

func TestLikeHostsShareAPoolEvenWhereRoundingWouldPartThem(t *testing.T) {
	g := NewWithT(t)
	g.Expect(planOf(worker("a", sized("4", "8350Mi")), worker("b", sized("4", "8370Mi")), worker("c", sized("8", "8350Mi"))).carryOut(g)).
		To(Equal(map[string]string{"a": "home-4cpu-8gb", "b": "home-4cpu-8gb", "c": "home-8cpu-8gb"}))
}

func TestAnyLabelValueGivesAPoolOfItsOwnWithAValidName(t *testing.T) {
	const key = "example.com/role"
	g := NewWithT(t)
	p := planOf(worker("a", labelled(key, "Rack_1")), worker("b", labelled(key, "rack.1")), worker("c", labelled(key, strings.Repeat("x", 63))),
		worker("d", labelled(key, "")), worker("e"), worker("f", labelled(key, "Rack_1")))
	p.poolBy = key
	pools := p.carryOut(g)
	g.Expect(pools).To(And(HaveKeyWithValue("a", "home-rack-1"), HaveKeyWithValue("f", "home-rack-1"), HaveKeyWithValue("b", HavePrefix("home-rack-1-")),
		HaveKeyWithValue("d", "home-role"), HaveKeyWithValue("e", "home-4cpu-8gb")))
	g.Expect(p.newPools).To(HaveLen(5))
	for name := range p.newPools {
		g.Expect(validation.IsDNS1123Label(name)).To(BeEmpty())
	}
}

func TestNewNodeJoinsThePoolOfASleepingHostOfItsKind(t *testing.T) {
	g := NewWithT(t)
	p := planOf(worker("new"), worker("big", sized("32", "125Gi"))).withHost("asleep", "workers", "mine")
	p.scaling = "Autoscaler"
	p.pools[0].PowerPool.Spec.Scaling = infrav1.ScalingManual
	g.Expect(p.carryOut(g)).To(Equal(map[string]string{"new": "mine", "big": "home-32cpu-128gb"}))
	g.Expect(p.documents()).To(ContainElements(
		HaveField("Object", BeIdenticalTo(p.hosts[0].PowerHost)), HaveField("Object", BeIdenticalTo(p.pools[0].PowerPool)),
		HaveField("Object", Equal(p.powerPool(infrav1.MachineDeploymentKind, "home-32cpu-128gb")))))
	g.Expect(p.notes).To(ContainElements(ContainSubstring("annotate powerpool mine"), ContainSubstring("patch powerpool mine")))
}

func TestScalingPolicyNeedsNothingElse(t *testing.T) {
	g, p := NewWithT(t), planOf(worker("small"), worker("big", sized("32", "125Gi")))
	p.scaling = "Policy"
	pools := p.carryOut(g)
	g.Expect(pools).To(HaveLen(2))
	for _, pool := range pools {
		g.Expect(p.documents()).To(ContainElement(HaveField("Object", Equal(&infrav1.PowerPool{ObjectMeta: p.meta(pool), Spec: infrav1.PowerPoolSpec{
			TargetRef: infrav1.TargetReference{Kind: infrav1.MachineDeploymentKind, Name: pool}, Scaling: infrav1.ScalingPolicy,
		}}))))
	}
	g.Expect(p.notes).To(BeEmpty())
}

func TestOnlyScalingPolicyIsToldOfMissingMetrics(t *testing.T) {
	g := NewWithT(t)
	without, with := meta.NewDefaultRESTMapper(nil), meta.NewDefaultRESTMapper(nil)
	with.Add(schema.GroupVersionKind{Group: "metrics.k8s.io", Version: "v1beta1", Kind: "PodMetrics"}, meta.RESTScopeNamespace)
	notes := func(scaling string, mapper meta.RESTMapper) []string {
		p := planOf()
		p.scaling = scaling
		p.reviewMetrics(mapper)
		return p.notes
	}
	g.Expect(notes("Policy", without)).To(ConsistOf(ContainSubstring("Install metrics-server")))
	g.Expect(notes("Policy", with)).To(BeEmpty())
	g.Expect(notes("Autoscaler", without)).To(BeEmpty())
}

func TestHealthCheckThatExistsWithoutALimitComesWithItsRemedy(t *testing.T) {
	g, p := NewWithT(t), planOf().withHost("asleep", "workers", "mine")
	check, _ := p.newPool("mine", "workers")[2].(*clusterv1.MachineHealthCheck)
	p.checks = []clusterv1.MachineHealthCheck{*check}
	p.carryOut(g)
	g.Expect(p.notes).To(BeEmpty())
	p.checks[0].Spec.Remediation = clusterv1.MachineHealthCheckRemediation{}
	p.carryOut(g)
	g.Expect(p.notes).To(ConsistOf(HaveSuffix("kubectl -n power patch machinehealthcheck mine --type merge -p '%s'", healthcheck.LimitPatch)))
}

func TestMissingPoolIsCreatedOnlyIfThatWakesNothing(t *testing.T) {
	g := NewWithT(t)
	p := planOf(worker("awake")).withHost("awake", "one", "").withHost("asleep", "two", "")
	g.Expect(p.carryOut(g)).To(BeEmpty())
	g.Expect(p.newPools).To(Equal(map[string]string{"home-one": "one"}))
	g.Expect(p.notes).To(ConsistOf(ContainSubstring("Host asleep is in no pool")))
}

func TestNamesAndSelectorsLimitTheNodes(t *testing.T) {
	g := NewWithT(t)
	p := planOf(worker("a", labelled("tier", "batch")), worker("b"))
	p.selector = labels.SelectorFromSet(labels.Set{"tier": "batch"})
	g.Expect(p.carryOut(g)).To(And(HaveLen(1), HaveKey("a")))
	p = planOf(worker("a"), worker("b")).withHost("asleep", "workers", "mine")
	p.names = []string{"b", "asleep"}
	g.Expect(p.carryOut(g)).To(And(HaveLen(1), HaveKey("b")))
	p.names = []string{"typo"}
	g.Expect(p.choose()).Error().To(MatchError(ContainSubstring(`no Node "typo"`)))
}

func TestAnAdoptedClusterIsFoundAgain(t *testing.T) {
	g := NewWithT(t)
	lab, garage := types.NamespacedName{Namespace: "infra", Name: "lab"}, types.NamespacedName{Namespace: "other", Name: "garage"}
	g.Expect(chooseCluster(nil, "", "")).To(Equal(types.NamespacedName{Namespace: "power", Name: "home"}))
	g.Expect(chooseCluster([]types.NamespacedName{lab}, "", "")).To(Equal(lab))
	g.Expect(chooseCluster([]types.NamespacedName{lab, garage}, "other", "")).To(Equal(garage))
	g.Expect(chooseCluster([]types.NamespacedName{lab, garage}, "", "")).Error().To(MatchError(ContainSubstring("more than once")))
}

func TestPoolLabelThatNoNodeHasIsRefusedOnTheFirstRun(t *testing.T) {
	g, p := NewWithT(t), planOf(worker("a", labelled("rack", "1")))
	p.poolBy = "rakc"
	g.Expect(p.choose()).Error().To(MatchError(ContainSubstring("no Node has the label rakc")))
	// The Nodes that have it may all be asleep.
	g.Expect(p.withHost("asleep", "2", "home-2").choose()).To(HaveLen(1))
}
