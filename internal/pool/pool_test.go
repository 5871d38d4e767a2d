package pool

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

type edit = func(fleet.Host)

func host(state infrav1.HostState, edits ...edit) fleet.Host {
	h := fleet.Host{PowerHost: &infrav1.PowerHost{}, Record: &infrav1.PowerHostRecord{}}
	h.Labels, h.Record.Spec.State = map[string]string{"pool": "a"}, state
	h.Spec.ClusterName = "home"
	h.Record.Spec.Availability = &infrav1.Availability{}
	for _, edit := range edits {
		edit(h)
	}
	return h
}

func heldBy(machine string) edit {
	return func(h fleet.Host) {
		h.Record.Spec.Claim = &infrav1.Claim{MachineName: machine, Stage: infrav1.ClaimProvisioned}
	}
}

func unclaimable(reason string) edit {
	return func(h fleet.Host) {
		h.Record.Spec.Availability.Obstacle = reason
	}
}

var need = fleet.Need{ClusterName: "home", Selector: labels.Set{"pool": "a"}.AsSelector()}

func TestMaxSizeIsTheUsableHostsButNeverBelowReplicasOrMinSize(t *testing.T) {
	hosts := []fleet.Host{
		host(infrav1.StateAwake, heldBy("ours")), host(infrav1.StateAsleep), host(infrav1.StateAsleep),
		host(infrav1.StateAwake, heldBy("theirs")), host(infrav1.StateAsleep, unclaimable(infrav1.RestingReason)),
		host(infrav1.StateAsleep, func(h fleet.Host) { h.Spec.Mode = infrav1.ModeAlwaysOff }),
	}
	for name, test := range map[string]struct {
		min, max               *int32
		replicas, wantReplicas int32
		wantMax                string
	}{
		"no bounds":                {replicas: 1, wantReplicas: 1, wantMax: "3"},
		"maxReplicas":              {max: ptr.To[int32](2), replicas: 1, wantReplicas: 1, wantMax: "2"},
		"more replicas than hosts": {max: ptr.To[int32](2), replicas: 5, wantReplicas: 5, wantMax: "5"},
		"a minimum above the pool": {min: ptr.To[int32](4), replicas: 1, wantReplicas: 3, wantMax: "4"},
	} {
		t.Run(name, func(t *testing.T) {
			plan := Next(Pool{
				Spec:     infrav1.PowerPoolSpec{Scaling: infrav1.ScalingAutoscaler, MinReplicas: test.min, MaxReplicas: test.max},
				Replicas: test.replicas, Need: need, Hosts: hosts, Machines: []Machine{{Name: "ours"}},
			}, noon)
			g := NewWithT(t)
			g.Expect(plan.Replicas).To(Equal(test.wantReplicas))
			g.Expect(plan.Annotations).To(HaveKeyWithValue(clusterv1.AutoscalerMaxSizeAnnotation, test.wantMax))
			g.Expect(plan.Counts).To(Equal(infrav1.HostCounts{Total: 6, Usable: 3, Joined: 6, Awake: 2, Asleep: 4}))
		})
	}
}

func TestNewPoolIsRaisedOnceItsHostsAreAllThereAndKnown(t *testing.T) {
	awake := host(infrav1.StateAwake)
	for name, test := range map[string]struct {
		hosts   []fleet.Host
		adopted bool
		want    int32
	}{
		"no hosts yet":    {want: 1},
		"one is observed": {hosts: []fleet.Host{awake, awake, host(infrav1.StateUnknown, unclaimable(infrav1.ObservingReason))}, want: 1},
		"just resumed":    {hosts: []fleet.Host{host(infrav1.StateAwake, func(h fleet.Host) { h.Record.Spec.Availability = nil })}, want: 1},
		"more may come":   {hosts: []fleet.Host{awake, host(infrav1.StateAwake, func(h fleet.Host) { h.CreationTimestamp = metav1.NewTime(noon) })}, want: 1},
		"all are known":   {hosts: []fleet.Host{awake, awake, host(infrav1.StateAsleep), host(infrav1.StateAwake, unclaimable(infrav1.CordonedReason))}, adopted: true, want: 2},
		"never lowered":   {hosts: []fleet.Host{host(infrav1.StateAsleep)}, adopted: true, want: 1},
	} {
		t.Run(name, func(t *testing.T) {
			plan := Next(Pool{New: true, Replicas: 1, Need: need, Hosts: test.hosts}, noon)
			NewWithT(t).Expect(plan).To(And(HaveField("Adopted", test.adopted), HaveField("Replicas", test.want), HaveField("Annotations", BeNil())))
		})
	}
}

func TestAllHostsLowersReplicasOnlyOnceTheRightMachineIsGoing(t *testing.T) {
	g := NewWithT(t)
	left := host(infrav1.StateAwake, heldBy("b"), func(h fleet.Host) { h.Labels = nil })
	p := Pool{
		Spec: infrav1.PowerPoolSpec{Scaling: infrav1.ScalingAllHosts}, Replicas: 2, Need: need,
		Hosts: []fleet.Host{host(infrav1.StateAwake, heldBy("a")), left}, Machines: []Machine{{Name: "a", Need: need}, {Name: "b", Need: need}},
	}
	g.Expect(Next(p, noon)).To(And(HaveField("Replicas", int32(2)), HaveField("Delete", ConsistOf("b"))))
	p.Machines[1].Deleting = true
	g.Expect(Next(p, noon)).To(And(HaveField("Replicas", int32(1)), HaveField("Delete", BeEmpty())))
}

func TestAllHostsNeverLowersReplicasUnderAMachineThatShouldStay(t *testing.T) {
	anyHost := fleet.Need{Selector: labels.Everything()}
	for name, p := range map[string]Pool{
		"a new template with a typo": {
			Need:  fleet.Need{Selector: labels.Set{"pool": "typo"}.AsSelector()},
			Hosts: []fleet.Host{host(infrav1.StateAwake, heldBy("a"))}, Machines: []Machine{{Name: "a", Need: anyHost, Provisioned: true}, {Name: "new"}},
		},
		"records that were not restored": {
			Need:  need,
			Hosts: []fleet.Host{host(infrav1.StateAwake)}, Machines: []Machine{{Name: "a", Provisioned: true}, {Name: "b", Provisioned: true}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			p.Spec.Scaling, p.Replicas = infrav1.ScalingAllHosts, 2
			NewWithT(t).Expect(Next(p, noon)).To(And(HaveField("Replicas", int32(2)), HaveField("Delete", BeEmpty())))
		})
	}
}

func TestMixedArchitecturesArePublishedAsNone(t *testing.T) {
	on := func(architecture string) fleet.Host {
		return host("", func(h fleet.Host) {
			h.Record.Spec.Node = &infrav1.RememberedNode{NodeInfo: infrav1.NodeInfo{Architecture: architecture, OperatingSystem: "linux"}}
		})
	}
	NewWithT(t).Expect(Shape([]fleet.Host{on("arm64"), on("amd64"), host("")})).To(Equal(Smallest{
		NodeInfo: infrav1.NodeInfo{OperatingSystem: "linux"}, Differences: []string{"the architecture is amd64 or arm64"},
	}))
}
