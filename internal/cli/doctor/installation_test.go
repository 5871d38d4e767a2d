package doctor

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"maps"
	"os"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

var (
	needManager    = []string{"manager", "manager-network", "manager-placement"}
	needAutoscaler = []string{"autoscaler-flags", "autoscaler-rights", "autoscaler-placement"}
	needHosts      = append(names(siteChecks), "objects")
)

func TestInstallation(t *testing.T) {
	run(t, []scenario{
		{"the shipped manifests are healthy", func(*world) {}, nil, "31 of 31 checks passed"},
		{"so they are without DNS pods and an autoscaler", func(w *world) { w.manual(); w.remove(w.dns, w.autoscaler) }, nil, ""},
		{"and under other names", func(w *world) { w.manager.Name, w.manager.Namespace = "mine", "infra" }, nil, ""},
		{"nothing is installed", func(w *world) { w.served, w.objects = nil, nil },
			with(results{"cluster-api": failed, "contract": failed, "manager": unchecked}, needHosts...), "clusterctl init"},
		{"only the provider is missing", func(w *world) {
			maps.DeleteFunc(w.served, func(kind schema.GroupKind, _ string) bool { return kind != clusterKind })
		}, with(results{"contract": failed, "manager": unchecked}, needHosts...), "The provider is not installed"},
		{"one kind is missing", func(w *world) { delete(w.served, infrastructure("PowerClusterTemplate")[0]) }, results{"contract": failed}, "powerclustertemplates"},
		{"Cluster API is too old", func(w *world) { w.served[clusterKind] = "v1beta1" }, results{"cluster-api": failed}, "serves v1beta1"},
		{"Cluster API is down", func(w *world) { w.capi.Status.AvailableReplicas = 0 }, results{"cluster-api": failed}, "no pod that is ready"},
		{"a contract label is gone", func(w *world) { w.crds[len(w.crds)-1].Labels = nil }, results{"contract": failed},
			"kubectl label --overwrite crd adoptedcontrolplanes.controlplane.cluster.x-k8s.io cluster.x-k8s.io/v1beta2=v1alpha1"},
		{"the manager is scaled to zero", func(w *world) { w.manager.Spec.Replicas, w.manager.Status.AvailableReplicas = new(int32), 0 },
			results{"manager": failed}, "scale deployment controller-manager --replicas=1"},
		{"Pod Security refuses the manager", func(w *world) {
			w.manager.Status = appsv1.DeploymentStatus{Conditions: []appsv1.DeploymentCondition{{Type: "ReplicaFailure", Status: "True", Message: "violates PodSecurity"}}}
		}, results{"manager": failed}, "enforce=privileged"},
		{"the manager runs outside the cluster", func(w *world) { w.remove(w.manager) }, with(nil, needManager...), "outside the cluster"},
		{"the manager is that of another namespace", func(w *world) { w.manager.Spec.Template.Spec.Containers[0].Args = []string{"--namespace", "other"} },
			with(nil, needManager...), ""},
		{"no manager takes up an old host", func(w *world) { w.b.Status.Conditions = nil }, results{"manager": failed, "host": unchecked}, "--watch-filter"},
		{"or acts on its new mode", func(w *world) {
			w.b.Status.Mode, w.b.Annotations = infrav1.ModeAuto, map[string]string{infrav1.OverrideAnnotation: "AlwaysOn"}
		}, results{"manager": warning}, "still says Auto"},
		{"a new host may wait for it", func(w *world) { w.b.Status.Conditions, w.b.CreationTimestamp = nil, metav1.NewTime(now) }, results{"host": unchecked}, ""},
		{"there are no hosts", func(w *world) { w.remove(w.a, w.b, w.pool, w.powerPool) }, results{"objects": warning}, "kubectl powerhost adopt"},
	})
}

func TestOldestKubernetes(t *testing.T) {
	local := func(version string) func(*world) { return func(w *world) { w.manual(); w.version = version } }
	remote := func(version string) func(*world) {
		return func(w *world) { w.manual(); w.goRemote(); w.theirs.version = version }
	}
	run(t, []scenario{
		{"the oldest management cluster", local("v1.33.0"), nil, ""},
		{"of a distribution", local("v1.33.0-eks-1a2b3c"), nil, ""},
		{"one that is older", local("v1.32.9+k3s1"), results{"kubernetes": failed}, "Kubernetes 1.32.9, and a management cluster needs 1.33 or later"},
		{"one that does not say", local("latest"), with(nil, "kubernetes"), ""},
		{"the oldest remote cluster", remote("v1.31.0"), nil, ""},
		{"a remote one that is older", remote("v1.30.14"), results{"cluster-version": failed}, "needs 1.31 or later"},
	})
}

func TestReadmeAndChartStateTheOldestKubernetes(t *testing.T) {
	g := NewWithT(t)
	g.Expect(os.ReadFile("../../../README.md")).To(And(
		ContainSubstring("Kubernetes %s or later", oldestManagement), ContainSubstring("a remote cluster can be %s", oldestWorkload)))
	g.Expect(os.ReadFile("../../../charts/powerhost/Chart.yaml")).To(ContainSubstring(`kubeVersion: ">=%s.0-0"`, oldestManagement))
}

func TestWhatIsRefusedIsNeverCalledHealthy(t *testing.T) {
	refuse := func(kind string) func(*world) { return func(w *world) { w.refused = []string{kind} } }
	placements := []string{"manager-placement", "autoscaler-placement", "dns-placement"}
	run(t, []scenario{
		{"hosts", refuse("PowerHost"), with(nil, needHosts...), "RBAC says no"},
		{"CRDs", refuse("CustomResourceDefinition"), with(nil, "contract"), "someone who has that right"},
		{"Deployments", refuse("Deployment"), with(with(with(nil, needManager...), needAutoscaler...), "cluster-api", "autoscaler"), ""},
		{"Secrets", refuse("Secret"), with(nil, "kubeconfig", "kubeconfig-rights", "credentials"), ""},
		{"Nodes", refuse("Node"), with(results{"storage": unchecked}, placements...), ""},
		{"pods", refuse("Pod"), with(nil, "dns-placement"), ""},
		{"volumes", refuse("PersistentVolume"), with(nil, "storage"), ""},
		{"Longhorn", refuse("Replica"), with(nil, "storage"), "Longhorn"},
		{"health checks", refuse("MachineHealthCheck"), with(nil, "health-check"), ""},
		{"reviews", refuse("SubjectAccessReview"), with(nil, "autoscaler-rights"), ""},
		{"a cluster that does not answer here", func(w *world) { w.manual(); w.goRemote(); w.unreachable = true },
			with(nil, "cluster-version", "kubeconfig-rights", "storage", "dns-placement"), "no route to host"},
		{"and may be this one", func(w *world) { w.goRemote(); w.unreachable, w.adopted.Annotations = true, nil },
			with(with(nil, placements...), "cluster-version", "kubeconfig-rights", "storage"), "is not known"},
	})
}

func (w *world) certificateUntil(end time.Time) {
	public, private, err := ed25519.GenerateKey(nil)
	w.Expect(err).NotTo(HaveOccurred())
	template := &x509.Certificate{NotAfter: end}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	w.Expect(err).NotTo(HaveOccurred())
	data := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
	w.kubeconfig.Data = kubeconfigWith("client-certificate-data: " + data + ", client-key-data: a2V5")
}

func TestClusterAndKubeconfig(t *testing.T) {
	unusable := results{"kubeconfig": failed, "kubeconfig-rights": unchecked}
	run(t, []scenario{
		{"a remote cluster is healthy", func(w *world) { w.manual(); w.goRemote() }, nil, ""},
		{"the Cluster is missing", func(w *world) { w.remove(w.cluster); w.a.Status.Conditions = notReady("ClusterNotFound") }, results{"cluster": failed}, "Cluster lab/home"},
		{"it is paused", func(w *world) { w.cluster.Spec.Paused = new(true) }, results{"cluster": warning}, `"paused":false`},
		{"its control plane is missing", func(w *world) { w.remove(w.adopted) }, results{"cluster": failed}, "AdoptedControlPlane home"},
		{"its PowerCluster is missing", func(w *world) { w.remove(w.power) }, results{"cluster": failed}, "PowerCluster home"},
		{"or not ready", func(w *world) { w.power.Status.Conditions = notReady("WaitingForOwner") }, results{"cluster": failed}, "WaitingForOwner"},
		{"it names neither", func(w *world) { w.cluster.Spec = clusterv1.ClusterSpec{} }, results{"cluster": warning}, "no infrastructureRef"},
		{"the namespace has not opted in", func(w *world) {
			w.adopted.Status.Conditions = says("Available", "False", controlplanev1.NamespaceNotAllowedReason)
		},
			results{"kubeconfig": failed}, "kubectl label --overwrite namespace lab powerhost.cluster.x-k8s.io/adopt-local-cluster=true"},
		{"Cluster API does not reach it", func(w *world) { w.cluster.Status.Conditions = says("RemoteConnectionProbe", "False", "ProbeFailed") }, results{"kubeconfig": failed}, "ProbeFailed"},
		{"the Secret is missing", func(w *world) { w.remove(w.kubeconfig) }, unusable, "Secret lab/home-kubeconfig"},
		{"it lacks its key", func(w *world) { w.kubeconfig.Data = nil }, unusable, `key "value"`},
		{"it is garbage", func(w *world) { w.kubeconfig.Data["value"] = []byte("{" + token) }, unusable, "not valid YAML"},
		{"it would run a program", func(w *world) { w.kubeconfig.Data = kubeconfigWith("exec: {command: " + token + "}") }, unusable, "exec plugin"},
		{"it would read a file", func(w *world) { w.kubeconfig.Data = kubeconfigWith("tokenFile: " + token) }, unusable, "refers to files"},
		{"it lacks its label", func(w *world) { w.kubeconfig.Labels = nil }, results{"kubeconfig": failed}, "cluster-name=home"},
		{"its certificate is good", func(w *world) { w.certificateUntil(now.AddDate(0, 2, 0)) }, nil, ""},
		{"or nearly over", func(w *world) { w.certificateUntil(now.AddDate(0, 0, 1)) }, results{"kubeconfig": warning}, "expires on 2030-02-01"},
		{"or over", func(w *world) { w.certificateUntil(now.Add(-time.Hour)) }, results{"kubeconfig": failed}, "expired on"},
		{"it may not evict", func(w *world) { w.theirs.revoke("pods/eviction") }, results{"kubeconfig-rights": failed}, "may not: create pods/eviction."},
		{"or tell the autoscaler of devices", func(w *world) { w.theirs.revoke("resourceslices") }, results{"kubeconfig-rights": failed}, "list, create, delete resourceslices"},
		{"a policy has all that it needs", func(w *world) {
			w.powerPool.Spec.Scaling, w.powerPool.Spec.Load = infrav1.ScalingPolicy, &infrav1.Load{Signals: []infrav1.Signal{{Resource: &infrav1.ResourceSignal{}}}}
		}, nil, ""},
		{"which is more than before", func(w *world) {
			w.powerPool.Spec.Scaling = infrav1.ScalingPolicy
			w.theirs.revoke("poddisruptionbudgets")
		},
			results{"kubeconfig-rights": failed}, "list poddisruptionbudgets.policy"},
		{"nodePod needs its manifest", func(w *world) { w.a.Spec.Power.NodePod = &infrav1.NodePod{} }, results{"kubeconfig-rights": failed}, "node-pods.yaml"},
		{"and nothing more", func(w *world) {
			w.a.Spec.Power.NodePod = &infrav1.NodePod{}
			w.theirs.roles = append(w.theirs.roles, shipped[rbacv1.Role](w, "templates/node-pods.yaml", "Role")...)
		}, nil, ""},
	})
}

func TestTheTokenOfSourceLocalGoesToTheContextsServerUnlessThatIsAnotherCluster(t *testing.T) {
	w := newWorld(t)
	w.examine(t.Context())
	w.adopted.Status.Conditions = says("Available", "False", controlplanev1.WrongClusterReason)
	w.examine(t.Context())
	w.Expect(w.dialled).To(Equal([]string{ownServer + " " + token, theirServer + " " + token}))
}
