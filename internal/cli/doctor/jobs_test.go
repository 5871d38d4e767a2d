package doctor

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

const day = 24 * time.Hour

func talosCertificate(g Gomega, role string, left time.Duration) string {
	signer := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	template := &x509.Certificate{Subject: pkix.Name{Organization: []string{role}}, NotAfter: now.Add(left)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, signer.Public(), signer)
	g.Expect(err).NotTo(HaveOccurred())
	return base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}

// goTalos makes host a that of the example, without its Secret.
func (w *world) goTalos() {
	const example = "examples/job/talos.yaml"
	template := shipped[corev1.PodTemplate](w, example, "PodTemplate")[0]
	template.Namespace = namespace
	w.add(template)
	w.a.Spec.Power = shipped[infrav1.PowerHost](w, example, "PowerHost")[0].Spec.Power
	w.nodeA.Status.NodeInfo.OSImage = "Talos (v1.12.1)"
}

func TestTalos(t *testing.T) {
	secret := func(key, text string) func(*world) {
		return func(w *world) {
			w.goTalos()
			w.add(&corev1.Secret{ObjectMeta: inLab("talosconfig"), Data: map[string][]byte{key: []byte(text)}})
		}
	}
	context := func(fields string) func(*world) {
		return secret("talosconfig", "context: c\ncontexts:\n  c: {key: "+password+", "+fields+"}\n")
	}
	certificate := func(role string, left time.Duration) func(*world) {
		return context("endpoints: [192.0.2.1], crt: " + talosCertificate(NewWithT(t), role, left))
	}
	methods := func(edit func(*infrav1.PowerMethods)) func(*world) {
		return func(w *world) {
			w.nodeA.Status.NodeInfo.OSImage = "Talos (v1.12.1)"
			w.theirs.roles = append(w.theirs.roles, shipped[rbacv1.Role](w, "templates/node-pods.yaml", "Role")...)
			edit(&w.a.Spec.Power)
		}
	}
	broken := results{"credentials": failed}
	run(t, []scenario{
		{"the example is healthy", certificate("os:operator", 300*day), nil, ""},
		{"also as an administrator", certificate("os:admin", 300*day), nil, ""},
		{"or without a certificate", context("endpoints: [omni.invalid]"), nil, ""},
		{"the Secret is missing", func(w *world) { w.goTalos() }, broken, "kubectl -n lab create secret generic talosconfig --from-file=talosconfig="},
		{"it has another key", secret("config", password), broken, `no key "talosconfig"`},
		{"it is something else", secret("talosconfig", password), broken, "not a talosconfig"},
		{"it has no endpoints", context("endpoints: []"), broken, "no endpoints"},
		{"its certificate is damaged", context("endpoints: [a], crt: " + password), broken, "cannot be read"},
		{"its role only reads", certificate("os:reader", 300*day), broken, "os:operator"},
		{"its certificate has expired", certificate("os:operator", -day), broken, "expired on 2030-01-30"},
		{"or soon will", certificate("os:operator", 10*day), results{"credentials": warning}, "expires on 2030-02-10"},
		{"a host has only SSH", methods(func(*infrav1.PowerMethods) {}), results{"host": failed}, "kubectl -n lab patch powerhost a"},
		{"or a pod", methods(func(p *infrav1.PowerMethods) { p.SSH, p.NodePod = nil, &infrav1.NodePod{} }), results{"host": failed}, "runs Talos"},
		{"or a job that only wakes it", methods(func(p *infrav1.PowerMethods) {
			p.Job = &infrav1.Job{PodTemplateRef: infrav1.PodTemplateReference{Name: "amt"}, Actions: []infrav1.JobAction{infrav1.JobWake}}
		}), results{"host": failed}, "add Sleep to its actions"},
		{"a BMC shuts it down", methods(func(p *infrav1.PowerMethods) {
			p.IPMI = &infrav1.IPMI{Address: "192.0.2.111", CredentialsRef: infrav1.SecretReference{Name: "ssh"}}
		}), nil, ""},
	})
}

func TestSecretsOfAnyJob(t *testing.T) {
	job := func(edit func(*corev1.PodSpec)) func(*world) {
		return func(w *world) {
			template := &corev1.PodTemplate{ObjectMeta: inLab("pdu")}
			template.Template.Spec.Containers = make([]corev1.Container, 1)
			edit(&template.Template.Spec)
			w.add(template)
			w.a.Spec.Power.Job = &infrav1.Job{PodTemplateRef: infrav1.PodTemplateReference{Name: "pdu"}}
		}
	}
	mounts := func(name string, optional bool) func(*world) {
		return job(func(pod *corev1.PodSpec) {
			pod.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: name, Optional: &optional}}}}
		})
	}
	gone, broken := corev1.LocalObjectReference{Name: "gone"}, results{"credentials": failed}
	run(t, []scenario{
		{"a volume's exists", mounts("ssh", false), nil, ""},
		{"it is missing", mounts("gone", false), broken, "Secret gone does not exist, so a pod of PodTemplate pdu"},
		{"it is optional", mounts("gone", true), nil, ""},
		{"a projected one is missing", job(func(pod *corev1.PodSpec) {
			sources := []corev1.VolumeProjection{{Secret: &corev1.SecretProjection{LocalObjectReference: gone}}}
			pod.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{Sources: sources}}}}
		}), broken, "Secret gone"},
		{"a variable's is", job(func(pod *corev1.PodSpec) {
			pod.Containers[0].Env = []corev1.EnvVar{{ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: gone}}}}
		}), broken, "Secret gone"},
		{"an init container's is", job(func(pod *corev1.PodSpec) {
			pod.InitContainers = []corev1.Container{{EnvFrom: []corev1.EnvFromSource{{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: gone}}}}}
		}), broken, "Secret gone"},
		{"the template may not be read", func(w *world) { mounts("gone", false)(w); w.refused = []string{"PodTemplate"} }, results{"credentials": unchecked}, "Its PodTemplate"},
	})
}
