package doctor

import (
	"slices"
	"time"

	"k8s.io/client-go/util/cert"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"
	capisecret "sigs.k8s.io/cluster-api/util/secret"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/podrun"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

// expiryNotice is how long before its end a client certificate is worth a warning.
const expiryNotice = 30 * 24 * time.Hour

func checkClusters(s *snapshot) []finding {
	var findings []finding
	needs := func(namespace, name string) {
		if name != "" && s.cluster(namespace, name) == nil {
			findings = append(findings, object{Kind: clusterv1.ClusterKind, Namespace: namespace, Name: name}.
				fault("Hosts or pools name this Cluster, and it does not exist.").fix("Create it, or create them again with the right clusterName."))
		}
	}
	for _, host := range s.Hosts {
		needs(host.Namespace, host.ClusterName())
	}
	for _, pool := range s.Pools {
		needs(pool.GetNamespace(), pool.ClusterName)
	}
	for _, c := range s.clusters {
		findings = append(findings, c.parts()...)
	}
	return findings
}

func (c *cluster) parts() []finding {
	var findings []finding
	o := c.object()
	if annotations.IsPaused(c.Cluster, c.Cluster) {
		findings = append(findings, o.warning("It is paused, so none of its hosts is woken or put to sleep.").fix("Resume it, unless it is being moved.").
			run(o.patch(`{"metadata":{"annotations":{"`+clusterv1.PausedAnnotation+`":null}},"spec":{"paused":false}}`)))
	}
	switch ref := c.Spec.ControlPlaneRef; {
	case !ref.IsDefined():
		findings = append(findings, o.warning("It has no controlPlaneRef. Unless it has control-plane Machines, Cluster API neither drains its Nodes nor waits for their volumes.").
			fix("Give it an AdoptedControlPlane."))
	case ref.Kind == controlplanev1.AdoptedControlPlaneKind && c.adopted == nil:
		findings = append(findings, o.fault("Its AdoptedControlPlane %s does not exist.", ref.Name).fix("Create it, or correct spec.controlPlaneRef."))
	}
	switch ref := c.Spec.InfrastructureRef; {
	case !ref.IsDefined():
		findings = append(findings, o.warning("It has no infrastructureRef, so its health checks do nothing.").fix("Give it a PowerCluster."))
	case ref.Kind == powerClusterKind && c.power == nil:
		findings = append(findings, o.fault("Its PowerCluster %s does not exist.", ref.Name).fix("Create it, or correct spec.infrastructureRef."))
	case c.power != nil:
		// The kubeconfig has a check of its own.
		if ready := falseCondition(c.power.Status.Conditions, clusterv1.ReadyCondition); ready != nil && ready.Reason != infrav1.WaitingForKubeconfigReason {
			findings = append(findings, named(powerClusterKind, c.power).reports(failed, ready))
		}
	}
	return findings
}

func checkKubeconfigs(s *snapshot) []finding {
	var findings []finding
	for _, c := range s.clusters {
		findings = append(findings, c.access(s.now)...)
	}
	return findings
}

// access returns the first fault on the way to the cluster, from which the others follow.
func (c *cluster) access(now time.Time) []finding {
	if c.adopted != nil {
		if available := falseCondition(c.adopted.Status.Conditions, clusterv1.AvailableCondition); available != nil {
			f := named(controlplanev1.AdoptedControlPlaneKind, c.adopted).reports(failed, available)
			if available.Reason == controlplanev1.NamespaceNotAllowedReason {
				f = f.fix("Label the namespace.").run("kubectl label --overwrite namespace " + c.Namespace + " " + controlplanev1.AdoptLocalClusterLabel + "=true")
			}
			return []finding{f}
		}
	}
	findings := c.kubeconfigSecret(now)
	probe := falseCondition(c.Status.Conditions, clusterv1.ClusterRemoteConnectionProbeCondition)
	if probe != nil && !slices.ContainsFunc(findings, func(f finding) bool { return f.Severity == failed }) {
		findings = append(findings, c.object().reports(failed, probe).
			fix("Cluster API does not reach the cluster. Check that its pod reaches the server of the kubeconfig, and read its log."))
	}
	return findings
}

func (c *cluster) kubeconfigSecret(now time.Time) []finding {
	o := object{Kind: "Secret", Namespace: c.Namespace, Name: capisecret.Name(c.Name, capisecret.Kubeconfig)}
	switch {
	case c.kubeconfig.err != nil:
		return []finding{o.unread("The cluster's kubeconfig", c.kubeconfig.err)}
	case c.kubeconfig.value == nil:
		return []finding{o.fault("It does not exist, so neither Cluster API nor the provider reaches the cluster.").
			fix("The Cluster's control plane writes it. Wait if that is new; otherwise look at its conditions.").run(c.object().kubectl("describe"))}
	}
	config, err := restConfig(c.kubeconfig.value)
	if err != nil {
		return []finding{o.fault("The kubeconfig %v.", err).fix("Replace it with one that holds its credentials itself.")}
	}
	var findings []finding
	if c.kubeconfig.value.Labels[clusterv1.ClusterNameLabel] != c.Name {
		findings = append(findings, o.fault("It lacks the label that ties it to its Cluster.").fix("Label it.").
			run(o.kubectl("label", "--overwrite", clusterv1.ClusterNameLabel+"="+c.Name)))
	}
	if chain, err := cert.ParseCertsPEM(config.CertData); err == nil && chain[0].NotAfter.Before(now.Add(expiryNotice)) {
		level, verb := warning, "expires"
		if chain[0].NotAfter.Before(now) {
			level, verb = failed, "expired"
		}
		findings = append(findings, o.finding(level, "Its client certificate %s on %s.", verb, chain[0].NotAfter.UTC().Format(time.DateOnly)).
			fix("Renew the kubeconfig. For an adopted cluster, update the Secret that kubeconfigRef names."))
	}
	return findings
}

// kubeconfigRights returns what Cluster API and the provider do in a cluster to wake and sleep its hosts.
func (s *snapshot) kubeconfigRights(c *cluster) []right {
	needed := slices.Concat(
		rights("", "get list watch create patch delete", "nodes"),
		rights("", "patch", "nodes/status"),
		rights("kube-node-lease", "get list watch", "leases.coordination.k8s.io"),
		rights("", "get list watch", "pods"),
		rights("", "get list", "namespaces daemonsets.apps"),
		rights("", "create", "pods/eviction"),
		rights("", "list", "poddisruptionbudgets.policy persistentvolumeclaims storageclasses.storage.k8s.io resourceclaims.resource.k8s.io deviceclasses.resource.k8s.io"),
		rights("", "list", "persistentvolumes volumeattachments.storage.k8s.io nodes.longhorn.io resourceslices.resource.k8s.io"),
		withName("powerhost-keep-node", rights("", "create patch",
			"validatingadmissionpolicies.admissionregistration.k8s.io validatingadmissionpolicybindings.admissionregistration.k8s.io")),
	)
	if slices.ContainsFunc(s.hostsOf(c), func(host survey.Host) bool { return host.Spec.Power.NodePod != nil || relayed(host) }) {
		needed = append(needed, rights(podrun.NodeNamespace, "create list watch delete", "pods")...)
	}
	for _, pool := range s.Pools {
		if s.cluster(pool.GetNamespace(), pool.ClusterName) != c {
			continue
		}
		if scaling(pool) == infrav1.ScalingAutoscaler {
			needed = append(needed, rights("", "create delete", "resourceslices.resource.k8s.io")...)
		}
		if scaling(pool) != infrav1.ScalingPolicy {
			continue
		}
		needed = append(needed, rights("", "list", "pods.metrics.k8s.io")...)
		if load := pool.PowerPool.Spec.Load; load != nil && slices.ContainsFunc(load.Signals, func(signal infrav1.Signal) bool { return signal.Resource != nil }) {
			needed = append(needed, rights("", "list", "nodes.metrics.k8s.io")...)
		}
	}
	return needed
}

func checkKubeconfigRights(s *snapshot) []finding {
	var findings []finding
	for _, c := range s.clusters {
		if c.denied.err != nil {
			findings = append(findings, c.object().unread("The rights of its kubeconfig", c.denied.err))
		}
		var general, nodePods []right
		for _, r := range c.denied.value {
			if r.Namespace == podrun.NodeNamespace {
				nodePods = append(nodePods, r)
			} else {
				general = append(general, r)
			}
		}
		if len(general) > 0 {
			remedy := "Apply workload-rbac.yaml of the release to that cluster, or bind its ClusterRole to the kubeconfig's user."
			if c.adoptsLocal() {
				remedy = "Apply the provider's manifests or chart again, which restores the ClusterRole powerhost-workload and its binding."
			}
			findings = append(findings, c.object().fault("Its kubeconfig may not: %s.", describeRights(general)).fix("%s", remedy))
		}
		if len(nodePods) > 0 {
			findings = append(findings, c.object().fault("Its hosts use nodePod or a relay, and its kubeconfig may not: %s.", describeRights(nodePods)).
				fix("Apply node-pods.yaml of the release to that cluster. It names the provider's namespace, so change that if yours is another."))
		}
	}
	return findings
}
