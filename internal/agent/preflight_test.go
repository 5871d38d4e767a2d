package agent

import (
	"fmt"
	"net"
	"testing"

	. "github.com/onsi/gomega"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

func TestAgentLeavesAHostOnThatIsInUseOrLacksItsCard(t *testing.T) {
	const locks = "a(ssssuu) 1 \"shutdown\" \"restic\" \"Backup\" \"%s\" 0 42\nlogind has answered\n"
	m := newMachine(t)
	expectVeto := func(order SleepOrder, reason, pattern string) {
		t.Helper()
		beVeto := And(failWith(reason, pattern), HaveField("Veto", true))
		m.Expect(Run(t.Context(), m.host(), order.PreflightArgs()[1:], "")).To(beVeto)
		m.Expect(m.obey(order, "").Fault()).To(beVeto)
	}
	m.programs["/bin/sh"] = Exit{Output: fmt.Sprintf(locks, "block")}
	for _, state := range []infrav1.SleepState{infrav1.SleepPowerOff, infrav1.SleepSuspend, infrav1.SleepHibernate} {
		expectVeto(m.order(state), infrav1.InUseReason, "restic.*Backup")
	}

	overruling := m.order(infrav1.SleepPowerOff)
	overruling.EvenIfInUse = true
	m.Expect(Run(t.Context(), m.host(), overruling.PreflightArgs()[1:], "")).To(BeZero())

	m.programs["/bin/sh"] = Exit{Output: fmt.Sprintf(locks, "delay")}
	order := m.order(infrav1.SleepPowerOff)
	order.ArmMAC, order.NeedsCard = net.HardwareAddr{2, 0, 0, 0, 0, 1}, true
	expectVeto(order, infrav1.WakeNotArmedReason, mac.String()+" of eno1")

	order = m.order(infrav1.SleepPowerOff)
	m.Expect(Run(t.Context(), m.host(), order.PreflightArgs()[1:], "")).To(BeZero())
	m.Expect(m.ran).NotTo(ContainElement(ContainSubstring("/systemctl")))
	m.Expect(m.obey(order, "")).To(BeZero())
	m.Expect(m.ran).To(ContainElement("/usr/bin/systemctl poweroff"))
}
