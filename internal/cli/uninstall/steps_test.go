package uninstall

import (
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

func TestLastCommandFitsTheInstallationAndSparesASharedNamespace(t *testing.T) {
	last := func(namespace, release string) []string {
		return lastCommands([]*appsv1.Deployment{{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Annotations: map[string]string{helmRelease: release}}}})
	}
	g := NewWithT(t)
	g.Expect(last("powerhost-system", "")).To(ConsistOf("clusterctl delete --infrastructure powerhost --include-crd --include-namespace"))
	g.Expect(last("shared", "")).To(HaveExactElements("clusterctl delete --infrastructure powerhost --include-crd", HavePrefix("kubectl delete clusterrolebindings")))
	g.Expect(last("shared", "power")).To(HaveExactElements("helm uninstall power --namespace shared", HavePrefix("kubectl delete crd --selector")))
	g.Expect(last("powerhost-system", "power")).To(ContainElement("kubectl delete namespace powerhost-system"))
}

func TestOnlyAClusterWhoseDeletionHarmsNothingIsDeleted(t *testing.T) {
	const adopted = controlplanev1.AdoptedControlPlaneKind
	for name, test := range map[string]struct {
		controlPlane, machine string
		paused                bool
		deleted               int
		refusal               string
	}{
		"adopted":                 {controlPlane: adopted, machine: "PowerMachine", deleted: 1},
		"of another provider":     {controlPlane: "KubeadmControlPlane", machine: "AWSMachine"},
		"built on hosts":          {controlPlane: "KubeadmControlPlane", machine: "PowerMachine", refusal: "would take it apart"},
		"with a foreign Machine":  {controlPlane: adopted, machine: "AWSMachine", refusal: "of another provider"},
		"paused, as while moving": {controlPlane: adopted, machine: "PowerMachine", paused: true, refusal: "is paused"},
	} {
		t.Run(name, func(t *testing.T) {
			g, cluster, machine := NewWithT(t), clusterv1.Cluster{}, clusterv1.Machine{}
			cluster.Name, cluster.Spec.ControlPlaneRef.Kind, cluster.Spec.Paused = "home", test.controlPlane, &test.paused
			machine.Name, machine.Spec.ClusterName, machine.Spec.InfrastructureRef.Kind = "m", "home", test.machine
			s := &site{clusters: clusterv1.ClusterList{Items: []clusterv1.Cluster{cluster}}}
			if err := s.chooseClusters([]clusterv1.Machine{machine}); test.refusal != "" {
				g.Expect(err).To(MatchError(ContainSubstring(test.refusal)))
			} else {
				g.Expect(s.clusters.Items, err).To(HaveLen(test.deleted))
			}
		})
	}
}

func TestNoHostIsStrandedUnaskedOrWokenOnABattery(t *testing.T) {
	g, host := NewWithT(t), &infrav1.PowerHost{ObjectMeta: metav1.ObjectMeta{Name: "a"}}
	host.Status.State = infrav1.StateAsleep
	host.Status.Conditions = []metav1.Condition{{Type: clusterv1.ReadyCondition, Status: metav1.ConditionFalse, Reason: infrav1.ClusterNotFoundReason}}
	s := &site{hosts: []survey.Host{{Host: fleet.Host{PowerHost: host}}}}
	g.Expect(s.checkWakes()).To(MatchError(ContainSubstring("pass --leave a")))
	s.leave = []string{"a"}
	g.Expect(s.checkWakes()).To(Succeed())
	g.Expect(s.whatIsLeft(plugin.Page{})).To(ConsistOf(HavePrefix("Host a stays asleep")))

	s.limits.Items = make([]infrav1.PowerLimit, 1)
	s.limits.Items[0].Status.Conditions = []metav1.Condition{{Type: infrav1.ActiveCondition, Status: metav1.ConditionTrue}}
	g.Expect(s.checkWakes()).To(Succeed())
	g.Expect(s.steps()[0].says).To(ContainSubstring("holds now"))
	s.limits.Items[0].Spec.When.UPS = &infrav1.UPS{}
	g.Expect(s.checkWakes()).To(MatchError(ContainSubstring("may be on battery")))
}
