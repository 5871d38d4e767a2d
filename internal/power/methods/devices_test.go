package methods

import (
	"context"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	clocktesting "k8s.io/utils/clock/testing"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/host"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/chassis"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/ipmibmc"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/redfishbmc"
)

const username, password = "operator", "staple-4c19e0"

var secretRef = infrav1.SecretReference{Name: "device"}

func build(g *WithT, spec infrav1.PowerHostSpec, secret map[string][]byte) (power.Methods, *clocktesting.FakePassiveClock) {
	spec.Address = "127.0.0.1"
	clock := clocktesting.NewFakePassiveClock(time.Now())
	set := New(&infrav1.PowerHost{Spec: spec}, Secrets{secretRef.Name: &corev1.Secret{Data: secret}}, Surroundings{Drivers: Network{}, Lockouts: power.NewLockouts(clock)})
	g.Expect(set.Fault()).To(Succeed())
	return set.Methods(), clock
}

// server is a running machine whose BMC speaks both protocols, with one Secret.
type server struct {
	*WithT
	machine *chassis.Bare
	redfish *redfishbmc.BMC
	ipmi    *ipmibmc.BMC
	methods power.Methods
	clock   *clocktesting.FakePassiveClock
}

func newServer(t *testing.T, sentPassword string) *server {
	t.Parallel()
	s := &server{WithT: NewWithT(t), machine: &chassis.Bare{}}
	s.machine.Set(true)
	s.ipmi = ipmibmc.Start(t, ipmibmc.Options{Chassis: s.machine, Username: username, Password: password})
	var err error
	s.redfish, err = redfishbmc.New(redfishbmc.Options{Chassis: s.machine, Username: username, Password: password})
	s.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(s.redfish.Close)
	var spec infrav1.PowerHostSpec
	spec.Power.Redfish = &infrav1.Redfish{Address: s.redfish.Address(), CredentialsRef: secretRef, TLS: infrav1.TLS{Fingerprint: s.redfish.Fingerprint()}}
	spec.Power.IPMI = &infrav1.IPMI{Address: s.ipmi.Address(), CredentialsRef: secretRef}
	s.methods, s.clock = build(s.WithT, spec, map[string][]byte{"username": []byte(username), "password": []byte(sentPassword)})
	return s
}

func (s *server) pass(span time.Duration) { s.clock.SetTime(s.clock.Now().Add(span)) }

func TestProtocolThatIsRefusedDoesNotLockTheOtherOut(t *testing.T) {
	const systems, unauthorizedName = "/redfish/v1/Systems", 0x0d
	for name, test := range map[string]struct {
		redfish redfishbmc.Faults
		ipmi    ipmibmc.Faults
		works   infrav1.PowerMethod
	}{
		"no licence":            {redfish: redfishbmc.Faults{Unlicensed: systems}, works: infrav1.MethodIPMI},
		"403 without a cause":   {redfish: redfishbmc.Faults{Answers: map[string]redfishbmc.Answer{systems: {Status: http.StatusForbidden}}}, works: infrav1.MethodIPMI},
		"no Basic logins":       {redfish: redfishbmc.Faults{FalseUnauthorized: 100}, works: infrav1.MethodIPMI},
		"user without any IPMI": {ipmi: ipmibmc.Faults{Reply: ipmibmc.RefuseAsOpenBMC(2, unauthorizedName)}, works: infrav1.MethodRedfish},
	} {
		t.Run(name, func(t *testing.T) {
			s := newServer(t, password)
			s.redfish.SetFaults(test.redfish)
			s.ipmi.SetFaults(test.ipmi)
			for range 3 {
				s.Expect(s.methods.Sleep(t.Context(), power.SleepOrder{Gate: host.LastSecondObjection})).To(HaveField("Method", test.works))
				s.Expect(s.machine.HasPower()).To(BeFalse())
				s.Expect(s.methods.Wake(t.Context(), 1)).To(HaveField("Method", test.works))
				s.Expect(s.machine.HasPower()).To(BeTrue())
				s.pass(2 * time.Minute)
			}
			s.Expect(s.redfish.FailedLogins()).To(BeNumerically("<=", 2), "the successes of IPMI bought more tries")
			if test.works == infrav1.MethodRedfish {
				s.Expect(s.ipmi.LoginAttempts()).To(Equal(2), "the successes of Redfish bought more tries")
			}
		})
	}
}

func TestWrongPasswordFailsOnlyTwiceAMinuteOverBothProtocols(t *testing.T) {
	s := newServer(t, "wrong")
	for _, step := range []struct {
		after    time.Duration
		failures int
	}{{0, 2}, {20 * time.Second, 2}, {45 * time.Second, 2}, {15 * time.Second, 4}, {time.Hour, 4}} {
		s.pass(step.after)
		s.Expect(s.methods.Observe(t.Context())).Error().To(HaveField("Reason", infrav1.AuthenticationFailedReason))
		s.Expect(s.redfish.FailedLogins() + s.ipmi.LoginAttempts()).To(Equal(step.failures))
	}
}

// slowObserver stands in for a method whose requests take so long together.
type slowObserver time.Duration

func (o slowObserver) Observe(ctx context.Context) (power.State, error) {
	select {
	case <-time.After(time.Duration(o)):
		return power.On, nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func TestCallToABMCHasTimeForManySlowRequestsAndStillEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		var spec infrav1.PowerHostSpec
		spec.Power.Redfish = &infrav1.Redfish{Address: "127.0.0.1", CredentialsRef: secretRef}
		spec.Power.IPMI = &infrav1.IPMI{Address: "127.0.0.1", CredentialsRef: secretRef}
		built, _ := build(g, spec, map[string][]byte{"username": []byte(username), "password": []byte(password)})
		g.Expect(built.Observers).To(HaveLen(2))
		for _, bmc := range built.Observers {
			taking := func(span time.Duration) power.Methods {
				return power.Methods{Observers: []power.Role[power.Observer]{{Line: bmc.Line, Method: slowObserver(span)}}}
			}
			g.Expect(taking(16 * 12 * time.Second).Observe(t.Context())).To(HaveField("State", power.On))
			g.Expect(taking(time.Hour).Observe(t.Context())).Error().To(HaveOccurred())
		}
	})
}
