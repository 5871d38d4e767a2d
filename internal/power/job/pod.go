package job

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/podrun"
)

func environment(host *infrav1.PowerHost, action infrav1.JobAction, request power.SleepRequest) []corev1.EnvVar {
	var mac string
	if wake := host.Spec.Power.WakeOnLAN; wake != nil {
		// That method reports an address that cannot be read.
		address, _ := wake.MAC()
		mac = address.String()
	}
	variables := []corev1.EnvVar{
		{Name: "POWERHOST_ACTION", Value: string(action)},
		{Name: "POWERHOST_SLEEP_STATE", Value: string(cmp.Or(request.State, infrav1.SleepPowerOff))},
		{Name: "POWERHOST_NAME", Value: host.Name},
		{Name: "POWERHOST_NAMESPACE", Value: host.Namespace},
		{Name: "POWERHOST_NODE_NAME", Value: host.NodeName()},
		{Name: "POWERHOST_ADDRESS", Value: host.Spec.Address},
		{Name: "POWERHOST_MAC_ADDRESS", Value: mac},
		{Name: "POWERHOST_BOOT_ID", Value: request.BootID},
	}
	for i := range variables {
		variables[i].Value = podrun.Literal(variables[i].Value)
	}
	return variables
}

// podFrom takes no finalizer from the template: it would keep the pod from being deleted.
func podFrom(template corev1.PodTemplateSpec, host *infrav1.PowerHost, variables []corev1.EnvVar) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Labels: template.Labels, Annotations: template.Annotations,
			// As a controller, the owner also keeps a ReplicaSet from adopting the pod.
			OwnerReferences: []metav1.OwnerReference{{
				APIVersion: infrav1.GroupVersion.String(), Kind: "PowerHost", Name: host.Name, UID: host.UID, Controller: new(true),
			}},
		},
		Spec: template.Spec,
	}
	isOurs := func(theirs corev1.EnvVar) bool {
		return slices.ContainsFunc(variables, func(ours corev1.EnvVar) bool { return ours.Name == theirs.Name })
	}
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			// Ours come first, so that the template's variables can refer to them.
			containers[i].Env = slices.Concat(variables, slices.DeleteFunc(containers[i].Env, isOurs))
			// The other policy would copy logs, which may hold secrets, into the host's status.
			containers[i].TerminationMessagePolicy = corev1.TerminationMessageReadFile
		}
	}
	keepOff(&pod.Spec, host.NodeName())
	return pod
}

// keepOff narrows each of the template's terms, since any one of them admits a Node.
func keepOff(spec *corev1.PodSpec, node string) {
	spec.Affinity = cmp.Or(spec.Affinity, &corev1.Affinity{})
	spec.Affinity.NodeAffinity = cmp.Or(spec.Affinity.NodeAffinity, &corev1.NodeAffinity{})
	elsewhere := corev1.NodeSelectorRequirement{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpNotIn, Values: []string{node}}
	required := spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	if required == nil {
		spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{elsewhere}}},
		}
		return
	}
	for i, term := range required.NodeSelectorTerms {
		// An empty term admits no Node, and must stay so.
		if len(term.MatchExpressions)+len(term.MatchFields) > 0 {
			required.NodeSelectorTerms[i].MatchFields = append(required.NodeSelectorTerms[i].MatchFields, elsewhere)
		}
	}
}
