package integration

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/report"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

func (s *site) report(args ...string) (r report.Report) {
	s.t.Helper()
	s.Expect(json.Unmarshal([]byte(s.plugin(append([]string{"report", "-o", "json"}, args...)...)), &r)).To(Succeed())
	return r
}

func TestEstimateNeedsOnlyTheRightToList(t *testing.T) {
	s := newEmptySite(t)
	h := s.newHost("a").boot()
	h.runGuardedPod()
	s.Expect(s.tryPlugin("", "estimate", "--as", s.name)).To(Satisfy(func(run outcome) bool {
		return run.status == 1 && strings.Contains(run.stderr, "needs the right to list")
	}))

	// These are the resources that docs/security.md names.
	s.create(&rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: s.name}, Rules: []rbacv1.PolicyRule{{Verbs: []string{"list"}, APIGroups: []string{"*"}, Resources: []string{
		"nodes", "pods", "daemonsets", "poddisruptionbudgets", "persistentvolumes", "persistentvolumeclaims", "storageclasses", "resourceclaims", "deviceclasses", "replicas",
	}}}})
	s.kubectl("create", "clusterrolebinding", s.name, "--clusterrole", s.name, "--user", s.name)
	s.Eventually(func() string {
		run := s.tryPlugin("", "estimate", "--as", s.name)
		return run.stdout + run.stderr
	}).WithPolling(time.Second).Should(MatchRegexp(`%s: .*PodDisruptionBudget %s/database-budget.*Run more replicas`, h.Name(), s.apps()))
}

func TestRackIsAdoptedFromAnInventoryInOneStep(t *testing.T) {
	s := newBareSite(t)
	h, bmc := s.withRedfish("a", only())
	h.boot()
	other := s.newHost("other").boot()
	pod := h.runPod("web", nil)
	s.setSecret("bmc", map[string]string{"username": bmcUser, "password": bmcPassword})
	adopt := func(address, watts string) outcome {
		t.Helper()
		return s.tryPlugin(fmt.Sprintf("Name;Status;Rack;IP Address;OOB IP;Fingerprint;Watts;Asleep watts\n%s;Active;r1;%s/8;%s;%s;%s;4,5\nswitch-1;Active;r1;;;;;\n",
			strings.ToUpper(h.Name()), address, bmc.Address(), bmc.Fingerprint(), watts), "adopt", "--inventory", "-")
	}
	s.Expect(adopt(other.Address(), "95").stderr).To(ContainSubstring("the row may be of another machine"))

	run := adopt(h.Address(), "95")
	s.Expect(run.status).To(BeZero(), run.stderr)
	s.Expect(run.stderr).To(And(ContainSubstring(`"Status" is not read`), ContainSubstring(`no Node has the name: "switch-1"`)))
	s.Expect(run.stdout).NotTo(ContainSubstring("name: " + other.Name()))
	s.feed(run.stdout, "apply")
	s.waitRunning(1)

	run = adopt(h.Address(), "80")
	s.Expect(run.stderr).To(ContainSubstring("watts from 95 to 80"))
	s.feed(run.stdout, "apply")
	s.Expect(s.kubectl("get", "powerhost", h.Name(), "-o=jsonpath={.metadata.labels.rack} {.spec.watts.idle} {.spec.watts.asleep}")).To(Equal("r1 80 4500m"))
	s.Expect(s.podRuns(pod)).To(BeTrue())

	s.scaleAdopted(0)
	h.waitAsleep()
	s.Eventually(h.node).Should(BeNil())
	s.Expect(adopt(other.Address(), "80").stderr).To(ContainSubstring("the row may be of another machine"), "also without a Node")
	s.scaleAdopted(1)
	s.Eventually(h.ready).Should(says("True/Awake"))
	s.Expect(bmc.Resets()).NotTo(BeEmpty())
}

func TestRefreshFollowsANewCardAndHostKeyAndShowsThem(t *testing.T) {
	s := newSite(t)
	h := s.claimedHost()
	pod := h.runPod("web", nil)
	refresh := func() outcome {
		t.Helper()
		run := s.tryPlugin("", "adopt", h.Name(), "--refresh", "--agent-image", agentImage, "--ssh-known-hosts", os.DevNull)
		s.Expect(run.status).To(BeZero(), run.stderr)
		t.Log(run.stderr)
		return run
	}
	s.Eventually(h.Stats).Should(HaveField("Logins", Not(BeZero())))
	s.Eventually(func() string {
		return fleet.Host{PowerHost: h.object, Record: &infrav1.PowerHostRecord{Spec: h.record()}}.LearnedHostKey()
	}).ShouldNot(BeEmpty())
	s.Expect(refresh().stderr).NotTo(ContainSubstring(" from "))

	h.SetFaults(sim.Faults{OtherCard: true})
	h.RotateHostKey()
	run := refresh()
	s.Expect(run.stderr).To(And(ContainSubstring("MAC address from %s to %s", h.MAC(), sim.NewMAC), ContainSubstring("pinned host key from none to SHA256:")))
	s.feed(run.stdout, "apply")
	s.Expect(s.kubectl("get", "powerhost", h.Name(), "-o=jsonpath={..wakeOnLAN.macAddress} {.spec..hostKey}")).To(Equal(fmt.Sprint(sim.NewMAC, " ", h.HostKey())))
	s.Expect(s.podRuns(pod)).To(BeTrue())

	t.Log("With its old card again, it sleeps through the key that is now pinned.")
	h.SetFaults(sim.Faults{})
	s.feed(refresh().stdout, "apply")
	s.scale(0)
	h.waitAsleep()
	s.Expect(s.tryPlugin("", "adopt", h.Name(), "--refresh").stderr).To(ContainSubstring("kubectl powerhost wake " + h.Name()))
}

func TestSuspendedHostIsWokenToBeRetired(t *testing.T) {
	s := newSite(t)
	h := s.claimedHost(spec(func(s *infrav1.PowerHostSpec) { s.SleepState = infrav1.SleepSuspend }))
	s.scale(0)
	s.waitRunning(0)
	s.Eventually(h.state).Should(Equal(infrav1.StateAsleep))
	s.plugin("retire", h.Name(), "--yes")
	s.Expect(h.State()).To(Equal(sim.Off))
	s.Eventually(h.node).Should(BeNil())
}

func TestRetiredHostsLeaveNoNodeAndKeepTheirSavings(t *testing.T) {
	s := newSite(t)
	watts := spec(func(s *infrav1.PowerHostSpec) {
		s.Watts = infrav1.HostWatts{Idle: new(resource.MustParse("95")), Asleep: new(resource.MustParse("5"))}
	})
	a, b := s.runningHost("a", watts, keepNode), s.runningHost("b", watts)
	s.addPool(2)
	s.waitRunning(2)
	s.Expect(theLab.Kubectl(s.ctx, "", "-n", s.name, "patch", "powercluster", clusterName, "--type=merge", `-p={"spec":{"price":{"perKilowattHour":"-1"}}}`)).
		Error().To(MatchError(ContainSubstring("must be a price")))
	s.kubectl("patch", "powercluster", clusterName, "--type=merge", `-p={"spec":{"price":{"perKilowattHour":"0.30","currency":"EUR"}}}`)

	t.Log("Without a yes nothing happens, and a budget is waited for.")
	s.Expect(s.tryPlugin("n\n", "retire", a.Name()).status).To(Equal(1))
	s.Expect(a.override()).To(BeZero())
	pod, budget := a.runGuardedPod()
	output, interrupt := s.startPlugin("retire", a.Name(), "--yes")
	s.Eventually(output).Should(gbytes.Say(pod.Name))
	s.Expect(interrupt()).To(Equal(1))
	s.Expect(s.podRuns(pod)).To(BeTrue())
	s.delete(budget)

	t.Log("A second run carries on.")
	s.plugin("retire", a.Name(), "--yes")
	s.Expect(a.State()).To(Equal(sim.Off))
	s.Expect(s.kubectl("get", "nodes,powerhosts", "-o=name")).NotTo(ContainSubstring(a.Name()))
	s.waitRunning(1)

	t.Log("A Node with a local volume goes only by force.")
	volume := s.addLocalVolume(b)
	defer s.delete(volume)
	refused := s.tryPlugin("", "retire", b.Name(), "--yes")
	s.Expect(refused.status).To(Equal(1))
	s.Expect(refused.stderr).To(ContainSubstring("retire --force"))
	s.Expect(b.node()).NotTo(BeNil())
	s.Eventually(s.report).WithPolling(time.Second).Should(HaveField("Total.HoursAsleep", BeNumerically(">", 3./3600)))
	before := s.report().Total
	s.plugin("retire", b.Name(), "--yes", "--force")
	s.waitRunning(0)

	s.restartManager()
	s.Consistently(func() []*corev1.Node { return []*corev1.Node{a.node(), b.node()} }).Should(HaveEach(BeNil()))
	after := s.report()
	s.Expect(after.Hosts).To(HaveExactElements(HaveField("Host", a.Name()), HaveField("Host", b.Name())))
	s.Expect(after.Hosts).To(HaveEach(And(HaveField("Deleted", true), HaveField("Pool", poolName), HaveField("Cycles", int64(1)))))
	s.Expect(after.Total).To(And(HaveField("HoursAsleep", BeNumerically(">=", before.HoursAsleep)), HaveField("Currency", "EUR"),
		HaveField("Money", HaveValue(BeNumerically("~", after.Total.HoursAsleep*0.090*0.30, 2e-6)))))
	last := after.Months[len(after.Months)-1]
	s.Expect(s.report("--month", last.Month).Total.HoursAsleep).To(Equal(last.HoursAsleep))
}
