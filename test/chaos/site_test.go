package chaos

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/checker"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/checker/apiserver"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/lab"
)

const (
	clusterName       = "home"
	providerNamespace = "powerhost-system"
	kubeletLease      = 4 * time.Second
	// recall is how long a request may still arrive after a change that forbids it.
	recall = 5 * time.Second
)

// site is a namespace and its checker.
type site struct {
	*WithT
	t       *testing.T
	name    string
	checker *checker.Checker
	feed    *apiserver.Feed
}

func newSite(t *testing.T, leaderNamespace string, options checker.Options) *site {
	t.Helper()
	options.Lease, options.Transit, options.Recall, options.Succession, options.Deferred = kubeletLease, time.Second, recall, options.Patience, true
	s := &site{WithT: NewWithT(t), t: t, name: options.Namespace, checker: checker.New(options)}
	s.feed = apiserver.New(s.checker, apiserver.Options{Client: admin, Namespace: s.name, LeaderNamespace: leaderNamespace})
	s.create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.name}})
	return s
}

// check runs the checker until the test ends.
func (s *site) check() {
	var running sync.WaitGroup
	running.Go(func() { s.feed.Run(s.t.Context()) })
	s.t.Cleanup(running.Wait)
}

func (s *site) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.name, Name: name}
}

func (s *site) create(objects ...client.Object) {
	s.t.Helper()
	for _, object := range objects {
		s.Expect(admin.Create(s.t.Context(), object)).To(Succeed())
	}
}

// pod returns one that is bound to a host. It is in the default namespace, which outlives the site.
func pod(name string, h *host) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: metav1.NamespaceDefault, Name: name, Labels: map[string]string{"app": name},
			Annotations: map[string]string{"cluster-autoscaler.kubernetes.io/safe-to-evict": "true"},
		},
		Spec: corev1.PodSpec{NodeName: h.Name(), Containers: []corev1.Container{{Name: "app", Image: "app"}}},
	}
}

// adopt adopts the lab's cluster through a link that nothing else uses, with the shipped rights.
func (s *site) adopt() *lab.Link {
	ctx := s.t.Context()
	link, err := theLab.NewLink(ctx)
	s.Expect(err).NotTo(HaveOccurred())
	token := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(30 * 24 * time.Hour / time.Second))}}
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: providerNamespace, Name: "powerhost-workload"}}
	s.Expect(admin.SubResource("token").Create(ctx, account, token)).To(Succeed())
	kubeconfig, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"lab": {Server: link.URL(), CertificateAuthorityData: theLab.Config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"lab": {Token: token.Status.Token}},
		Contexts:       map[string]*clientcmdapi.Context{"lab": {Cluster: "lab", AuthInfo: "lab"}},
		CurrentContext: "lab",
	})
	s.Expect(err).NotTo(HaveOccurred())

	controlPlane := &controlplanev1.AdoptedControlPlane{ObjectMeta: s.meta(clusterName)}
	controlPlane.Spec.Source, controlPlane.Spec.KubeconfigRef.Name = controlplanev1.SourceSecret, "way-in"
	s.create(
		&corev1.Secret{ObjectMeta: s.meta("way-in"), Data: map[string][]byte{"value": kubeconfig}},
		controlPlane,
		&infrav1.PowerCluster{ObjectMeta: s.meta(clusterName)},
		&clusterv1.Cluster{ObjectMeta: s.meta(clusterName), Spec: clusterv1.ClusterSpec{
			InfrastructureRef: infraRef("PowerCluster", clusterName),
			ControlPlaneRef: clusterv1.ContractVersionedObjectReference{
				APIGroup: controlplanev1.GroupVersion.Group, Kind: controlplanev1.AdoptedControlPlaneKind, Name: clusterName,
			},
		}})
	return link
}

func infraRef(kind, name string) clusterv1.ContractVersionedObjectReference {
	return clusterv1.ContractVersionedObjectReference{APIGroup: infrav1.GroupVersion.Group, Kind: kind, Name: name}
}

// pool returns the pool of a model. The first is a MachineDeployment, and the
// others are MachineSets, which cost Cluster API less.
func (s *site) pool(m model, replicas int32) client.Object {
	labels := map[string]string{"pool": m.name}
	selector, template := metav1.LabelSelector{MatchLabels: labels}, clusterv1.MachineTemplateSpec{
		ObjectMeta: clusterv1.ObjectMeta{Labels: labels},
		Spec: clusterv1.MachineSpec{
			ClusterName: clusterName, Bootstrap: clusterv1.Bootstrap{DataSecretName: new("")}, InfrastructureRef: infraRef("PowerMachineTemplate", m.name),
		},
	}
	if m == models[0] {
		return &clusterv1.MachineDeployment{ObjectMeta: s.meta(m.name), Spec: clusterv1.MachineDeploymentSpec{
			ClusterName: clusterName, Replicas: &replicas, Selector: selector, Template: template,
			Remediation: clusterv1.MachineDeploymentRemediationSpec{MaxInFlight: new(intstr.FromInt32(1))},
		}}
	}
	return &clusterv1.MachineSet{ObjectMeta: s.meta(m.name), Spec: clusterv1.MachineSetSpec{
		ClusterName: clusterName, Replicas: &replicas, Selector: selector, Template: template,
	}}
}

func (s *site) addPool(m model, replicas int) {
	template := &infrav1.PowerMachineTemplate{ObjectMeta: s.meta(m.name)}
	template.Spec.Template.Spec.HostSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"pool": m.name}}
	s.create(template, s.pool(m, int32(replicas)), s.healthCheck(m)) //nolint:gosec // It is small.
}

// healthCheck is the one that adopt prints, with seconds for its minutes.
func (s *site) healthCheck(m model) *clusterv1.MachineHealthCheck {
	notReady := func(status corev1.ConditionStatus) clusterv1.UnhealthyNodeCondition {
		return clusterv1.UnhealthyNodeCondition{Type: corev1.NodeReady, Status: status, TimeoutSeconds: new(int32(3))}
	}
	return &clusterv1.MachineHealthCheck{ObjectMeta: s.meta(m.name), Spec: clusterv1.MachineHealthCheckSpec{
		ClusterName: clusterName,
		Selector:    metav1.LabelSelector{MatchLabels: map[string]string{"pool": m.name}},
		Checks: clusterv1.MachineHealthCheckChecks{
			NodeStartupTimeoutSeconds: new(int32(0)),
			UnhealthyNodeConditions:   []clusterv1.UnhealthyNodeCondition{notReady(corev1.ConditionUnknown), notReady(corev1.ConditionFalse)},
		},
		Remediation: clusterv1.MachineHealthCheckRemediation{
			TriggerIf: clusterv1.MachineHealthCheckRemediationTriggerIf{UnhealthyLessThanOrEqualTo: new(intstr.FromString("50%"))},
		},
	}}
}

func (s *site) scale(ctx context.Context, m model, replicas int) error {
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, replicas))
	return insist(ctx, func() error { return admin.Patch(ctx, s.pool(m, 0), patch) })
}
