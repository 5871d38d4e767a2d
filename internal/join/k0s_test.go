package join

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

const k0sUnit = "/etc/systemd/system/k0sworker.service"

func k0sToken(server, secret string) string {
	return b64(gz("clusters:\n- cluster:\n    server: " + server + "\nusers:\n- name: kubelet-bootstrap\n  user:\n    token: " + secret + "\n"))
}

// k0sData is the fixture with pairs of old and new text replaced.
func k0sData(t *testing.T, changes ...string) string {
	t.Helper()
	return strings.NewReplacer(append(changes, "TOKEN", k0sToken("https://a", token))...).Replace(fixture(t, "k0s"))
}

// installK0s installs a k0s outside PATH that, like the real one, removes its service first and then all of its data.
func (b *box) installK0s() {
	b.fake("k0s", `data=/var/lib/k0s
for word; do case $word in --data-dir=*) data=${word#*=} ;; esac; done
case $1 in
install) shift; mkdir -p /etc/systemd/system "$data"; echo "ExecStart=$0 $*" >`+k0sUnit+`; echo credentials >"$data/kubelet.conf" ;;
reset) rm -f `+k0sUnit+` /etc/init.d/k0sworker; [ ! -e /stuck ] || exit 1; rm -rf "$data/kubelet" "$data" ;;
esac`)
	b.sh("mkdir -p /opt/k0s && mv /fake/k0s /opt/k0s")
}

func TestNextK0sMachineOnlyWakesItsHost(t *testing.T) {
	for name, tc := range map[string]struct {
		changes []string
		same    bool
	}{
		"another Machine": {[]string{"TOKEN", k0sToken("https://a", "zzz999.fedcba9876543210"), "pool-x7k2p", "pool-9bq4w"}, true},
		"another server":  {[]string{"TOKEN", k0sToken("https://b", token)}, false},
		"another label":   {[]string{"x7k2p --kubelet", "x7k2p,rack=2 --kubelet"}, false},
		"another flag":    {[]string{`x7k2p"`, `x7k2p --max-pods=9"`}, false},
	} {
		t.Run(name, func(t *testing.T) {
			same := parse(t, k0sData(t)).Fingerprint() == parse(t, k0sData(t, tc.changes...)).Fingerprint()
			NewWithT(t).Expect(same).To(Equal(tc.same))
		})
	}
}

func TestK0sTokenIsKnownByItsContentOrItsFile(t *testing.T) {
	g := NewWithT(t)
	in := func(path, content string) string {
		return parse(t, file("path: "+path+", content: "+content)).Fingerprint()
	}
	echoed := func(word string) string { return parse(t, "#!/bin/sh\necho "+word+" >/etc/k0s/a").Fingerprint() }
	g.Expect(in("/etc/k0s.token", "one")).To(Equal(in("/etc/k0s.token", "two")))
	g.Expect(in("/etc/k0s/license", "one")).NotTo(Equal(in("/etc/k0s/license", "two")))
	g.Expect(echoed(k0sToken("a", "one"))).To(Equal(echoed(k0sToken("a", "two"))))
	g.Expect(echoed(b64(gz("token: one")))).NotTo(Equal(echoed(b64(gz("token: two")))))
}

func TestK0sNodeIsNamedAfterItsHostUnlessSomeoneChoseAName(t *testing.T) {
	for given, want := range map[string]string{
		`pool-x7k2p"`:              `node-1"`,
		`pool-x7k2p --max-pods=9"`: `node-1 --max-pods=9"`,
		`pool-x7k2p.example"`:      `pool-x7k2p.example"`,
	} {
		NewWithT(t).Expect(read(t, k0sData(t, `pool-x7k2p"`, given)).RunCmd[0]).To(HaveSuffix("--hostname-override=" + want))
	}
}

func TestResetUndoesK0sAndKeepsVolumesAndBundles(t *testing.T) {
	for data, flags := range map[string]string{"/var/lib/k0s": "", "/var/data": " --data-dir=/var/data --cri-socket=remote:unix:///run/a.sock"} {
		t.Run(data, func(t *testing.T) {
			b := newBox(t)
			b.installK0s()
			b.write(data+"/images/bundle.tar", "images")
			value := k0sData(t, "install worker", "install worker"+flags)
			b.Expect(b.finish(b.bootstrap("1", value))).To(haveSucceeded())
			b.Expect(Inspect(t.Context(), b)).To(HaveField("Member", true))
			b.write("/volume/data", "precious")
			b.sh(`at="` + data + `/kubelet/pods/1/a volume"; mkdir -p "$at" && mount --bind /volume "$at"`)

			b.Expect(b.finish(reset("2"))).To(haveSucceeded())
			b.Expect(b.read("/calls")).To(HaveSuffix("k0s reset" + flags + "\n"))
			b.Expect(b.read("/calls")).To(ContainSubstring("systemctl stop k0sworker\n"))
			b.Expect(b.read("/volume/data")).To(Equal("precious"))
			b.Expect(b.sh("find " + data + "* -type f")).To(Equal(data + "/images/bundle.tar"))
			b.Expect(b.holding("H4sI")).To(BeEmpty())
			b.Expect(Inspect(t.Context(), b)).To(HaveField("Member", false))
			b.Expect(b.finish(b.bootstrap("3", value))).To(haveSucceeded())
		})
	}
}

func TestResetOfK0sFindsVolumesBehindALink(t *testing.T) {
	b := newBox(t)
	b.installK0s()
	b.write("/volume/data", "precious")
	b.sh("mkdir -p /disk/kubelet/pods && ln -s /disk /var/lib/k0s && mount --bind /volume /disk/kubelet/pods")
	b.Expect(b.finish(b.bootstrap("1", k0sData(t)))).To(haveSucceeded())
	b.Expect(b.finish(reset("2"))).To(haveSucceeded())
	b.Expect(b.read("/volume/data")).To(Equal("precious"))
}

func TestFailedResetOfK0sIsRepeatedWithTheServicesFlags(t *testing.T) {
	b := newBox(t)
	b.installK0s()
	b.write("/var/data/images/bundle.tar", "images")
	b.Expect(b.finish(b.bootstrap("1", k0sData(t, "install worker", "install worker --data-dir=/var/data")))).To(haveSucceeded())
	b.write("/stuck", "")
	b.Expect(b.finish(reset("2"))).To(have(Failed, "default reset failed"))
	b.sh("rm /stuck")
	b.Expect(b.finish(reset("3"))).To(haveSucceeded())
	b.Expect(b.sh("find /var/data* -type f")).To(Equal("/var/data/images/bundle.tar"))
}

func TestResetOfK0sReadsAnOpenRCServiceAndGuessesNoPath(t *testing.T) {
	for name, tc := range map[string]struct {
		path, service string
		phase         Phase
	}{
		"OpenRC":               {"/etc/init.d/k0sworker", "command=/opt/k0s/k0s\ncommand_args=\"'worker' '--data-dir=/var/data' \"\n", Succeeded},
		"OpenRC with a space":  {"/etc/init.d/k0sworker", "command=/opt/k0s/k0s\ncommand_args=\"'worker' '--data-dir=/var/data too' \"\n", Failed},
		"systemd with a space": {k0sUnit, `ExecStart=/opt/k0s/k0s worker --data-dir=/var/data\x20too`, Failed},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBox(t)
			b.installK0s()
			b.Expect(b.finish(b.bootstrap("1", runcmd(succeed)))).To(haveSucceeded())
			b.write(tc.path, tc.service)
			b.write("/var/data/a", "")
			if tc.phase == Succeeded {
				b.Expect(b.finish(reset("2"))).To(haveSucceeded())
				b.Expect(b.path("/var/data")).NotTo(BeAnExistingFile())
				return
			}
			b.Expect(b.finish(reset("2"))).To(have(Failed, "Set spec.join.resetCommand"))
			b.Expect(b.read("/calls")).NotTo(ContainSubstring("k0s reset"))
		})
	}
}

func TestResetOfK0sFailsWhileContainersRunOrVolumesAreMounted(t *testing.T) {
	for message, plant := range map[string]func(*box){
		"Containers still run": func(b *box) {
			b.fake("containerd-shim-runc-v2", "sleep 1000; exit")
			b.sh("containerd-shim-runc-v2 -address /run/k0s/containerd.sock >/dev/null 2>&1 &")
		},
		"still mounted": func(b *box) {
			b.sh("mkdir -p /var/lib/k0s/kubelet/pods && mount --bind /volume /var/lib/k0s/kubelet/pods")
			// A mount that another hides cannot be unmounted.
			b.sh("mount -t tmpfs over /var/lib/k0s/kubelet")
		},
	} {
		t.Run(message, func(t *testing.T) {
			b := newBox(t)
			b.installK0s()
			b.write("/volume/data", "precious")
			b.Expect(b.finish(b.bootstrap("1", k0sData(t)))).To(haveSucceeded())
			plant(b)
			b.Expect(b.finish(reset("2"))).To(have(Failed, message))
			b.Expect(b.read("/volume/data")).To(Equal("precious"))
		})
	}
}

func TestK0sTokenStaysForTheServiceAndGoesWithAFailure(t *testing.T) {
	b := newBox(t)
	b.installK0s()
	value := k0sData(t, "/etc/k0s.token", "/run/k0s.token")
	b.Expect(b.finish(b.bootstrap("1", value))).To(haveSucceeded())
	b.Expect(b.holding("H4sI")).To(ConsistOf("/run/k0s.token"))
	b.Expect(b.finish(reset("2"))).To(haveSucceeded())

	b.fake("systemctl", `echo "cannot use $(cat /run/k0s.token)"; exit 1`)
	b.Expect(b.finish(b.bootstrap("3", value))).To(have(Failed, `cannot use \[redacted\]`))
	b.Expect(b.holding("H4sI")).To(BeEmpty())
}
