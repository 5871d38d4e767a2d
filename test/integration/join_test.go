package integration

import (
	"time"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

// joinToken must never show up in a log, an Event or a status.
const joinToken = "q7w2e9.r4t6y8u1i3o5p7a9"

var unjoined = hostOption{
	hardware: func(o *sim.Options) { o.Unjoined, o.JoinTime = true, 2*time.Second },
	spec:     func(s *infrav1.PowerHostSpec) { s.ClusterName, s.Join = "", &infrav1.Join{} },
}

func (h *host) joinsAndResets() []int { return []int{h.Stats().Joins, h.Stats().Resets} }
