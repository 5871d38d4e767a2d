package lab

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

const poll = 250 * time.Millisecond

const clusterWithPodRange = `
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: home}
spec:
  clusterNetwork: {pods: {cidrBlocks: [%s]}}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: PowerCluster, name: home}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: PowerCluster
metadata: {name: home}
spec: {}
`

func TestManagementCluster(t *testing.T) {
	l, err := Start(t.Context(), Options{Progress: t.Output()})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() {
		if t.Failed() {
			l.KeepLogs()
			t.Log("The logs are in", l.Dir)
		}
		NewWithT(t).Expect(l.Stop()).To(Succeed())
	})
	get := func(args ...string) func() (string, error) {
		return func() (string, error) { return l.Kubectl(t.Context(), "", append([]string{"get"}, args...)...) }
	}

	t.Run("Cluster API validates, converts and reconciles", func(t *testing.T) {
		g := NewWithT(t)
		g.Expect(l.Apply(t.Context(), fmt.Sprintf(clusterWithPodRange, "nonsense"))).To(MatchError(ContainSubstring("invalid CIDR address")))
		g.Expect(l.Apply(t.Context(), fmt.Sprintf(clusterWithPodRange, "192.0.2.0/24"))).To(Succeed())

		g.Expect(get("clusters.v1beta1.cluster.x-k8s.io", "home", "-o=jsonpath={.spec.infrastructureRef.apiVersion}")()).
			To(Equal("infrastructure.cluster.x-k8s.io/v1alpha1"))
		g.Eventually(get("powercluster", "home", "-o=jsonpath={.metadata.ownerReferences[*].kind}"), time.Minute, poll).Should(Equal("Cluster"))
	})

	t.Run("Kubernetes makes, schedules and collects pods", func(t *testing.T) {
		g := NewWithT(t)
		g.Expect(l.Kubectl(t.Context(), "", "create", "deployment", "web", "--image=web")).Error().NotTo(HaveOccurred())
		g.Eventually(get("pods", "-o=jsonpath={.items[*].status.conditions[*].reason}"), time.Minute, poll).Should(Equal("Unschedulable"))

		g.Expect(l.Kubectl(t.Context(), "", "delete", "deployment", "web")).Error().NotTo(HaveOccurred())
		g.Eventually(get("pods", "-o=name"), time.Minute, poll).Should(BeEmpty())
	})

	t.Run("a manager has only its ServiceAccount's rights", func(t *testing.T) {
		g := NewWithT(t)
		kubeconfig, err := l.serviceAccountKubeconfig(t.Context(), managerNamespace, managerServiceAccount)
		g.Expect(err).NotTo(HaveOccurred())

		g.Expect(l.Kubectl(t.Context(), "", "--kubeconfig="+kubeconfig, "auth", "whoami")).
			To(ContainSubstring("system:serviceaccount:powerhost-system:powerhost-manager"))
		g.Expect(get("--kubeconfig="+kubeconfig, "clusterrolebindings")()).Error().To(MatchError(ContainSubstring("Forbidden")))
	})

	t.Run("a manager's log survives its restart", func(t *testing.T) {
		g := NewWithT(t)
		first, err := l.StartManager(t.Context(), ManagerOptions{Name: t.Name()})
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(first.Exited()).To(BeFalse())
		first.Kill()
		g.Expect(first.Exited()).To(BeTrue())
		before := first.Log()

		second, err := l.StartManager(t.Context(), ManagerOptions{Name: t.Name()})
		g.Expect(err).NotTo(HaveOccurred())
		second.Stop()
		g.Expect(second.Exited()).To(BeTrue())
		g.Expect(second.Log()).To(And(HavePrefix(before), Not(Equal(before))))
	})

	t.Run("a manager that cannot start says why", func(t *testing.T) {
		_, err := l.StartManager(t.Context(), ManagerOptions{Args: []string{"--no-such-flag"}})
		NewWithT(t).Expect(err).To(MatchError(And(ContainSubstring("ended before it was ready"), ContainSubstring("no-such-flag"))))
	})
}

func TestWorkloadClusterHasNoCRDsAndKeepsOnlyLogs(t *testing.T) {
	g := NewWithT(t)
	tmp := t.TempDir()
	t.Setenv("TMPDIR", tmp)
	l, err := Start(t.Context(), Options{WithoutClusterAPI: true})
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(l.Stop()).To(Succeed()) })
	g.Expect(l.Kubectl(t.Context(), "", "get", "crds", "-o=name")).To(BeEmpty())

	l.KeepLogs()
	g.Expect(l.Stop()).To(Succeed())

	g.Expect(processesUsing(tmp)).To(BeEmpty())
	g.Expect(filepath.Glob(filepath.Join(l.Dir, "*"))).To(And(HaveLen(4), HaveEach(HaveSuffix(".log"))))
}

func TestCancelledStartLeavesNothingBehind(t *testing.T) {
	g := NewWithT(t)
	tmp := t.TempDir()
	t.Setenv("TMPDIR", tmp)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result := make(chan error)
	go func() {
		_, err := Start(ctx, Options{WithoutClusterAPI: true})
		result <- err
	}()
	g.Eventually(processesUsing, time.Minute, poll).WithArguments(tmp).Should(ContainElement("kube-apiserver"))

	cancel()

	g.Expect(<-result).To(MatchError(context.Canceled))
	g.Expect(processesUsing(tmp)).To(BeEmpty())
	g.Expect(os.ReadDir(tmp)).To(BeEmpty())
}

func TestProgramsDieWithAKilledParent(t *testing.T) {
	const parentVariable = "POWERHOST_LAB_TEST_PARENT"
	g := NewWithT(t)
	if os.Getenv(parentVariable) != "" {
		g.Expect(Start(t.Context(), Options{WithoutClusterAPI: true})).Error().NotTo(HaveOccurred())
		fmt.Println("started")
		g.Expect(io.ReadAll(os.Stdin)).To(BeEmpty())
		return
	}

	tmp := t.TempDir()
	parent := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), parentVariable+"=1", "TMPDIR="+tmp)
	// The parent lives for as long as its input stays open.
	g.Expect(parent.StdinPipe()).Error().NotTo(HaveOccurred())
	stdout, err := parent.StdoutPipe()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(parent.Start()).To(Succeed())
	g.Expect(bufio.NewReader(stdout).ReadString('\n')).To(Equal("started\n"))
	g.Expect(processesUsing(tmp)).To(ConsistOf("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"))

	g.Expect(parent.Process.Kill()).To(Succeed())
	g.Expect(parent.Wait()).To(MatchError("signal: killed"))

	g.Eventually(processesUsing, time.Minute, poll).WithArguments(tmp).Should(BeEmpty())
}

func TestMissingProgramNamesTheMakeTarget(t *testing.T) {
	g := NewWithT(t)
	checkout := t.TempDir()
	g.Expect(os.MkdirAll(filepath.Join(checkout, "hack", "tools"), 0o700)).To(Succeed())
	g.Expect(os.WriteFile(filepath.Join(checkout, "hack", "tools", "go.mod"), nil, 0o600)).To(Succeed())
	t.Chdir(checkout)

	g.Expect(Start(t.Context(), Options{})).Error().To(MatchError(ContainSubstring("bin/etcd is missing, run `make lab`")))
}

// processesUsing names the running programs that have a path under dir among their arguments.
func processesUsing(dir string) ([]string, error) {
	files, err := filepath.Glob("/proc/[0-9]*/cmdline")
	var names []string
	for _, file := range files {
		// A process that has ended meanwhile reads as empty.
		cmdline, _ := os.ReadFile(file)
		if program, args, _ := strings.Cut(string(cmdline), "\x00"); strings.Contains(args, dir) {
			names = append(names, filepath.Base(program))
		}
	}
	return names, err
}
