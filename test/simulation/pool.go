package simulation

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

// InfraRef refers to one of the provider's objects.
func InfraRef(kind, name string) clusterv1.ContractVersionedObjectReference {
	return clusterv1.ContractVersionedObjectReference{APIGroup: infrav1.GroupVersion.Group, Kind: kind, Name: name}
}

// AddCluster adopts the simulated cluster under a name.
func (s *Site) AddCluster(name string, spec controlplanev1.AdoptedControlPlaneSpec) {
	s.T.Helper()
	s.addCluster(name, controlplanev1.AdoptedControlPlaneKind, &controlplanev1.AdoptedControlPlane{Spec: spec})
}

// AddHostedCluster makes the simulated cluster one whose control plane and kubeconfig are another provider's.
func (s *Site) AddHostedCluster(name string) {
	s.T.Helper()
	s.SetSecret(name+"-kubeconfig", map[string]string{"value": "simulated"})
	s.addCluster(name, kube.HostedControlPlaneKind.Kind, kube.HostedControlPlaneKind.New())
}

func (s *Site) addCluster(name, kind string, controlPlane client.Object) {
	s.T.Helper()
	s.Create(&clusterv1.Cluster{ObjectMeta: s.Meta(name), Spec: clusterv1.ClusterSpec{
		InfrastructureRef: InfraRef("PowerCluster", name),
		ControlPlaneRef:   clusterv1.ContractVersionedObjectReference{APIGroup: controlplanev1.GroupVersion.Group, Kind: kind, Name: name},
	}})
	controlPlane.SetNamespace(Namespace)
	controlPlane.SetName(name)
	s.Create(controlPlane)
	s.Create(&infrav1.PowerCluster{ObjectMeta: s.Meta(name)})
}

// MachineTemplate creates a PowerMachineTemplate for the hosts labelled with
// the pool's name, and returns a Machine template that uses it.
func (s *Site) MachineTemplate(pool string) clusterv1.MachineTemplateSpec {
	s.T.Helper()
	template := &infrav1.PowerMachineTemplate{ObjectMeta: s.Meta(pool)}
	template.Spec.Template.Spec.HostSelector = &metav1.LabelSelector{MatchLabels: map[string]string{poolLabel: pool}}
	s.Create(template)
	return clusterv1.MachineTemplateSpec{Spec: clusterv1.MachineSpec{
		ClusterName: ClusterName, Bootstrap: clusterv1.Bootstrap{DataSecretName: new("")}, InfrastructureRef: InfraRef("PowerMachineTemplate", pool),
	}}
}

// AddPool creates the MachineDeployment PoolName.
func (s *Site) AddPool(replicas int32, edits ...func(*clusterv1.MachineSpec)) {
	s.T.Helper()
	s.AddPoolNamed(PoolName, replicas, edits...)
}

// AddPoolNamed creates a MachineDeployment for the hosts that are InPool.
func (s *Site) AddPoolNamed(name string, replicas int32, edits ...func(*clusterv1.MachineSpec)) {
	s.T.Helper()
	template := s.MachineTemplate(name)
	for _, edit := range edits {
		edit(&template.Spec)
	}
	s.Create(&clusterv1.MachineDeployment{
		ObjectMeta: s.Meta(name), Spec: clusterv1.MachineDeploymentSpec{ClusterName: template.Spec.ClusterName, Replicas: &replicas, Template: template},
	})
}

// Scale sets the replicas of PoolName.
func (s *Site) Scale(replicas int32) {
	s.T.Helper()
	s.ScalePool(PoolName, replicas)
}

// ScalePool sets the replicas of a MachineDeployment.
func (s *Site) ScalePool(name string, replicas int32) {
	s.T.Helper()
	pool := &clusterv1.MachineDeployment{ObjectMeta: s.Meta(name)}
	s.Change(pool, func() { pool.Spec.Replicas = &replicas })
}

// AddHealthCheck gives a pool the health check of the released template, with this timeout.
func (s *Site) AddHealthCheck(pool string, timeoutSeconds int32) *clusterv1.MachineHealthCheck {
	s.T.Helper()
	check := &clusterv1.MachineHealthCheck{ObjectMeta: s.Meta(pool)}
	check.Spec.ClusterName, check.Spec.Selector.MatchLabels = ClusterName, map[string]string{clusterv1.MachineDeploymentNameLabel: pool}
	check.Spec.Checks = clusterv1.MachineHealthCheckChecks{NodeStartupTimeoutSeconds: new(int32(0)), UnhealthyNodeConditions: []clusterv1.UnhealthyNodeCondition{
		{Type: corev1.NodeReady, Status: corev1.ConditionUnknown, TimeoutSeconds: &timeoutSeconds},
		{Type: corev1.NodeReady, Status: corev1.ConditionFalse, TimeoutSeconds: &timeoutSeconds},
	}}
	check.Spec.Remediation.TriggerIf.UnhealthyLessThanOrEqualTo = new(intstr.FromString("50%"))
	s.Create(check)
	return check
}

// SetBootstrap writes the Secret that WithData names.
func (s *Site) SetBootstrap(token, command string) {
	s.T.Helper()
	s.SetSecret("data", map[string]string{"format": "cloud-config", "value": "#cloud-config\n" +
		"write_files: [{path: /run/kubeadm/join.yaml, content: 'token: " + token + "'}]\nruncmd: [" + command + "]\n"})
}

// WithData gives a pool's Machines bootstrap data.
func WithData(machine *clusterv1.MachineSpec) { machine.Bootstrap.DataSecretName = new("data") }

// Machines returns all, by name.
func (s *Site) Machines() []clusterv1.Machine { return List[clusterv1.Machine](s, Namespace) }

// PowerMachines returns all, by name.
func (s *Site) PowerMachines() []infrav1.PowerMachine {
	return List[infrav1.PowerMachine](s, Namespace)
}

// MachineReadiness returns the Ready Condition of each PowerMachine.
func (s *Site) MachineReadiness() []string {
	var all []string
	for _, powerMachine := range kube.List[infrav1.PowerMachine](s.Store, Namespace) {
		all = append(all, Condition(powerMachine.Status.Conditions, clusterv1.ReadyCondition))
	}
	return all
}

// ReplacePool does what kubectl replace does with a manifest that has neither replicas nor annotations.
func (s *Site) ReplacePool(name string) {
	s.T.Helper()
	pool := &clusterv1.MachineDeployment{ObjectMeta: s.Meta(name)}
	s.Change(pool, func() { pool.Annotations, pool.Spec.Replicas = nil, new(int32(1)) })
}
