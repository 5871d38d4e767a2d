package redfish_test

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/chassis"
	sim "github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/redfishbmc"
)

// delayed hands each request to a BMC after a while.
type delayed struct {
	bmc *sim.BMC
	by  time.Duration
}

func (d delayed) RoundTrip(request *http.Request) (*http.Response, error) {
	select {
	case <-time.After(d.by):
	case <-request.Context().Done():
		return nil, request.Context().Err()
	}
	recorder := httptest.NewRecorder()
	d.bmc.ServeHTTP(recorder, request)
	return recorder.Result(), nil
}

// inVirtualTime runs a test in which each request takes the BMC so long.
func (r *rig) inVirtualTime(request time.Duration, test func()) {
	r.method.SendBy(delayed{r.bmc, request})
	synctest.Test(r.t, func(t *testing.T) {
		r.t, r.WithT = t, NewWithT(t)
		test()
	})
}

func TestSlowBMCSwitchesItsHost(t *testing.T) {
	for _, request := range []time.Duration{12 * time.Second, 55 * time.Second} {
		t.Run(request.String(), func(t *testing.T) {
			r := newRig(t, off, sim.Options{Listing: sim.ActionInfo})
			r.inVirtualTime(request, func() {
				began := time.Now()
				r.Expect(r.do("Wake")).To(Succeed())
				r.Expect(r.observe()).To(Equal(power.On))
				r.Expect(r.do("Sleep")).To(Succeed())
				r.Expect(r.machine.Actions()).To(Equal([]chassis.Action{chassis.PowerOn, chassis.SoftOff}))
				r.Expect(time.Since(began)).To(Equal((4 + 1 + 4) * request))
			})
		})
	}
}

func TestRequestWithoutAnAnswerEndsTheCallAfterAMinute(t *testing.T) {
	r := newRig(t, on, sim.Options{})
	r.inVirtualTime(time.Hour, func() {
		for call := range calls {
			began := time.Now()
			fault := expectFault(r.WithT, r.do(call), infrav1.DeviceUnreachableReason, "timed out")
			r.Expect(fault.MaybeDelivered).To(BeFalse())
			r.Expect(time.Since(began)).To(Equal(time.Minute))
		}
	})
}

func TestRequestsOfACallShareOneConnection(t *testing.T) {
	r := newRig(t, off, sim.Options{Listing: sim.ActionInfo})
	r.bmc.SetFaults(sim.Faults{RequireIfMatch: true})
	r.Expect(r.do("Wake")).To(Succeed())
	r.Expect(r.bmc.Requests()).To(Equal(5))
	r.Expect(r.bmc.Connections()).To(Equal(1))
}
