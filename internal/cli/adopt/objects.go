package adopt

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/healthcheck"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/manifest"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/talos"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/podrun"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

const powerClusterKind = "PowerCluster"

// documents returns the output, as it would be if none of it existed. A test
// holds the objects to those of the templates.
func (p *plan) documents() []manifest.Document {
	cluster := cmp.Or(p.adopted, p.clusterObject())
	documents := []manifest.Document{
		{
			Comment: strings.Join(append([]string{"Written by kubectl powerhost adopt. Applying it changes nothing that runs."}, p.reasons()...), "\n"),
			Object:  &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: p.namespace, Labels: labels.Set{controlplanev1.AdoptLocalClusterLabel: "true"}}},
		},
		{Comment: "Keep this before the pools: kubectl delete goes in file order, and a pool that goes before its Cluster is switched off.", Object: cluster},
		{Object: &controlplanev1.AdoptedControlPlane{
			ObjectMeta: p.meta(cluster.Spec.ControlPlaneRef.Name), Spec: controlplanev1.AdoptedControlPlaneSpec{Source: controlplanev1.SourceLocal},
		}},
		{Object: &infrav1.PowerCluster{ObjectMeta: p.meta(cluster.Spec.InfrastructureRef.Name)}},
	}
	if p.login != nil && p.ssh.includeSecret {
		documents = append(documents, manifest.Document{Comment: "A private key: keep it out of git.", Object: &corev1.Secret{ObjectMeta: p.meta(p.ssh.secret), Data: p.login.data}})
	}

	var hosts, pools []manifest.Document
	runsPods := false
	addHost := func(host *infrav1.PowerHost, remarks []string) {
		hosts = append(hosts, manifest.Document{Comment: plugin.Line(strings.Join(remarks, " ")), Object: host})
		power := p.current(host).Spec.Power
		runsPods = runsPods || power.NodePod != nil || (power.WakeOnLAN != nil && power.WakeOnLAN.Relay != nil)
	}
	for _, host := range p.hosts {
		addHost(host.PowerHost, nil)
	}
	for _, c := range p.added {
		addHost(p.hostObject(c), c.remarks)
	}
	slices.SortFunc(hosts, func(a, b manifest.Document) int { return cmp.Compare(a.Object.GetName(), b.Object.GetName()) })
	if runsPods {
		documents = append(documents, nodePods(p.manager.namespace)...)
	}
	if p.needsTalosJob() {
		documents = append(documents, manifest.Document{
			Comment: "Shuts Talos hosts down, with the Secret " + talos.SecretName + ".", Object: talos.Template(p.namespace, p.nodes),
		})
	}

	byName := map[string][]client.Object{}
	for _, pool := range p.pools {
		byName[pool.GetName()] = p.existingPool(pool)
	}
	for name, value := range p.newPools {
		byName[name] = p.newPool(name, value)
	}
	// Pools can share a template or a health check.
	seen := map[client.Object]bool{}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		for _, object := range byName[name] {
			if !seen[object] {
				seen[object], pools = true, append(pools, manifest.Document{Object: object})
			}
		}
	}
	return slices.Concat(documents, hosts, pools)
}

func (s *site) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.namespace, Name: name}
}

func (s *site) clusterObject() *clusterv1.Cluster {
	return &clusterv1.Cluster{ObjectMeta: s.meta(s.cluster), Spec: clusterv1.ClusterSpec{
		ControlPlaneRef: clusterv1.ContractVersionedObjectReference{
			APIGroup: controlplanev1.GroupVersion.Group, Kind: controlplanev1.AdoptedControlPlaneKind, Name: s.cluster,
		},
		InfrastructureRef: clusterv1.ContractVersionedObjectReference{APIGroup: infrav1.GroupVersion.Group, Kind: powerClusterKind, Name: s.cluster},
	}}
}

func (p *plan) hostObject(c *candidate) *infrav1.PowerHost {
	host := &infrav1.PowerHost{ObjectMeta: p.meta(c.node.Name), Spec: infrav1.PowerHostSpec{ClusterName: p.site.cluster, Address: c.address.String()}}
	host.Labels = labels.Set{poolLabel: c.pool}
	if len(p.storage[c.node.Name]) > 0 {
		host.Spec.NodePolicy = infrav1.NodePolicyKeep
	}
	if c.mac != nil {
		host.Spec.Power.WakeOnLAN = &infrav1.WakeOnLAN{MACAddress: c.mac.String()}
	}
	applyRow(host, &c.row)
	p.giveSleepMethod(&host.Spec.Power, c)
	return host
}

// giveSleepMethod adds one beside a BMC too: only the host itself can tell whether it is in use.
func (p *plan) giveSleepMethod(power *infrav1.PowerMethods, c *candidate) {
	switch {
	case !runsLinux(c.node), talos.Runs(c.node) && talos.CanSleep(*power):
	case talos.Runs(c.node):
		power.Job = talos.Job()
	case p.ssh == nil:
		power.NodePod = &infrav1.NodePod{}
	default:
		power.SSH = &infrav1.SSH{CredentialsRef: infrav1.SecretReference{Name: p.ssh.secret}, HostKey: c.hostKey}
		if int(p.ssh.port) != power.SSH.TCPPort() {
			power.SSH.Port = int32(p.ssh.port)
		}
	}
}

// newPool has no replicas, which a sync would restore, and no version, which
// would roll the pool when the output follows a kubelet's upgrade.
func (p *plan) newPool(name, value string) []client.Object {
	cluster := p.site.cluster
	template := &infrav1.PowerMachineTemplate{ObjectMeta: p.meta(name)}
	template.Spec.Template.Spec.HostSelector = &metav1.LabelSelector{MatchLabels: labels.Set{poolLabel: value}}

	machines := labels.Set{clusterv1.ClusterNameLabel: cluster, clusterv1.MachineDeploymentNameLabel: name}
	deployment := &clusterv1.MachineDeployment{ObjectMeta: p.meta(name), Spec: clusterv1.MachineDeploymentSpec{
		ClusterName: cluster,
		Rollout: clusterv1.MachineDeploymentRolloutSpec{Strategy: clusterv1.MachineDeploymentRolloutStrategy{
			Type:          clusterv1.RollingUpdateMachineDeploymentStrategyType,
			RollingUpdate: clusterv1.MachineDeploymentRolloutStrategyRollingUpdate{MaxSurge: ptr.To(intstr.FromInt32(0)), MaxUnavailable: ptr.To(intstr.FromInt32(1))},
		}},
		// Nodes come back from an outage one by one, and the last ones look dead meanwhile.
		Remediation: clusterv1.MachineDeploymentRemediationSpec{MaxInFlight: ptr.To(intstr.FromInt32(1))},
		Selector:    metav1.LabelSelector{MatchLabels: machines},
		Template: clusterv1.MachineTemplateSpec{ObjectMeta: clusterv1.ObjectMeta{Labels: machines}, Spec: clusterv1.MachineSpec{
			ClusterName:       cluster,
			Bootstrap:         clusterv1.Bootstrap{DataSecretName: ptr.To("")},
			InfrastructureRef: clusterv1.ContractVersionedObjectReference{APIGroup: infrav1.GroupVersion.Group, Kind: "PowerMachineTemplate", Name: name},
		}},
	}}

	notReady := func(status corev1.ConditionStatus) clusterv1.UnhealthyNodeCondition {
		return clusterv1.UnhealthyNodeCondition{Type: corev1.NodeReady, Status: status, TimeoutSeconds: ptr.To[int32](900)}
	}
	check := &clusterv1.MachineHealthCheck{ObjectMeta: p.meta(name), Spec: clusterv1.MachineHealthCheckSpec{
		ClusterName: cluster,
		Selector:    metav1.LabelSelector{MatchLabels: labels.Set{clusterv1.MachineDeploymentNameLabel: name}},
		Checks: clusterv1.MachineHealthCheckChecks{
			NodeStartupTimeoutSeconds: ptr.To[int32](0),
			UnhealthyNodeConditions:   []clusterv1.UnhealthyNodeCondition{notReady(corev1.ConditionUnknown), notReady(corev1.ConditionFalse)},
		},
		Remediation: clusterv1.MachineHealthCheckRemediation{
			TriggerIf: clusterv1.MachineHealthCheckRemediationTriggerIf{UnhealthyLessThanOrEqualTo: ptr.To(intstr.FromString(healthcheck.Limit))},
		},
	}}
	return []client.Object{template, deployment, check, p.powerPool(infrav1.MachineDeploymentKind, name)}
}

func (p *plan) powerPool(kind, name string) *infrav1.PowerPool {
	return &infrav1.PowerPool{ObjectMeta: p.meta(name), Spec: infrav1.PowerPoolSpec{
		TargetRef: infrav1.TargetReference{Kind: kind, Name: name}, Scaling: cmp.Or(infrav1.Scaling(p.scaling), infrav1.ScalingManual),
	}}
}

// existingPool returns what a pool has. What it lacks may have been deleted on
// purpose, so only --scaling adds a PowerPool.
func (p *plan) existingPool(pool *survey.Pool) []client.Object {
	var objects []client.Object
	if pool.Template != nil {
		objects = append(objects, pool.Template)
	}
	objects = append(objects, pool.Object)
	for _, check := range p.checksOf(pool) {
		objects = append(objects, check)
	}
	switch {
	case pool.PowerPool != nil:
		objects = append(objects, pool.PowerPool)
	case p.scaling != "":
		objects = append(objects, p.powerPool(pool.Kind, pool.GetName()))
	}
	return objects
}

func (s *site) checksOf(pool *survey.Pool) []*clusterv1.MachineHealthCheck {
	var checks []*clusterv1.MachineHealthCheck
	for i := range s.checks {
		if check := &s.checks[i]; check.Spec.Selector.MatchLabels[clusterv1.MachineDeploymentNameLabel] == pool.GetName() {
			checks = append(checks, check)
		}
	}
	return checks
}

// nodePods is node-pods.yaml, for a provider in this namespace.
func nodePods(providerNamespace string) []manifest.Document {
	const name = podrun.NodeNamespace
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels.Set{}}}
	for _, mode := range []string{"enforce", "audit", "warn"} {
		namespace.Labels["pod-security.kubernetes.io/"+mode] = "privileged"
	}
	return []manifest.Document{
		{Comment: "For the pods that put hosts to sleep. Whoever can create pods in this namespace is root on every Node.", Object: namespace},
		{Object: &rbacv1.Role{ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: name}, Rules: []rbacv1.PolicyRule{
			{APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: []string{"create", "list", "watch", "delete"}},
			{APIGroups: []string{""}, Resources: []string{"secrets"}, Verbs: []string{"create", "delete"}},
		}}},
		{Object: &rbacv1.RoleBinding{
			ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: name},
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: name},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: providerNamespace, Name: "powerhost-workload"}},
		}},
	}
}
