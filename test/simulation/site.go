// Package simulation runs the real reconcilers in virtual time, with production
// timeouts, among models of Kubernetes, Cluster API and hardware. The same seed and
// the same actions give the same history.
//
// The test's goroutine runs only while all else is blocked, so it reads and changes the
// world directly. It lets time pass with time.Sleep, Await or Gomega, and must not call synctest.Wait.
package simulation

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/onsi/gomega"
	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/podrun"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/checker"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/capi"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/hardware"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/system"
)

// The names of a site.
const (
	Namespace = "site"
	// Apps is the namespace of its pods.
	Apps        = "apps"
	ClusterName = "home"
	PoolName    = "workers"
	// Password is that of every host and device.
	Password = "correct-horse-7f3a91"

	providerNamespace = "powerhost-system"
)

const (
	// Patience is how long Eventually and the Wait methods wait. It outlasts a wake that fails, and the next.
	Patience = 30 * time.Minute
	// AWhile is how long Consistently looks: long enough for the provider to have acted, if it were going to.
	AWhile = 4 * time.Minute
)

// ControlPlane is what kind of Cluster a site begins with.
type ControlPlane int

const (
	// Adopted has an AdoptedControlPlane, which the provider checks every minute.
	Adopted ControlPlane = iota
	// Hosted has the control plane of another provider, which costs nothing while nothing happens.
	Hosted
	// NoCluster leaves the Cluster to the test.
	NoCluster
)

// Options describe a site.
type Options struct {
	Seed         uint64
	ControlPlane ControlPlane
	// NoPodRanges makes a cluster in which only people give Nodes a pod range.
	NoPodRanges bool
	// FastPatches spares the JSON of most patches, for long runs.
	FastPatches bool
	// Verbose keeps the manager's log up to verbosity 2. Otherwise only its errors are kept.
	Verbose bool
	// Prepare, if set, is called before any object exists, to add hooks.
	Prepare func(*Site)
	// OnViolation, if set, hears of each broken promise, which then does not fail the test.
	OnViolation func(explanation string)
}

// Site is one installation. Its methods fail the test where they cannot do their job. A random
// driver uses Client, Store, Fleet, Manager and Await, which never do.
type Site struct {
	*gomega.WithT
	T *testing.T
	// Store is both the management and the workload cluster. Subscribe to hear of every change.
	Store *kube.Store
	// Client acts on it as a person.
	Client client.Client
	// Fleet is the hardware. Add to its OnEvent to hear what happens there.
	Fleet      *hardware.Fleet
	ClusterAPI *capi.Model
	// Manager has the manager's links, requests, Events and log, through all its restarts.
	Manager *kube.ManagerHost
	// Checker holds the provider to its promises. A violation fails the test.
	Checker *checker.Checker
	// ManagerOptions apply from the next start. Their Controller is replaced.
	ManagerOptions controllers.Options
	// Concurrency, if set, is that of each controller from the next start.
	Concurrency int
	// Metrics are those of the manager's latest process.
	Metrics *prometheus.Registry

	process *kube.Process
	watcher *watcher
	hosts   []*Host
	waiter  *waiter
	ups     ups
}

// Run runs test in a site of its own, whose manager is starting.
func Run(t *testing.T, options Options, test func(*Site)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, options)
		defer s.end(options.Seed)
		if options.OnViolation != nil {
			s.watcher.report = func(explanation string) {
				options.OnViolation(explanation)
				s.watcher.broken = true
			}
		}
		if options.Prepare != nil {
			options.Prepare(s)
		}
		s.install()
		s.StartManager()
		switch options.ControlPlane {
		case Adopted:
			s.AddCluster(ClusterName, controlplanev1.AdoptedControlPlaneSpec{Source: controlplanev1.SourceLocal})
		case Hosted:
			s.AddHostedCluster(ClusterName)
		case NoCluster:
		}
		if test(s); !t.Failed() && !s.watcher.broken {
			s.checkEnd()
		}
	})
}

func newSite(t *testing.T, options Options) *Site {
	store := kube.NewStore(kube.NewLoop(options.Seed))
	system.Run(store)
	if !options.NoPodRanges {
		system.RunPodRanges(store)
	}
	s := &Site{
		WithT: gomega.NewWithT(t), T: t, Store: store, Client: store.Client(kube.Person),
		Fleet: hardware.NewFleet(store), ClusterAPI: capi.Run(store), Manager: kube.NewManagerHost(store),
		ManagerOptions: controllers.Options{Namespace: providerNamespace, AgentImage: "registry.invalid/powerhost:simulated"},
	}
	s.Manager.FastPatches, s.Manager.Verbose = options.FastPatches, options.Verbose
	s.SetDefaultEventuallyTimeout(Patience)
	s.SetDefaultEventuallyPollingInterval(250 * time.Millisecond)
	s.SetDefaultConsistentlyDuration(AWhile)
	s.SetDefaultConsistentlyPollingInterval(time.Second)
	store.Subscribe(func(kube.Change) { s.changed() })
	s.Fleet.OnEvent = append(s.Fleet.OnEvent, func(hardware.Event) { s.changed() })
	s.Manager.OnKill = append(s.Manager.OnKill, s.changed)
	s.watch()
	return s
}

func (s *Site) install() {
	for _, kind := range kube.Kinds() {
		if kind.Custom() {
			crd := kube.CRDKind.New()
			crd.SetName(kind.Resource())
			s.Create(crd)
		}
	}
	for _, name := range []string{metav1.NamespaceSystem, corev1.NamespaceNodeLease, providerNamespace, podrun.NodeNamespace, Apps} {
		s.Create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
	}
	s.Create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: Namespace, Labels: map[string]string{controlplanev1.AdoptLocalClusterLabel: "true"}}})
	s.Create(&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: providerNamespace, Name: "powerhost-workload"}})
	for _, name := range []string{sshSecret, deviceSecret} {
		s.SetSecret(name, map[string]string{"username": "root", "password": Password})
	}
}

// Trace returns a hash of every change and every hardware event so far, with their times.
func (s *Site) Trace() kube.Trace { return s.Store.Trace }

func (s *Site) end(seed uint64) {
	for _, failure := range s.Manager.Failures() {
		s.T.Error(failure)
	}
	if s.T.Failed() {
		s.T.Logf("Seed %d, at %s:\n%s", seed, time.Now().UTC().Format(time.DateTime), s.Describe())
	}
	s.KillManager()
	s.Store.Loop.Stop()
	// A bubble's time stops with its test, and some goroutines end only with a timer.
	time.Sleep(time.Hour)
}

// Describe returns the state of the hosts and Machines, and the last that the manager has said.
func (s *Site) Describe() string {
	const last = 25
	var text strings.Builder
	for _, h := range s.hosts {
		fmt.Fprintf(&text, "Host %s is %s, said to be %s, for Machine %q: %s\n", h.Name(), h.State(), h.ReportedState(), h.MachineName(), h.Ready())
	}
	for _, machine := range s.Machines() {
		fmt.Fprintf(&text, "Machine %s is %s %s\n", machine.Name, machine.Status.Phase, Condition(machine.Status.Conditions, clusterv1.MachineDeletingCondition))
	}
	events, lines := s.Manager.Events(), s.Manager.Log()
	for _, event := range events[max(len(events)-last, 0):] {
		fmt.Fprintf(&text, "%s %s %s %s: %s\n", event.Time.UTC().Format(time.DateTime), event.Kind, event.Name, event.Reason, event.Note)
	}
	return text.String() + strings.Join(lines[max(len(lines)-last, 0):], "\n")
}
