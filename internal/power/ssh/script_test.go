package ssh

import (
	"bytes"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/ssh/kubeletcert"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

func TestScriptRunsAsRootAndTellsTheHostKey(t *testing.T) {
	for _, user := range []string{"root", "ops"} {
		t.Run(user, func(t *testing.T) {
			g, host, config := runningHost(t, sim.Options{User: user}, sim.Faults{})
			var keys []string
			config.OnHostKey = func(key string) { keys = append(keys, key) }
			g.Expect(New(config).RunAsRoot(t.Context(), []byte(kubeletcert.Script))).To(HavePrefix("-----BEGIN CERTIFICATE-----"))
			g.Expect(keys).To(ConsistOf(host.HostKey()))
		})
	}
}

func TestScriptThatDoesNotRunSaysWhy(t *testing.T) {
	// It is larger than the window of an SSH channel.
	script := bytes.Repeat([]byte(password), 300_000)
	for name, tc := range map[string]struct {
		faults          sim.Faults
		reason, message string
	}{
		"sudo wants a password": {sim.Faults{SudoNeedsPassword: true}, infrav1.SudoFailedReason, `"sudo -n sh".*password is required`},
		"no sudo":               {sim.Faults{NoSudo: true}, infrav1.SudoFailedReason, "Install sudo"},
		"script fails":          {sim.Faults{}, infrav1.HostUnreachableReason, "exit status 2"},
	} {
		t.Run(name, func(t *testing.T) {
			g, _, config := runningHost(t, sim.Options{User: "ops"}, tc.faults)
			g.Expect(New(config).RunAsRoot(t.Context(), script)).Error().To(beFault(tc.reason, tc.message))
		})
	}
}

func TestSleepReadsTheCertificateOnlyWhereItMay(t *testing.T) {
	expiry := time.Date(2099, 1, 2, 3, 4, 5, 0, time.UTC)
	for name, tc := range map[string]struct {
		options sim.Options
		anySudo bool
		scripts int
		want    time.Time
	}{
		"root":            {sim.Options{}, false, 1, expiry},
		"any sudo":        {sim.Options{User: "ops"}, true, 1, expiry},
		"restricted sudo": {sim.Options{User: "ops"}, false, 0, time.Time{}},
		"no certificate":  {sim.Options{Unjoined: true}, false, 1, time.Time{}},
	} {
		t.Run(name, func(t *testing.T) {
			g, host, config := runningHost(t, tc.options, sim.Faults{})
			host.SetCertificateExpiry(expiry)
			config.MayUseAnySudo = tc.anySudo
			g.Expect(New(config).Sleep(t.Context(), power.SleepRequest{})).To(HaveField("CertificateExpiry", tc.want))
			g.Expect(host.Stats()).To(And(HaveField("Scripts", tc.scripts), HaveField("Shutdowns", 1)))
		})
	}
}
