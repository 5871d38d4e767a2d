package integration

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/resource"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/chassis"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/redfishbmc"
)

// withRedfish returns a host with a BMC, which is not enrolled yet.
func (s *site) withRedfish(name string, options ...hostOption) (*host, *redfishbmc.BMC) {
	h := s.newHost(name, options...)
	bmc := h.addRedfish(h.Host)
	return h, bmc
}

func (h *host) power() infrav1.PowerStatus { return h.status().Power }

func TestBMCAloneCyclesAHostAndKnowsWhenItIsReallyOff(t *testing.T) {
	s := newSite(t)
	h, bmc := s.withRedfish("a", only(), shutdownTime(lease+5*time.Second))
	bmc.SetWatts(212.4)
	h.enrol()
	s.addPool(1)
	s.waitRunning(1)
	s.Eventually(h.power).Should(And(HaveField("WakeMethod", infrav1.MethodRedfish),
		HaveField("Watts", HaveValue(BeComparableTo(resource.MustParse("212"))))))
	h.runPod("app", nil)

	s.scale(0)
	s.Eventually(h.state).Should(Equal(infrav1.StateAsleep))
	s.Expect(h.State()).To(Equal(sim.Off), "silence passed for power-off")
	s.Expect(h.power()).To(And(HaveField("SleepMethod", infrav1.MethodRedfish), HaveField("ObserveMethod", infrav1.MethodRedfish)))
	s.Expect(bmc.Resets()).To(HaveExactElements(HaveField("Type", "On"), HaveField("Type", "GracefulShutdown")))
	s.Expect(bmc.OpenSessions()).To(BeZero())
	s.Eventually(h.node).Should(BeNil())
}

func TestUnreadableBMCIsUnknownAndOtherMethodsStandIn(t *testing.T) {
	s := newSite(t)
	h, bmc := s.withRedfish("a")
	bmc.SetFaults(redfishbmc.Faults{Garbage: true})
	h.enrol()
	s.Eventually(h.ready).Should(says("False/DeviceFailed"))
	s.Expect(h.state()).To(Equal(infrav1.StateUnknown))

	s.addPool(1)
	s.waitRunning(1)
	s.Expect(h.power().WakeMethod).To(Equal(infrav1.MethodWakeOnLAN))
	s.scale(0)
	s.waitRunning(0)
	s.Expect(h.State()).To(Equal(sim.Off))
	s.Expect(h.state()).To(Equal(infrav1.StateUnknown))
	s.Expect(h.node()).NotTo(BeNil())
	s.Expect(s.events(h.Name())).NotTo(ContainElement("Asleep"))

	bmc.SetFaults(redfishbmc.Faults{})
	s.Eventually(h.ready).Should(says("True/Asleep"))
	s.Eventually(h.node).Should(BeNil())
}

func TestDevicesThatHangDelayNoOtherHost(t *testing.T) {
	s := newBareSite(t)
	s.managerArgs = []string{"--concurrency=1"}
	s.restartManager()
	s.addLocalCluster()
	var hanging []*redfishbmc.BMC
	for _, name := range []string{"b", "c", "d"} {
		h, bmc := s.withRedfish(name, mode(infrav1.ModeAlwaysOn))
		bmc.SetFaults(redfishbmc.Faults{Hang: true})
		h.object.Labels = nil
		h.enrol()
		hanging = append(hanging, bmc)
	}
	h, _ := s.withRedfish("a", only())
	h.enrol()
	s.Eventually(hanging[2].Requests).Should(BeNumerically(">", 0))
	s.Eventually(h.state).Should(Equal(infrav1.StateAsleep))

	h.annotate(infrav1.OverrideAnnotation, "AlwaysOn")
	// One call to a device that hangs takes a minute.
	s.Eventually(h.boots).WithTimeout(15 * time.Second).Should(Equal(1))
}

func TestUnknownCertificateAndWrongPasswordAreExplainedAndLockNobodyOut(t *testing.T) {
	s := newSite(t)
	h, bmc := s.withRedfish("a", only(), mode(infrav1.ModeAlwaysOn))
	h.object.Spec.Power.Redfish.TLS = infrav1.TLS{}
	h.setLogin(infrav1.MethodRedfish, bmcUser, "wrong")
	h.enrol()
	s.Eventually(h.ready).Should(says("False/TLSFailed", bmc.Fingerprint()))
	s.Expect(bmc.Requests()).To(BeZero())

	h.edit(func(object *infrav1.PowerHost) { object.Spec.Power.Redfish.TLS.Fingerprint = bmc.Fingerprint() })
	s.Eventually(h.ready).Should(says("False/AuthenticationFailed", h.deviceSecret(infrav1.MethodRedfish).Name))
	// Neither the reads, nor the wakes, nor a change of the spec buy another try.
	h.edit(func(object *infrav1.PowerHost) { object.Spec.FailureDomain = "rack" })
	s.Consistently(bmc.FailedLogins).Should(BeNumerically("<=", 2))

	h.setLogin(infrav1.MethodRedfish, bmcUser, bmcPassword)
	s.Eventually(h.ready).Should(says("True/Awake"))
}

func TestBMCOfAnotherMachineSwitchesNothing(t *testing.T) {
	s := newSite(t)
	h, other := s.newHost("a", only(infrav1.MethodSSH)), &chassis.Bare{}
	h.addRedfish(other)
	h.boot().enrol()
	s.Eventually(h.ready).Should(says("False/WrongHost", "spec.power.redfish"))
	h.annotate(infrav1.OverrideAnnotation, "AlwaysOff")
	s.Eventually(h.ready).Should(says("False/WrongHost", "stays awake"))
	s.Expect(h.shutdowns()).To(BeZero())
	s.Expect(other.Actions()).To(BeEmpty())

	twin := s.newHost("b", only())
	twin.object.Spec.Power.Redfish = h.object.Spec.Power.Redfish
	twin.enrol()
	s.Eventually(twin.ready).Should(says("False/DuplicateHost", h.Name(), "spec.power.redfish"))
}

func TestIgnoredSoftOffIsFollowedByTheNextMethodAndByForceOnlyIfAllowed(t *testing.T) {
	s := newSite(t)
	// The first method of each is a BMC that takes the request and does nothing.
	patient, patientBMC := s.withRedfish("patient", only(), shutdownSeconds(5))
	forced, forcedBMC := s.withRedfish("forced", only(), shutdownSeconds(5), forceOff)
	twoBMCs, firstBMC := s.withRedfish("second", only(), shutdownSeconds(10), forceOff)
	twoBMCs.addIPMI(twoBMCs.Host)
	for h, bmc := range map[*host]*redfishbmc.BMC{patient: patientBMC, forced: forcedBMC, twoBMCs: firstBMC} {
		bmc.SetFaults(redfishbmc.Faults{IgnoreSoftOff: true})
		h.enrol()
	}
	s.addPool(3)
	s.waitRunning(3)

	s.scale(0)
	forced.waitAsleep()
	s.Expect(forced.ready()).To(says("True/Asleep", "forced off"))
	s.Eventually(func() []string { return s.events(forced.Name()) }).Should(ContainElement("ForcedOff"))
	twoBMCs.waitAsleep()
	s.Expect(twoBMCs.power().SleepMethod).To(Equal(infrav1.MethodIPMI))
	s.Expect(twoBMCs.shutdowns()).To(Equal(1))
	s.Expect(s.events(twoBMCs.Name())).NotTo(ContainElement("ForcedOff"))
	s.Expect(patient.ready()).To(says("False/ShutdownTimedOut"))
	s.Expect(patient.State()).To(Equal(sim.Up))
	patientBMC.SetFaults(redfishbmc.Faults{})
	patient.waitAsleep()
}

func TestOnlyAHostThatHungWhileItWasOursIsForcedOff(t *testing.T) {
	s := newSite(t)
	hung, _ := s.withRedfish("hung", only(), shutdownSeconds(5), forceOff)
	stranger, strangerBMC := s.withRedfish("stranger", only(), shutdownSeconds(5), forceOff, mode(infrav1.ModeAlwaysOff))
	stranger.SetFaults(sim.Faults{NoKubelet: true, IgnoreShutdown: true})
	stranger.PressPowerButton()
	stranger.enrol()
	hung.enrol()
	s.addPool(1)
	s.waitRunning(1)
	hung.runPod("app", nil)

	hung.SetFaults(sim.Faults{NoKubelet: true, IgnoreShutdown: true})
	s.Eventually(hung.ready).Should(says("False/InUseElsewhere", "forced off if need be"))
	s.Expect(hung.shutdowns()).To(BeZero())
	s.scale(0)
	hung.waitAsleep()
	s.Expect(hung.shutdowns()).To(Equal(1), "it was not asked first")
	s.Expect(stranger.ready()).To(says("False/InUseElsewhere"))
	s.Expect(strangerBMC.Resets()).To(BeEmpty())
}
