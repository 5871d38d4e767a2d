package scenarios

import (
	"crypto/sha256"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/resource"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	. "github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/hardware"
)

var mayBeForcedOff = Spec(func(s *infrav1.PowerHostSpec) { s.Power.ForceOff = infrav1.ForceOffAfterTimeout })

// hostWithBMCAlone returns one that is off and not enrolled, and whose only method is Redfish.
func hostWithBMCAlone(s *Site, name string, options ...HostOption) *Host {
	return s.NewHost(name, append(options, Redfish, NoSSH, NoWakeOnLAN)...)
}

func TestBMCAloneCyclesAHostAndKnowsWhenItIsReallyOff(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		h := hostWithBMCAlone(s, "a", ShutdownTime(90*time.Second)).Enrol()
		s.AddPool(1)
		s.WaitRunning(1)
		s.Eventually(h.Status).Should(HaveField("Power", And(HaveField("WakeMethod", infrav1.MethodRedfish),
			HaveField("Watts", HaveValue(BeComparableTo(resource.MustParse("60")))))))
		h.RunPod("app", nil)

		s.Scale(0)
		s.Eventually(h.ReportedState).Should(Equal(infrav1.StateAsleep))
		s.Expect(h.State()).To(Equal(hardware.Off), "silence passed for power-off")
		s.Expect(h.Status().Power).To(And(HaveField("SleepMethod", infrav1.MethodRedfish), HaveField("ObserveMethod", infrav1.MethodRedfish)))
		s.Expect(h.BMC.Orders).To(HaveExactElements("wake", "sleep"))
		s.Eventually(h.Node).Should(BeNil())
	})
}

func TestUnreadableBMCIsUnknownAndOtherMethodsStandIn(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		h := s.NewHost("a", Redfish)
		h.BMC.Faults.Garbage = true
		h.Enrol()
		s.Eventually(h.Ready).Should(Says("False/DeviceFailed"))
		s.Expect(h.ReportedState()).To(Equal(infrav1.StateUnknown))

		s.AddPool(1)
		s.WaitRunning(1)
		s.Expect(h.Status().Power.WakeMethod).To(Equal(infrav1.MethodWakeOnLAN))
		s.Scale(0)
		s.WaitRunning(0)
		s.Expect(h.State()).To(Equal(hardware.Off))
		s.Expect(h.ReportedState()).To(Equal(infrav1.StateUnknown))
		s.Consistently(h.Node).ShouldNot(BeNil())
		s.Expect(s.Events(h.Name())).NotTo(ContainElement("Asleep"))

		h.BMC.Faults.Garbage = false
		s.Eventually(h.Ready).Should(Says("True/Asleep"))
		s.Eventually(h.Node).Should(BeNil())
	})
}

func TestDevicesThatHangDelayNoOtherHost(t *testing.T) {
	Run(t, Options{Prepare: func(s *Site) { s.Concurrency = 1 }}, func(s *Site) {
		for _, name := range []string{"b", "c", "d"} {
			hanging := s.NewHost(name, Redfish, Mode(infrav1.ModeAlwaysOn), InPool("none"))
			hanging.BMC.Faults.Hang = true
			hanging.Enrol()
			s.Eventually(func() int { return hanging.BMC.Requests }).Should(BeNumerically(">", 0))
		}
		h := hostWithBMCAlone(s, "a").Enrol()
		// One call to a device that hangs takes a minute.
		s.Eventually(h.ReportedState).WithTimeout(5 * time.Second).Should(Equal(infrav1.StateAsleep))
		h.Annotate(infrav1.OverrideAnnotation, "AlwaysOn")
		s.Eventually(h.Boots).WithTimeout(5 * time.Second).Should(Equal(1))
	})
}

func TestUnknownCertificateAndWrongPasswordAreExplainedAndLockNobodyOut(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		const secret = "login-of-the-bmc"
		h := hostWithBMCAlone(s, "a", Mode(infrav1.ModeAlwaysOn))
		h.BMC.Fingerprint = strings.Repeat("5e", sha256.Size)
		h.Object.Spec.Power.Redfish.CredentialsRef.Name = secret
		s.SetSecret(secret, map[string]string{"username": "root", "password": "wrong"})
		h.Enrol()
		s.Eventually(h.Ready).Should(Says("False/TLSFailed", h.BMC.Fingerprint))
		s.Expect(h.BMC.Requests).To(BeZero())

		h.Edit(func(object *infrav1.PowerHost) { object.Spec.Power.Redfish.TLS.Fingerprint = h.BMC.Fingerprint })
		s.Eventually(h.Ready).Should(Says("False/AuthenticationFailed", secret))
		// Neither the reads, nor the wakes, nor a change of the spec buy another try.
		h.Edit(func(object *infrav1.PowerHost) { object.Spec.FailureDomain = "rack" })
		time.Sleep(10 * time.Second)
		s.Expect(h.BMC.FailedLogins).To(Equal(1))
		time.Sleep(45 * time.Second)
		s.Expect(h.BMC.FailedLogins).To(BeNumerically("<=", 2))

		s.SetSecret(secret, map[string]string{"username": "root", "password": Password})
		s.Eventually(h.Ready).WithTimeout(time.Minute).Should(Says("True/Awake"))
	})
}

func TestBMCOfAnotherMachineSwitchesNothing(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		h, other := s.NewHost("a", Redfish, NoWakeOnLAN), s.Fleet.NewHost(hardware.Options{Name: "other", Unjoined: true})
		h.BMC.Host = other
		h.Boot().Enrol()
		s.Eventually(h.Ready).Should(Says("False/WrongHost", "spec.power.redfish"))
		h.Annotate(infrav1.OverrideAnnotation, "AlwaysOff")
		s.Eventually(h.Ready).Should(Says("False/WrongHost", "stays awake"))
		h.StaysUp()
		s.Expect(h.Shutdowns()).To(BeZero())

		twin := s.NewHost("b", NoSSH, NoWakeOnLAN)
		twin.Object.Spec.Power.Redfish = h.Object.Spec.Power.Redfish
		twin.Enrol()
		s.Eventually(twin.Ready).Should(Says("False/DuplicateHost", Namespace+"/"+h.Name(), "spec.power.redfish"))
		s.Expect(h.BMC.Orders).To(BeEmpty())
	})
}

func TestDeviceOfAnotherMachineIsDisbelievedUntilSpecPowerChanges(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		h := s.ClaimedHost(Redfish)
		h.BMC.Host = s.Fleet.NewHost(hardware.Options{Name: "other", Unjoined: true})
		s.RestartManager()
		s.Eventually(h.Ready).Should(Says("False/WrongHost"))
		h.BMC.Faults.Unreachable = true

		s.SetSecret(h.Object.Spec.Power.Redfish.CredentialsRef.Name, map[string]string{"username": "root", "password": Password, "note": "rotated"})
		h.Edit(func(host *infrav1.PowerHost) { host.Spec.Priority = new(int32(3)) })
		s.Consistently(h.Record).Should(HaveField("ForeignDevice", Not(BeNil())))

		h.Edit(func(host *infrav1.PowerHost) { host.Spec.Power.Redfish.Address = "corrected.invalid" })
		s.Eventually(h.Record).Should(HaveField("ForeignDevice", BeNil()))
	})
}

func TestPlugThatWronglySaysOffIsNotCutUnderAHostThatIsSilentAfterItsWake(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		h := s.UsedHost(MeteredPlug, NoWakeOnLAN)
		s.Eventually(h.Ready).Should(Says("True/Asleep", "its plug is off"))
		h.SetFaults(hardware.Faults{NoKubelet: true, Firewalled: true})
		s.Scale(1)
		s.Eventually(h.State).Should(Equal(hardware.Up))
		h.Plug.Faults.Says = power.Off
		s.Eventually(h.Ready).Should(Says("False/WakeTimedOut"))
		h.StaysUp()
		h.Plug.Faults.Says = ""
		h.SetFaults(hardware.Faults{})
		s.WaitRunning(1)
	})
}

func TestIgnoredSoftOffIsFollowedByTheNextMethodAndByForceOnlyIfAllowed(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		// The first method of each is a BMC that takes the request and does nothing.
		patient, forced := hostWithBMCAlone(s, "patient"), hostWithBMCAlone(s, "forced", mayBeForcedOff)
		twoBMCs := hostWithBMCAlone(s, "second", IPMI, mayBeForcedOff)
		twoBMCs.Object.Spec.Power.IPMI.Address = "ipmi.invalid"
		s.Fleet.NewDevice(twoBMCs.Host, Password, "ipmi.invalid")
		for _, h := range s.Hosts() {
			h.BMC.Faults.IgnoreSoftOff = true
			h.Enrol()
		}
		s.AddPool(3)
		s.WaitRunning(3)

		s.Scale(0)
		forced.WaitAsleep()
		s.Expect(forced.Ready()).To(Says("True/Asleep", "forced off"))
		s.Expect(s.Events(forced.Name())).To(ContainElement("ForcedOff"))
		twoBMCs.WaitAsleep()
		s.Expect(twoBMCs.Status().Power.SleepMethod).To(Equal(infrav1.MethodIPMI))
		s.Expect(twoBMCs.Stats()).To(And(HaveField("Shutdowns", 1), HaveField("PowerCuts", 0)))
		s.Expect(s.Events(twoBMCs.Name())).NotTo(ContainElement("ForcedOff"))
		s.Eventually(patient.Ready).Should(Says("False/ShutdownTimedOut"))
		patient.StaysUp()
		patient.BMC.Faults.IgnoreSoftOff = false
		patient.WaitAsleep()
	})
}

func TestOnlyAHostThatHungWhileItWasOursIsForcedOff(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		hung := hostWithBMCAlone(s, "hung", mayBeForcedOff)
		stranger := hostWithBMCAlone(s, "stranger", mayBeForcedOff, Mode(infrav1.ModeAlwaysOff))
		stranger.SetFaults(hardware.Faults{NoKubelet: true, IgnoreShutdown: true})
		stranger.PressPowerButton()
		stranger.Enrol()
		hung.Enrol()
		s.AddPool(1)
		s.WaitRunning(1)
		hung.RunPod("app", nil)

		hung.SetFaults(hardware.Faults{NoKubelet: true, IgnoreShutdown: true})
		s.Eventually(hung.Ready).Should(Says("False/InUseElsewhere", "forced off if need be"))
		s.Expect(hung.Shutdowns()).To(BeZero())
		s.Scale(0)
		hung.WaitAsleep()
		s.Expect(hung.Shutdowns()).To(Equal(1), "it was not asked first")
		s.Eventually(stranger.Ready).Should(Says("False/InUseElsewhere"))
		s.Expect(stranger.BMC.Orders).To(BeEmpty())
	})
}
