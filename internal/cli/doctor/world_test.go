package doctor

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

const (
	namespace = "lab"
	// password and token must never be printed.
	password, token = "correct-horse", "token-of-the-cluster"
	ownServer       = "https://own.invalid"
	theirServer     = "https://theirs.invalid"
)

var podMetricsKind = schema.GroupKind{Group: "metrics.k8s.io", Kind: "PodMetrics"}

var now = time.Date(2030, 1, 31, 12, 0, 0, 0, time.UTC)

// shipped returns the objects of one kind in a manifest of the project.
func shipped[T any](g Gomega, file string, kinds ...string) []*T {
	text, err := os.ReadFile("../../../" + file)
	g.Expect(err).NotTo(HaveOccurred())
	text = []byte(strings.NewReplacer("${CLUSTER_NAME}", "home", "${NAMESPACE:=default}", namespace, "${KUBERNETES_VERSION/#v/version: v}", "").Replace(string(text)))
	text = regexp.MustCompile(`\$\{\w+:=([^}]*)\}`).ReplaceAll(text, []byte("$1"))
	var found []*T
	for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(text)); ; {
		var loose unstructured.Unstructured
		err := decoder.Decode(&loose)
		if errors.Is(err, io.EOF) {
			return found
		}
		g.Expect(err).NotTo(HaveOccurred())
		if slices.Contains(kinds, loose.GetKind()) {
			found = append(found, new(T))
			g.Expect(runtime.DefaultUnstructuredConverter.FromUnstructured(loose.Object, found[len(found)-1])).To(Succeed())
		}
	}
}

// world is a healthy cluster as the shipped manifests make it: a control-plane
// Node, and an autoscaled pool of two hosts of which b sleeps.
type world struct {
	*WithT
	store
	// theirs answers to the kubeconfig Secret, unless unreachable is set.
	theirs      store
	unreachable bool
	dialled     []string

	capi, manager, autoscaler *appsv1.Deployment
	cluster                   *clusterv1.Cluster
	adopted                   *controlplanev1.AdoptedControlPlane
	power                     *infrav1.PowerCluster
	template                  *infrav1.PowerMachineTemplate
	pool                      *clusterv1.MachineDeployment
	powerPool                 *infrav1.PowerPool
	health                    *clusterv1.MachineHealthCheck
	kubeconfig, ssh           *corev1.Secret
	a, b                      *infrav1.PowerHost
	controlPlane, nodeA       *corev1.Node
	dns                       *corev1.Pod
}

func inLab(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, CreationTimestamp: metav1.NewTime(now.Add(-time.Hour))}
}

func system(uid types.UID) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: metav1.NamespaceSystem, UID: uid}}
}

func kubeconfigWith(user string) map[string][]byte {
	return map[string][]byte{"value": []byte(`{kind: Config, apiVersion: v1, current-context: c, contexts: [{name: c, context: {cluster: c, user: c}}],
		clusters: [{name: c, cluster: {server: "` + theirServer + `"}}], users: [{name: c, user: {` + user + `}}]}`)}
}

func says(conditionType string, status metav1.ConditionStatus, reason string) []metav1.Condition {
	return []metav1.Condition{{Type: conditionType, Status: status, Reason: reason, Message: "Its message."}}
}

func notReady(reason string) []metav1.Condition { return says("Ready", "False", reason) }

func newWorld(t *testing.T) *world {
	w := &world{WithT: NewWithT(t)}
	w.served = map[schema.GroupKind]string{clusterKind: "v1beta2", machinePoolKind: "v1beta2", podMetricsKind: "v1beta1"}
	w.theirs.served = map[schema.GroupKind]string{podMetricsKind: "v1beta1"}
	for _, kind := range providerKinds {
		w.served[kind] = "v1alpha1"
		w.crds = append(w.crds, metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: crdOf(kind).Name, Labels: map[string]string{"cluster.x-k8s.io/v1beta2": "v1alpha1"}}})
	}
	w.manager = shipped[appsv1.Deployment](w, "config/manager/manager.yaml", "Deployment")[0]
	w.manager.Labels[clusterv1.ProviderNameLabel] = "infrastructure-powerhost"
	w.capi = w.manager.DeepCopy()
	w.capi.Name, w.capi.Labels[clusterv1.ProviderNameLabel] = "capi", "cluster-api"
	w.autoscaler = shipped[appsv1.Deployment](w, "templates/cluster-autoscaler.yaml", "Deployment")[0]
	for _, d := range []*appsv1.Deployment{w.capi, w.manager, w.autoscaler} {
		d.Status.AvailableReplicas = 1
		w.add(d)
	}
	w.roles = shipped[rbacv1.Role](w, "templates/cluster-autoscaler.yaml", "Role", "ClusterRole")
	w.theirs.roles = shipped[rbacv1.Role](w, "config/rbac/workload.yaml", "ClusterRole")

	const file = "templates/cluster-template.yaml"
	w.cluster = shipped[clusterv1.Cluster](w, file, "Cluster")[0]
	w.adopted = shipped[controlplanev1.AdoptedControlPlane](w, file, "AdoptedControlPlane")[0]
	w.power = shipped[infrav1.PowerCluster](w, file, "PowerCluster")[0]
	w.template = shipped[infrav1.PowerMachineTemplate](w, file, "PowerMachineTemplate")[0]
	w.pool = shipped[clusterv1.MachineDeployment](w, file, "MachineDeployment")[0]
	w.powerPool = shipped[infrav1.PowerPool](w, file, "PowerPool")[0]
	w.health = shipped[clusterv1.MachineHealthCheck](w, file, "MachineHealthCheck")[0]
	for _, o := range []client.Object{w.cluster, w.adopted, w.power, w.template, w.pool, w.powerPool, w.health} {
		o.SetNamespace(namespace)
		w.add(o)
	}
	w.pool.Spec.Replicas, w.powerPool.Spec.Scaling = new(int32(1)), infrav1.ScalingAutoscaler
	w.kubeconfig = &corev1.Secret{ObjectMeta: inLab("home-kubeconfig"), Data: kubeconfigWith("token: " + token)}
	w.kubeconfig.Labels = map[string]string{clusterv1.ClusterNameLabel: "home"}
	w.ssh = &corev1.Secret{ObjectMeta: inLab("ssh"), Data: map[string][]byte{"username": []byte("root"), "password": []byte(password)}}
	w.a, w.b = w.addHost("a", infrav1.StateAwake), w.addHost("b", infrav1.StateAsleep)

	w.nodeA, w.controlPlane = readyNode("a"), readyNode("cp")
	w.controlPlane.Spec.Taints = []corev1.Taint{{Key: "node-role.kubernetes.io/control-plane", Effect: corev1.TaintEffectNoSchedule}}
	w.dns = &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "coredns-1"}}
	w.dns.Spec.Tolerations = []corev1.Toleration{{Key: "node-role.kubernetes.io/control-plane", Effect: corev1.TaintEffectNoSchedule}}
	w.add(w.kubeconfig, w.ssh, w.nodeA, w.controlPlane, w.dns, system("ours"))
	w.theirs.add(system("ours"))
	return w
}

func readyNode(name string) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name, corev1.LabelOSStable: "linux"}},
		Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	}
}

func (w *world) addHost(name string, state infrav1.HostState) *infrav1.PowerHost {
	host := &infrav1.PowerHost{ObjectMeta: inLab(name), Spec: infrav1.PowerHostSpec{ClusterName: "home", Address: "192.0.2.11", Power: infrav1.PowerMethods{
		WakeOnLAN: &infrav1.WakeOnLAN{MACAddress: "00:11:22:33:44:55"}, SSH: &infrav1.SSH{CredentialsRef: infrav1.SecretReference{Name: "ssh"}},
	}}, Status: infrav1.PowerHostStatus{State: state, ManagedSince: metav1.NewTime(now), Conditions: says("Ready", "True", string(state))}}
	host.Labels = map[string]string{"pool": "workers"}
	w.add(host, &infrav1.PowerHostRecord{ObjectMeta: inLab(name), Spec: infrav1.PowerHostRecordSpec{
		Node: &infrav1.RememberedNode{Labels: readyNode(name).Labels},
	}})
	return host
}

// goRemote moves the Nodes to another cluster, and sets the autoscaler up for that.
func (w *world) goRemote() {
	w.adopted.Spec.Source, w.adopted.Annotations = controlplanev1.SourceSecret, map[string]string{controlplanev1.ClusterUIDAnnotation: "theirs"}
	w.remove(w.nodeA, w.controlPlane, w.dns)
	w.theirs.objects = []client.Object{system("theirs"), w.nodeA, w.controlPlane, w.dns}
}

// manual takes the pool from the autoscaler.
func (w *world) manual() { w.powerPool.Spec.Scaling = infrav1.ScalingManual }

// flags adds to the autoscaler's, and so overrides them.
func (w *world) flags(args ...string) {
	container := &w.autoscaler.Spec.Template.Spec.Containers[0]
	container.Args = append(container.Args, args...)
}

func (w *world) dropFlag(name string) {
	container := &w.autoscaler.Spec.Template.Spec.Containers[0]
	container.Args = slices.DeleteFunc(container.Args, func(arg string) bool { return strings.HasPrefix(arg, name+"=") })
}

func (w *world) examine(ctx context.Context) report {
	g := gatherer{client: &w.store, config: &rest.Config{Host: ownServer, BearerToken: "the user's"}, connect: func(config *rest.Config) (client.Client, error) {
		w.dialled = append(w.dialled, config.Host+" "+config.BearerToken)
		if w.unreachable {
			return unreachable{}, nil
		}
		return &w.theirs, nil
	}}
	g.discover = func(config *rest.Config) (discovery.ServerVersionInterface, error) {
		if config.Host == theirServer {
			return &w.theirs, nil
		}
		return &w.store, nil
	}
	s, err := g.installation(ctx, now)
	w.Expect(err).NotTo(HaveOccurred())
	s.namespace = namespace
	g.site(ctx, s)
	return examine(s)
}

type unreachable struct{ client.Client }

func (unreachable) Get(context.Context, client.ObjectKey, client.Object, ...client.GetOption) error {
	return errors.New("no route to host")
}
