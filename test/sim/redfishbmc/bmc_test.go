package redfishbmc_test

import (
	"testing"

	. "github.com/onsi/gomega"
	"github.com/stmcginnis/gofish"
	"github.com/stmcginnis/gofish/redfish"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/chassis"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/redfishbmc"
)

func start(t *testing.T) (*redfishbmc.BMC, *chassis.Bare, gofish.ClientConfig) {
	machine := &chassis.Bare{}
	bmc, err := redfishbmc.New(redfishbmc.Options{Chassis: machine, Username: "root", Password: "right"})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(bmc.Close)
	return bmc, machine, gofish.ClientConfig{Endpoint: "https://" + bmc.Address(), Insecure: true, Username: "root", Password: "right"}
}

func TestOrdinaryClientDrivesTheChassisWithinASession(t *testing.T) {
	g := NewWithT(t)
	bmc, machine, config := start(t)
	client, err := gofish.ConnectContext(t.Context(), config)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(bmc.OpenSessions()).To(Equal(1))
	systems, err := client.Service.Systems()
	g.Expect(systems, err).To(HaveLen(1))
	g.Expect(systems[0].PowerState).To(Equal(redfish.OffPowerState))

	g.Expect(systems[0].Reset(redfish.PushPowerButtonResetType)).To(Succeed())
	g.Expect(systems[0].Reset(redfish.PushPowerButtonResetType)).To(Succeed())
	g.Expect(machine.Actions()).To(Equal([]chassis.Action{chassis.PowerOn, chassis.SoftOff}))

	bmc.SetFaults(redfishbmc.Faults{RefuseIfMatch: true})
	g.Expect(systems[0].Reset(redfish.OnResetType)).To(MatchError(HavePrefix("412")))
	client.Logout()
	g.Expect(bmc.OpenSessions()).To(BeZero())
}

func TestFailedLoginsLockTheAccount(t *testing.T) {
	g := NewWithT(t)
	bmc, _, config := start(t)
	bmc.SetFaults(redfishbmc.Faults{LockAfter: 2})
	for _, config.Password = range []string{"wrong", "wrong", "right"} {
		g.Expect(gofish.ConnectContext(t.Context(), config)).Error().To(MatchError(HavePrefix("401")))
	}
	g.Expect(bmc.FailedLogins()).To(Equal(3))
}
