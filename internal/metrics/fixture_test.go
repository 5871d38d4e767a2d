package metrics

import (
	"context"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	clocktesting "k8s.io/utils/clock/testing"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

var noon = time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)

// cache lists objects as a manager's does, without copying them deeply.
type cache struct {
	client.Reader
	objects []client.Object
	err     error
}

func (c *cache) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	var items []runtime.Object
	kind := strings.TrimSuffix(reflect.TypeOf(list).Elem().Name(), "List")
	for _, object := range c.objects {
		if reflect.TypeOf(object).Elem().Name() == kind {
			items = append(items, object)
		}
	}
	if c.err != nil {
		return c.err
	}
	return meta.SetList(list, items)
}

// fixture is a leading manager's Collector, and what it reads.
type fixture struct {
	*WithT
	*Collector
	cache    cache
	clock    *clocktesting.FakePassiveClock
	elected  chan struct{}
	registry *prometheus.Registry
}

func newFixture(t testing.TB) *fixture {
	f := &fixture{WithT: NewWithT(t), clock: clocktesting.NewFakePassiveClock(noon), elected: make(chan struct{})}
	close(f.elected)
	f.restart()
	return f
}

// restart forgets all that is not in the cache.
func (f *fixture) restart() {
	f.Collector = New(Options{Cache: &f.cache, Elected: f.elected, Clock: f.clock, Mine: func(object client.Object) bool {
		return object.GetLabels()[clusterv1.WatchLabel] != "other"
	}})
	f.registry = prometheus.NewPedanticRegistry()
	f.Expect(f.registry.Register(f.Collector)).To(Succeed())
}

func named(name string, labels map[string]string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: "lab", Name: name, UID: types.UID(name), Labels: labels}
}

func (f *fixture) add(objects ...client.Object) {
	f.cache.objects = append(f.cache.objects, objects...)
}

func (f *fixture) addPool(name string, replicas int32) *clusterv1.MachineDeployment {
	template := &infrav1.PowerMachineTemplate{ObjectMeta: named(name, nil)}
	template.Spec.Template.Spec.HostSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"pool": name}}
	pool := &clusterv1.MachineDeployment{ObjectMeta: named(name, nil), Spec: clusterv1.MachineDeploymentSpec{ClusterName: "home", Replicas: &replicas}}
	pool.Spec.Template.Spec.InfrastructureRef = clusterv1.ContractVersionedObjectReference{Kind: "PowerMachineTemplate", Name: name}
	f.add(template, pool)
	return pool
}

func (f *fixture) addMachine(name, pool, node string) *clusterv1.Machine {
	machine := &clusterv1.Machine{ObjectMeta: named(name, map[string]string{clusterv1.MachineDeploymentNameLabel: pool})}
	machine.Status.NodeRef.Name = node
	f.add(machine)
	return machine
}

func (f *fixture) addHost(name, pool string, state infrav1.HostState) (*infrav1.PowerHost, *infrav1.PowerHostRecord) {
	host := &infrav1.PowerHost{
		ObjectMeta: named(name, map[string]string{"pool": pool}),
		Spec:       infrav1.PowerHostSpec{ClusterName: "home"},
		Status:     infrav1.PowerHostStatus{State: state, Mode: infrav1.ModeAuto},
	}
	record := &infrav1.PowerHostRecord{ObjectMeta: named(name, nil)}
	f.add(host, record)
	return host, record
}

// scrape returns the series of a metric by their label values, in the order of the labels' names.
// Of a histogram it returns the count and the sum.
func (f *fixture) scrape(name string) map[string]float64 {
	families, err := f.registry.Gather()
	f.Expect(err).NotTo(HaveOccurred())
	found := map[string]float64{}
	for _, family := range families {
		if family.GetName() != name {
			continue
		}
		for _, series := range family.GetMetric() {
			var values []string
			for _, label := range series.GetLabel() {
				values = append(values, label.GetValue())
			}
			key := strings.Join(values, "/")
			if histogram := series.GetHistogram(); histogram != nil {
				found[key+" count"], found[key+" sum"] = float64(histogram.GetSampleCount()), histogram.GetSampleSum()
			} else {
				found[key] = series.GetGauge().GetValue() + series.GetCounter().GetValue()
			}
		}
	}
	return found
}

// addFleet adds hosts in pools of 50, half of them asleep, with every metric that a host can have.
func (f *fixture) addFleet(hosts int) {
	f.add(&infrav1.PowerLimit{
		ObjectMeta: named("ups", nil), Spec: infrav1.PowerLimitSpec{MaxAwakeHosts: new(int32(0)), MaxWatts: watts("1.5k")},
		Status: infrav1.PowerLimitStatus{
			AwakeHosts: 1, Watts: watts("95"), Conditions: []metav1.Condition{{Type: "Met", Status: metav1.ConditionFalse, Reason: "Obstructed"}},
		},
	})
	for i := range hosts {
		name, pool := fmt.Sprintf("host-%d", i), fmt.Sprintf("pool-%d", i/50)
		if i%50 == 0 {
			f.addPool(pool, 25)
			f.add(&infrav1.PowerPool{ObjectMeta: named(pool, nil), Status: infrav1.PowerPoolStatus{Conditions: []metav1.Condition{{Type: "Ready", Reason: "Ready"}}}})
		}
		host, record := f.addHost(name, pool, infrav1.StateAsleep)
		host.Spec.Watts = infrav1.HostWatts{Idle: watts("95"), Asleep: watts("5")}
		for _, condition := range []string{"Ready", "Claimable", "KubeletValid", "Paused"} {
			host.Status.Conditions = append(host.Status.Conditions, metav1.Condition{Type: condition, Reason: condition})
		}
		record.Spec.Savings = infrav1.Savings{Watts: watts("90"), Source: infrav1.WattsDeclared}
		if i%2 == 0 {
			host.Status.State, record.Spec.Claim = infrav1.StateAwake, &infrav1.Claim{MachineName: f.addMachine(name, pool, name).Name}
		}
	}
}
