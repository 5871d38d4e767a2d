package power

import (
	"testing"

	. "github.com/onsi/gomega"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

func TestNothingIsShutDownAtAnAddressThatMayBeAnotherMachines(t *testing.T) {
	g, b := NewWithT(t), &bench{}
	ssh, job, bmc := b.add(infrav1.MethodSSH, nil), b.add(infrav1.MethodJob, nil), b.add(infrav1.MethodIPMI, nil)
	sleep := func(doubt AddressDoubt, methods ...*fake) error {
		_, err := Methods{Wakers: wakers(bmc), Sleepers: sleepers(methods...)}.Sleep(t.Context(), gated(SleepOrder{Address: doubt}))
		return err
	}
	g.Expect(sleep(AddressDoubt{Why: "It has moved"}, job, ssh)).To(Succeed())
	g.Expect(b.take()).To(Equal([]string{"ssh sleep"}))
	taken := AddressDoubt{Why: "Node b has it", Certain: true}
	g.Expect(sleep(taken, ssh, job, bmc)).To(Succeed())
	g.Expect(b.take()).To(Equal([]string{"ipmi sleep"}))
	g.Expect(sleep(taken, ssh, job)).To(And(HaveField("Reason", infrav1.WrongHostReason), HaveField("Untried", true), HaveField("Message", HavePrefix("Node b has it"))))
	g.Expect(b.take()).To(BeEmpty())
}
