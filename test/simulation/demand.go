package simulation

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

// demand changes a pool's replicas soon after its hosts have followed, and now and then before.
func (d *driver) demand(p *drivenPool) {
	if d.oneIn(40) || (p.scaling == infrav1.ScalingPolicy && d.oneIn(10)) {
		d.pinPod(pick(d.Rand, p.members...))
	}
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

// pinPod has a pod ask for one host for some minutes.
func (d *driver) pinPod(m *member) {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: Apps, Name: "for-" + m.Name()}, Spec: podTemplate("pinned").Spec}
	pod.Spec.NodeSelector = map[string]string{corev1.LabelHostname: m.Name()}
	if Evictable(pod); d.Store.Create(kube.Person, pod) == nil {
		d.after(d.between(30*time.Second, 4*time.Minute), func() { _ = d.Store.Delete(kube.Person, pod) })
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
	if p.scaling == "" {
		return
	}
	p.scaling = infrav1.ScalingManual
	edit(d, kube.Get[infrav1.PowerPool](d.Store, Namespace, p.name), func(pool *infrav1.PowerPool) {
		pool.Spec = infrav1.PowerPoolSpec{TargetRef: pool.Spec.TargetRef, Scaling: p.scaling, Prejoin: pool.Spec.Prejoin}
	})
	d.pause(5 * time.Second)
}
