package integration

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	gomegatypes "github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/checker"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/lab"
)

const (
	clusterName = "home"
	poolName    = "workers"
	// password must never show up in a log, an Event or a status.
	password = "correct-horse-7f3a91"
)

var siteCount atomic.Int32

// site is one user's installation: a namespace, a manager, a Cluster and hosts.
type site struct {
	*WithT
	t       *testing.T
	ctx     context.Context //nolint:containedctx // It is the test's, and outlives t.Context for the clean-up.
	name    string
	manager *lab.Process
	checker *checker.Checker
	// managerEnv and managerArgs apply from the next start of the manager.
	managerEnv, managerArgs []string
	devices                 []func()

	mu    sync.Mutex
	hosts []*host
}

// newEmptySite returns a site with neither a manager nor a Cluster.
func newEmptySite(t *testing.T) *site {
	t.Helper()
	awaitTurn(t)
	s := &site{WithT: NewWithT(t), t: t, ctx: context.WithoutCancel(t.Context()), name: fmt.Sprintf("site%d", siteCount.Add(1))}
	s.checker = s.newChecker()
	s.create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.name, Labels: map[string]string{controlplanev1.AdoptLocalClusterLabel: "true"}}})
	s.create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.apps()}})
	s.setSecret("ssh", map[string]string{"username": "root", "password": password})
	t.Cleanup(s.dismantle)
	return s
}

// newBareSite returns a site with a manager and no Cluster.
func newBareSite(t *testing.T) *site {
	t.Helper()
	s := newEmptySite(t)
	stopWatching := s.watchPromises()
	s.startManager()
	t.Cleanup(func() {
		defer func() { s.manager.Kill() }()
		defer stopWatching()
		s.end()
	})
	return s
}

// newSite returns a site that has adopted the lab's cluster.
func newSite(t *testing.T) *site {
	t.Helper()
	s := newBareSite(t)
	s.addLocalCluster()
	return s
}

func (s *site) addLocalCluster() {
	s.t.Helper()
	s.addCluster(controlplanev1.AdoptedControlPlaneSpec{Source: controlplanev1.SourceLocal})
}

// atEnd has a device closed after the promises were checked.
func (s *site) atEnd(closeDevice func()) { s.devices = append(s.devices, closeDevice) }

// apps is the namespace of the site's pods.
func (s *site) apps() string { return s.name + "-apps" }

func (s *site) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.name, Name: name}
}

func (s *site) startManager() {
	s.t.Helper()
	var err error
	s.manager, err = theLab.StartManager(s.ctx, lab.ManagerOptions{
		Name: s.name, Args: append([]string{"--namespace", s.name, "--agent-image", agentImage}, s.managerArgs...), Env: s.managerEnv,
	})
	s.Expect(err).NotTo(HaveOccurred())
}

func (s *site) restartManager() {
	s.t.Helper()
	s.manager.Kill()
	s.startManager()
}

func (s *site) create(object client.Object) {
	s.t.Helper()
	s.Expect(admin.Create(s.ctx, object)).To(Succeed())
}

func (s *site) delete(object client.Object) {
	s.t.Helper()
	s.Expect(admin.Delete(s.ctx, object)).To(Succeed())
}

// change reads object, which needs only its name, and writes it back after edit.
func (s *site) change(object client.Object, edit func()) {
	s.t.Helper()
	s.Eventually(func() error {
		if err := admin.Get(s.ctx, client.ObjectKeyFromObject(object), object); err != nil {
			return err
		}
		edit()
		return admin.Update(s.ctx, object)
	}).WithTimeout(20 * time.Second).Should(Succeed())
}

func (s *site) kubectl(args ...string) string {
	s.t.Helper()
	out, err := theLab.Kubectl(s.ctx, "", append([]string{"--namespace", s.name}, args...)...)
	s.Expect(err).NotTo(HaveOccurred())
	return out
}

func (s *site) setSecret(name string, data map[string]string) {
	s.t.Helper()
	secret := &corev1.Secret{ObjectMeta: s.meta(name)}
	s.Expect(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		_, err := controllerutil.CreateOrUpdate(s.ctx, admin, secret, func() error {
			secret.Data, secret.StringData = nil, data
			return nil
		})
		return err
	})).To(Succeed())
}

// get returns the cached object of this name, or nil.
func get[T any, P interface {
	*T
	client.Object
}](s *site, namespace, name string) *T {
	object := new(T)
	err := cached.Get(s.ctx, client.ObjectKey{Namespace: namespace, Name: name}, P(object))
	if apierrors.IsNotFound(err) {
		return nil
	}
	s.Expect(err).NotTo(HaveOccurred())
	return object
}

// waitGone waits until the API server no longer has object.
func (s *site) waitGone(object client.Object) {
	s.t.Helper()
	s.Eventually(func() error { return admin.Get(s.ctx, client.ObjectKeyFromObject(object), object) }).
		WithPolling(time.Second).Should(MatchError(apierrors.IsNotFound, "IsNotFound"))
}

func (s *site) addCluster(spec controlplanev1.AdoptedControlPlaneSpec) {
	s.t.Helper()
	s.addClusterNamed(clusterName, spec)
}

func (s *site) addClusterNamed(name string, spec controlplanev1.AdoptedControlPlaneSpec) {
	s.t.Helper()
	s.create(&clusterv1.Cluster{ObjectMeta: s.meta(name), Spec: clusterv1.ClusterSpec{
		InfrastructureRef: infraRef("PowerCluster", name),
		ControlPlaneRef: clusterv1.ContractVersionedObjectReference{
			APIGroup: controlplanev1.GroupVersion.Group, Kind: controlplanev1.AdoptedControlPlaneKind, Name: name,
		},
	}})
	s.create(&controlplanev1.AdoptedControlPlane{ObjectMeta: s.meta(name), Spec: spec})
	s.create(&infrav1.PowerCluster{ObjectMeta: s.meta(name)})
}

func infraRef(kind, name string) clusterv1.ContractVersionedObjectReference {
	return clusterv1.ContractVersionedObjectReference{APIGroup: infrav1.GroupVersion.Group, Kind: kind, Name: name}
}

// machineTemplate creates a PowerMachineTemplate for the hosts labelled with
// the pool's name, and returns a Machine template that uses it.
func (s *site) machineTemplate(pool string) clusterv1.MachineTemplateSpec {
	s.t.Helper()
	template := &infrav1.PowerMachineTemplate{ObjectMeta: s.meta(pool)}
	template.Spec.Template.Spec.HostSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"pool": pool}}
	s.create(template)
	return clusterv1.MachineTemplateSpec{Spec: clusterv1.MachineSpec{
		ClusterName:       clusterName,
		Bootstrap:         clusterv1.Bootstrap{DataSecretName: ptr.To("")},
		InfrastructureRef: infraRef("PowerMachineTemplate", pool),
	}}
}

// addPool creates the MachineDeployment "workers".
func (s *site) addPool(replicas int32, edits ...func(*clusterv1.MachineSpec)) {
	s.t.Helper()
	template := s.machineTemplate(poolName)
	for _, edit := range edits {
		edit(&template.Spec)
	}
	s.create(&clusterv1.MachineDeployment{
		ObjectMeta: s.meta(poolName),
		Spec:       clusterv1.MachineDeploymentSpec{ClusterName: clusterName, Replicas: &replicas, Template: template},
	})
}

func (s *site) scale(replicas int32) {
	s.t.Helper()
	pool := &clusterv1.MachineDeployment{ObjectMeta: s.meta(poolName)}
	s.change(pool, func() { pool.Spec.Replicas = &replicas })
}

func (s *site) machines() []clusterv1.Machine {
	list := &clusterv1.MachineList{}
	s.Expect(cached.List(s.ctx, list, client.InNamespace(s.name))).To(Succeed())
	return list.Items
}

// waitRunning waits until there are exactly n Machines, all Running.
func (s *site) waitRunning(n int) {
	s.t.Helper()
	s.Eventually(func() []string {
		phases := []string{}
		for _, machine := range s.machines() {
			phases = append(phases, machine.Status.Phase)
		}
		return phases
	}).Should(Equal(slices.Repeat([]string{"Running"}, n)))
}

// describe returns a condition as "Status/Reason: message".
func describe(all []metav1.Condition, conditionType string) string {
	condition := meta.FindStatusCondition(all, conditionType)
	if condition == nil {
		return ""
	}
	return fmt.Sprintf("%s/%s: %s", condition.Status, condition.Reason, condition.Message)
}

// says matches a described condition with this status and reason, whose message has all these parts.
func says(statusAndReason string, parts ...string) gomegatypes.GomegaMatcher {
	matchers := []gomegatypes.GomegaMatcher{HavePrefix(statusAndReason + ":")}
	for _, part := range parts {
		matchers = append(matchers, ContainSubstring(part))
	}
	return And(matchers...)
}
