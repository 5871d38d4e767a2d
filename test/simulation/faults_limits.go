package simulation

import (
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

// limitFaults come on top of the others, on a schedule of their own, so that several often hold at once.
var limitFaults = []*fault{
	{name: "a ceiling in hosts", lasts: 8 * time.Minute, at: anyMoment, cause: func(s *strike) bool {
		return s.limit(s.timed(), func(spec *infrav1.PowerLimitSpec) { spec.MaxAwakeHosts = new(s.Int32N(4)) })
	}},
	{name: "a ceiling in watts", lasts: 8 * time.Minute, at: anyMoment, cause: func(s *strike) bool {
		return s.limit(s.timed(), func(spec *infrav1.PowerLimitSpec) {
			spec.MaxWatts = resource.NewQuantity(100+s.Int64N(900), resource.DecimalSI)
		})
	}},
	{name: "a freeze", lasts: 6 * time.Minute, at: anyMoment, cause: func(s *strike) bool {
		return s.limit(s.timed(), func(spec *infrav1.PowerLimitSpec) { spec.Sleep = infrav1.SleepForbidden })
	}},
	{name: "the mains fail", lasts: 5 * time.Minute, at: anyMoment, cause: (*strike).runOnBattery},
}

func (d *driver) limitAtRandom() {
	d.launch(&strike{driver: d, fault: pick(d.Rand, limitFaults...), target: pick(d.Rand, d.members...)})
}

func (s *strike) timed() (when infrav1.LimitTriggers) {
	switch s.IntN(4) {
	case 0:
		when.Until = metav1.NewTime(time.Now().Add(s.between(10*time.Second, 3*time.Minute))).Rfc3339Copy()
	case 1:
		when.Windows = []infrav1.Window{{Start: "*/3 * * * *", End: "2-59/3 * * * *"}}
	}
	return when
}

// limit makes one for the target's pool or for all, which a person may make stricter later.
func (s *strike) limit(when infrav1.LimitTriggers, rule func(*infrav1.PowerLimitSpec)) bool {
	object := &infrav1.PowerLimit{ObjectMeta: s.Meta(s.uniqueName("limit")), Spec: infrav1.PowerLimitSpec{ClusterName: ClusterName, When: when}}
	if !s.oneIn(3) {
		object.Spec.HostSelector = &metav1.LabelSelector{MatchLabels: map[string]string{poolLabel: s.target.pool.name}}
	}
	if rule(&object.Spec); object.Spec.Sleep == "" && s.oneIn(2) {
		object.Spec.DrainTimeoutSeconds = pick[int32](s.Rand, 5, 45)
	}
	if name := object.Name; s.oneIn(4) {
		s.later(s.between(5*time.Second, time.Minute), func() {
			edit(s.driver, kube.Get[infrav1.PowerLimit](s.Store, Namespace, name), func(l *infrav1.PowerLimit) { rule(&l.Spec) })
		})
	}
	return s.create(object)
}

// runOnBattery has the signal flap or get lost, or a UPS daemon shut the target down.
func (s *strike) runOnBattery() bool {
	when := OnUPS()
	when.ReleaseAfterSeconds = new(int32(30))
	s.limit(when, func(spec *infrav1.PowerLimitSpec) { spec.MaxAwakeHosts = new(s.Int32N(3)) })
	for at, so := s.between(0, 20*time.Second), true; at < s.fault.lasts; at, so = at+s.between(time.Second, 90*time.Second), !so {
		s.later(at, func() { s.SetOnBattery(so) })
	}
	s.later(s.between(30*time.Second, time.Minute), pick(s.Rand, s.target.ShutDownByHand, func() { s.SetUPSLost(true) }, func() {}))
	return s.atEnd(func() { s.setUPS(ups{}) })
}
