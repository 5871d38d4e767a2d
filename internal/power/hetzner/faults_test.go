package hetzner_test

import (
	"context"
	"net/http"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/hetzner"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/robot"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/webdevice/loopback"
)

func TestEachCallMakesOneBadLoginAndTheThirdBlocks(t *testing.T) {
	a := newAccount(t)
	good, machine := a.add(321, robot.Server{})
	bad := a.method(321, "wr0ng-one")
	a.Expect(wake(t, bad)).To(And(failWith(infrav1.AuthenticationFailedReason), Not(MatchError(ContainSubstring("wr0ng")))))
	a.Expect(bad.Observe(t.Context())).Error().To(failWith(infrav1.AuthenticationFailedReason))
	a.Expect(a.FailedLogins()).To(Equal(2))
	a.Expect(good.Observe(t.Context())).To(Equal(power.Off), "a corrected login works at once")

	a.Expect(wake(t, bad)).To(failWith(infrav1.AuthenticationFailedReason))
	a.Expect(a.Blocked()).To(BeTrue())
	a.Expect(wake(t, good)).To(failWith(infrav1.DeviceUnreachableReason))
	a.clock.Step(10 * time.Minute)
	a.Expect(wake(t, good)).To(Succeed())
	a.Expect(machine.HasPower()).To(BeTrue())
}

func TestAFaultIsRepeatedUntilTheNextTry(t *testing.T) {
	elsewhere := loopback.Start(http.NotFoundHandler())
	t.Cleanup(elsewhere.Close)
	for name, c := range map[string]struct {
		faults robot.Faults
		reason string
	}{
		"hang":        {robot.Faults{Hang: true}, infrav1.DeviceUnreachableReason},
		"garbage":     {robot.Faults{Garbage: true}, infrav1.DeviceFailedReason},
		"huge body":   {robot.Faults{HugeBody: true}, infrav1.DeviceFailedReason},
		"redirect":    {robot.Faults{RedirectTo: elsewhere.URL()}, infrav1.DeviceFailedReason},
		"maintenance": {robot.Faults{Status: http.StatusServiceUnavailable}, infrav1.DeviceUnreachableReason},
	} {
		t.Run(name, func(t *testing.T) {
			a := newAccount(t)
			m, machine := a.add(321, robot.Server{})
			a.SetFaults(c.faults)
			timeout := time.Minute
			if c.faults.Hang {
				timeout = time.Second
			}
			bounded := func() context.Context {
				ctx, cancel := context.WithTimeout(t.Context(), timeout)
				t.Cleanup(cancel)
				return ctx
			}
			for range 3 {
				a.Expect(m.Wake(bounded())).Error().To(failWith(c.reason))
				a.Expect(m.Observe(bounded())).Error().To(failWith(c.reason))
			}
			a.Expect(a.Requests()).To(Equal(2))
			a.Expect(elsewhere.Requests()).To(BeZero())

			a.SetFaults(robot.Faults{})
			a.clock.Step(30 * time.Second)
			a.Expect(wake(t, m)).To(Succeed())
			a.Expect(machine.HasPower()).To(BeTrue())
		})
	}
}

func TestAPacketThatRobotFailsToSendNeverPassesForSuccess(t *testing.T) {
	a := newAccount(t)
	a.SetFaults(robot.Faults{Status: http.StatusInternalServerError})
	m, _ := a.add(321, robot.Server{})
	a.every(5*time.Second, time.Hour, func() { a.Expect(wake(t, m)).To(HaveOccurred()) })
}

func TestAPressWhoseAnswerIsLostIsNotRepeated(t *testing.T) {
	a := newAccount(t)
	presses := 0
	service := loopback.Start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.Method + " " + r.URL.Path {
		case "GET /reset/321":
			loopback.JSON(w, http.StatusOK, `{"reset":{"server_number":321,"type":["power"],"operating_status":"shut off"}}`)
		case "POST /wol/321":
			loopback.JSON(w, http.StatusNotFound, `{"error":{"code":"WOL_NOT_AVAILABLE"}}`)
		default:
			presses++
			panic(http.ErrAbortHandler)
		}
	}))
	t.Cleanup(service.Close)
	a.address = service.URL()
	m := a.method(321, robot.Password)
	a.every(2*time.Second, 10*time.Minute, func() { a.Expect(wake(t, m)).To(HaveOccurred()) })
	service.Between(func() { a.Expect(presses).To(Equal(1)) })
}

func TestAnUnreadableStateIsNeverOff(t *testing.T) {
	for _, body := range []string{
		`{}`, `null`, `{"reset":{"server_number":321}}`,
		`{"reset":{"server_number":321,"operating_status":"powering off"}}`,
		`{"reset":{"server_number":322,"operating_status":"shut off"}}`,
	} {
		a := newAccount(t)
		service := loopback.Start(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { loopback.JSON(w, http.StatusOK, body) }))
		t.Cleanup(service.Close)
		a.address = service.URL()
		a.Expect(a.method(321, robot.Password).Observe(t.Context())).Error().To(failWith(infrav1.DeviceFailedReason), body)
	}
}

func TestAWrongServerNumberCostsNoPacket(t *testing.T) {
	a := newAccount(t)
	a.Expect(wake(t, a.method(999, robot.Password))).To(MatchError(ContainSubstring("serverNumber")))
	a.Expect(a.Calls(robot.SendWOL)).To(BeZero())
}

func TestNewNamesWhatIsWrong(t *testing.T) {
	for want, spoil := range map[string]func(*hetzner.Config){
		"serverNumber":    func(c *hetzner.Config) { c.Spec.ServerNumber = 0 },
		"address":         func(c *hetzner.Config) { c.Spec.Address = "https://me:hunter2@127.0.0.1" },
		"tls.fingerprint": func(c *hetzner.Config) { c.Spec.TLS.Fingerprint = "no" },
		`"username"`:      func(c *hetzner.Config) { c.Login.Username = "a:b" },
		`"password"`:      func(c *hetzner.Config) { c.Login.Password = "" },
	} {
		config := hetzner.Config{
			Spec:     infrav1.HetznerRobot{ServerNumber: 1, Address: "http://127.0.0.1"},
			Login:    power.Login{SecretName: "robot", Username: "u", Password: "hunter2"},
			Accounts: &hetzner.Accounts{},
		}
		spoil(&config)
		NewWithT(t).Expect(hetzner.New(config)).Error().To(MatchError(And(ContainSubstring(want), Not(ContainSubstring("hunter2")))))
	}
}
