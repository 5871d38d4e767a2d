//go:build e2e && linux

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/e2e/rack"
)

func TestUninstallSwitchesNothingOffAndLeavesNoMarkOrCredential(t *testing.T) {
	skipIfShort(t)
	onSite(t, func(s *site) {
		hosts := s.addHosts("host", 4, rack.HostOptions{})
		busy, kept, deleted, left := hosts[0], hosts[1], hosts[2], hosts[3]
		s.home.Workstation.Run("kubectl label nodes host-1 host-2 host-3 host-4 example.com/disk=ssd")
		s.Eventually(func(g Gomega) {
			for _, host := range hosts {
				g.Expect(s.node(g, host).Spec.Taints).To(BeEmpty())
			}
		}).Should(Succeed())
		pristine := s.markings(s)

		pool := s.adopt(workers, hosts)
		s.patchHost(busy, `{"failureDomain":"rack-a"}`)
		s.patchHost(kept, `{"nodePolicy":"Keep"}`)
		for _, host := range hosts[1:] {
			s.kubectl("annotate machine/%s cluster.x-k8s.io/delete-machine=yes", s.powerHost(s, host).Status.MachineName)
		}
		pool.scale(1)
		web := s.deploy("web", 1)
		web.awaitOn([]*rack.Host{busy})
		s.Expect(s.node(s, busy).Labels).To(And(
			HaveKeyWithValue(infrav1.HostLabel, busy.Name), HaveKeyWithValue(corev1.LabelTopologyZone, "rack-a")))
		s.Expect(s.node(s, kept).Spec.Taints).To(ContainElement(HaveField("Key", infrav1.UnclaimedTaint)))
		pods := s.home.Workstation.Run("kubectl get pods --output=name")

		s.step("clusterctl delete, and init again", func() {
			s.switchesNothing(func() {
				s.shell().Run(`
					clusterctl delete --infrastructure powerhost
					kubectl -n powerhost-system wait pods --all --for=delete --timeout=3m
					clusterctl init --infrastructure powerhost --bootstrap - --control-plane - --wait-providers`)
			})
		})

		s.installPlugin()
		s.shell().Run(`kubectl apply -f "$RELEASE/node-pods.yaml" -f "$RELEASE/kubeadm-join-rbac.yaml"`)
		// Either end would undo the command's override: one is over, and the other comes while the steps run.
		s.kubectl("annotate powerhost/%s %s=%s", kept.Name, infrav1.OverrideUntilAnnotation, time.Now().Add(-time.Hour).Format(time.RFC3339))
		s.kubectl("annotate powerhost/%s %s=AlwaysOff %s=%s", deleted.Name, infrav1.OverrideAnnotation,
			infrav1.OverrideUntilAnnotation, time.Now().Add(time.Minute).Format(time.RFC3339))

		s.switchesNothing(func() {
			s.Expect(s.shell().Run("kubectl powerhost uninstall --dry-run")).To(ContainSubstring("Wake host-2, host-3, host-4."))
			s.shell().Run("if kubectl powerhost uninstall <<<no; then exit 1; fi")
		})
		page := s.readSection("install.md", "Uninstall")
		page.shell = page.shell.With("NODE=" + left.Name)
		s.Expect(page.uninstall("--leave " + left.Name)).To(ContainSubstring("Host %s stays asleep", left.Name))
		s.expectNothingOfOursLeft()
		for _, text := range []string{"powerhost-workload-token", "resourceslices", infrav1.DrainHook + "-"} {
			page.run(page.next(text))
		}

		s.Expect(left.IsOn()).To(BeFalse())
		s.Expect(s.node(s, left).Labels).To(HaveKeyWithValue("example.com/disk", "ssd"))
		left.SwitchOn()
		page.run(page.next("kubectl taint"))

		s.Consistently(pool.asleep, quietPeriod).Should(BeEmpty())
		s.Expect(busy.History()).To(HaveExactElements(rack.SwitchedOn))
		for _, host := range []*rack.Host{kept, deleted} {
			s.Expect(host.History()).To(HaveExactElements(rack.SwitchedOn, rack.ShutDown, rack.Woken), host.Name)
		}
		s.Expect(left.History()).To(HaveExactElements(rack.SwitchedOn, rack.ShutDown, rack.SwitchedOn))
		s.Eventually(s.markings).Should(ConsistOf(pristine))
		s.Expect(s.home.Workstation.Run("kubectl get pods --output=name")).To(Equal(pods))
	})
}

// uninstall answers the page's command with yes, and runs the one that that prints last.
func (r *reader) uninstall(flags string) (shown string) {
	s := r.site
	s.t.Helper()
	shown = r.run("exec <<<yes\n" + strings.TrimSpace(r.next("kubectl powerhost uninstall")) + " " + flags)
	_, last, _ := strings.Cut(shown, "Last, remove the provider:\n")
	r.run(r.next(strings.TrimSpace(last)))
	s.shell().Run("kubectl wait namespace/powerhost-system --for=delete --timeout=5m")
	return shown
}

func (s *site) expectNothingOfOursLeft() {
	s.t.Helper()
	s.Expect(s.shell().Run("kubectl get crds,namespaces,clusterroles,clusterrolebindings,roles,rolebindings,serviceaccounts," +
		"validatingadmissionpolicies,validatingadmissionpolicybindings --all-namespaces --output=name")).NotTo(MatchRegexp("power|adopted"))
	s.Expect(strings.Fields(s.shell().Run("kubectl get secrets --all-namespaces --output=name"))).To(ConsistOf("secret/capi-webhook-service-cert"))
}

// markings lists all that a controller can put on the hosts' Nodes and take off again, which leaves out the provider ID.
func (s *site) markings(g Gomega) []string {
	var all []string
	for _, host := range s.hosts {
		add := func(kind string, what any) { all = append(all, fmt.Sprintf("%s: %s %v", host.Name, kind, what)) }
		node := s.node(g, host)
		add("unschedulable", node.Spec.Unschedulable)
		for key, value := range node.Labels {
			add("label", key+"="+value)
		}
		for key, value := range node.Annotations {
			if key == "flannel.alpha.coreos.com/backend-data" {
				// It holds the address of a device that flannel may make anew at a boot.
				value = ""
			}
			add("annotation", key+"="+value)
		}
		for _, taint := range node.Spec.Taints {
			add("taint", taint.ToString())
		}
		for _, condition := range node.Status.Conditions {
			add("condition", condition.Type)
		}
	}
	return all
}
