package doctor

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/talos"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

// jobs reads the Secrets that the pods of hosts' jobs need. The manager's dry run admits a pod without them.
func (g gatherer) jobs(ctx context.Context, s *snapshot) {
	s.jobSecrets = map[types.NamespacedName]reading[[]string]{}
	for _, host := range s.Hosts {
		key := jobTemplate(host)
		if _, read := s.jobSecrets[key]; read || key.Name == "" {
			continue
		}
		template := &corev1.PodTemplate{}
		// The manager reports one that is missing.
		err := client.IgnoreNotFound(g.client.Get(ctx, key, template))
		s.jobSecrets[key] = reading[[]string]{requiredSecrets(template.Template.Spec), err}
		for _, name := range s.jobSecrets[key].value {
			secret := types.NamespacedName{Namespace: key.Namespace, Name: name}
			s.secrets[secret] = g.secret(ctx, secret)
		}
	}
}

// jobTemplate has no name for a host without a job.
func jobTemplate(host survey.Host) types.NamespacedName {
	if host.Spec.Power.Job == nil {
		return types.NamespacedName{}
	}
	return types.NamespacedName{Namespace: host.Namespace, Name: host.Spec.Power.Job.PodTemplateRef.Name}
}

// requiredSecrets returns those without which a pod does not start.
func requiredSecrets(pod corev1.PodSpec) []string {
	var names []string
	add := func(name string, optional *bool) {
		if !ptr.Deref(optional, false) {
			names = appendNew(names, name)
		}
	}
	for _, volume := range pod.Volumes {
		if volume.Secret != nil {
			add(volume.Secret.SecretName, volume.Secret.Optional)
		}
		for _, source := range ptr.Deref(volume.Projected, corev1.ProjectedVolumeSource{}).Sources {
			if source.Secret != nil {
				add(source.Secret.Name, source.Secret.Optional)
			}
		}
	}
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		for _, source := range container.EnvFrom {
			if source.SecretRef != nil {
				add(source.SecretRef.Name, source.SecretRef.Optional)
			}
		}
		for _, variable := range container.Env {
			if from := variable.ValueFrom; from != nil && from.SecretKeyRef != nil {
				add(from.SecretKeyRef.Name, from.SecretKeyRef.Optional)
			}
		}
	}
	return names
}

func checkJobSecrets(s *snapshot) []finding {
	var findings []finding
	for _, host := range s.Hosts {
		o, template := hostObject(host), jobTemplate(host)
		needed := s.jobSecrets[template]
		if needed.err != nil {
			findings = append(findings, o.unread("Its PodTemplate", needed.err))
		}
		for _, name := range needed.value {
			switch secret := s.secrets[types.NamespacedName{Namespace: host.Namespace, Name: name}]; {
			case secret.err != nil:
				findings = append(findings, o.unread("The Secrets of its job", secret.err))
			case name == talos.SecretName && talos.UsesJob(host.Spec.Power):
				findings = append(findings, s.talosconfig(host, secret.value)...)
			case secret.value == nil:
				findings = append(findings, o.fault("Secret %s does not exist, so a pod of PodTemplate %s cannot start.", name, template.Name).
					fix("Create it in this namespace."))
			}
		}
	}
	return findings
}

// talosconfig looks inside the Secret, since talosctl gives the provider only an exit code.
func (s *snapshot) talosconfig(host survey.Host, secret *corev1.Secret) []finding {
	o := hostObject(host)
	replace := func(f finding) []finding {
		return []finding{f.fix("Make a talosconfig that may shut hosts down.").run(talos.SecretCommand(host.Namespace, s.nodesAround(host)))}
	}
	if secret == nil {
		return replace(o.fault("Secret %s does not exist, so its job cannot shut it down.", talos.SecretName))
	}
	expiry, err := talos.CheckConfig(secret.Data)
	day := expiry.UTC().Format(time.DateOnly)
	switch {
	case err != nil:
		return replace(o.fault("Its job cannot shut it down with Secret %s: %v.", talos.SecretName, err))
	case expiry.IsZero(), expiry.After(s.now.Add(expiryNotice)):
		return nil
	case expiry.Before(s.now):
		return replace(o.fault("The certificate in Secret %s expired on %s, so its job cannot shut it down.", talos.SecretName, day))
	}
	return replace(o.warning("The certificate in Secret %s expires on %s.", talos.SecretName, day))
}

func checkTalosHosts(s *snapshot) []finding {
	var findings []finding
	for _, host := range s.Hosts {
		runsTalos := func(n corev1.Node) bool { return n.Name == host.NodeName() && talos.Runs(&n) }
		if talos.CanSleep(host.Spec.Power) || !slices.ContainsFunc(s.nodesAround(host), runsTalos) {
			continue
		}
		o := hostObject(host)
		f := o.fault("It runs Talos, which none of its methods can shut down, so a scale-down would drain it and leave it on.")
		if host.Spec.Power.Job != nil {
			f = f.fix("%s", talos.ExtendJob)
		} else {
			f = f.fix("Apply PodTemplate %s, which kubectl powerhost adopt prints and examples/job/talos.yaml has. Then give the host that job.", talos.TemplateName).
				run(o.patch(talos.JobPatch))
		}
		findings = append(findings, f)
	}
	return findings
}

// nodesAround returns the Nodes of a host's cluster, as far as they are known.
func (s *snapshot) nodesAround(host survey.Host) []corev1.Node {
	if c := s.cluster(host.Namespace, host.ClusterName()); c != nil && c.workload != nil {
		return c.workload.nodes.value
	}
	return nil
}
