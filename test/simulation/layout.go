package simulation

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

// drivenPool is a MachineDeployment and its hosts.
type drivenPool struct {
	model
	members []*member
	// scaling is that of its PowerPool, or empty without one.
	scaling  infrav1.Scaling
	replicas int
	// due is when the replicas change even if the hosts have not followed.
	due time.Time
}

// member is a host of a pool.
type member struct {
	*Host
	pool *drivenPool
	// ailments are the faults of its hardware that are in force.
	ailments []*func(*ailing)
	// cordoned is set once a person has cordoned its Node.
	cordoned bool
}

func (d *driver) build() {
	d.SetBootstrap(joinToken, "join")
	for _, m := range d.plan.models {
		p := &drivenPool{model: m}
		size := pick(d.Rand, 2, 2, 3)
		if d.plan.holiday > 0 && d.plan.maintenance == 0 {
			size = 1
		}
		for i := range size {
			d.addMember(p, fmt.Sprintf("%s-%d", m.name, i))
		}
		d.addPool(p)
	}
	if d.oneIn(2) {
		d.AddApp("web", int32(1+d.IntN(3)), "3") //nolint:gosec // It is small.
	}
	if d.oneIn(3) {
		d.AddDaemonSet("network")
	}
	if d.oneIn(8) {
		power := &infrav1.PowerCluster{ObjectMeta: d.Meta(ClusterName)}
		d.Change(power, func() { power.Spec.WakesPerMinute = 12 })
	}
}

const joinToken = "q7w2e9.r4t6y8u1i3o5p7a9"

func (d *driver) addMember(p *drivenPool, name string) {
	options := append([]HostOption{
		InPool(p.name), BootTime(d.between(8*time.Second, 35*time.Second)), ShutdownTime(d.between(2*time.Second, 15*time.Second)),
		IdleSeconds(pick[int32](d.Rand, 20, 60, 600)), ShutdownSeconds(pick[int32](d.Rand, 0, 60)),
	}, p.options...)
	m := &member{Host: d.NewHost(name, options...), pool: p}
	if !d.oneIn(20) {
		m.Object.Spec.Watts.Peak = resource.NewQuantity(pick[int64](d.Rand, 40, 150, 400), resource.DecimalSI)
	}
	if after := d.plan.maintenance; after > 0 {
		m.Object.Spec.Maintenance = infrav1.HostMaintenance{AfterSeconds: new(int32(after.Seconds())), AwakeSeconds: 120}
	}
	if d.oneIn(2) || (p.relayed && len(p.members) == 0) {
		m.PressPowerButton()
	}
	m.Enrol()
	p.members, d.members = append(p.members, m), append(d.members, m)
}

func (d *driver) addPool(p *drivenPool) {
	d.pools = append(d.pools, p)
	d.AddPoolNamed(p.name, 0, func(machine *clusterv1.MachineSpec) {
		if p.joins {
			WithData(machine)
		}
		if d.oneIn(6) {
			machine.Deletion.NodeDrainTimeoutSeconds = new(int32(45))
		}
	})
	if p.controlPlane {
		deployment := &clusterv1.MachineDeployment{ObjectMeta: d.Meta(p.name)}
		d.Change(deployment, func() { deployment.Spec.Template.Labels = map[string]string{clusterv1.MachineControlPlaneLabel: ""} })
		return
	}
	if !d.oneIn(3) {
		d.AddHealthCheck(p.name, pick[int32](d.Rand, 30, 120))
	}
	// The first pool makes the cycles, whatever the others wait for.
	if len(d.pools) == 1 || d.oneIn(2) {
		return
	}
	p.scaling = pick(d.Rand, infrav1.ScalingManual, infrav1.ScalingAutoscaler, infrav1.ScalingAllHosts, infrav1.ScalingPolicy, infrav1.ScalingPolicy)
	pool := &infrav1.PowerPool{ObjectMeta: d.Meta(p.name), Spec: infrav1.PowerPoolSpec{
		TargetRef: infrav1.TargetReference{Kind: infrav1.MachineDeploymentKind, Name: p.name}, Scaling: p.scaling,
	}}
	if p.scaling == infrav1.ScalingPolicy {
		pool.Spec.UnneededSeconds = new(int32(60))
		if d.oneIn(2) {
			pool.Spec.Schedules = []infrav1.Schedule{{Start: "*/4 * * * *", End: "2-59/4 * * * *", Replicas: 2}}
		}
	}
	if p.scaling != infrav1.ScalingAllHosts && d.oneIn(5) {
		pool.Spec.SpareHosts = new(int32(1))
	}
	if p.joins && d.oneIn(2) {
		pool.Spec.Prejoin = infrav1.PrejoinEnabled
	}
	d.Create(pool)
}

// edit changes an object as a person, and reports whether there was one.
func edit[T any, P interface {
	*T
	client.Object
}](d *driver, object P, change func(P)) bool {
	if object != nil {
		kube.Edit(d.Store, kube.Person, object, change)
	}
	return object != nil
}

// The objects that these return are shared, and nil if they do not exist.

func (m *member) host() *infrav1.PowerHost {
	return kube.Get[infrav1.PowerHost](m.site.Store, Namespace, m.Name())
}

func (m *member) node() *corev1.Node { return kube.Get[corev1.Node](m.site.Store, "", m.Name()) }

func (m *member) machine() *clusterv1.Machine {
	if claim := m.record().Claim; claim != nil {
		return kube.Get[clusterv1.Machine](m.site.Store, Namespace, claim.MachineName)
	}
	return nil
}

// record is empty if there is none.
func (m *member) record() *infrav1.PowerHostRecordSpec {
	if record := kube.Get[infrav1.PowerHostRecord](m.site.Store, Namespace, m.Name()); record != nil {
		return &record.Spec
	}
	return &infrav1.PowerHostRecordSpec{}
}
