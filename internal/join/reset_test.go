package join

import (
	"testing"

	. "github.com/onsi/gomega"
)

func reset(id string) Run { return Run{Kind: Reset, ID: id, Owner: "lab/host-1"} }

func TestResetUndoesKubeadmSoThatTheHostCanJoinAgain(t *testing.T) {
	b := newBox(t)
	b.write("/var/lib/kubelet/pods/1/volumes/data", "precious")
	b.Expect(b.finish(b.bootstrap("1", fixture(t, "kubeadm")))).To(haveSucceeded())
	b.Expect(b.finish(reset("2"))).To(haveSucceeded())
	b.Expect(b.read("/calls")).To(ContainSubstring("systemctl stop kubelet\nkubeadm reset --force\n"))
	b.Expect(b.read("/var/lib/kubelet/pods/1/volumes/data")).To(Equal("precious"))
	b.Expect(b.path("/var/lib/powerhost/owner")).NotTo(BeAnExistingFile())
	b.Expect(Inspect(t.Context(), b)).To(Equal(Inspection{BootID: "first-boot"}))
	b.Expect(b.finish(b.bootstrap("3", fixture(t, "kubeadm")))).To(haveSucceeded())
}

func TestResetUndoesK3sAndRKE2AndKeepsTheirImages(t *testing.T) {
	for _, name := range []string{"k3s", "rke2"} {
		t.Run(name, func(t *testing.T) {
			b := newBox(t)
			agent := "/var/lib/rancher/" + name + "/agent"
			b.write(agent+"/images/all.tar", "images")
			b.write("/opt/install.sh", "echo key >"+agent+"/client-kubelet.key")
			b.fake(name+"-killall.sh", "")
			b.Expect(b.finish(b.bootstrap("1", fixture(t, name)))).To(haveSucceeded())
			b.Expect(b.holding("5ecre7")).To(ConsistOf("/etc/rancher/" + name + "/config.yaml"))

			b.Expect(b.finish(reset("2"))).To(haveSucceeded())
			b.Expect(b.read("/calls")).To(And(
				ContainSubstring("disable "+name+"-agent\nsystemctl stop "+name+"-agent\n"+name+"-killall.sh"), Not(ContainSubstring("kubeadm"))))
			b.Expect(b.holding("5ecre7")).To(BeEmpty())
			b.Expect(b.sh("find /var/lib/rancher -type f")).To(Equal(agent + "/images/all.tar"))
		})
	}
}

func TestResetAfterAFailedJoinKeepsTheNodePassword(t *testing.T) {
	for _, name := range []string{"k3s", "rke2"} {
		t.Run(name, func(t *testing.T) {
			b := newBox(t)
			b.write("/opt/install.sh", "mkdir -p /etc/rancher/node; echo known to the server >/etc/rancher/node/password; exit 1")
			b.Expect(b.finish(b.bootstrap("1", fixture(t, name)))).To(have(Failed, "exit status 1"))
			b.Expect(b.finish(reset("2"))).To(haveSucceeded())
			b.Expect(b.read("/calls")).To(ContainSubstring("stop " + name + "-agent"))
			b.Expect(b.read("/etc/rancher/node/password")).To(Equal("known to the server\n"))
		})
	}
}

func TestResetFailsWhileContainersOfK3sRun(t *testing.T) {
	b := newBox(t)
	b.write("/opt/install.sh", "")
	b.Expect(b.finish(b.bootstrap("1", fixture(t, "k3s")))).To(haveSucceeded())
	b.fake("containerd-shim-runc-v2", "sleep 1000; exit")
	b.sh("containerd-shim-runc-v2 -address /run/k3s/containerd/containerd.sock >/dev/null 2>&1 &")
	b.Expect(b.finish(reset("2"))).To(have(Failed, "Containers still run, and k3s-killall.sh is missing"))
}

func TestResetTakesBackFilesAndKeepsWhatOthersWrote(t *testing.T) {
	b := newBox(t)
	for _, name := range []string{"replaced", "appended", "edited"} {
		b.write("/etc/"+name, "before\n")
	}
	b.Expect(b.finish(b.bootstrap("1", runcmd(succeed)+`write_files:
- {path: /etc/created, content: "one\n"}
- {path: /etc/created, content: "two\n", append: true}
- {path: /etc/replaced, content: "ours\n"}
- {path: /etc/appended, content: "ours\n", append: true}
- {path: /etc/edited, content: "ours *\n", append: true}
`))).To(haveSucceeded())
	b.sh("echo later >>/etc/edited")

	b.Expect(b.finish(reset("2"))).To(haveSucceeded())
	b.Expect(b.path("/etc/created")).NotTo(BeAnExistingFile())
	b.Expect([]string{b.read("/etc/replaced"), b.read("/etc/appended"), b.read("/etc/edited")}).To(HaveExactElements("before\n", "before\n", "before\nlater\n"))
	b.Expect(b.sh("stat -c %a /etc/replaced")).To(Equal("600"))
}

func TestResetEndsAnEarlierRunWithAllItsProcesses(t *testing.T) {
	b := newBox(t)
	b.sh("sleep 1000 >/dev/null 2>&1 &")
	join := b.bootstrap("1", runcmd("setsid sleep 2000 &", "env -i sleep 3000 &", wait))
	b.Expect(b.advance(join)()).To(HaveField("Phase", Running))
	b.Eventually(b.commandLines).Should(And(ContainSubstring("sleep 2000"), ContainSubstring("sleep 3000")))

	stranger := reset("2")
	stranger.Owner = "lab/it's another"
	b.Expect(b.finish(stranger)).To(have(Refused, "Another PowerHost"))
	b.Expect(b.finish(b.bootstrap("3", runcmd(succeed)))).To(have(Failed, "still runs"))
	b.Expect(b.advance(join)()).To(HaveField("Phase", Running))

	b.Expect(b.finish(reset("4"))).To(haveSucceeded())
	b.Expect(b.commandLines()).To(And(ContainSubstring("sleep 1000"), Not(MatchRegexp("sleep [23]000|powerhost/1"))))
	b.Expect(b.finish(join)).To(have(Failed, "ended by a later reset"))
}

func TestResetWithoutOurNoteRunsNothing(t *testing.T) {
	b := newBox(t)
	run := reset("1")
	run.ResetCommand = "touch /ran"
	b.Expect(b.finish(run)).To(haveSucceeded())

	b.Expect(b.finish(b.bootstrap("2", fixture(t, "kubeadm")))).To(haveSucceeded())
	run.ID, run.Owner = "3", "other/host-1"
	b.Expect(b.finish(run)).To(have(Refused, "did not get from this PowerHost"))
	b.Expect(b.path("/ran")).NotTo(BeAnExistingFile())
}

func TestFailedResetCanBeRepeated(t *testing.T) {
	for name, tc := range map[string]struct{ command, crictl, message string }{
		"command fails":     {"echo it is stuck; exit 4", "", "resetCommand failed with exit status 4.*it is stuck"},
		"credentials stay":  {"true", "", "left a kubelet's credentials in /etc/kubernetes/kubelet.conf"},
		"containers remain": {"", "echo 1234", "default reset failed.*Containers still run"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBox(t)
			b.Expect(b.finish(b.bootstrap("1", fixture(t, "kubeadm")))).To(haveSucceeded())
			b.fake("crictl", tc.crictl)
			run := reset("2")
			run.ResetCommand = tc.command
			b.Expect(b.finish(run)).To(have(Failed, tc.message))
			if tc.crictl != "" {
				run.ID = "3"
				b.Expect(b.finish(run)).To(have(Failed, tc.message))
			}
			b.fake("crictl", "")
			b.Expect(b.finish(reset("4"))).To(haveSucceeded())
		})
	}
}
