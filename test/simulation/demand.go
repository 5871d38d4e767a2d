package simulation

import (
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

// demand changes a pool's replicas soon after its hosts have followed, and now and then before.
func (d *driver) demand(p *drivenPool) {
	if p.scaling == infrav1.ScalingAllHosts || p.scaling == infrav1.ScalingPolicy {
		return
	}
	serving, asleep := 0, 0
	for _, m := range p.members {
		if claim := m.record().Claim; claim != nil && claim.Stage == infrav1.ClaimProvisioned {
			serving++
		} else if claim == nil && (m.Asleep() || p.relayed) {
			asleep++
		}
	}
	followed := serving == p.replicas && serving+asleep == len(p.members)
	switch {
	case !followed && time.Now().Before(p.due) && !d.oneIn(100):
	case d.oneIn(6):
		d.scale(p, d.IntN(len(p.members)+1))
	case p.replicas == 0:
		d.scale(p, len(p.members))
	default:
		d.scale(p, 0)
	}
}

func (d *driver) scale(p *drivenPool, replicas int) {
	p.replicas, p.due = replicas, time.Now().Add(d.between(90*time.Second, 6*time.Minute))
	edit(d, kube.Get[clusterv1.MachineDeployment](d.Store, Namespace, p.name), func(deployment *clusterv1.MachineDeployment) {
		deployment.Spec.Replicas = new(int32(replicas)) //nolint:gosec // It is small.
	})
}

// takeOver has the pool's PowerPool leave the replicas to the driver.
func (d *driver) takeOver(p *drivenPool) {
	if p.scaling == "" || p.scaling == infrav1.ScalingManual {
		return
	}
	p.scaling = infrav1.ScalingManual
	edit(d, kube.Get[infrav1.PowerPool](d.Store, Namespace, p.name), func(pool *infrav1.PowerPool) { pool.Spec.Scaling, pool.Spec.Schedules = p.scaling, nil })
	d.pause(5 * time.Second)
}
