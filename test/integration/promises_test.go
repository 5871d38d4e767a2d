package integration

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/checker"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/checker/apiserver"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/robot"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/webdevice"
)

func (s *site) newChecker() *checker.Checker {
	return checker.New(checker.Options{
		Namespace: s.name, Lease: lease, Transit: 3 * time.Second, Recall: aWhile, Patience: patience, Deferred: true,
		Report: func(v checker.Violation) { s.t.Error(s.checker.Explain(v)) },
	})
}

// watchPromises has the checker judge all that happens until it is stopped.
func (s *site) watchPromises() (stop func()) {
	watcher, err := client.NewWithWatch(theLab.Config, client.Options{Scheme: scheme, Mapper: admin.RESTMapper()})
	s.Expect(err).NotTo(HaveOccurred())
	feed := apiserver.New(s.checker, apiserver.Options{Client: watcher, Namespace: s.name})
	ctx, cancel := context.WithCancel(s.ctx)
	var running sync.WaitGroup
	running.Go(func() { feed.Run(ctx) })
	return func() {
		defer running.Wait()
		defer cancel()
		limited, giveUp := context.WithTimeout(ctx, patience)
		defer giveUp()
		s.Expect(feed.CatchUp(limited)).To(Succeed())
	}
}

func (s *site) watch(kind client.Object, events toolscache.ResourceEventHandler) (stop func()) {
	informer, err := cached.GetInformer(s.ctx, kind)
	s.Expect(err).NotTo(HaveOccurred())
	registration, err := informer.AddEventHandler(events)
	s.Expect(err).NotTo(HaveOccurred())
	return func() { _ = informer.RemoveEventHandler(registration) }
}

// end checks the promises that hold of a whole history, and then that deleting
// the namespace switches nothing off, whatever state the test left it in.
func (s *site) end() {
	if s.t.Failed() {
		s.logState()
		return
	}
	defer func() {
		if s.t.Failed() {
			s.logState()
		}
	}()

	everything := s.everythingSaid()
	for _, secret := range []string{password, joinToken, bmcPassword, robot.Password, webdevice.Token, webdevice.Password, url.QueryEscape(webdevice.Password)} {
		s.Expect(strings.Contains(everything, secret)).To(BeFalse(), "a password is in a log, an Event or a status")
	}
	s.Expect(regexp.MustCompile(`.*(Observed a panic|powerhost-(manager|workload)\\?" cannot).*`).FindString(everything)).To(BeEmpty())
	s.Expect(s.manager.Exited()).To(BeFalse(), "the manager has ended")

	shutdowns := map[*host]int{}
	for _, h := range s.allHosts() {
		shutdowns[h] = h.shutdowns()
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.name}}
	s.Expect(client.IgnoreNotFound(admin.Delete(s.ctx, namespace))).To(Succeed())
	// Kubernetes takes its time over the namespace itself. A cluster left unreachable costs the provider's own 90 s first.
	s.Eventually(s.leftovers).WithTimeout(2 * patience).Should(BeEmpty())
	for h, before := range shutdowns {
		s.Expect(h.shutdowns()).To(Equal(before), "deleting the namespace shut %s down", h.Name())
		allowed := []string{"cordon"}
		if !h.KubeletRunning() {
			allowed = append(allowed, marksOfSleep...)
		}
		s.Eventually(h.marks).Should(Or(BeEmpty(), HaveEach(BeElementOf(allowed))), "marks were left on %s", h.Name())
		s.Eventually(h.node).Should(Or(BeNil(), HaveField("Labels", Not(HaveKey(infrav1.HostLabel)))))
	}
}

// everythingSaid returns the manager's log, and every Event and object of the provider's.
func (s *site) everythingSaid() string {
	said := s.manager.Log()
	for _, list := range append(ourLists(), &eventsv1.EventList{}) {
		s.Expect(admin.List(s.ctx, list, client.InNamespace(s.name))).To(Succeed())
		text, err := json.MarshalIndent(list, "", " ")
		s.Expect(err).NotTo(HaveOccurred())
		said += string(text)
	}
	return said
}

func ourLists() []client.ObjectList {
	return []client.ObjectList{
		&infrav1.PowerHostList{}, &infrav1.PowerHostRecordList{}, &infrav1.PowerMachineList{}, &infrav1.PowerClusterList{},
		&infrav1.PowerPoolList{}, &controlplanev1.AdoptedControlPlaneList{},
	}
}

// leftovers names the site's objects that have finalizers, ours or Cluster API's.
func (s *site) leftovers() []string {
	var names []string
	for _, list := range append(ourLists(), &clusterv1.MachineList{}, &clusterv1.ClusterList{}) {
		s.Expect(cached.List(s.ctx, list, client.InNamespace(s.name))).To(Succeed())
		if n := meta.LenList(list); n > 0 {
			names = append(names, fmt.Sprintf("%d in %T", n, list))
		}
	}
	return names
}

func (s *site) dismantle() {
	for _, closeDevice := range s.devices {
		closeDevice()
	}
	for _, h := range s.allHosts() {
		h.Close()
		_ = admin.Delete(s.ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: h.Name()}})
	}
	_ = admin.Delete(s.ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.apps()}})
}

func (s *site) logState() {
	out, err := theLab.Kubectl(s.ctx, "", "--namespace", s.name, "get", "powerhosts,powerhostrecords,powermachines,machines,adoptedcontrolplanes", "--output=wide")
	lines := strings.Split(s.manager.Log(), "\n")
	s.t.Logf("%s (%v); hardware with power: %v\n%s\n%s", s.name, err, s.powered(), out, strings.Join(lines[max(len(lines)-15, 0):], "\n"))
}
