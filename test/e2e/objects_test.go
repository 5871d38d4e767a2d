//go:build e2e && linux

package e2e

import (
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/e2e/rack"
)

// get reads an object in the namespace of the Cluster.
func (s *site) get(name string, object client.Object) error {
	return s.management.Client.Get(s.t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, object)
}

func (s *site) powerHost(g Gomega, host *rack.Host) *infrav1.PowerHost {
	object := &infrav1.PowerHost{}
	g.Expect(s.get(host.Name, object)).To(Succeed())
	return object
}

func (s *site) node(g Gomega, host *rack.Host) *corev1.Node {
	node := &corev1.Node{}
	g.Expect(s.home.Client.Get(s.t.Context(), client.ObjectKey{Name: host.Name}, node)).To(Succeed())
	return node
}

func haveStatusTrue() types.GomegaMatcher {
	return HaveValue(HaveField("Status", metav1.ConditionTrue))
}

func names(hosts []*rack.Host) []string {
	var result []string
	for _, host := range hosts {
		result = append(result, host.Name)
	}
	return result
}
