package doctor

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

func TestNetwork(t *testing.T) {
	onPodNetwork := func(edit func(*infrav1.PowerHostSpec)) func(*world) {
		return func(w *world) {
			w.manager.Spec.Template.Spec.HostNetwork = false
			edit(&w.a.Spec)
			edit(&w.b.Spec)
		}
	}
	bmc := &infrav1.IPMI{Address: "192.0.2.111", CredentialsRef: infrav1.SecretReference{Name: "ssh"}}
	relay := func(node string) func(*world) {
		return func(w *world) {
			onPodNetwork(func(spec *infrav1.PowerHostSpec) {
				spec.Power.WakeOnLAN.Relay = &infrav1.WakeOnLANRelay{NodeSelector: map[string]string{corev1.LabelHostname: node}}
			})(w)
			w.theirs.roles = append(w.theirs.roles, shipped[rbacv1.Role](w, "templates/node-pods.yaml", "Role")...)
		}
	}
	run(t, []scenario{
		{"a broadcast stays in the pod network", onPodNetwork(func(*infrav1.PowerHostSpec) {}), results{"manager-network": failed}, `"hostNetwork":true`},
		{"also when it is spelled out", onPodNetwork(func(s *infrav1.PowerHostSpec) { s.Power.WakeOnLAN.BroadcastAddress = "255.255.255.255" }), results{"manager-network": failed}, ""},
		{"another address may be routed", onPodNetwork(func(s *infrav1.PowerHostSpec) { s.Power.WakeOnLAN.BroadcastAddress = "192.0.2.255" }), results{"manager-network": unchecked}, "192.0.2.255"},
		{"a BMC still starts the host", onPodNetwork(func(s *infrav1.PowerHostSpec) { s.Power.IPMI = bmc }), results{"manager-network": warning}, ""},
		{"but does not resume it", onPodNetwork(func(s *infrav1.PowerHostSpec) { s.Power.IPMI, s.SleepState = bmc, infrav1.SleepSuspend }), results{"manager-network": failed}, ""},
		{"a BMC alone needs no host network", onPodNetwork(func(s *infrav1.PowerHostSpec) { s.Power.IPMI, s.Power.WakeOnLAN = bmc, nil }), nil, ""},
		{"nor does a relay", relay("cp"), nil, ""},
		{"which must exist", relay("gone"), results{"relay": failed}, "kubernetes.io/hostname=gone"},
		{"and be Ready", func(w *world) { relay("cp")(w); w.controlPlane.Status.Conditions = nil }, results{"relay": failed}, ""},
	})
}

func TestHosts(t *testing.T) {
	reports := func(conditions []metav1.Condition) func(*world) {
		return func(w *world) { w.a.Status.Conditions = append(conditions, w.a.Status.Conditions...) }
	}
	machine := func(reason string) func(*world) {
		return func(w *world) {
			w.add(&infrav1.PowerMachine{ObjectMeta: inLab("m"), Status: infrav1.PowerMachineStatus{Conditions: notReady(reason)}})
		}
	}
	stray := func(w *world) *infrav1.PowerHost {
		host := w.addHost("c", infrav1.StateAwake)
		host.Labels["pool"] = "wrokers"
		return host
	}
	run(t, []scenario{
		{"a Secret is missing", func(w *world) { w.remove(w.ssh); reports(notReady("SecretNotFound"))(w) }, results{"credentials": failed}, "Secret ssh"},
		{"its key is no key", func(w *world) { w.ssh.Data["ssh-privatekey"] = []byte(password) }, results{"credentials": failed}, "not a readable private key"},
		{"a BMC's lacks the password", func(w *world) {
			w.add(&corev1.Secret{ObjectMeta: inLab("bmc"), Data: map[string][]byte{"username": []byte("admin")}})
			w.a.Spec.Power.Redfish = &infrav1.Redfish{Address: "192.0.2.111", CredentialsRef: infrav1.SecretReference{Name: "bmc"}}
		}, results{"credentials": failed}, `Secret bmc has no key "password"`},
		{"the login is turned down", reports(notReady("AuthenticationFailed")), results{"credentials": failed}, "Its message."},
		{"a host does not wake", reports(notReady("WakeTimedOut")), results{"host": failed}, "kubectl -n lab describe powerhost a"},
		{"a host may be rebooting", reports(notReady("WentDark")), results{"host": warning}, ""},
		{"a host is being observed", reports(says("Ready", "Unknown", "Observing")), results{"host": unchecked}, ""},
		{"the manager keeps its host awake", reports(says("Ready", "True", "ManagerRunsHere")), results{"host": warning}, "ManagerRunsHere"},
		{"a kubelet is too old", reports(says("KubeletValid", "False", "KubeletTooOld")), results{"host": failed}, "KubeletTooOld"},
		{"a Node is cordoned", reports(says("Claimable", "False", "Cordoned")), results{"host": warning}, "Cordoned"},
		{"a host went to sleep with its card unarmed", func(w *world) {
			for _, object := range w.objects {
				if host, is := object.(*infrav1.PowerHost); is && host.Name == "b" {
					host.Status.Shutdown.Warning = "No ethtool."
				}
			}
		}, results{"host": warning}, "No ethtool."},
		{"a claim is no fault", reports(says("Claimable", "False", "Claimed")), nil, ""},
		{"a host is paused", func(w *world) { w.a.Annotations = map[string]string{clusterv1.PausedAnnotation: ""} }, results{"host": warning}, "cluster.x-k8s.io/paused-"},
		{"a host is in no pool", func(w *world) { stray(w) }, results{"host-pool": warning}, "pool=wrokers"},
		{"on purpose", func(w *world) { stray(w).Spec.Mode = infrav1.ModeUnmanaged }, nil, ""},
		{"an override with an end hides nothing", func(w *world) {
			stray(w).Annotations = map[string]string{infrav1.OverrideAnnotation: "AlwaysOn", infrav1.OverrideUntilAnnotation: now.Add(time.Hour).Format(time.RFC3339)}
		}, results{"host-pool": warning}, ""},
		{"a Machine has lost its host", machine("HostLost"), results{"machine": failed}, "PowerMachine lab/m"},
		{"a Machine waits for one", machine("NoHostAvailable"), results{"machine": warning}, ""},
		{"a Machine that wakes is no fault", machine("Waking"), nil, ""},
	})
}
