package podrun_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/job"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/nodepod"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/podrun"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/relay"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/wakeonlan"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/lab"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/lab/kubebin"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A fake clientset knows no admission, RBAC, dry run or scheduler.
func TestMethodsAgainstARealAPIServer(t *testing.T) {
	g := NewWithT(t)
	g.SetDefaultEventuallyTimeout(time.Minute)
	ctx := t.Context()
	l, err := lab.Start(ctx, lab.Options{WithoutClusterAPI: true})
	if errors.Is(err, kubebin.ErrNotFetched) || errors.Is(err, os.ErrNotExist) {
		t.Skip("This needs the programs of `make lab`:", err)
	}
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(l.Stop()).To(Succeed()) })
	admin := must(kubernetes.NewForConfig(l.Config))
	limited := rest.CopyConfig(l.Config)
	limited.Impersonate.UserName = "system:serviceaccount:powerhost-system:powerhost-workload"
	workload := func(client kubernetes.Interface) podrun.Workload {
		return podrun.Workload{Image: "manager:1", Connect: func(context.Context) (kubernetes.Interface, error) { return client, nil }}
	}
	adopted := workload(must(kubernetes.NewForConfig(limited)))

	lan, secureOn := map[string]string{"lan": "b"}, []byte{1, 2, 3, 4, 5, 6}
	jobs := make(chan *corev1.Pod, 1)
	start := func(name string) *sim.Host {
		host := must(sim.New(sim.Options{Name: name, Client: admin, Labels: lan, SecureOn: secureOn, RunPod: func(h *sim.Host, pod *corev1.Pod) (bool, int32, string) {
			if pod.Namespace != metav1.NamespaceDefault {
				return sim.RunAgent(h, pod)
			}
			jobs <- pod
			return true, 0, ""
		}}))
		t.Cleanup(host.Close)
		host.SetFaults(sim.Faults{WakeDisarmsOnBoot: true})
		host.PressPowerButton()
		g.Eventually(func() (*corev1.Node, error) { return admin.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{}) }).
			Should(HaveField("Status.Conditions", Not(BeEmpty())))
		return host
	}
	host := start("talos-1")
	name := types.NamespacedName{Namespace: strings.Repeat("n", 63), Name: strings.Repeat("h", 253)}
	sleeper := func(w podrun.Workload) *nodepod.Method {
		return must(nodepod.New(nodepod.Config{Workload: w, Host: name, NodeName: host.Name(), ArmMAC: host.MAC(), SecureOn: secureOn}))
	}
	leftovers := func() (string, error) {
		return l.Kubectl(ctx, "", "get", "pods,secrets", "--all-namespaces", "--output=name")
	}

	t.Run("without the opt-in, the fault names it", func(t *testing.T) {
		g := NewWithT(t)
		named := And(MatchError(ContainSubstring("node-pods.yaml")), HaveField("MaybeDelivered", false))
		g.Expect(sleeper(adopted).Check(ctx)).Error().To(named)
		g.Expect(sleeper(adopted).Sleep(ctx, power.SleepRequest{BootID: host.BootID()})).Error().To(named)
	})

	t.Run("an administrator makes the namespace, and a check runs nothing", func(t *testing.T) {
		g := NewWithT(t)
		g.Expect(sleeper(workload(admin)).Check(ctx)).Error().NotTo(HaveOccurred())
		g.Expect(admin.CoreV1().Namespaces().Get(ctx, podrun.NodeNamespace, metav1.GetOptions{})).
			To(HaveField("Labels", HaveKeyWithValue("pod-security.kubernetes.io/enforce", "privileged")))
		g.Expect(leftovers()).To(BeEmpty())
	})

	t.Run("the Talos example waits for a Node other than its own", func(t *testing.T) {
		g := NewWithT(t)
		template, declared, _ := strings.Cut(string(must(os.ReadFile("../../../examples/job/talos.yaml"))), "\n---\n")
		g.Expect(l.Kubectl(ctx, "", "label", "namespace", "default", "pod-security.kubernetes.io/enforce=restricted")).Error().NotTo(HaveOccurred())
		g.Expect(l.Apply(ctx, template)).To(Succeed())
		talos := &infrav1.PowerHost{}
		g.Expect(yaml.UnmarshalStrict([]byte(declared), talos)).To(Succeed())
		talos.Namespace, talos.UID = metav1.NamespaceDefault, "uid"
		method := must(job.New(job.Config{Client: admin, Host: talos}))
		g.Expect(method.Check(ctx)).Error().NotTo(HaveOccurred())

		done := make(chan error, 1)
		go func() {
			_, err := method.Sleep(ctx, power.SleepRequest{})
			done <- err
		}()
		g.Eventually(func() (string, error) { return l.Kubectl(ctx, "", "get", "pods", "--output=jsonpath={..reason}") }, time.Minute).
			Should(Equal("Unschedulable"))
		start("other")
		g.Eventually(done, time.Minute).Should(Receive(BeNil()))
		g.Expect(jobs).To(Receive(HaveField("Spec.NodeName", "other")))
		g.Expect(leftovers()).To(BeEmpty())
	})

	t.Run("the opt-in is enough to sleep, and to wake through a relay", func(t *testing.T) {
		g := NewWithT(t)
		g.Expect(l.Apply(ctx, string(must(os.ReadFile("../../../templates/node-pods.yaml"))))).To(Succeed())
		g.Expect(l.Kubectl(ctx, "", "create", "clusterrole", "nodes", "--verb=list", "--resource=nodes")).Error().NotTo(HaveOccurred())
		g.Expect(l.Kubectl(ctx, "", "create", "clusterrolebinding", "nodes", "--clusterrole=nodes", "--user="+limited.Impersonate.UserName)).Error().NotTo(HaveOccurred())
		waker := must(relay.New(relay.Config{Workload: adopted, Host: name, NodeName: host.Name(), NodeSelector: lan, Packet: wakeonlan.Config{
			MAC: host.MAC(), Addresses: []string{host.Address()}, Port: host.WakePort(), SecureOn: secureOn,
		}}))
		g.Eventually(func() error { _, err := waker.Check(ctx); return err }, time.Minute).Should(Succeed())

		for state, want := range map[infrav1.SleepState]sim.State{infrav1.SleepPowerOff: sim.Off, infrav1.SleepSuspend: sim.Suspended} {
			g.Expect(sleeper(adopted).Sleep(ctx, power.SleepRequest{BootID: host.BootID(), State: state})).Error().NotTo(HaveOccurred())
			g.Eventually(host.State, time.Minute).Should(Equal(want))
			g.Expect(sleeper(adopted).Revoke(ctx)).To(Succeed())
			g.Expect(waker.Wake(ctx)).To(HaveField("Detail", HaveSuffix("on Node other")))
			g.Eventually(host.State, time.Minute).Should(Equal(sim.Up))
			g.Expect(leftovers()).To(BeEmpty())
		}
	})
}
