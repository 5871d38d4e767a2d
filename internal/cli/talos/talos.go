// Package talos is what the plugin knows of Talos, which has neither sshd nor a
// program that shuts it down, and so is put to sleep by a job that calls its API.
package talos

import (
	"cmp"
	"fmt"
	"net/netip"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

const (
	// TemplateName is that of the job's PodTemplate.
	TemplateName = "talos-shutdown"
	// SecretName is that of the job's Secret, and of its key.
	SecretName = "talosconfig"
	// JobPatch is the merge patch that gives a PowerHost the job.
	JobPatch = `{"spec":{"power":{"nodePod":null,"ssh":null,"job":{"podTemplateRef":{"name":"` + TemplateName + `"},"actions":["Sleep"]}}}}`
	// ExtendJob is the remedy for a host that has a job already, to wake it.
	ExtendJob = "Have its job run talosctl too, as examples/job/talos.yaml does, and add Sleep to its actions."

	defaultRelease = "v1.13.9"
	configFolder   = "/etc/talos"
)

// release leaves out the suffix of someone's own build, for which there is no image.
var release = regexp.MustCompile(`v\d+\.\d+\.\d+(-(alpha|beta|rc)\.\d+)?`)

// Runs reports whether a Node, which may be nil, runs Talos.
func Runs(n *corev1.Node) bool {
	return n != nil && strings.HasPrefix(n.Status.NodeInfo.OSImage, "Talos")
}

// CanSleep reports whether any of these methods can shut Talos down.
func CanSleep(power infrav1.PowerMethods) bool {
	return power.Redfish != nil || power.IPMI != nil || (power.HTTP != nil && power.HTTP.Shutdown != nil) ||
		(power.Job != nil && power.Job.Does(infrav1.JobSleep))
}

// Job returns the method of a host.
func Job() *infrav1.Job {
	return &infrav1.Job{PodTemplateRef: infrav1.PodTemplateReference{Name: TemplateName}, Actions: []infrav1.JobAction{infrav1.JobSleep}}
}

// UsesJob reports whether a host's job is that of Job.
func UsesJob(power infrav1.PowerMethods) bool {
	return power.Job != nil && power.Job.PodTemplateRef.Name == TemplateName
}

// Template returns the PodTemplate of examples/job/talos.yaml, which has the reasons for its fields.
func Template(namespace string, nodes []corev1.Node) *corev1.PodTemplate {
	return &corev1.PodTemplate{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: TemplateName}, Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{
		AutomountServiceAccountToken: new(false),
		Tolerations:                  []corev1.Toleration{{Key: "node-role.kubernetes.io/control-plane", Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule}},
		SecurityContext: &corev1.PodSecurityContext{
			RunAsNonRoot: new(true), RunAsUser: new(int64(65532)), SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
		Containers: []corev1.Container{{
			Name:  "talosctl",
			Image: "ghcr.io/siderolabs/talosctl:" + oldestRelease(nodes),
			Args:  []string{"shutdown", "--talosconfig=" + configFolder + "/" + SecretName, "--nodes=$(POWERHOST_ADDRESS)", "--force", "--wait=false"},
			SecurityContext: &corev1.SecurityContext{
				AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			},
			VolumeMounts: []corev1.VolumeMount{{Name: SecretName, MountPath: configFolder, ReadOnly: true}},
		}},
		Volumes: []corev1.Volume{{Name: SecretName, VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: SecretName}}}},
	}}}
}

func oldestRelease(nodes []corev1.Node) string {
	var (
		name   string
		oldest *version.Version
	)
	for i := range nodes {
		found := release.FindString(nodes[i].Status.NodeInfo.OSImage)
		if parsed, err := version.ParseSemantic(found); err == nil && Runs(&nodes[i]) && (oldest == nil || parsed.LessThan(oldest)) {
			name, oldest = found, parsed
		}
	}
	return cmp.Or(name, defaultRelease)
}

// SecretCommand creates or renews the Secret. Its file is not ./talosconfig, which is usually the administrator's.
func SecretCommand(namespace string, nodes []corev1.Node) string {
	return fmt.Sprintf("talosctl --nodes %s config new %[2]s --roles %[3]s && "+
		"kubectl -n %[4]s create secret generic %[5]s --from-file=%[5]s=%[2]s --dry-run=client -o yaml | kubectl apply -f - && rm %[2]s",
		controlPlaneAddress(nodes), "powerhost.talosconfig", operatorRole, namespace, SecretName)
}

func controlPlaneAddress(nodes []corev1.Node) string {
	for i := range nodes {
		if n := &nodes[i]; Runs(n) && metav1.HasLabel(n.ObjectMeta, "node-role.kubernetes.io/control-plane") {
			for _, reported := range n.Status.Addresses {
				// A zone could be any text.
				if address, err := netip.ParseAddr(reported.Address); err == nil && reported.Type == corev1.NodeInternalIP {
					return address.WithZone("").String()
				}
			}
		}
	}
	return "CONTROL_PLANE"
}
