//go:build e2e && linux

package e2e

import (
	"slices"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/e2e/rack"
)

// pool is a MachineDeployment from the released template, and its hosts.
type pool struct {
	site *site
	// name is that of the MachineDeployment, its template and its PowerPool.
	name string
	// manifests is the file that it was applied from.
	manifests string
	hosts     []*rack.Host
}

// adopt applies the released templates, and returns when every host has a Machine.
// The variables, as NAME=value, are the templates'.
func (s *site) adopt(label string, hosts []*rack.Host, variables ...string) *pool {
	s.t.Helper()
	p := &pool{site: s, name: clusterName + "-" + label, manifests: label + ".yaml", hosts: hosts}
	shell := s.shell().With(variables...).With("POOL_NAME="+label, "FILE="+p.manifests,
		"KUBERNETES_VERSION="+s.node(s, hosts[0]).Status.NodeInfo.KubeletVersion)
	for _, host := range hosts {
		shell.With("HOST_NAME="+host.Name, "HOST_ADDRESS="+host.Address, "HOST_MAC="+host.MAC.String()).
			Run(`{ clusterctl generate yaml --from "$RELEASE/host.yaml"; printf '\n---\n'; } >>"$FILE"`)
	}
	shell.Run(`clusterctl generate cluster "$CLUSTER_NAME" --infrastructure powerhost --target-namespace "$NAMESPACE" >>"$FILE"`)
	s.kubectl("apply -f %s", p.manifests)
	p.awaitSize(len(hosts))
	for _, host := range hosts {
		s.Expect(host.History()).To(HaveExactElements(rack.SwitchedOn), "Adoption must not switch %s.", host.Name)
	}
	return p
}

func (p *pool) scale(replicas int) {
	p.site.t.Helper()
	p.site.kubectl("scale machinedeployment/%s --replicas=%d", p.name, replicas)
	p.awaitSize(replicas)
}

// patchHost merges JSON into a PowerHost's spec.
func (s *site) patchHost(host *rack.Host, spec string) {
	s.t.Helper()
	s.kubectl(`patch powerhost/%s --type=merge --patch='{"spec":%s}'`, host.Name, spec)
}

func (p *pool) awaitSize(size int) {
	p.site.t.Helper()
	p.site.Eventually(func(g Gomega) { p.expectSize(g, size) }).Should(Succeed())
}

// expectSize holds when so many hosts have power, each with a ready Machine and a Node that takes
// pods, and the provider knows the rest to be asleep.
func (p *pool) expectSize(g Gomega, size int) {
	s := p.site
	g.Expect(names(p.awake())).To(HaveLen(size), "hosts with power")

	deployment := &clusterv1.MachineDeployment{}
	g.Expect(s.get(p.name, deployment)).To(Succeed())
	g.Expect(deployment.Spec.Replicas).To(HaveValue(BeEquivalentTo(size)), "replicas")

	var nodes []string
	for _, machine := range p.machines(g) {
		g.Expect(machine.DeletionTimestamp).To(BeNil(), "Machine %s is being deleted", machine.Name)
		g.Expect(meta.FindStatusCondition(machine.Status.Conditions, clusterv1.MachineReadyCondition)).
			To(haveStatusTrue(), "Machine %s", machine.Name)
		nodes = append(nodes, machine.Status.NodeRef.Name)
	}
	g.Expect(nodes).To(ConsistOf(names(p.awake())), "the Machines' Nodes")

	for _, host := range p.hosts {
		status := s.powerHost(g, host).Status
		if !host.IsOn() {
			g.Expect(status).To(And(HaveField("State", infrav1.StateAsleep), HaveField("MachineName", "")), host.Name)
			continue
		}
		g.Expect(status.State).To(Equal(infrav1.StateAwake), host.Name)
		node := s.node(g, host)
		g.Expect(node.Status.NodeInfo.BootID).To(Equal(host.BootID()), host.Name)
		g.Expect(node.Spec.Unschedulable).To(BeFalse(), "%s is cordoned", host.Name)
		g.Expect(node.Spec.Taints).NotTo(ContainElement(HaveField("Key", infrav1.UnclaimedTaint)), host.Name)
	}
}

func (p *pool) machines(g Gomega) []clusterv1.Machine {
	list := &clusterv1.MachineList{}
	g.Expect(p.site.management.Client.List(p.site.t.Context(), list,
		client.InNamespace(namespace), client.MatchingLabels{clusterv1.MachineDeploymentNameLabel: p.name})).To(Succeed())
	return list.Items
}

func (p *pool) machineNames(g Gomega) []string {
	var result []string
	for _, machine := range p.machines(g) {
		result = append(result, machine.Name)
	}
	return result
}

func (p *pool) awake() []*rack.Host {
	return slices.DeleteFunc(slices.Clone(p.hosts), func(h *rack.Host) bool { return !h.IsOn() })
}

func (p *pool) asleep() []*rack.Host {
	return slices.DeleteFunc(slices.Clone(p.hosts), (*rack.Host).IsOn)
}

// wakes counts the times that a magic packet has woken one of the hosts.
func (p *pool) wakes() int {
	count := 0
	for _, host := range p.hosts {
		for _, event := range host.History() {
			if event == rack.Woken {
				count++
			}
		}
	}
	return count
}
