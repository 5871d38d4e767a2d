package release

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/intstr"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	kcpv1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

const hostName = "{{ local_hostname }}"

// kubeadmVariables are those that one kubeadm flavor or another requires.
var kubeadmVariables = []string{"KUBERNETES_VERSION=v1.34.3", "API_SERVER_ENDPOINT=[2001:db8::1]:6443", "CONTROL_PLANE_ENDPOINT_HOST=192.0.2.10"}

func generateKubeadm(t *testing.T, flavor string, variables ...string) string {
	t.Helper()
	return generateCluster(t, "home", "default", flavor, slices.Concat(kubeadmVariables, variables)...)
}

func TestKubeadmTemplatesNameWhatIsMissing(t *testing.T) {
	t.Parallel()
	for flavor, missing := range map[string]string{
		"kubeadm-join": "[API_SERVER_ENDPOINT, KUBERNETES_VERSION]",
		"kubeadm":      "[CONTROL_PLANE_ENDPOINT_HOST, KUBERNETES_VERSION]",
		"topology":     "[CONTROL_PLANE_ENDPOINT_HOST, KUBERNETES_VERSION]",
	} {
		NewWithT(t).Expect(clusterctl(t).run(t.Context(), "generate", "cluster", "home", provider, "--target-namespace=default", "--flavor", flavor)).Error().
			To(MatchError(ContainSubstring(missing)), flavor)
	}
}

func TestJoinTemplateIsTheLocalOneWithBootstrapData(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	plain := decode(t, generateKubeadm(t, "", "POOL_NAME=gpu"))
	all := decode(t, generateKubeadm(t, "kubeadm-join", "POOL_NAME=gpu", "POOL_PREJOIN=Enabled"))
	g.Expect(all.without("KubeadmConfigTemplate").without("MachineDeployment").without("PowerPool")).
		To(BeComparableTo(plain.without("MachineDeployment").without("PowerPool")))

	config := only[bootstrapv1.KubeadmConfigTemplate](t, all, "KubeadmConfigTemplate")
	g.Expect(config.Spec.Template.Spec.JoinConfiguration.NodeRegistration.Name).To(Equal(hostName))
	g.Expect(config.Spec.Template.Spec.JoinConfiguration.Discovery.BootstrapToken.APIServerEndpoint).To(Equal("[2001:db8::1]:6443"))

	want := only[clusterv1.MachineDeployment](t, plain, "MachineDeployment")
	want.Spec.Template.Spec.Bootstrap = clusterv1.Bootstrap{ConfigRef: clusterv1.ContractVersionedObjectReference{
		APIGroup: bootstrapv1.GroupVersion.Group, Kind: config.Kind, Name: config.Name,
	}}
	g.Expect(only[clusterv1.MachineDeployment](t, all, "MachineDeployment")).To(Equal(want))
	g.Expect(only[infrav1.PowerPool](t, all, "PowerPool").Spec.Prejoin).To(Equal(infrav1.PrejoinEnabled))
}

func TestKubeadmTemplateKeepsTheControlPlaneOnItsOwnHosts(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	all := decode(t, generateKubeadm(t, "kubeadm", "CONTROL_PLANE_MACHINE_COUNT=3", "CONTROL_PLANE_MAX_SURGE=0"))
	g.Expect(all.kinds()[0]).To(Equal("Cluster"))
	g.Expect(only[infrav1.PowerCluster](t, all, "PowerCluster").Spec.ControlPlaneEndpoint).To(Equal(clusterv1.APIEndpoint{Host: "192.0.2.10", Port: 6443}))

	controlPlane := only[kcpv1.KubeadmControlPlane](t, all, "KubeadmControlPlane")
	g.Expect(only[clusterv1.Cluster](t, all, "Cluster").Spec.ControlPlaneRef.Name).To(Equal(controlPlane.Name))
	g.Expect(controlPlane.Spec.Replicas).To(HaveValue(BeEquivalentTo(3)))
	g.Expect(controlPlane.Spec.Rollout.Strategy.RollingUpdate.MaxSurge).To(HaveValue(Equal(intstr.FromInt32(0))))
	g.Expect(controlPlane.Spec.KubeadmConfigSpec.InitConfiguration.NodeRegistration.Name).To(Equal(hostName))
	g.Expect(controlPlane.Spec.KubeadmConfigSpec.JoinConfiguration.NodeRegistration.Name).To(Equal(hostName))

	pools := map[string]string{}
	for _, object := range all.ofKind("PowerMachineTemplate") {
		pools[object.GetName()] = typed[infrav1.PowerMachineTemplate](t, object).Spec.Template.Spec.HostSelector.MatchLabels["pool"]
	}
	g.Expect(pools).To(Equal(map[string]string{
		controlPlane.Spec.MachineTemplate.Spec.InfrastructureRef.Name:                                            "control-plane",
		only[clusterv1.MachineDeployment](t, all, "MachineDeployment").Spec.Template.Spec.InfrastructureRef.Name: "workers",
	}))
}

func TestClusterClassRollsAndChecksAsTheKubeadmTemplateDoes(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	plain, all := decode(t, generateKubeadm(t, "kubeadm")), decode(t, generateKubeadm(t, "topology"))
	class := only[clusterv1.ClusterClass](t, all, "ClusterClass").Spec
	worker := class.Workers.MachineDeployments[0]
	g.Expect(worker.Rollout.Strategy.RollingUpdate).To(BeEquivalentTo(only[clusterv1.MachineDeployment](t, plain, "MachineDeployment").Spec.Rollout.Strategy.RollingUpdate))
	checks := plain.ofKind("MachineHealthCheck")
	g.Expect(class.ControlPlane.HealthCheck.Checks).To(BeEquivalentTo(typed[clusterv1.MachineHealthCheck](t, checks[0]).Spec.Checks))
	g.Expect(worker.HealthCheck.Checks).To(BeEquivalentTo(typed[clusterv1.MachineHealthCheck](t, checks[1]).Spec.Checks))
	g.Expect(class.ControlPlane.HealthCheck.Remediation.TriggerIf).To(BeEquivalentTo(typed[clusterv1.MachineHealthCheck](t, checks[0]).Spec.Remediation.TriggerIf))
	g.Expect(worker.HealthCheck.Remediation.TriggerIf).To(BeEquivalentTo(typed[clusterv1.MachineHealthCheck](t, checks[1]).Spec.Remediation.TriggerIf))
	g.Expect(worker.HealthCheck.Remediation.MaxInFlight).To(Equal(only[clusterv1.MachineDeployment](t, plain, "MachineDeployment").Spec.Remediation.MaxInFlight))
	g.Expect(only[kcpv1.KubeadmControlPlaneTemplate](t, all, "KubeadmControlPlaneTemplate").Spec.Template.Spec.KubeadmConfigSpec).
		To(Equal(only[kcpv1.KubeadmControlPlane](t, plain, "KubeadmControlPlane").Spec.KubeadmConfigSpec))
	g.Expect(only[bootstrapv1.KubeadmConfigTemplate](t, all, "KubeadmConfigTemplate").Spec).
		To(Equal(only[bootstrapv1.KubeadmConfigTemplate](t, plain, "KubeadmConfigTemplate").Spec))

	topology := only[clusterv1.Cluster](t, all, "Cluster").Spec.Topology
	g.Expect(topology.Workers.MachineDeployments).To(ConsistOf(HaveField("Replicas", BeNil())))
	g.Expect(topology.Variables).To(HaveLen(len(class.Variables)))
	for _, variable := range class.Variables {
		g.Expect(topology.Variables).To(ContainElement(HaveField("Name", variable.Name)))
	}
	g.Expect(all.ofKind("PowerPool")).To(BeComparableTo(plain.ofKind("PowerPool")))
}

func TestJoinHostTemplateNamesNoCluster(t *testing.T) {
	t.Parallel()
	want := only[infrav1.PowerHost](t, decode(t, generateYAML(t, "host.yaml", exampleHost...)), "PowerHost")
	want.Spec.ClusterName, want.Spec.Join = "", &infrav1.Join{}
	NewWithT(t).Expect(only[infrav1.PowerHost](t, decode(t, generateYAML(t, "host-join.yaml", exampleHost[1:]...)), "PowerHost")).To(Equal(want))
}
