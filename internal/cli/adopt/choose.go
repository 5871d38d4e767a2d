package adopt

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/talos"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/node"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

// What cluster-bare-autoscaler keeps on Nodes.
const (
	cbaMAC         = "cba.dev/mac-address"
	cbaMACOverride = "cba.dev/mac-address-override"
	cbaPoweredOff  = "cba.dev/was-powered-off"
	cbaManaged     = "cba.dev/is-managed"
)

// candidate is a Node on its way to being a host.
type candidate struct {
	node    *corev1.Node
	address netip.Addr
	// row is what the inventory says of it.
	row infrav1.PowerHost
	// mac is set by that or an annotation, or else by the inspection, as are hostKey and failure.
	mac     net.HardwareAddr
	hostKey string
	failure string
	// remarks are sentences for the user.
	remarks []string
	// pool is the value of the host's label, and poolName the name of the objects that select it.
	pool, poolName string
}

func (c *candidate) hasBMC() bool { return hasBMC(c.row.Spec.Power) }

func hasBMC(power infrav1.PowerMethods) bool { return power.Redfish != nil || power.IPMI != nil }

// wakes reports whether it is known how.
func (c *candidate) wakes() bool { return c.mac != nil || c.hasBMC() }

func (c *candidate) remarkf(format string, args ...any) {
	c.remarks = append(c.remarks, fmt.Sprintf(format, args...))
}

// choose returns the Nodes that were asked for, are no hosts yet and could be.
func (p *plan) choose() ([]*candidate, error) {
	p.leftOut = map[string]string{}
	for _, name := range p.names {
		if p.nodeNamed(name) == nil && p.hostOf(name) == nil {
			return nil, fmt.Errorf("there is no Node %q; see: kubectl get nodes", name)
		}
	}
	// A second run would not move the hosts out of the pools that a mistyped label gave them.
	if p.poolBy != "" && len(p.hosts) == 0 && !slices.ContainsFunc(p.nodes, func(n corev1.Node) bool { return metav1.HasLabel(n.ObjectMeta, p.poolBy) }) {
		return nil, fmt.Errorf("no Node has the label %s of --pool-by; see: kubectl get nodes --show-labels", p.poolBy)
	}
	var candidates []*candidate
	for i := range p.nodes {
		n := &p.nodes[i]
		if p.hostOf(n.Name) != nil || !p.asksFor(n) {
			continue
		}
		c := &candidate{node: n, address: addressOf(n)}
		if row := p.rows[n.Name]; row != nil {
			c.readRow(row)
		} else {
			c.readAnnotations()
		}
		if why := p.obstacle(c); why != "" {
			p.leftOut[n.Name] = why
		} else {
			candidates = append(candidates, c)
		}
	}
	return candidates, nil
}

func (p *plan) asksFor(n *corev1.Node) bool {
	return p.selector.Matches(labels.Set(n.Labels)) && (len(p.names) == 0 || slices.Contains(p.names, n.Name)) && (p.rows == nil || p.rows[n.Name] != nil)
}

// obstacle says why a Node must not become a host, or nothing.
func (p *plan) obstacle(c *candidate) string {
	n := c.node
	other, isHost := p.elsewhere[n.Name]
	switch {
	case NeverSleeps(n) != "":
		return NeverSleeps(n)
	case isHost:
		return fmt.Sprintf("it is PowerHost %s already.", other)
	case metav1.HasAnnotation(n.ObjectMeta, clusterv1.MachineAnnotation):
		return fmt.Sprintf("Cluster API has it already, as Machine %s/%s, and two Machines must not share a Node.",
			n.Annotations[clusterv1.ClusterNamespaceAnnotation], n.Annotations[clusterv1.MachineAnnotation])
	case !runsLinux(n) && !c.hasBMC():
		return fmt.Sprintf("it runs %s, and SSH and pods can put only Linux to sleep. Give its BMC in --inventory, or write its PowerHost with a job.", n.Status.NodeInfo.OperatingSystem)
	case contradicts(&c.row, n) != "":
		return contradicts(&c.row, n)
	case !n.DeletionTimestamp.IsZero():
		return "it is being deleted."
	// A Machine would give up on it, and it would be put to sleep when it had recovered.
	case !util.IsNodeReady(n) && (c.mac == nil || !switchedOffByCBA(n)):
		return "it is not Ready. Start or repair it, and run adopt again."
	case len(p.storage[n.Name]) > 0 && !p.includeStorage:
		return fmt.Sprintf("it holds %s, out of reach while it sleeps. To adopt it anyway, pass --include-storage.", plugin.Some(p.storage[n.Name], 1))
	case talos.Runs(n) && p.inspect == inspectSSH && !c.wakes():
		return "it runs Talos, which has no SSH. Adopt it without --inspect ssh."
	case !c.address.IsValid():
		return "it reports no IP address. Check its kubelet's --node-ip."
	case slices.ContainsFunc(p.all.Hosts, func(host survey.Host) bool { return host.Name == n.Name }):
		return fmt.Sprintf("another PowerHost in namespace %s has its name. Choose another namespace.", p.namespace)
	}
	return ""
}

// NeverSleeps says why a Node could be no host whatever else is so, or nothing.
func NeverSleeps(n *corev1.Node) string {
	switch {
	case node.RunsControlPlane(&infrav1.RememberedNode{Labels: n.Labels}):
		return "it runs the control plane, which must stay on."
	case isVirtual(n):
		return "it is a virtual Node, with no machine to switch."
	}
	return ""
}

func runsLinux(n *corev1.Node) bool {
	return cmp.Or(n.Status.NodeInfo.OperatingSystem, string(corev1.Linux)) == string(corev1.Linux)
}

func isVirtual(n *corev1.Node) bool {
	return n.Labels["type"] == "virtual-kubelet" || n.Labels["eks.amazonaws.com/compute-type"] == "fargate" ||
		slices.ContainsFunc(n.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == "virtual-kubelet.io/provider" })
}

func switchedOffByCBA(n *corev1.Node) bool {
	return n.Annotations[cbaPoweredOff] != "" && node.Describe(n).Abandoned
}

// addressOf prefers the internal address, and IPv4, which has broadcasts.
func addressOf(n *corev1.Node) netip.Addr {
	for _, kind := range []corev1.NodeAddressType{corev1.NodeInternalIP, corev1.NodeExternalIP} {
		var best netip.Addr
		for _, reported := range n.Status.Addresses {
			if address, err := netip.ParseAddr(reported.Address); err == nil && reported.Type == kind && address.Zone() == "" &&
				(!best.IsValid() || (address.Unmap().Is4() && !best.Is4())) {
				best = address.Unmap()
			}
		}
		if best.IsValid() {
			return best
		}
	}
	return netip.Addr{}
}

// readAnnotations lets the override win, as cluster-bare-autoscaler does.
func (c *candidate) readAnnotations() {
	for _, key := range []string{cbaMACOverride, cbaMAC} {
		value := c.node.Annotations[key]
		if value == "" {
			continue
		}
		if mac, err := (&infrav1.WakeOnLAN{MACAddress: value}).MAC(); err == nil && slices.Max(mac) > 0 {
			c.mac = mac
			c.remarkf("%s, from the annotation %s. Wake-on-LAN was not checked.", mac, key)
		} else {
			c.remarkf("The annotation %s is not a MAC address, and was passed over.", key)
		}
		return
	}
}

func (s *site) nodeNamed(name string) *corev1.Node {
	if i := slices.IndexFunc(s.nodes, func(n corev1.Node) bool { return n.Name == name }); i >= 0 {
		return &s.nodes[i]
	}
	return nil
}

func (s *site) hostOf(nodeName string) *infrav1.PowerHost {
	if i := slices.IndexFunc(s.hosts, func(host survey.Host) bool { return host.NodeName() == nodeName }); i >= 0 {
		return s.hosts[i].PowerHost
	}
	return nil
}
