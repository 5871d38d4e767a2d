package join

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	"sigs.k8s.io/cluster-api/bootstrap/kubeadm/pkg/cloudinit"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/join/userdata"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

const jinja = "## template: jinja\n"

func b64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func gz(text string) string {
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	_, _ = writer.Write([]byte(text))
	_ = writer.Close()
	return out.String()
}

func file(fields string) string { return "#cloud-config\nwrite_files:\n- {path: /a, " + fields + "}\n" }

func read(t *testing.T, value string) userdata.Config {
	t.Helper()
	config, err := Run{NodeName: "node-1", Address: "192.0.2.11", Data: parse(t, value)}.config("")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return config
}

func aliasBomb() string {
	bomb := "#cloud-config\na0: &a0 [[], []]\n"
	for i := range 25 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	return bomb
}

func TestWhatTheKubeadmProviderWritesIsRead(t *testing.T) {
	base := cloudinit.BaseUserData{
		BootCommands:        []string{"echo boot"},
		PreKubeadmCommands:  []string{"echo \"{{ ds.meta_data.hostname }}\" é\t\\n"},
		PostKubeadmCommands: []string{"echo a: b"},
		AdditionalFiles:     []bootstrapv1.File{{Path: "/etc/a", Encoding: bootstrapv1.GzipBase64, Content: b64(gz("text")), Append: new(true), Permissions: "0600"}},
		NTP:                 &bootstrapv1.NTP{},
		DiskSetup:           &bootstrapv1.DiskSetup{},
	}
	for name, generate := range map[string]func() ([]byte, error){
		"worker": func() ([]byte, error) { return cloudinit.NewNode(&cloudinit.NodeInput{BaseUserData: base}) },
		"init": func() ([]byte, error) {
			return cloudinit.NewInitControlPlane(&cloudinit.ControlPlaneInput{BaseUserData: base})
		},
		"control plane": func() ([]byte, error) {
			return cloudinit.NewJoinControlPlane(&cloudinit.ControlPlaneJoinInput{BaseUserData: base})
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			value, err := generate()
			g.Expect(err).NotTo(HaveOccurred())
			config := read(t, string(value))
			g.Expect(config.BootCmd).To(HaveExactElements("echo boot"))
			g.Expect(config.RunCmd).To(HaveExactElements("echo \"node-1\" é\t\\n", HavePrefix("kubeadm "), "echo a: b"))
			g.Expect(config.Files).To(And(HaveLen(3), ContainElement(userdata.File{Path: "/etc/a", Content: "text", Owner: "root:root", Mode: 0o600, Append: true})))
		})
	}
}

func TestFileFieldsMeanWhatTheyDoToCloudInit(t *testing.T) {
	for _, tc := range []struct {
		fields, field string
		want          types.GomegaMatcher
	}{
		{"encoding: B64, content: " + b64("text"), "Content", Equal("text")},
		{"encoding: gz+b64, content: " + b64(gz("text")), "Content", Equal("text")},
		{"encoding: gzip, content: !!binary " + b64(gz("text")), "Content", Equal("text")},
		{"encoding: text/plain, content: 007", "Content", Equal("007")},
		{"permissions: 0640", "Mode", BeEquivalentTo(0o640)},
		{"permissions: '640'", "Mode", BeEquivalentTo(0o640)},
		{"permissions: 416", "Mode", BeEquivalentTo(0o640)},
		{"permissions: '0o4755'", "Mode", BeEquivalentTo(0o4755)},
		{"owner: 'none:adm'", "Owner", Equal(":adm")},
		{"append: yes", "Append", BeTrue()},
		{"path: etc/../b", "Path", Equal("/b")},
		{"<<: {path: /other, owner: ops}", "Owner", Equal("ops")},
	} {
		t.Run(tc.fields, func(t *testing.T) {
			NewWithT(t).Expect(read(t, file(tc.fields)).Files).To(ConsistOf(HaveField(tc.field, tc.want)))
		})
	}
}

func TestTemplatesAreRenderedOnlyUnderTheirHeader(t *testing.T) {
	g := NewWithT(t)
	const template = `{{v1.local_hostname}} {{ ds.meta_data['local-ipv4'] }} {{- '{{' }} {# note #}end`
	g.Expect(read(t, jinja+runcmd(template)).RunCmd).To(HaveExactElements("node-1 192.0.2.11{{ end"))
	g.Expect(read(t, runcmd(template)).RunCmd).To(HaveExactElements(template))
	g.Expect(read(t, jinja+file("encoding: b64, content: "+b64(template))).Files).To(ConsistOf(HaveField("Content", template)))
}

func TestDataIsReadHoweverItWasSaved(t *testing.T) {
	value := fixture(t, "kubeadm")
	for name, saved := range map[string]string{
		"CRLF":            strings.ReplaceAll(value, "\n", "\r\n"),
		"CR":              strings.ReplaceAll(value, "\n", "\r"),
		"byte order mark": "\xef\xbb\xbf" + value,
		"blank lines":     "\n\n" + value + "\n\n",
		"gzip":            gz(value),
		"empty keys":      value + "users: []\nntp:\n  servers:\nmounts:\ndisk_setup: {}\n",
	} {
		t.Run(name, func(t *testing.T) { NewWithT(t).Expect(read(t, saved)).To(Equal(read(t, value))) })
	}
}

func TestWhatCannotBeRunIsRefusedByName(t *testing.T) {
	const secret = "hunter2"
	large := strings.Repeat("a", userdata.MaxSize/2+1)
	compressed := "{path: /a, encoding: gz+b64, content: " + b64(gz(large)) + "}"
	for name, tc := range map[string]struct{ format, value, message string }{
		"Ignition":          {"ignition", "{}", "Ignition"},
		"untold Ignition":   {"", `{"ignition": {}}`, "Ignition"},
		"format":            {secret, "", "format is unknown"},
		"empty":             {"", "", "is empty"},
		"no header":         {"", secret, "neither #cloud-config nor #!"},
		"MIME":              {"", "Content-Type: multipart/mixed", "MIME"},
		"archive":           {"", "#cloud-config-archive\n", "#cloud-config-archive"},
		"keys":              {"", runcmd("true") + "users: [{passwd: hunter2}]\nntp: {enabled: true}\nmounts: [[a]]\ndisk_setup: {a: b}", `"disk_setup", "mounts", "ntp", "users"`},
		"token as a key":    {"", runcmd("true") + token + ": a", "not shown"},
		"variable":          {"", jinja + runcmd("{{ ds.meta_data.instance_id }}"), `line 5 has the unknown jinja variable "ds.meta_data.instance_id"`},
		"statement":         {"", jinja + runcmd("{% if hunter2 %}"), `statement "if"`},
		"filter":            {"", jinja + runcmd("{{ local_hostname | upper }}"), `filter "upper"`},
		"open tag":          {"", jinja + runcmd("${#hunter2}"), "never closed"},
		"YAML":              {"", "#cloud-config\nruncmd: *hunter2", "not valid YAML"},
		"two documents":     {"", runcmd("true") + "---\nusers: [a]", "more than one"},
		"mapping as entry":  {"", "#cloud-config\nruncmd:\n- echo a: hunter2", "runcmd entry 1"},
		"half a mapping":    {"", "#cloud-config\nruncmd:\n- echo hunter2:", "runcmd entry 1"},
		"source":            {"", file("source: {uri: hunter2}"), `"source"`},
		"encoding":          {"", file("encoding: zstd"), `"zstd"`},
		"base64":            {"", file("encoding: b64, content: hunter2"), "not valid base64"},
		"permissions":       {"", file("permissions: rw"), "permissions"},
		"owner":             {"", file("owner: --from=x"), "owner"},
		"script with CRLF":  {"", "#!/bin/sh\r\n", "Windows line ends"},
		"large":             {"", "#!" + large + large, "1 MiB"},
		"large, compressed": {"", gz("#!" + large + large), "1 MiB"},
		"large in sum":      {"", "#cloud-config\nwrite_files: [" + compressed + "," + compressed + "]", "1 MiB"},
		"alias bomb":        {"", aliasBomb(), "1 MiB"},
		"alias cycle":       {"", "#cloud-config\nruncmd: &a [*a]", "contains itself"},
	} {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(Parse(map[string][]byte{"format": []byte(tc.format), "value": []byte(tc.value)})).Error().To(And(
				HaveField("Reason", infrav1.BootstrapDataRefusedReason),
				HaveField("Message", And(ContainSubstring(tc.message), Not(ContainSubstring(secret)), Not(ContainSubstring(token))))))
		})
	}
}

func TestFingerprintIgnoresOnlyTokens(t *testing.T) {
	encoded := func(text string) string { return file("encoding: gz+b64, content: " + b64(gz(text))) }
	rancher := func(text string) string { return file("path: /etc/rancher/k3s/a, content: \"" + text + "\"") }
	script := func(text string) string { return "#!/bin/sh\n" + text }
	for _, tc := range []struct {
		wrap func(string) string
		text string
		same bool
	}{
		{encoded, "  token: abcdef.0123456789abcde@\n", true},
		{script, "kubeadm join --token=abcdef.0123456789abcde@ --certificate-key " + strings.Repeat("@", 64), true},
		{script, "join K10" + strings.Repeat("0", 64) + "::server:@", true},
		{script, `K3S_TOKEN="@" sh install.sh`, true},
		{script, "rke2 agent --token @", true},
		{rancher, `server: a\ntoken: @\nagent-token: '@'`, true},
		{rancher, `server: @\ntoken: a`, false},
		{rancher, `auth:\n  token: @`, false},
		{encoded, "token: @", false},
		{script, "GITHUB_TOKEN=@ k3s", false},
		{script, "K3S_TOKEN=a;echo@", false},
		{script, "k3s --token $(cat /@)", false},
		{script, "pull docker.mycompanyregist@.io", false},
		{script, "kubeadm join --discovery-token-ca-cert-hash sha256:" + strings.Repeat("@", 64), false},
		{file, "permissions: '064@'", false},
		{file, "owner: user@", false},
		{file, "path: /@", false},
		{file, "append: @", false},
	} {
		t.Run(tc.text, func(t *testing.T) {
			with := func(digit string) string {
				return parse(t, tc.wrap(strings.ReplaceAll(tc.text, "@", digit))).Fingerprint()
			}
			same := with("0") == with("1")
			NewWithT(t).Expect(same).To(Equal(tc.same))
		})
	}
}

// A release that changes the fingerprint has every host reset and joined again.
func TestFingerprintIsTheSameInEveryRelease(t *testing.T) {
	NewWithT(t).Expect(parse(t, fixture(t, "kubeadm")).Fingerprint()).To(Equal("90ff638e416a7583d3ddb3274ef297ebd8f3dff7801184fc4cd1f951d5e8737c"))
}

func TestDataDoesNotPrintItself(t *testing.T) {
	data := parse(t, fixture(t, "kubeadm"))
	for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%d"} {
		NewWithT(t).Expect(fmt.Sprintf(verb+verb, data, *data)).To(Equal(strings.Repeat("bootstrap data "+data.Fingerprint(), 2)))
	}
}

func FuzzParse(f *testing.F) {
	for _, name := range []string{"kubeadm", "k3s", "rke2", "k0s"} {
		f.Add(fixture(f, name))
	}
	f.Add(jinja + "#!/bin/sh -e\n{{- ds.meta_data['hostname'] -}} {# a #} {{ '{{' }}")
	f.Add(file("encoding: gzip, defer: on, permissions: 420, owner: 'a:b', content: !!binary " + b64(gz("text"))))
	f.Add("#cloud-config\nusers: &a {}\n<<: [*a]\nbootcmd: [&b [a, 1], *b, ~]")
	f.Add(gz(runcmd("true")))
	f.Fuzz(func(t *testing.T, value string) {
		g := NewWithT(t)
		data, err := Parse(map[string][]byte{"value": []byte(value)})
		if err != nil {
			g.Expect(power.AsFault(err)).To(And(HaveField("Reason", infrav1.BootstrapDataRefusedReason), HaveField("Message", MatchRegexp(`^[ -~]{1,1000}$`))))
			return
		}
		g.Expect(parse(t, value).Fingerprint()).To(Equal(data.Fingerprint()))
		config, err := data.read(standIns)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(len(newRedactor(config).tail(value))).To(BeNumerically("<", 2*maxTail))
	})
}
