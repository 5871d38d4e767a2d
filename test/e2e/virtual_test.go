//go:build e2e && linux

package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/e2e/rack"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/e2e/sandbox"
)

// sudoersLine finds the lines of the docs, but for the one that allows everything.
var sudoersLine = regexp.MustCompile(`(?m)^powerhost ALL=\(root\) NOPASSWD: /.*$`)

// debian is a pool of one virtual host.
type debian struct {
	*site
	*rack.Host
	pool *pool
	// seen is how much of the host's history has been judged.
	seen int
}

// onDebian runs a test on a host that the provider reaches as the user powerhost, with the docs' sudoers.
func onDebian(t *testing.T, options rack.HostOptions, test func(*debian), images ...rack.Image) {
	t.Helper()
	sandbox.Emulates(t)
	onSiteWith(t, rack.ClusterOptions{Timing: rack.DefaultTiming, Images: images}, func(s *site) {
		options.Virtual = true
		d := &debian{site: s, seen: 1}
		s.step("install", func() { d.Host = s.addHosts("debian", 1, options)[0] })
		defer d.saveJournal()
		s.Expect(d.SSH("stat -fc %T /sys/fs/cgroup; systemd-inhibit --list")).To(And(HavePrefix("cgroup2fs"), MatchRegexp(`kubelet.*delay`)))

		lines := sudoersLine.FindAllString(s.page("power.md"), -1)
		s.Expect(lines).NotTo(BeEmpty())
		d.SSH(fmt.Sprintf("echo '%s' >/etc/sudoers.d/powerhost && chmod 440 /etc/sudoers.d/powerhost && visudo --check", strings.Join(lines, "\n")))
		s.kubectl(`patch secret/ssh --patch='{"stringData":{"username":"powerhost"}}'`)
		d.pool = s.adopt(workers, s.hosts)
		test(d)
	})
}

func (d *debian) saveJournal() {
	if d.t.Failed() && d.IsOn() {
		d.SaveJournal()
	}
}

// ready returns the host's Ready condition as Status/Reason: message.
func (d *debian) ready(g Gomega) string {
	ready := conditions.Get(d.powerHost(g, d.Host), clusterv1.ReadyCondition)
	g.Expect(ready).NotTo(BeNil())
	return fmt.Sprintf("%s/%s: %s", ready.Status, ready.Reason, ready.Message)
}

func (d *debian) setReplicas(replicas int) {
	d.kubectl("scale machinedeployment/%s --replicas=%d", d.pool.name, replicas)
}

// expectEvents holds if just these have happened to the host's power since the last call.
func (d *debian) expectEvents(events ...rack.Event) {
	d.t.Helper()
	history := d.History()
	d.Expect(history[d.seen:]).To(HaveExactElements(events))
	d.seen = len(history)
}

// awaitReason waits for the condition, and then for the host to be left on without a Machine.
func (d *debian) awaitReason(reason string, parts ...string) {
	d.t.Helper()
	says := HavePrefix(reason + ": ")
	for _, part := range parts {
		says = And(says, ContainSubstring(part))
	}
	d.Eventually(d.ready).Should(says)
	d.Eventually(d.pool.machines).Should(BeEmpty())
	d.expectEvents()
}

// lock holds a lock as a backup would. Its reason has what a careless parser would trip over.
func (d *debian) lock(what string) (unlock func()) {
	d.SSH(`systemd-run --unit=backup systemd-inhibit --mode=block --what=` + what + ` --who=restic --why='Zoë'\''s "nightly" backup' sleep infinity`)
	d.Eventually(d.SSH).WithArguments("systemd-inhibit --list").Should(ContainSubstring("restic"))
	return func() { d.SSH("systemctl stop backup") }
}

const lockMessage = `holds an inhibitor lock for "Zoë's \"nightly\" backup"`

// heldByLockThenLogin scales the pool down, and returns when the host sleeps.
func (d *debian) heldByLockThenLogin(what string) {
	d.t.Helper()
	unlock := d.lock(what)
	d.setReplicas(0)
	d.awaitReason("True/InUse", `"restic"`, lockMessage)

	logOut := d.LogIn("alice")
	d.Eventually(d.SSH).WithArguments("loginctl").Should(ContainSubstring("alice"))
	unlock()
	d.Eventually(d.ready).ShouldNot(ContainSubstring("restic"))
	d.awaitReason("True/InUse", "alice is logged in", "from "+rack.NearLAN.Router())
	logOut()
	d.pool.awaitSize(0)
}

func (d *debian) expectMethods(sleep, wake infrav1.PowerMethod) {
	d.t.Helper()
	d.Expect(d.powerHost(d, d.Host).Status.Power).To(And(HaveField("SleepMethod", sleep), HaveField("WakeMethod", wake)))
}

func TestDebianStaysOnWhileInUseAndThenSleepsAndWakesBySSH(t *testing.T) {
	sandbox.Emulates(t)
	sandbox.StartEarly(t)
	onDebian(t, rack.HostOptions{}, func(d *debian) {
		d.step("a lock and a login hold it", func() { d.heldByLockThenLogin("shutdown") })
		d.step("wake", func() { d.pool.scale(1) })
		d.expectEvents(rack.ShutDown, rack.Woken)
		d.expectMethods(infrav1.MethodSSH, infrav1.MethodWakeOnLAN)
		d.deploy("web", 1, on(d.Host)).awaitOn(d.hosts)
	})
}

func TestDebianSleepsByNodePodWithItsCardBeneathABondAVLANAndABridge(t *testing.T) {
	skipIfShort(t)
	onDebian(t, rack.HostOptions{Stacked: true, Images: []rack.Image{rack.ProviderImage}}, func(d *debian) {
		d.step("by ssh", func() {
			d.pool.scale(0)
			d.pool.scale(1)
			d.expectEvents(rack.ShutDown, rack.Woken)
		})
		d.step("by nodePod", func() {
			d.allowNodePods()
			d.patchHost(d.Host, `{"power":{"ssh":null,"nodePod":{}}}`)
			d.Expect(d.SSH("ethtool eth0")).To(ContainSubstring("\tWake-on: d"))
			d.heldByLockThenLogin("shutdown")
			d.pool.scale(1)
			d.expectEvents(rack.ShutDown, rack.Woken)
			d.expectMethods(infrav1.MethodNodePod, infrav1.MethodWakeOnLAN)
		})
		d.step("adopt finds the card", func() {
			d.kubectl("delete powerhost/%s", d.Name)
			d.Eventually(func(g Gomega) map[string]string { return d.node(g, d.Host).Annotations }).ShouldNot(HaveKey(clusterv1.MachineAnnotation))
			found := ContainSubstring("%s, on eth0. Wake-on-LAN is not armed", d.MAC)
			d.Expect(d.plugin("adopt")).To(found)
			d.Expect(d.plugin(`adopt --inspect ssh --ssh-secret root --ssh-key ` + d.rack.SSHKeyFile + ` --ssh-known-hosts known_hosts`)).To(found)
		})
	})
}

func TestDebianSuspendsAndHibernatesAndItsPodsWorkAfterwards(t *testing.T) {
	skipIfShort(t)
	onDebian(t, rack.HostOptions{Images: []rack.Image{rack.BusyboxImage, rack.ProviderImage}}, func(d *debian) {
		peer := d.deploy("peer", 1, on(d.home.ControlPlane), withShell, func(pod *corev1.PodSpec) {
			pod.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
		})
		web, boot := d.deploy("web", 1, on(d.Host), withShell), d.BootID()
		comesBack := func(events ...rack.Event) {
			d.t.Helper()
			d.pool.awaitSize(0)
			d.pool.scale(1)
			d.expectEvents(events...)
			d.Expect(d.SSH("cat /proc/sys/kernel/random/boot_id")).To(Equal(boot))
			d.awaitTraffic(web, peer)
		}
		d.awaitTraffic(web, peer)

		d.step("a masked target, then S3", func() {
			d.patchHost(d.Host, `{"sleepState":"Suspend"}`)
			d.SSH("systemctl mask suspend.target")
			d.setReplicas(0)
			d.Eventually(d.ready).Should(HavePrefix("False/NotSupported"))
			unlock := d.lock("shutdown")
			d.SSH("systemctl unmask suspend.target")
			d.awaitReason("True/InUse", lockMessage)
			unlock()
			comesBack(rack.Suspended, rack.Resumed)
		})
		d.step("hibernation", func() {
			d.patchHost(d.Host, `{"sleepState":"Hibernate"}`)
			unlock := d.lock("sleep")
			d.setReplicas(0)
			d.awaitReason("True/InUse", lockMessage)
			unlock()
			comesBack(rack.Hibernated, rack.Woken)
		})
		d.step("S3 by nodePod", func() {
			d.allowNodePods()
			d.patchHost(d.Host, `{"sleepState":"Suspend","power":{"ssh":null,"nodePod":{}}}`)
			unlock := d.lock("sleep")
			d.setReplicas(0)
			d.awaitReason("True/InUse", lockMessage)
			unlock()
			comesBack(rack.Suspended, rack.Resumed)
		})
	}, rack.BusyboxImage)
}

func TestDebianIsSwitchedByItsBMCAndNeverForcedUnderALock(t *testing.T) {
	skipIfShort(t)
	onDebian(t, rack.HostOptions{BMC: true}, func(d *debian) {
		d.kubectl("create secret generic bmc --from-literal=username=%s --from-literal=password=%s", rack.BMCUsername, rack.BMCPassword)
		d.patchHost(d.Host, fmt.Sprintf(`{"timeouts":{"shutdownSeconds":60},"power":{"wakeOnLAN":null,"forceOff":"AfterTimeout",`+
			`"ipmi":{"address":"ipmi://%s","credentialsRef":{"name":"bmc"}}}}`, d.BMCAddress))

		d.step("a lock holds against the BMC, also when SSH is lost", func() {
			// The lock ends by itself, since nobody can log in.
			d.SSH("systemd-run systemd-inhibit --mode=block --what=shutdown --who=restic sleep 150")
			d.setReplicas(0)
			d.awaitReason("True/InUse", "restic")
			d.SSH("systemd-run sh -c 'echo System is going down. >/run/nologin; sleep 130; rm /run/nologin'")
			d.Eventually(d.ready).Should(And(HavePrefix("False/HostUnreachable"), ContainSubstring("takes no logins"), ContainSubstring("restic")))
			d.Consistently(d.History, "70s").Should(HaveLen(d.seen))
			d.pool.awaitSize(0)
			d.pool.scale(1)
			d.expectEvents(rack.ShutDown, rack.StartedByBMC)
			d.expectMethods(infrav1.MethodSSH, infrav1.MethodIPMI)
		})
		d.step("by the ACPI button", func() {
			d.patchHost(d.Host, `{"timeouts":null,"power":{"ssh":null,"forceOff":null}}`)
			d.pool.scale(0)
			d.pool.scale(1)
			d.expectEvents(rack.ShutDown, rack.StartedByBMC)
			d.expectMethods(infrav1.MethodIPMI, infrav1.MethodIPMI)
		})
		d.step("a join waits for the boot", d.expectJoinToAwaitTheBoot)
	})
}

func TestDebianRebootsAndShutsDownSlowlyAndIsRepaired(t *testing.T) {
	skipIfShort(t)
	onDebian(t, rack.HostOptions{Images: []rack.Image{rack.ProviderImage}}, func(d *debian) {
		d.step("a reboot while claimed", func() {
			web := d.deploy("web", 1, on(d.Host))
			web.awaitOn(d.hosts)
			machines, node, boot := d.pool.machineNames(d), d.node(d, d.Host).UID, d.BootID()
			d.SSH("systemd-run --on-active=1 systemctl reboot")
			d.Eventually(d.BootID).ShouldNot(BeElementOf(boot, ""))
			d.pool.awaitSize(1)
			web.awaitOn(d.hosts)
			d.Expect(d.pool.machineNames(d)).To(Equal(machines))
			d.Expect(d.node(d, d.Host).UID).To(Equal(node))
			d.expectEvents(rack.Rebooted)
		})

		d.step("a claim during a shutdown of 90 s, on a host without logind", func() {
			// Like k3s, it takes its time after sshd and the kubelet have gone.
			d.SSH(`systemd-run --unit=slow --remain-after-exit -p Before=ssh.service -p Before=kubelet.service -p TimeoutStopSec=200 -p ExecStop='sleep 90' true`)
			d.SSH("systemctl mask --runtime --now systemd-logind")
			d.setReplicas(0)
			d.Eventually(d.ready).Should(HavePrefix("True/Asleep"))
			d.Eventually(d.pool.machines).Should(BeEmpty())
			d.setReplicas(1)
			d.Eventually(d.MagicPackets).Should(BeNumerically(">", d.MagicPackets()))
			d.expectEvents()
			d.Eventually(d.History).Should(HaveLen(d.seen + 2))
			d.pool.awaitSize(1)
			d.expectEvents(rack.ShutDown, rack.Woken)
			d.Expect(d.SSH("journalctl --boot=-1 --lines=20")).To(ContainSubstring("Reached target poweroff.target"))
			d.Expect(d.kubectl("get events")).NotTo(ContainSubstring(infrav1.WakeTimedOutReason))
		})

		d.step("a person cordons it, switches it off and changes its card", func() {
			d.kubectl("cordon %s", d.Name)
			d.SSH("ethtool -s eth0 wol g; systemd-run --on-active=1 systemctl poweroff")
			packets := d.MagicPackets()
			d.Eventually(d.ready).Should(HavePrefix("False/UnderRepair"))
			d.Consistently(d.MagicPackets, quietPeriod).Should(Equal(packets))
			card := d.SwapCard()
			d.SwitchOn()
			d.home.AwaitReady(d.Host)
			d.kubectl("uncordon %s", d.Name)
			d.expectEvents(rack.ShutDown, rack.SwitchedOn)

			d.Expect(d.plugin("adopt")).To(ContainSubstring("has a new network card, %s on eth0", card))
			d.setReplicas(0)
			d.awaitReason("False/WakeNotArmed", card.String()+" of eth0")
			d.Expect(d.plugin("doctor || true")).To(ContainSubstring(card.String()))
			d.Expect(d.plugin("adopt " + d.Name + " --refresh | kubectl apply -f -")).To(MatchRegexp(`MAC address from \S+ to %s`, card))
			d.pool.awaitSize(0)
			d.pool.scale(1)
			d.expectEvents(rack.ShutDown, rack.Woken)
		})
	})
}
