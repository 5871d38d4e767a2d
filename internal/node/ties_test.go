package node

import (
	"context"
	"errors"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/yaml"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

func TestWhatKeepsANode(t *testing.T) {
	volume := func(phase, source, key, values string) string {
		return "Volumes: [{metadata: {name: pv}, status: {phase: " + phase + "}, spec: {" + source +
			", nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: " + key + ", operator: In, values: [" + values + "]}]}]}}}}]"
	}
	const csi, local = "csi: {driver: d}", "local: {path: /d}"
	for name, test := range map[string]struct{ node, around, want string }{
		"nothing":                      {},
		"a bound volume":               {around: volume("Bound", local, corev1.LabelHostname, "a.lan"), want: infrav1.LocalVolumeReason},
		"a released one":               {around: volume("Released", "hostPath: {path: /d}", corev1.LabelHostname, "a.lan"), want: infrav1.LocalVolumeReason},
		"one that nobody has claimed":  {around: volume("Available", local, "zone", "z"), want: infrav1.LocalVolumeReason},
		"one by a driver's own key":    {around: volume("Bound", csi, "example.com/chassis", "x7"), want: infrav1.LocalVolumeReason},
		"one with replicas on two":     {around: volume("Bound", csi, corev1.LabelHostname, "a.lan, b.lan"), want: infrav1.LocalVolumeReason},
		"another Node's":               {around: volume("Bound", local, corev1.LabelHostname, "b.lan")},
		"a zone's":                     {around: volume("Bound", csi, "zone", "z")},
		"a finalizer":                  {node: "finalizers: [wrangler.cattle.io/node, topolvm.io/node]", want: infrav1.FinalizerReason},
		"k3s's finalizers":             {node: "finalizers: [wrangler.cattle.io/node, wrangler.cattle.io/managed-etcd-controller]"},
		"Longhorn's record":            {around: "LonghornNodes: [{metadata: {name: a}}]", want: infrav1.StorageMemberReason},
		"Longhorn's record of another": {around: "LonghornNodes: [{metadata: {name: b}}]"},
		"a store's driver":             {node: `annotations: {csi.volume.kubernetes.io/nodeid: '{"linstor.csi.linbit.com":"a"}'}`, want: infrav1.StorageMemberReason},
		"a network driver":             {node: `annotations: {csi.volume.kubernetes.io/nodeid: '{"nfs.csi.k8s.io":"a"}'}`},
		"a store's pod":                {around: "Pods: [{metadata: {labels: {app: io-engine}}}]", want: infrav1.StorageMemberReason},
		"an OSD":                       {around: "CephPods: [{metadata: {labels: {app: rook-ceph-osd}}, spec: {nodeName: a}}]", want: infrav1.StorageMemberReason},
		"a monitor that was drained": {
			around: "CephPods: [{metadata: {labels: {app: rook-ceph-mon}}, spec: {nodeSelector: {kubernetes.io/hostname: a.lan}}}]", want: infrav1.StorageMemberReason,
		},
		"another Node's monitor": {around: "CephPods: [{metadata: {labels: {app: rook-ceph-mon}}, spec: {nodeSelector: {kubernetes.io/hostname: b.lan}}}]"},
		"kube-router":            {around: "Pods: [{metadata: {labels: {k8s-app: kube-router}}}]", want: infrav1.PodNetworkReason},
		"OVN":                    {node: "annotations: {k8s.ovn.org/node-subnets: x}", want: infrav1.PodNetworkReason},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			around := Surroundings{Nodes: []corev1.Node{
				{ObjectMeta: metav1.ObjectMeta{Name: "a", Labels: map[string]string{corev1.LabelHostname: "a.lan", "zone": "z", "example.com/chassis": "x7"}}},
				{ObjectMeta: metav1.ObjectMeta{Name: "b", Labels: map[string]string{corev1.LabelHostname: "b.lan", "zone": "z"}}},
			}}
			g.Expect(yaml.UnmarshalStrict([]byte("{"+test.node+"}"), &around.Nodes[0].ObjectMeta)).To(Succeed())
			g.Expect(yaml.UnmarshalStrict([]byte("{"+test.around+"}"), &around)).To(Succeed())
			g.Expect(around.Tie(&around.Nodes[0]).Reason).To(Equal(test.want))
		})
	}
}

func TestNodeIsKeptWhenItsTiesCannotBeRead(t *testing.T) {
	refusing := fake.NewClientBuilder().WithInterceptorFuncs(interceptor.Funcs{
		List: func(context.Context, client.WithWatch, client.ObjectList, ...client.ListOption) error {
			return errors.New("forbidden")
		},
	}).Build()
	NewWithT(t).Expect(FindTie(t.Context(), refusing, &corev1.Node{}, nil)).To(And(
		HaveField("Reason", infrav1.TiesUnknownReason), HaveField("Message", ContainSubstring("PersistentVolumes could not be listed: forbidden"))))
}
