package placement

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func TestModelLaysPodsOutAsAClusterWithThemWould(t *testing.T) {
	g := NewWithT(t)
	var nodes []corev1.Node
	for i, cpu := range []string{"4", "8", "1", "4"} {
		nodes = append(nodes, corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("n", i)}, Status: corev1.NodeStatus{
			Allocatable: corev1.ResourceList{"cpu": resource.MustParse(cpu), "memory": resource.MustParse("8Gi"), "pods": resource.MustParse("110")},
			Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		}})
	}
	size := Size{CPU: 2000, Memory: 1 << 30}
	model := NewModel(nodes).Layout([]bool{true, true, true, false}, Batch{Pods: 7, Each: Amounts{Size: size}})
	g.Expect(model.Rooms).To(HaveExactElements(HaveField("Pods", HaveLen(2)), HaveField("Pods", HaveLen(4)), HaveField("Pods", BeEmpty()), HaveField("Pods", BeEmpty())))
	g.Expect(model.Waiting).To(HaveLen(1))

	cluster := &Cluster{Nodes: nodes[:3], Usage: map[types.NamespacedName]Size{}}
	for _, room := range model.Rooms {
		for range room.Pods {
			name := fmt.Sprint("pod-", len(cluster.Pods))
			cluster.Usage[types.NamespacedName{Name: name}] = size
			cluster.Pods = append(cluster.Pods, corev1.Pod{
				ObjectMeta: metav1.ObjectMeta{Name: name, OwnerReferences: []metav1.OwnerReference{{Kind: "ReplicaSet", Controller: new(true)}}},
				Spec: corev1.PodSpec{NodeName: room.Name, Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{
					Requests: corev1.ResourceList{"cpu": resource.MustParse("2"), "memory": resource.MustParse("1Gi")},
				}}}},
			})
		}
	}
	actual := cluster.Layout(nodes, nil)
	g.Expect(model.Demands).To(Equal(actual.Demands))
	for i, room := range model.Rooms {
		g.Expect([]fill{room.own}).To(HaveExactElements(actual.Rooms[i].own))
		g.Expect(room.Usable()).To(Equal(actual.Rooms[i].Usable()))
	}
}
