package redfish_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/redfish"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/web"
	sim "github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/redfishbmc"
)

func TestWrongPasswordCostsOneLoginACall(t *testing.T) {
	for _, id := range []string{"", "Host"} {
		r := newRig(t, on, withBoard, systemID(id), func(c *redfish.Config) { c.Login.Password = "hunter2.wrong" })
		for call := range calls {
			before := r.bmc.FailedLogins()
			fault := expectFault(r.WithT, r.do(call), infrav1.AuthenticationFailedReason, "Secret bmc")
			r.Expect(fault.MaybeDelivered).To(BeFalse())
			r.Expect(r.bmc.FailedLogins()).To(Equal(before + 1))
		}
	}
}

func TestRefusedLoginEndsACallWhereverItComes(t *testing.T) {
	for path, requests := range map[string]int{"": 1, "/Board": 2, "/Host": 3, "/Host/ResetActionInfo": 4, "/Host/Actions/ComputerSystem.Reset": 5} {
		options := withBoard
		options.Listing = sim.ActionInfo
		r := newRig(t, off, options)
		r.answer(systems+path, http.StatusUnauthorized, strings.Repeat("x", web.MaxBody+1))
		expectFault(r.WithT, r.do("Wake"), infrav1.AuthenticationFailedReason)
		r.Expect(r.bmc.Requests()).To(Equal(requests))
	}
}

func TestForbiddenIsAFailedLoginOnlyBeforeAnythingWasAllowed(t *testing.T) {
	r := newRig(t, on, sim.Options{})
	r.answer(systems, http.StatusForbidden, "")
	expectFault(r.WithT, r.do("Cut"), infrav1.AuthenticationFailedReason)
	r.bmc.SetFaults(sim.Faults{ReadOnly: true})
	expectFault(r.WithT, r.do("Cut"), infrav1.DeviceFailedReason, "role")
}

func TestMissingLicenceIsNotSupported(t *testing.T) {
	r := newRig(t, on, sim.Options{})
	r.bmc.SetFaults(sim.Faults{Unlicensed: systems})
	for call := range calls {
		fault := expectFault(r.WithT, r.do(call), infrav1.NotSupportedReason, "licence", "OemLicenseNotPassed", "ipmi")
		r.Expect(fault.MaybeDelivered).To(BeFalse())
	}
	r.bmc.SetFaults(sim.Faults{Unlicensed: systems + "/1/Actions"})
	expectFault(r.WithT, r.do("Sleep"), infrav1.NotSupportedReason, "licence")
}

func TestUnlicensedMeterIsNoReading(t *testing.T) {
	r := newRig(t, on, sim.Options{})
	r.bmc.SetWatts(212)
	r.bmc.SetFaults(sim.Faults{Unlicensed: "/redfish/v1/Chassis"})
	r.Expect(r.method.Watts(t.Context())).To(BeNil())
}

func TestForbiddenThatNamesAnotherCauseIsNoFailedLogin(t *testing.T) {
	for info, want := range map[string]power.Fault{
		`[{"MessageId":"Base.1.12.InsufficientPrivilege"}]`:                       {Reason: infrav1.DeviceFailedReason, Message: "role"},
		`[{"MessageId":"Base.1.12.PasswordChangeRequired"}]`:                      {Reason: infrav1.DeviceFailedReason, Message: "must be changed"},
		`[{"MessageId":"Base.1.0.Other"},{"MessageID":"iLO.LicenseKeyRequired"}]`: {Reason: infrav1.NotSupportedReason, Message: "licence"},
		`{"MessageId": "Base.1.0.OemLicenseNotPassed", "MessageArgs": "DCMS"}`:    {Reason: infrav1.NotSupportedReason, Message: "licence"},
		`[{"MessageId":"Base.1.8.AccessDenied","Message":"LicenseRequired"}]`:     {Reason: infrav1.AuthenticationFailedReason, Message: "was refused"},
	} {
		r := newRig(t, on, sim.Options{})
		r.answer(systems, http.StatusForbidden, `{"error":{"@Message.ExtendedInfo":`+info+`}}`)
		expectFault(r.WithT, r.do("Observe"), want.Reason, want.Message)
	}
}

func TestNameThatTheBMCDoesNotKnowIsNamedAsTheCause(t *testing.T) {
	r := newRig(t, on, sim.Options{}, func(c *redfish.Config) { c.Spec.Address = strings.Replace(c.Spec.Address, "127.0.0.1", "localhost", 1) })
	r.bmc.SetFaults(sim.Faults{KnowsNoName: true})
	for call := range calls {
		expectFault(r.WithT, r.do(call), infrav1.DeviceFailedReason, "HTTP 400", "DNS name", "IP address in spec.power.redfish.address")
	}
	r.bmc.SetFaults(sim.Faults{RefuseResets: http.StatusBadRequest})
	r.Expect(r.do("Cut")).To(MatchError(Not(ContainSubstring("DNS"))))

	r = newRig(t, on, sim.Options{})
	r.answer(systems, http.StatusBadRequest, "")
	r.Expect(r.do("Observe")).To(MatchError(Not(ContainSubstring("DNS"))))
}

func TestFalse401FailsOneCallOnly(t *testing.T) {
	r := newRig(t, on, sim.Options{})
	r.bmc.SetFaults(sim.Faults{FalseUnauthorized: 1})
	expectFault(r.WithT, r.do("Observe"), infrav1.AuthenticationFailedReason)
	r.Expect(r.observe()).To(Equal(power.On))
}

func TestPasswordSavedWithALineEndWorks(t *testing.T) {
	saved, err := power.ParseLogin("bmc", map[string][]byte{"username": []byte("operator\n"), "password": []byte(password + "\r\n")})
	r := newRig(t, on, sim.Options{}, func(c *redfish.Config) { c.Login = saved })
	r.Expect(err).NotTo(HaveOccurred())
	r.Expect(r.observe()).To(Equal(power.On))
}

func TestUnknownCertificateGetsNoCredentials(t *testing.T) {
	r := newRig(t, on, sim.Options{}, func(c *redfish.Config) { c.Spec.TLS = infrav1.TLS{} })
	expectFault(r.WithT, r.do("Observe"), infrav1.TLSFailedReason, r.bmc.Fingerprint(), "spec.power.redfish.tls.fingerprint")
	r.Expect(r.bmc.Requests()).To(BeZero())
}

func TestOldBMCNeedsTheLegacyProfile(t *testing.T) {
	r := newRig(t, on, sim.Options{LegacyTLS: true})
	expectFault(r.WithT, r.do("Observe"), infrav1.TLSFailedReason, "spec.power.redfish.tls.profile to Legacy")
	r = newRig(t, on, sim.Options{LegacyTLS: true}, func(c *redfish.Config) { c.Spec.TLS.Profile = infrav1.TLSProfileLegacy })
	r.Expect(r.observe()).To(Equal(power.On))
}

func TestHangingBMCHoldsACallNoLongerThanItsContext(t *testing.T) {
	r := newRig(t, on, sim.Options{})
	r.bmc.SetFaults(sim.Faults{Hang: true})
	for _, call := range calls {
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		start := time.Now()
		fault := expectFault(r.WithT, call(ctx, r.method), infrav1.DeviceUnreachableReason, "timed out")
		cancel()
		r.Expect(time.Since(start)).To(BeNumerically("<", 5*time.Second))
		r.Expect(fault.MaybeDelivered).To(BeFalse())
	}
	r.Eventually(r.bmc.OpenConnections, "5s").Should(BeZero())
	r.Expect(r.bmc.OpenSessions()).To(BeZero())
	r.bmc.SetFaults(sim.Faults{})
	r.Expect(r.observe()).To(Equal(power.On))
}

func TestUnreadableStateIsNeverOff(t *testing.T) {
	cases := []sim.Faults{{Garbage: true}, {HugeBody: true}, {PowerState: "Unknown"}}
	for _, body := range []string{
		"", "null", "[]", "{}", "7", `{"PowerState":"Off"`, `{"PowerState":null}`, `{"PowerState":0}`,
		`{"Members":[null]}`, `{"Members":[7]}`, `{"Members":{}}`, strings.Repeat("[", 1<<20),
	} {
		for _, path := range []string{systems, systems + "/1"} {
			cases = append(cases, sim.Faults{Answers: map[string]sim.Answer{path: {Body: body}}})
		}
	}
	for i, faults := range cases {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			r := newRig(t, on, sim.Options{})
			r.bmc.SetFaults(faults)
			for call := range calls {
				expectFault(r.WithT, r.do(call), infrav1.DeviceFailedReason)
			}
			r.Expect(r.sent()).To(BeEmpty())
		})
	}
}

func TestOddityInAnUnrelatedFieldDoesNotHideTheState(t *testing.T) {
	r := newRig(t, on, sim.Options{})
	r.answer(systems+"/1", 0, `{"PowerState":"Paused","MemorySummary":{"TotalSystemMemoryGiB":"lots"},"Boot":[],"Actions":null}`)
	r.Expect(r.observe()).To(Equal(power.On))
}

func TestCredentialsFollowNoLinkOrRedirectElsewhere(t *testing.T) {
	r, other := newRig(t, on, sim.Options{}, func(c *redfish.Config) {
		c.Spec.TLS = infrav1.TLS{Verification: infrav1.TLSVerificationInsecureSkip}
	}), newRig(t, on, sim.Options{})
	r.bmc.SetFaults(sim.Faults{RedirectTo: "https://" + other.bmc.Address()})
	expectFault(r.WithT, r.do("Cut"), infrav1.DeviceFailedReason, "redirects")
	for _, prefix := range []string{"https://", "//", "@"} {
		link := prefix + other.bmc.Address() + systems + "/1"
		r.answer(systems, 0, fmt.Sprintf(`{"Members":[{"@odata.id":%q}]}`, link))
		expectFault(r.WithT, r.do("Cut"), infrav1.DeviceFailedReason, "not followed")
		r.answer(systems+"/1", 0, systemWith("On", fmt.Sprintf(`"target":"%s/Actions/ComputerSystem.Reset"`, link)))
		expectFault(r.WithT, r.do("Cut"), infrav1.DeviceFailedReason, "not followed")
		r.answer(systems+"/1", 0, fmt.Sprintf(`{"PowerState":"On","Links":{"Chassis":[{"@odata.id":%q}]}}`, link))
		expectFault(r.WithT, r.do("Watts"), infrav1.DeviceFailedReason, "not followed")
	}
	r.Expect(other.bmc.Requests()).To(BeZero())
}

func TestAbsoluteLinkToTheSameBMCIsFollowed(t *testing.T) {
	r := newRig(t, on, sim.Options{})
	r.answer(systems, 0, fmt.Sprintf(`{"Members":[{"@odata.id":"https://%s%s/1/"}]}`, r.bmc.Address(), systems))
	r.Expect(r.do("Cut")).To(Succeed())
	r.Expect(r.machine.HasPower()).To(BeFalse())
}

func TestEchoedSecretIsNotQuoted(t *testing.T) {
	for _, secret := range []string{password, base64.RawStdEncoding.EncodeToString([]byte("operator:" + password))} {
		r := newRig(t, on, sim.Options{})
		tail := secret[len(secret)-6:]
		r.answer(systems, http.StatusInternalServerError, fmt.Sprintf(`{"error":{"code":%q,"message":%[1]q}}`, secret))
		expectFault(r.WithT, r.do("Observe"), infrav1.DeviceFailedReason, "is HTTP 500. ")
		r.answer(systems, 0, only(secret).Body)
		r.Expect(expectFault(r.WithT, r.do("Observe"), infrav1.DeviceFailedReason).Message).NotTo(ContainSubstring(tail))
	}
}
