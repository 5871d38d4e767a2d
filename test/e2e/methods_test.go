//go:build e2e && linux

package e2e

import (
	"fmt"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/e2e/rack"
)

// cycles is two, since the second finds whatever the first has left behind.
const cycles = 2

// methodCase is a pool of one host, which has only one way down and one way up.
type methodCase struct {
	name string
	host rack.HostOptions
	// spec is merged into that of the released template, which has wakeOnLAN and ssh.
	spec                    func(*rack.Host) string
	sleepMethod, wakeMethod infrav1.PowerMethod
	down, up                rack.Event
	// commands are what the host's systemctl gets in one cycle.
	commands []string

	pool *pool
	web  workload
	// before is the Node as it last went to sleep.
	before *corev1.Node
}

func (c *methodCase) suspends() bool { return c.down == rack.Suspended }

func methodCases() []*methodCase {
	fixed := func(spec string) func(*rack.Host) string { return func(*rack.Host) string { return spec } }
	return []*methodCase{{
		name: "ipmi", host: rack.HostOptions{BMC: true},
		spec: func(h *rack.Host) string {
			return fmt.Sprintf(`{"power":{"wakeOnLAN":null,"ssh":null,"ipmi":{"address":"ipmi://%s","credentialsRef":{"name":"bmc"}}}}`, h.BMCAddress)
		},
		sleepMethod: infrav1.MethodIPMI, wakeMethod: infrav1.MethodIPMI, down: rack.ShutDown, up: rack.StartedByBMC,
	}, {
		name: "pod", host: rack.HostOptions{Images: []rack.Image{rack.ProviderImage}},
		spec:        fixed(`{"power":{"ssh":null,"nodePod":{}}}`),
		sleepMethod: infrav1.MethodNodePod, wakeMethod: infrav1.MethodWakeOnLAN, down: rack.ShutDown, up: rack.Woken,
		commands: []string{"systemctl poweroff"},
	}, {
		name: "ssh-suspend", host: rack.HostOptions{Images: []rack.Image{rack.CSIImage}},
		spec:        fixed(`{"sleepState":"Suspend"}`),
		sleepMethod: infrav1.MethodSSH, wakeMethod: infrav1.MethodWakeOnLAN, down: rack.Suspended, up: rack.Resumed,
		commands: []string{"systemctl suspend"},
	}, {
		name: "pod-suspend", host: rack.HostOptions{Images: []rack.Image{rack.ProviderImage, rack.CSIImage}},
		spec:        fixed(`{"sleepState":"Suspend","power":{"ssh":null,"nodePod":{}}}`),
		sleepMethod: infrav1.MethodNodePod, wakeMethod: infrav1.MethodWakeOnLAN, down: rack.Suspended, up: rack.Resumed,
		commands: []string{"systemctl suspend"},
	}}
}

// The pools share a rack and run side by side, since most of a cycle is waiting.
func TestMethodsCycleHostsByIPMINodePodAndSuspend(t *testing.T) {
	skipIfShort(t)
	onSite(t, func(s *site) {
		cases := methodCases()
		agents := s.allowNodePods()
		s.kubectl("create secret generic bmc --from-literal=username=%s --from-literal=password=%s", rack.BMCUsername, rack.BMCPassword)
		s.installCSIDriver()
		s.step("adopt", func() { s.adoptCases(cases) })

		for cycle := 1; cycle <= cycles; cycle++ {
			s.step("down", func() {
				for _, c := range cases {
					c.before = s.node(s, c.pool.hosts[0])
				}
				s.scaleCases(cases, 0)
			})
			s.step("up", func() {
				s.scaleCases(cases, 1)
				for _, c := range cases {
					s.expectBack(c, cycle)
				}
			})
		}

		s.step("the agent's pods, put back, do nothing", func() {
			rebooted, resumed := cases[1].pool.hosts[0], cases[3].pool.hosts[0]
			s.Eventually(agents.present).Should(BeEmpty(), "The agent's pods are left over.")
			s.Expect(agents.runAgain(rebooted).Reason).To(Equal(infrav1.WrongHostReason))
			s.Expect(agents.runAgain(resumed).Message).To(ContainSubstring("carried out before"))
			for _, c := range cases {
				s.expectBack(c, cycles)
			}
		})
	})
}

func (s *site) adoptCases(cases []*methodCase) {
	s.t.Helper()
	var options []rack.HostOptions
	for _, c := range cases {
		c.host.Name = c.name
		options = append(options, c.host)
	}
	s.hosts = s.home.AddHosts(options...)
	for i, c := range cases {
		host := s.hosts[i]
		c.pool = s.adopt(c.name, []*rack.Host{host})
		s.patchHost(host, c.spec(host))
		podOptions := []func(*corev1.PodSpec){on(host)}
		if c.suspends() {
			s.runCSIPlugin(host)
			podOptions = append(podOptions, withCSIVolume)
		}
		c.web = s.deploy(c.name, 1, podOptions...)
	}
	for _, c := range cases {
		c.web.awaitOn(c.pool.hosts)
	}
}

func (s *site) scaleCases(cases []*methodCase, replicas int) {
	s.t.Helper()
	for _, c := range cases {
		s.kubectl("scale machinedeployment/%s --replicas=%d", c.pool.name, replicas)
	}
	for _, c := range cases {
		c.pool.awaitSize(replicas)
	}
}

// expectBack looks at a host that has been through so many cycles.
func (s *site) expectBack(c *methodCase, done int) {
	s.t.Helper()
	host := c.pool.hosts[0]
	// The pod before it was drained, or the host would have gone down under it.
	c.web.awaitOn(c.pool.hosts)
	s.Expect(host.History()).To(HaveExactElements(append([]rack.Event{rack.SwitchedOn}, slices.Repeat([]rack.Event{c.down, c.up}, done)...)), c.name)
	s.Expect(host.Commands()).To(HaveExactElements(slices.Repeat(c.commands, done)), c.name)
	s.Expect(s.powerHost(s, host).Status.Power).To(And(HaveField("SleepMethod", c.sleepMethod), HaveField("WakeMethod", c.wakeMethod)), c.name)

	node := s.node(s, host)
	if !c.suspends() {
		s.Expect(node.Status.NodeInfo.BootID).NotTo(Equal(c.before.Status.NodeInfo.BootID), c.name)
		return
	}
	s.Expect(node.Status.NodeInfo.BootID).To(Equal(c.before.Status.NodeInfo.BootID), c.name)
	s.Expect(node.UID).To(Equal(c.before.UID), "%s is another Node", c.name)
	s.expectCSIVolumeMounted(host)
}
