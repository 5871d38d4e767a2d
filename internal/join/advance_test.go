package join

import (
	"os"
	"strings"
	"sync"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
)

const (
	token   = "abc123.0123456789abcdef"
	succeed = "touch /run/cluster-api/bootstrap-success.complete"
	// wait holds a run until the test creates /go.
	wait = "touch /waiting; until [ -e /go ]; do sleep 0.05; done"
)

func parse(t *testing.T, value string) *Data {
	t.Helper()
	data, err := Parse(map[string][]byte{"value": []byte(value), "format": []byte("cloud-config")})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return data
}

func fixture(t testing.TB, name string) string {
	t.Helper()
	content, err := os.ReadFile("testdata/" + name + ".yaml")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return string(content)
}

func runcmd(commands ...string) string {
	return "#cloud-config\nruncmd:\n- |-\n  " + strings.Join(commands, "\n- |-\n  ") + "\n"
}

func (b *box) bootstrap(id, value string) Run {
	return Run{Kind: Bootstrap, ID: id, Owner: "lab/host-1", NodeName: "node-1", Address: "192.0.2.11", Data: parse(b.t, value)}
}

func haveSucceeded() types.GomegaMatcher { return have(Succeeded, "^$") }

func have(phase Phase, message string) types.GomegaMatcher {
	return And(HaveField("Message", MatchRegexp(message)), HaveField("Phase", phase))
}

func TestKubeadmJoinRunsAndLeavesNoToken(t *testing.T) {
	b := newBox(t)
	b.Expect(b.finish(b.bootstrap("1", fixture(t, "kubeadm")))).To(Equal(Progress{ID: "1", Phase: Succeeded, BootID: "first-boot"}))
	b.Expect(b.read("/calls")).To(Equal("kubeadm join --config /run/kubeadm/kubeadm-join-config.yaml\n"))
	b.Expect(b.read("/etc/identity")).To(Equal("node-1 192.0.2.11\n"))
	b.Expect(b.read("/var/lib/powerhost/owner")).To(Equal("lab/host-1\n"))
	b.Expect(b.holding(token)).To(BeEmpty())
	b.Expect(os.ReadDir(b.path("/run/powerhost"))).To(BeEmpty())
}

func TestStepsRunInTheOrderOfCloudInit(t *testing.T) {
	b := newBox(t)
	b.Expect(b.finish(b.bootstrap("1", `#cloud-config
runcmd:
- cd /etc; export WORD=carried; other=too
- echo "$PWD $WORD $other $(umask)" >>/order
- [sh, -c, 'echo "$0" >>/order', "it's $HOME; one word"]
- if false; then
- echo never >>/order
- else
- cat >>/order <<END
- here
- END
- fi
- "# a comment"
-
- `+succeed+`
write_files:
- {path: /order, content: "deferred\n", append: true, defer: true}
- {path: /order, content: "file\n", append: true}
- {path: /opt/new/it's $(a) file, content: "\0binary", permissions: '0750'}
bootcmd:
- echo boot >/order
`))).To(haveSucceeded())
	b.Expect(b.read("/order")).To(Equal("boot\nfile\ndeferred\n/etc carried too 0022\nit's $HOME; one word\nhere\n"))
	b.Expect(b.read("/opt/new/it's $(a) file")).To(Equal("\x00binary"))
	b.Expect(b.sh("stat -c %a /order /opt/new /opt/new/*")).To(Equal("644\n755\n750"))
}

func TestFileGetsItsOwner(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("A user namespace has only one user.")
	}
	b := newBox(t)
	b.Expect(b.finish(b.bootstrap("1", runcmd(succeed)+"write_files: [{path: /etc/a, owner: 'ops:ops'}, {path: /etc/b, owner: ops}]"))).To(haveSucceeded())
	b.Expect(b.sh("stat -c %u:%g /etc/a /etc/b")).To(Equal("1000:1000\n1000:0"))
}

func TestDNSNameGivesWayToTheAddressOfTheConnection(t *testing.T) {
	b := newBox(t)
	run := b.bootstrap("1", "## template: jinja\n#!/bin/sh -e\necho {{ ds.meta_data.local_ipv4 }} >/address\n"+succeed)
	run.Address = "host-1.example.com"
	b.Expect(b.finish(run)).To(haveSucceeded())
	b.Expect(b.read("/address")).To(Equal("192.0.2.77\n"))
}

func TestFailureNamesItsStepAndStopsTheJoin(t *testing.T) {
	const after = "touch /after"
	for name, tc := range map[string]struct{ value, message string }{
		"runcmd":      {runcmd("echo earlier", "echo no disk >&2; (exit 3)", after), "^The command `echo no disk >&2; .exit 3.` .entry 2 of runcmd. failed with exit status 3. Its output ended: `no disk`.$"},
		"after join":  {runcmd(succeed, "false", after), "`false` .entry 2"},
		"syntax":      {runcmd("true", "echo 'open", after), "entry 2 of runcmd"},
		"bootcmd":     {runcmd(after) + "bootcmd: [[false]]", "entry 1 of bootcmd"},
		"owner":       {runcmd(after) + "write_files: [{path: /etc/a, owner: nobody-here}]", "^Writing /etc/a failed.*nobody-here"},
		"script":      {"#!/bin/sh -e\necho broken\nfalse\n" + after, "script failed with exit status 1.*broken"},
		"no sentinel": {runcmd("true"), "without creating /run/cluster-api/bootstrap-success.complete"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBox(t)
			b.write("/run/cluster-api/bootstrap-success.complete", "stale")
			b.Expect(b.finish(b.bootstrap("1", tc.value))).To(have(Failed, tc.message))
			b.Expect(b.path("/after")).NotTo(BeAnExistingFile())
		})
	}
}

func TestFailureLeavesNoSecretAndKeepsItsMessage(t *testing.T) {
	b := newBox(t)
	b.fake("kubeadm", `mkdir -p /etc/kubernetes; cp "$3" /etc/kubernetes/bootstrap-kubelet.conf; cat "$3"; echo "cannot use `+token+`"; exit 1`)
	run := b.bootstrap("1", strings.Replace(fixture(t, "kubeadm"), "runcmd:", "- {path: /etc/ca.key, content: '-----BEGIN PRIVATE KEY-----'}\nruncmd:", 1))
	first := b.finish(run)
	b.Expect(first).To(have(Failed, `kubeadm join.*cannot use \[redacted\]`))
	b.Expect(first.Message).NotTo(Or(ContainSubstring("0123456789abcdef"), ContainSubstring("apiServerEndpoint")))
	b.Expect(b.holding(token)).To(BeEmpty())
	b.Expect(b.holding("PRIVATE KEY")).To(BeEmpty())

	run.Data = nil
	b.Expect(b.advance(run)()).To(Equal(first))
}

func TestRacingCallsStartOneRunAndPollsSendNoData(t *testing.T) {
	b := newBox(t)
	run := b.bootstrap("1", runcmd("echo ran >>/count", "TOKEN="+token, wait, succeed))
	config, err := run.config("")
	b.Expect(err).NotTo(HaveOccurred())
	var calls sync.WaitGroup
	for range 5 {
		calls.Go(func() {
			if stdout, err := b.RunAsRoot(t.Context(), bootstrapScript(run, config)); err != nil || !strings.Contains(stdout, "state Running") {
				t.Errorf("A racing start gave %q and %v.", stdout, err)
			}
		})
	}
	calls.Wait()
	b.Eventually(b.path).WithArguments("/waiting").Should(BeAnExistingFile())
	b.Expect(b.commandLines()).To(And(ContainSubstring("runner"), Not(ContainSubstring(token))))

	b.scripts = nil
	b.Expect(b.advance(run)()).To(HaveField("Phase", Running))
	b.write("/go", "")
	b.Expect(b.finish(run)).To(haveSucceeded())
	b.Expect(b.scripts).To(HaveEach(pollScript(run)))
	b.Expect(b.read("/count")).To(Equal("ran\n"))
}

func TestUploadThatIsCutShortDoesNothing(t *testing.T) {
	b := newBox(t)
	run := b.bootstrap("1", fixture(t, "kubeadm"))
	config, err := run.config("")
	b.Expect(err).NotTo(HaveOccurred())
	whole := bootstrapScript(run, config)
	for end := len(whole) - len("} </dev/null\n"); end > 100; end -= len(whole) / 12 {
		b.Expect(b.RunAsRoot(t.Context(), whole[:end])).Error().To(HaveOccurred())
	}
	b.Expect(b.path("/run/powerhost")).NotTo(BeAnExistingFile())
	b.Expect(b.finish(run)).To(haveSucceeded())
}

func TestRunLeavesTheSessionOfSystemd(t *testing.T) {
	b := newBox(t)
	b.write("/run/systemd/system/present", "")
	b.fake("systemd-run", `while [ "${1#--}" != "$1" ]; do shift; done; exec "$@"`)
	b.Expect(b.finish(b.bootstrap("7", runcmd(succeed)))).To(haveSucceeded())
	b.Expect(b.read("/calls")).To(MatchRegexp(`systemd-run --scope --quiet --unit=powerhost-7-\d+ `))
}

func TestInterruptedRunHasFailedAndIsNotRepeated(t *testing.T) {
	for name, tc := range map[string]struct{ event, message string }{
		"killed":   {"", "died on the host"},
		"rebooted": {"echo second-boot >/boot_id; rm -r /run/*", "rebooted during the join"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBox(t)
			run := b.bootstrap("1", runcmd("echo ran >>/count", wait)+"write_files: [{path: /run/token, content: "+token+"}]")
			b.Expect(b.advance(run)()).To(HaveField("Phase", Running))
			b.Eventually(b.path).WithArguments("/waiting").Should(BeAnExistingFile())
			b.sh("kill -KILL -$(readlink /var/lib/powerhost/runs/1 | cut -d: -f2); " + tc.event)
			b.Expect(b.finish(run)).To(have(Failed, tc.message))
			b.Expect(b.read("/count")).To(Equal("ran\n"))
			b.Expect(b.holding(token)).To(BeEmpty())
		})
	}
}

func TestMemberOfAnotherClusterIsLeftAlone(t *testing.T) {
	for _, path := range []string{
		"/etc/kubernetes/kubelet.conf", "/etc/kubernetes/bootstrap-kubelet.conf",
		"/var/lib/rancher/k3s/agent/client-kubelet.key", "/var/lib/rancher/rke2/agent/client-kubelet.key",
		"/var/lib/k0s/kubelet.conf", "/var/lib/k0s/kubelet-bootstrap.conf", "/var/lib/k0s/pki/admin.conf",
	} {
		t.Run(path, func(t *testing.T) {
			b := newBox(t)
			b.write(path, "theirs")
			b.Expect(b.finish(b.bootstrap("1", fixture(t, "kubeadm")))).To(have(Refused, path))
			b.Expect(b.finish(reset("2"))).To(have(Refused, path))
			b.Expect(b.read(path)).To(Equal("theirs"))
			b.Expect(b.read("/calls") + b.read("/etc/identity") + b.read("/var/lib/powerhost/owner")).To(BeEmpty())
			b.Expect(Inspect(t.Context(), b)).To(HaveField("Member", true))
		})
	}
}
