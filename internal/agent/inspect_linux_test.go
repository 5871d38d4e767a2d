package agent

import (
	"net/netip"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/sys/unix"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/hostcmd"
)

func TestInspectReportsTheCardBeneathTheInterfaceWithTheAddress(t *testing.T) {
	g := NewWithT(t)
	host := Host{Root: t.TempDir(), WakeOn: func(string) (hostcmd.WakeOn, error) { return hostcmd.Armed, nil }}
	// The real loopback interface has the address, and plays a bridge.
	for name, content := range map[string]string{
		"lo/address": "02:00:00:00:00:ff", "lo/lower_eno1/ifindex": "2", "eno1/address": "02:00:00:00:00:01", "eno1/device/uevent": "DRIVER=igb",
	} {
		path := filepath.Join(host.Root, "sys", "class", "net", name)
		g.Expect(os.MkdirAll(filepath.Dir(path), 0o750)).To(Succeed())
		g.Expect(os.WriteFile(path, []byte(content+"\n"), 0o600)).To(Succeed())
	}
	inspectAt := func(address string) Result {
		result, _ := ParseResult(string(Run(t.Context(), host, InspectArgs(netip.MustParseAddr(address))[1:], "").Encode()))
		return result
	}
	g.Expect(inspectAt("127.0.0.1")).To(Equal(Result{Card: &hostcmd.Card{Name: "eno1", MAC: "02:00:00:00:00:01", WakeOn: hostcmd.Armed}}))
	g.Expect(inspectAt("127.9.9.9").Fault()).To(MatchError(ContainSubstring("no Ethernet interface has its address")))
}

func TestKernelUnderstandsTheRequestForTheSetting(t *testing.T) {
	g := NewWithT(t)
	g.Expect(readWakeOn("no-such-card")).Error().To(MatchError(unix.ENODEV))
	// It takes CAP_NET_ADMIN to learn that loopback has none.
	if setting, err := readWakeOn("lo"); err != nil {
		g.Expect(err).To(MatchError(unix.EPERM))
	} else {
		g.Expect(setting).To(Equal(hostcmd.Unable))
	}
}
