package inventory

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/yaml"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin/plugintest"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/sheet"
)

const password = "hunter2"

type outcome struct {
	stdout, stderr string
	err            error
}

func execute(t *testing.T, stdin string, args ...string) outcome {
	t.Helper()
	stdout, stderr, err := plugintest.Execute(t, NewCommand, stdin, args...)

	g := NewWithT(t)
	g.Expect(stderr).NotTo(ContainSubstring(password))
	if err != nil {
		g.Expect(err.Error()).NotTo(ContainSubstring(password))
		g.Expect(stdout).To(BeEmpty())
	}
	return outcome{stdout, stderr, err}
}

func try(t *testing.T, text string, args ...string) outcome {
	t.Helper()
	return execute(t, text, append([]string{"-", "--cluster", "home", "--ssh-secret", "ssh"}, args...)...)
}

func imported(t *testing.T, text string, args ...string) outcome {
	t.Helper()
	result := try(t, text, args...)
	NewWithT(t).Expect(result.err).NotTo(HaveOccurred())
	return result
}

func (o outcome) objects(t *testing.T) (hosts []*infrav1.PowerHost, secrets []*corev1.Secret) {
	t.Helper()
	g := NewWithT(t)
	documents := yaml.NewYAMLToJSONDecoder(strings.NewReader(o.stdout))
	for {
		var raw runtime.RawExtension
		err := documents.Decode(&raw)
		if errors.Is(err, io.EOF) {
			return hosts, secrets
		}
		g.Expect(err).NotTo(HaveOccurred())
		object, err := runtime.Decode(serializer.NewCodecFactory(plugin.Scheme, serializer.EnableStrict).UniversalDeserializer(), raw.Raw)
		g.Expect(err).NotTo(HaveOccurred())
		switch object := object.(type) {
		case *infrav1.PowerHost:
			hosts = append(hosts, object)
		case *corev1.Secret:
			secrets = append(secrets, object)
		}
	}
}

func sample(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return string(text)
}

func ref(name string) infrav1.SecretReference { return infrav1.SecretReference{Name: name} }

func TestAFileAndStandardInputGiveTheSame(t *testing.T) {
	fromFile := execute(t, "", "testdata/hosts.csv", "--cluster", "home", "--ssh-secret", "ssh")
	NewWithT(t).Expect(fromFile).To(Equal(imported(t, sample(t, "hosts.csv"))))
}

func TestFlagsFillWhatTheFileLeavesOpen(t *testing.T) {
	g := NewWithT(t)
	hosts, _ := imported(t, sample(t, "hosts.csv"), "-n", "lab", "--pool", "rest", "--bmc-secret", "idrac").objects(t)
	g.Expect(hosts).To(HaveEach(HaveField("Namespace", "lab")))
	g.Expect(hosts[1].Labels).To(HaveKeyWithValue("pool", "gpu"))
	g.Expect(hosts[3].Labels).To(HaveKeyWithValue("pool", "rest"))
	g.Expect(hosts[1].Spec.Power.IPMI.CredentialsRef).To(Equal(ref("idrac")))

	_, secrets := imported(t, sample(t, "servers.yaml"), "-n", "lab").objects(t)
	g.Expect(secrets).To(ConsistOf(HaveField("Namespace", "lab")))
}

func TestJSONIsOneList(t *testing.T) {
	g := NewWithT(t)
	var list corev1.List
	g.Expect(yaml.Unmarshal([]byte(imported(t, sample(t, "servers.yaml"), "-o", "json").stdout), &list)).To(Succeed())
	g.Expect(list.Kind).To(Equal("List"))
	g.Expect(list.Items).To(HaveLen(3))
}

func TestOnlyTheFlagsThatAreNeededAreAskedFor(t *testing.T) {
	g := NewWithT(t)
	hosts := sample(t, "hosts.csv")
	g.Expect(execute(t, hosts, "-").err).To(MatchError(HavePrefix("pass --cluster NAME and --ssh-secret NAME, or a cluster")))
	g.Expect(execute(t, hosts, "-", "--cluster", "home").err).To(MatchError(HavePrefix("pass --ssh-secret NAME, or a cluster")))
	g.Expect(execute(t, sample(t, "servers.yaml"), "-", "--cluster", "home").err).NotTo(HaveOccurred())

	onlyBMC, _ := execute(t, "name,address,bmc\na,192.0.2.1,192.0.2.2", "-", "--cluster", "home").objects(t)
	g.Expect(onlyBMC).To(ConsistOf(HaveField("Spec.Power.SSH", BeNil())))
}

func TestABadFlagIsRefusedByName(t *testing.T) {
	for flag, value := range map[string]string{
		"--cluster": strings.Repeat("a", 64), "--ssh-secret": "My Secret", "--bmc-secret": "", "--pool": "a/b", "--namespace": "a.b",
	} {
		NewWithT(t).Expect(try(t, sample(t, "hosts.csv"), flag, value).err).To(MatchError(HavePrefix(flag + " ")))
	}
}

func TestTheLimitIsSixteenMebibytes(t *testing.T) {
	g := NewWithT(t)
	hosts := sample(t, "hosts.csv")
	full := hosts + strings.Repeat(" ", sheet.MaxBytes-len(hosts))
	g.Expect(imported(t, full)).To(Equal(imported(t, hosts)))
	g.Expect(try(t, full+" ").err).To(MatchError(ContainSubstring("larger than the limit of 16 MiB")))
}

func TestWhatIsNoInventoryIsRefused(t *testing.T) {
	for text, cause := range map[string]string{
		" \n":                           "the file is empty",
		"PK\x03\x04\x00\x00":            "perhaps a workbook",
		"a,192.0.2.1,00:11:22:aa:bb:01": "line 1: found neither a header nor Server objects",
		"name,address,mac\n":            "line 1: no host follows the header",
		"apiVersion: v1\nkind: List\n":  "holds no Server",
	} {
		NewWithT(t).Expect(try(t, text).err).To(MatchError(ContainSubstring(cause)))
	}
}

func TestAHostThatExistsIsNotStrippedOfWhatKeepsItRunning(t *testing.T) {
	for name, tc := range map[string]struct {
		host, pool string
		spec       infrav1.PowerHostSpec
		want       OmegaMatcher
	}{
		"the same pool": {host: "gpu-1", pool: "gpu", spec: infrav1.PowerHostSpec{Mode: infrav1.ModeAuto}, want: Succeed()},
		"no pool yet":   {host: "gpu-1", want: Succeed()},
		"another host":  {host: "other", pool: "old", want: Succeed()},
		"another pool":  {host: "gpu-1", pool: "old", want: MatchError(ContainSubstring(`line 2: the PowerHost gpu-1 exists in the pool "old"`))},
		"out of a pool": {host: "spare", pool: "old", want: MatchError(ContainSubstring(`line 5: the PowerHost spare exists in the pool "old"`))},
		"a mode":        {host: "spare", spec: infrav1.PowerHostSpec{Mode: infrav1.ModeAlwaysOn}, want: MatchError(ContainSubstring("the mode AlwaysOn"))},
		"a kept Node":   {host: "spare", spec: infrav1.PowerHostSpec{NodePolicy: infrav1.NodePolicyKeep}, want: MatchError(ContainSubstring("the nodePolicy Keep"))},
	} {
		t.Run(name, func(t *testing.T) {
			existing := infrav1.PowerHost{Spec: tc.spec}
			existing.Name, existing.Labels = tc.host, map[string]string{poolLabel: tc.pool}
			found := parse(sample(t, "hosts.csv"), options{}, refuseReplacing([]infrav1.PowerHost{existing}))
			NewWithT(t).Expect(found.Err("hosts.csv")).To(tc.want)
		})
	}
}
