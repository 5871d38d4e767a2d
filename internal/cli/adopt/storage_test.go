package adopt

import (
	"maps"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func TestOnlyVolumesOnANodesOwnDisksHoldIt(t *testing.T) {
	const zone = corev1.LabelTopologyZone
	nodes := []corev1.Node{
		worker("a", labelled(zone, "z"), labelled("topology.topolvm.io/node", "a"), labelled("openebs.io/nodeid", "4f2c"), labelled("disk", "1")),
		worker("b", labelled(zone, "z")),
	}
	affinity := func(key, value string) string {
		return ", nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: " + key + ", operator: In, values: ['" + value + "']}]}]}}"
	}
	pods := make([]corev1.Pod, 1)
	NewWithT(t).Expect(yaml.Unmarshal([]byte("{metadata: {namespace: db}, spec: {nodeName: b, volumes: [{persistentVolumeClaim: {claimName: data}}]}}"), &pods[0])).To(Succeed())
	for name, tc := range map[string]struct {
		spec  string
		phase corev1.PersistentVolumePhase
		want  []string
	}{
		"local, by any label":       {spec: "local: {path: /d}" + affinity("disk", "1"), want: []string{"a"}},
		"local, never claimed":      {spec: "local: {path: /d}" + affinity("disk", "1"), phase: corev1.VolumeAvailable},
		"local-path":                {spec: "hostPath: {path: /d}" + affinity(corev1.LabelHostname, "a"), want: []string{"a"}},
		"hostPath without affinity": {spec: "hostPath: {path: /d}", want: []string{"b"}},
		"TopoLVM":                   {spec: "csi: {driver: d}" + affinity("topology.topolvm.io/node", "a"), want: []string{"a"}},
		"OpenEBS, by an ID":         {spec: "csi: {driver: d}" + affinity("openebs.io/nodeid", "4f2c"), want: []string{"a"}},
		"a zone's":                  {spec: "csi: {driver: d}" + affinity(zone, "z")},
		"NFS":                       {spec: "nfs: {server: nas, path: /d}"},
	} {
		t.Run(name, func(t *testing.T) {
			g, volume := NewWithT(t), corev1.PersistentVolume{Status: corev1.PersistentVolumeStatus{Phase: tc.phase}}
			g.Expect(yaml.UnmarshalStrict([]byte("{claimRef: {namespace: db, name: data}, "+tc.spec+"}"), &volume.Spec)).To(Succeed())
			g.Expect(slices.Sorted(maps.Keys(storageOf(nodes, []corev1.PersistentVolume{volume}, pods, nil)))).To(Equal(tc.want))
		})
	}
}

func TestLonghornReplicaHoldsItsNode(t *testing.T) {
	g, replicas := NewWithT(t), make([]unstructured.Unstructured, 1)
	g.Expect(yaml.Unmarshal([]byte("{kind: Replica, spec: {nodeID: a, volumeName: pvc-1}}"), &replicas[0])).To(Succeed())
	g.Expect(storageOf(nil, nil, nil, replicas)).To(Equal(map[string][]string{"a": {"a Longhorn replica of pvc-1"}}))
}

func TestCephOSDsAndMonitorsHoldTheirNodes(t *testing.T) {
	g := NewWithT(t)
	var pods []corev1.Pod
	g.Expect(yaml.Unmarshal([]byte(`
- {metadata: {namespace: rook, name: osd-0, labels: {app: rook-ceph-osd}}, spec: {nodeName: a}}
- {metadata: {namespace: rook, name: mon-b, labels: {app: rook-ceph-mon}}, spec: {nodeName: b}}
- {metadata: {namespace: rook, name: mgr-a, labels: {app: rook-ceph-mgr}}, spec: {nodeName: c}}`), &pods)).To(Succeed())
	g.Expect(withCeph(map[string][]string{"a": {"a volume"}}, []corev1.Node{worker("a"), worker("b"), worker("c")}, pods)).To(Equal(map[string][]string{
		"a": {"a volume", "the Ceph OSD of pod rook/osd-0"}, "b": {"the Ceph monitor of pod rook/mon-b"},
	}))
}
