package doctor

import (
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/deployed"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

const (
	powerClusterKind = "PowerCluster"
	templateKind     = "PowerMachineTemplate"
	kubeadmKind      = "KubeadmControlPlane"
	deploymentKind   = "Deployment"
	crdKind          = "CustomResourceDefinition"

	installCommand = "clusterctl init --infrastructure powerhost --bootstrap - --control-plane -"
	// statusGrace is how long a running manager may take over a new host, with room for two clocks that differ.
	statusGrace = 2 * time.Minute
)

var (
	clusterKind     = clusterv1.GroupVersion.WithKind(clusterv1.ClusterKind).GroupKind()
	machinePoolKind = clusterv1.GroupVersion.WithKind("MachinePool").GroupKind()
	// contractKinds are those that Cluster API reads, and finds the version of by a label.
	contractKinds = append(infrastructure(powerClusterKind, "PowerClusterTemplate", "PowerMachine", templateKind),
		controlplanev1.GroupVersion.WithKind(controlplanev1.AdoptedControlPlaneKind).GroupKind())
	providerKinds = append(infrastructure("PowerHost", "PowerHostRecord", "PowerHostArchive", "PowerPool", "PowerLimit"), contractKinds...)
)

func infrastructure(kinds ...string) []schema.GroupKind {
	var all []schema.GroupKind
	for _, kind := range kinds {
		all = append(all, infrav1.GroupVersion.WithKind(kind).GroupKind())
	}
	return all
}

func crdOf(kind schema.GroupKind) object {
	return object{Kind: crdKind, Name: strings.ToLower(kind.Kind) + "s." + kind.Group}
}

func checkClusterAPI(s *snapshot) []finding {
	crd, versions := crdOf(clusterKind), s.served[clusterKind]
	switch {
	case len(versions) == 0:
		return []finding{crd.fault("Cluster API is not installed in this cluster.").
			fix("Check that the context is the management cluster's, or install it.").run(installCommand)}
	case !slices.Contains(versions, clusterv1.GroupVersion.Version):
		return []finding{crd.fault("Cluster API serves %s, and the provider needs the contract %s.", strings.Join(versions, ", "), clusterv1.GroupVersion.Version).
			fix("Upgrade Cluster API.").run("clusterctl upgrade plan")}
	}
	return s.running("Cluster API", s.clusterAPIManagers())
}

func checkContract(s *snapshot) []finding {
	missing := slices.DeleteFunc(slices.Clone(providerKinds), func(kind schema.GroupKind) bool { return len(s.served[kind]) > 0 })
	if len(missing) == len(providerKinds) {
		return []finding{crdOf(missing[0]).fault("The provider is not installed in this cluster.").
			fix("Check that the context is the management cluster's, or install it.").run(installCommand)}
	}
	var findings []finding
	for _, kind := range missing {
		findings = append(findings, crdOf(kind).fault("One of the provider's kinds is not served, and the manager needs them all.").
			fix("Apply the provider's manifests or chart again."))
	}
	if s.crds.err != nil {
		return append(findings, object{Kind: crdKind}.unread("The CRDs", s.crds.err))
	}
	label := clusterv1.GroupVersion.String()
	for _, kind := range contractKinds {
		crd := crdOf(kind)
		if slices.ContainsFunc(s.crds.value, func(c metav1.PartialObjectMetadata) bool { return c.Name == crd.Name && c.Labels[label] == "" }) {
			findings = append(findings, crd.fault("It lacks the label %s, by which Cluster API learns that it keeps the contract.", label).
				fix("Put the label back, and mend whatever removed it.").
				run("kubectl label --overwrite crd "+crd.Name+" "+label+"="+infrav1.GroupVersion.Version))
		}
	}
	return findings
}

func checkManager(s *snapshot) []finding {
	if !slices.ContainsFunc(providerKinds, func(kind schema.GroupKind) bool { return len(s.served[kind]) > 0 }) {
		return []finding{object{Kind: deploymentKind}.unchecked("There is no manager to check.").fix("Install the provider first.")}
	}
	findings := s.running("the provider's manager", s.managers(s.namespace))
	if s.siteErr != nil {
		return findings
	}
	for _, host := range s.Hosts {
		if s.neglected(host) {
			findings = append(findings, hostObject(host).fault("No manager has given the host a status in more than %.0f minutes.", statusGrace.Minutes()).
				fix("Start the manager. If it runs, check its log, and that its --namespace and --watch-filter take in this host."))
		}
		if mode, _, _ := host.Mode(s.now); host.Status.Mode != "" && host.Status.Mode != mode {
			findings = append(findings, hostObject(host).warning("Its mode is %s, and its status still says %s.", mode, host.Status.Mode).
				fix("Nothing, if that was changed a moment ago. Otherwise no manager acts on the host: check that one runs, and read its log."))
		}
	}
	return findings
}

func (s *snapshot) neglected(host survey.Host) bool {
	return len(host.Status.Conditions) == 0 && s.now.Sub(host.CreationTimestamp.Time) > statusGrace
}

func (s *snapshot) clusterAPIManagers() []*appsv1.Deployment {
	return deployed.Of("cluster-api", s.deployments.value)
}

func (s *snapshot) managers(namespace string) []*appsv1.Deployment {
	return deployed.Managers(namespace, s.deployments.value)
}

// unseen is the finding for a program of which no Deployment is known.
func (s *snapshot) unseen(program string) finding {
	if s.deployments.err != nil {
		return object{Kind: deploymentKind}.unread("The Deployments", s.deployments.err)
	}
	return object{Kind: deploymentKind}.unchecked("No Deployment in this cluster runs %s for these hosts.", program).
		fix("Nothing, if it runs outside the cluster. Otherwise install it.")
}

func (s *snapshot) running(program string, deployments []*appsv1.Deployment) []finding {
	if len(deployments) == 0 {
		return []finding{s.unseen(program)}
	}
	var findings []finding
	for _, d := range deployments {
		findings = append(findings, available(program, d)...)
	}
	return findings
}

func available(program string, d *appsv1.Deployment) []finding {
	o := named(deploymentKind, d)
	switch {
	case d.Status.AvailableReplicas > 0:
		return nil
	case ptr.Deref(d.Spec.Replicas, 1) == 0:
		return []finding{o.fault("It is scaled to zero, so %s does not run.", program).fix("Scale it up.").run(o.kubectl("scale", "--replicas=1"))}
	}
	for _, condition := range d.Status.Conditions {
		if condition.Type != appsv1.DeploymentReplicaFailure || condition.Status != corev1.ConditionTrue {
			continue
		}
		refused := o.fault("Its pod is refused, so %s does not run: %s", program, condition.Message)
		if d.Spec.Template.Spec.HostNetwork && strings.Contains(condition.Message, "PodSecurity") {
			return []finding{refused.fix("Allow the host network in its namespace.").
				run("kubectl label --overwrite namespace " + d.Namespace + " pod-security.kubernetes.io/enforce=privileged")}
		}
		return []finding{refused.fix("Mend what refuses it.")}
	}
	return []finding{o.fault("It has no pod that is ready, so %s does not run.", program).
		fix("Wait if it has only just started. Otherwise look at its pod's Events and log.").run("kubectl -n " + d.Namespace + " events --types=Warning")}
}
