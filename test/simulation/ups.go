package simulation

import (
	"context"
	"errors"
	"time"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// ups is the site's one UPS, and its server.
type ups struct{ onBattery, lost bool }

// OnUPS is the trigger of a limit that holds while the site is on battery.
func OnUPS() infrav1.LimitTriggers {
	return infrav1.LimitTriggers{UPS: &infrav1.UPS{Address: "nas.invalid", Name: "ups"}}
}

// SetOnBattery has the mains fail, or return.
func (s *Site) SetOnBattery(so bool) { s.setUPS(ups{onBattery: so, lost: s.ups.lost}) }

// SetUPSLost has the UPS's server stop answering, or answer again.
func (s *Site) SetUPSLost(so bool) { s.setUPS(ups{onBattery: s.ups.onBattery, lost: so}) }

func (s *Site) setUPS(next ups) {
	s.ups = next
	s.Checker.SetOnBattery(next.onBattery && !next.lost, time.Now())
}

func (s *Site) readUPS(context.Context, infrav1.UPS, *power.Login) (bool, error) {
	if s.ups.lost {
		return false, errors.New("no answer from the NUT server")
	}
	return s.ups.onBattery, nil
}

// AddLimit creates a PowerLimit of the site's Cluster.
func (s *Site) AddLimit(name string, spec infrav1.PowerLimitSpec) *infrav1.PowerLimit {
	s.T.Helper()
	spec.ClusterName = ClusterName
	object := &infrav1.PowerLimit{ObjectMeta: s.Meta(name), Spec: spec}
	s.Create(object)
	return object
}
