package node

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

func serving(labels map[string]string) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Status: corev1.NodeStatus{
		Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		Allocatable: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("4")},
	}}
}

func TestNodeIsDescribedAsItWasWhenItLastTookPods(t *testing.T) {
	working := map[string]string{"schedulable": "true", "gpu": "yes"}
	for name, leave := range map[string]func(*corev1.Node) (machineGoing bool){
		"its Machine goes": func(*corev1.Node) bool { return true },
		"cordoned":         func(n *corev1.Node) bool { n.Spec.Unschedulable = true; return false },
		"held":             func(n *corev1.Node) bool { addTaint(n, taint(infrav1.UnclaimedTaint)); return false },
		"chosen to go":     func(n *corev1.Node) bool { addTaint(n, taint(toBeDeletedTaint)); return false },
		"not Ready":        func(n *corev1.Node) bool { n.Status.Conditions = nil; return false },
	} {
		t.Run(name, func(t *testing.T) {
			g, node := NewWithT(t), serving(working)
			node.Status.Allocatable["example.com/gpu"] = resource.MustParse("1")
			remembered, _ := Remember(anyHost, node, managed(nil), false, noon)

			node = serving(map[string]string{"schedulable": "false"})
			going := leave(node)
			addTaint(node, taint("operator"))
			for _, after := range []time.Duration{time.Minute, time.Hour} {
				remembered, _ = Remember(anyHost, node, managed(remembered), going, noon.Add(after))
			}
			g.Expect(remembered.AsServed()).To(Equal(infrav1.ServedNode{Labels: working}))
			g.Expect(remembered.Allocatable).To(HaveKey(corev1.ResourceName("example.com/gpu")))
			g.Expect(remembered.Labels).To(Equal(node.Labels), "the Node itself comes back as it was left")

			remembered, _ = Remember(anyHost, serving(map[string]string{"new": ""}), managed(remembered), false, noon)
			g.Expect(remembered.AsServed().Labels).To(Equal(map[string]string{"new": ""}))
		})
	}
}

func TestNodeThatHasNeverTakenPodsIsDescribedAsItWasBeforeItsFirstSleep(t *testing.T) {
	g, record := NewWithT(t), managed(nil)
	observe := func(label string) map[string]string {
		node := serving(map[string]string{label: ""})
		addTaint(node, taint(infrav1.UnclaimedTaint))
		record.Node, _ = Remember(anyHost, node, record, false, noon)
		return record.Node.AsServed().Labels
	}
	observe("registered")
	g.Expect(observe("discovered")).To(HaveKey("discovered"))
	record.Shutdown = &infrav1.Shutdown{}
	g.Expect(observe("stripped")).To(HaveKey("discovered"))
	record.Shutdown = nil
	g.Expect(observe("maintained")).To(HaveKey("discovered"))
}

func TestOnlyTaintsOfOneBootOrMachineAreTransient(t *testing.T) {
	for key, want := range map[string]bool{
		corev1.TaintNodeUnreachable: true, corev1.TaintNodePIDPressure: true, corev1.TaintNodeOutOfService: true, "node.cluster.x-k8s.io/uninitialized": true,
		"node.kubernetes.io/instance-type": false, "node.cluster.x-k8s.io/pool": false, "node.cloudprovider.kubernetes.io/spot": false,
	} {
		NewWithT(t).Expect(Transient(key)).To(Equal(want), key)
	}
}

func TestDevicesOfAPoolsOldGenerationDoNotCount(t *testing.T) {
	slice := func(driver string, generation int64, devices int) resourcev1.ResourceSlice {
		return resourcev1.ResourceSlice{Spec: resourcev1.ResourceSliceSpec{
			Driver: driver, Pool: resourcev1.ResourcePool{Name: "a", Generation: generation}, Devices: make([]resourcev1.Device, devices),
		}}
	}
	g := NewWithT(t)
	devices := Devices([]resourcev1.ResourceSlice{slice("net", 1, 1), slice("gpu", 1, 4), slice("gpu", 2, 1), slice("gpu", 2, 1), slice("none", 1, 0)})
	g.Expect(devices).To(Equal([]infrav1.DeviceCount{{Driver: "gpu", Count: 2}, {Driver: "net", Count: 1}}))
	g.Expect(MostDevices(devices, []infrav1.DeviceCount{{Driver: "net", Count: 3}})).To(Equal([]infrav1.DeviceCount{{Driver: "gpu", Count: 2}, {Driver: "net", Count: 3}}))
}

func TestAddressIsDoubtedOnceItsNodeHasLeftItOrAnotherHasIt(t *testing.T) {
	g, host, record := NewWithT(t), anyHost.DeepCopy(), managed(nil)
	host.Spec.Address = "192.0.2.1"
	at := func(name, address string) corev1.Node {
		return corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: corev1.NodeStatus{Addresses: []corev1.NodeAddress{{Address: address}}}}
	}
	report := func(address string) { record.Node, _ = Remember(host, new(at("a", address)), record, false, noon) }
	thief := []corev1.Node{at("b", "192.0.2.1")}

	report("198.51.100.1")
	g.Expect(DoubtAddress(host, record.Node, nil)).To(BeZero(), "a kubelet need not report every address")
	g.Expect(DoubtAddress(host, record.Node, thief)).To(And(HaveField("Certain", true), HaveField("Why", ContainSubstring("Node b reports the address 192.0.2.1"))))
	report("192.0.2.1")
	g.Expect(DoubtAddress(host, record.Node, thief)).To(BeZero(), "Nodes behind one router share its address")
	report("192.0.2.2")
	report("192.0.2.2")
	g.Expect(DoubtAddress(host, record.Node, nil)).To(And(HaveField("Certain", false), HaveField("Why", ContainSubstring("no longer"))))
	host.Spec.Address = "192.0.2.2"
	g.Expect(DoubtAddress(host, record.Node, thief)).To(BeZero())
}
