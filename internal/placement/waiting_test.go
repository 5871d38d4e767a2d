package placement_test

import (
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/placement"
)

func refused(reason string) change {
	return func(p *corev1.Pod) {
		p.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: reason}}
	}
}

var unschedulable = refused(corev1.PodReasonUnschedulable)

// asleep returns the layout of a cluster whose Nodes a and b have been deleted. b has two devices of a DRA driver.
func asleep(parts ...part) *placement.Layout {
	c := cluster(parts...)
	expected := c.Nodes[:2]
	c.Nodes = c.Nodes[2:]
	expected[1].Status.Allocatable[placement.DeviceResource("gpu.example.com")] = resource.MustParse("2")
	return c.Layout(expected, nil)
}

func TestOnlyPodsThatAnotherNodeCouldHelpWait(t *testing.T) {
	unstarted := func(p *corev1.Pod) { p.Status = corev1.PodStatus{Phase: corev1.PodPending} }
	layout := asleep(node("c"), pod("z", "", unschedulable), pod("bare", "", unschedulable, bare), pod("new", ""), pod("running", "c"),
		pod("daemon", "", unschedulable, ownedBy("DaemonSet")), pod("deleted", "", unschedulable, terminating), pod("named", "a", unstarted), pod("starting", "c", unstarted))
	NewWithT(t).Expect(layout.Waiting).To(ConsistOf(HaveField("Name", "shop/bare"), HaveField("Name", "shop/z"), HaveField("Name", "shop/named")))
}

func TestWaitingPodIsJudgedOnTheNodesAsTheyWouldComeBack(t *testing.T) {
	mount := mounts("data", corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}})
	// unbound leaves the claim to a class. The volume, which is on b, is of that class.
	unbound := func(class storagev1.StorageClass, edit func(*corev1.PersistentVolume)) part {
		return func(c *placement.Cluster) {
			volume(among("b"))(c)
			class.Name, c.Volumes[0].Spec.StorageClassName = "class", "class"
			c.Claims[1].Spec, c.StorageClasses = corev1.PersistentVolumeClaimSpec{StorageClassName: &class.Name}, []storagev1.StorageClass{class}
			edit(&c.Volumes[0])
		}
	}
	late, free := new(storagev1.VolumeBindingWaitForFirstConsumer), func(*corev1.PersistentVolume) {}
	static := storagev1.StorageClass{Provisioner: "kubernetes.io/no-provisioner", VolumeBindingMode: late}
	zoned := storagev1.StorageClass{VolumeBindingMode: late, AllowedTopologies: []corev1.TopologySelectorTerm{{
		MatchLabelExpressions: []corev1.TopologySelectorLabelRequirement{{Key: corev1.LabelHostname, Values: []string{"a"}}},
	}}}
	claims := func(p *corev1.Pod) {
		p.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "gpu"}}
		p.Status.ResourceClaimStatuses = []corev1.PodResourceClaimStatus{{Name: "gpu", ResourceClaimName: new("p-gpu")}}
	}
	devices := func(count int64) part {
		return func(c *placement.Cluster) {
			claim := resourcev1.ResourceClaim{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "p-gpu"}}
			claim.Spec.Devices.Requests = []resourcev1.DeviceRequest{{Exactly: &resourcev1.ExactDeviceRequest{DeviceClassName: "fast", Count: count}}}
			class := resourcev1.DeviceClass{ObjectMeta: metav1.ObjectMeta{Name: "fast"}}
			class.Spec.Selectors = []resourcev1.DeviceSelector{{CEL: &resourcev1.CELDeviceSelector{Expression: "device.driver == 'gpu.example.com' && true"}}}
			c.DeviceClaims, c.DeviceClasses = []resourcev1.ResourceClaim{claim}, []resourcev1.DeviceClass{class}
		}
	}
	daemonOnA := func(change change) part {
		return func(c *placement.Cluster) {
			template := corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{}}}}
			change(&template)
			onlyOn("a")(&template)
			c.DaemonSets = []appsv1.DaemonSet{{Spec: appsv1.DaemonSetSpec{Template: corev1.PodTemplateSpec{Spec: template.Spec}}}}
		}
	}
	for name, test := range map[string]struct {
		pod            change
		with           part
		fits, hopeless string
		tied           bool
	}{
		"by name":                      {pod: onlyOn("b"), with: node("c"), fits: "b", tied: true},
		"a local volume":               {pod: mount, with: volume(among("a")), fits: "a", tied: true},
		"a network volume":             {pod: mount, with: volume(nil), fits: "ab"},
		"a free local volume":          {pod: mount, with: unbound(static, free), fits: "b", tied: true},
		"the local volume is taken":    {pod: mount, with: unbound(static, func(v *corev1.PersistentVolume) { v.Spec.ClaimRef = &corev1.ObjectReference{Name: "other"} }), hopeless: "no volume"},
		"a volume that is made for it": {pod: mount, with: unbound(storagev1.StorageClass{VolumeBindingMode: late}, free), fits: "ab"},
		"but only in some places":      {pod: mount, with: unbound(zoned, free), fits: "a"},
		"a volume that comes first":    {pod: mount, with: unbound(storagev1.StorageClass{}, free), hopeless: "no volume"},
		"DRA devices":                  {pod: claims, with: devices(2), fits: "b"},
		"too many of them":             {pod: claims, with: devices(3)},
		"no such ResourceClaim":        {pod: claims, with: node("c"), hopeless: "p-gpu does not exist"},
		"a DaemonSet's request":        {pod: asks("cpu", "3"), with: daemonOnA(asks("cpu", "2")), fits: "b"},
		"a DaemonSet's host port":      {pod: hostPort("", ""), with: daemonOnA(hostPort("", "")), fits: "b"},
	} {
		t.Run(name, func(t *testing.T) {
			g, layout := NewWithT(t), asleep(pod("p", "", unschedulable, test.pod), test.with)
			waiting, fits := layout.Waiting[0], ""
			for room := range 2 {
				if layout.Packing().Fits(waiting, room, false) && waiting.Hopeless == "" {
					fits += layout.Rooms[room].Name
				}
			}
			g.Expect(fits).To(Equal(test.fits))
			g.Expect(waiting.Hopeless).To(ContainSubstring(test.hopeless))
			g.Expect(waiting.Tied()).To(Equal(test.tied))
		})
	}
}

func TestNodeThatStillLacksItsGPUIsStarting(t *testing.T) {
	c, expected := cluster(), cluster().Nodes
	expected[1].Status.Allocatable["example.com/gpu"] = resource.MustParse("1")
	NewWithT(t).Expect(c.Layout(expected, nil).Rooms).To(HaveExactElements(HaveField("Open", true), And(HaveField("Open", false), HaveField("Starting", true))))
}
