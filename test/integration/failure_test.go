package integration

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

func TestManagerCarriesOnWithADrainAfterSIGKILLAndSparesItsOwnHost(t *testing.T) {
	s := newSite(t)
	drained, home := s.sleepingHost("drained"), s.sleepingHost("home")
	s.addPool(2)
	s.waitRunning(2)
	s.Eventually(drained.machineName).ShouldNot(BeEmpty())
	// Cluster API is told to leave the pod, or else the manager would move.
	own := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "powerhost-system", Name: s.name, Labels: map[string]string{clusterv1.PodDrainLabel: "skip"}},
		Spec:       corev1.PodSpec{NodeName: home.Name(), Containers: []corev1.Container{{Name: "manager", Image: "manager"}}},
	}
	s.create(own)
	pod, budget := drained.runGuardedPod()

	// Deleting the PowerMachine has the provider do the draining itself.
	s.delete(&infrav1.PowerMachine{ObjectMeta: s.meta(get[clusterv1.Machine](s, s.name, drained.machineName()).Spec.InfrastructureRef.Name)})
	s.Eventually(drained.ready).Should(says("True/Draining", pod.Name))
	s.managerEnv = []string{"POD_NAME=" + own.Name, "POD_UID=" + string(own.UID), "NODE_NAME=" + home.Name()}
	s.restartManager()
	s.scale(0)
	s.delete(budget)

	drained.waitAsleep()
	s.waitRunning(0)
	s.Eventually(home.ready).Should(says("True/ManagerRunsHere"))
	s.Expect(drained.Stats()).To(And(HaveField("Boots", 1), HaveField("Shutdowns", 1)))
	s.Expect(home.shutdowns()).To(BeZero())
}
