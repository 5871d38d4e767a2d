package survey

import (
	"context"
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/labels/format"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// site lists the objects that it was given.
type site struct {
	client.Reader
	objects []client.Object
	err     error
}

func (s *site) List(_ context.Context, list client.ObjectList, options ...client.ListOption) error {
	namespace := (&client.ListOptions{}).ApplyOptions(options).Namespace
	var items []runtime.Object
	for _, object := range s.objects {
		if reflect.TypeOf(object).String()+"List" == reflect.TypeOf(list).String() && (namespace == "" || namespace == object.GetNamespace()) {
			items = append(items, object)
		}
	}
	return errors.Join(s.err, meta.SetList(list, items))
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "lab", Name: name} }

func (s *site) host(name, pool string) *infrav1.PowerHost {
	host := &infrav1.PowerHost{ObjectMeta: named(name), Spec: infrav1.PowerHostSpec{ClusterName: "home"}}
	host.Labels = map[string]string{"pool": pool}
	s.objects = append(s.objects, host)
	return host
}

// pool adds a MachineDeployment that selects the hosts with a label.
func (s *site) pool(name, label string) *clusterv1.MachineDeployment {
	template := &infrav1.PowerMachineTemplate{ObjectMeta: named(name)}
	template.Spec.Template.Spec.HostSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"pool": label}}
	pool := &clusterv1.MachineDeployment{ObjectMeta: named(name), Spec: clusterv1.MachineDeploymentSpec{ClusterName: "home"}}
	pool.Spec.Template.Spec.InfrastructureRef = clusterv1.ContractVersionedObjectReference{Kind: "PowerMachineTemplate", Name: name}
	s.objects = append(s.objects, template, pool)
	return pool
}

func (s *site) claim(host, pool string) {
	machine := &clusterv1.Machine{ObjectMeta: named("of-" + host)}
	machine.Labels = map[string]string{clusterv1.MachineDeploymentNameLabel: format.MustFormatValue(pool)}
	s.objects = append(s.objects, machine,
		&infrav1.PowerHostRecord{ObjectMeta: named(host), Spec: infrav1.PowerHostRecordSpec{Claim: &infrav1.Claim{MachineName: machine.Name}}})
}

// setOf adds a MachineSet with the template of a pool.
func (s *site) setOf(pool *clusterv1.MachineDeployment, owners ...metav1.OwnerReference) {
	set := &clusterv1.MachineSet{ObjectMeta: named("set"), Spec: clusterv1.MachineSetSpec{ClusterName: "home", Template: pool.Spec.Template}}
	set.OwnerReferences = owners
	s.objects = append(s.objects, set)
}

// describe writes each pool with its hosts, and marks those that are counted in it with *.
func describe(s *Survey) []string {
	var lines []string
	for _, pool := range s.Pools {
		line := pool.GetName() + ":"
		for _, member := range pool.Hosts {
			line += " " + member.Name
			for _, host := range s.Hosts {
				if host.PowerHost == member.PowerHost && host.Pool == pool {
					line += "*"
				}
			}
		}
		lines = append(lines, line)
	}
	return lines
}

func TestEachHostIsCountedInOnePool(t *testing.T) {
	long := strings.Repeat("x", 70)
	for name, test := range map[string]struct {
		add  func(*site, *clusterv1.MachineDeployment)
		want []string
	}{
		"the one that selects it": {func(s *site, _ *clusterv1.MachineDeployment) { s.host("c", "cpu") }, []string{"gpu: a* b*"}},
		"the first by name":       {func(s *site, _ *clusterv1.MachineDeployment) { s.pool("all", "gpu") }, []string{"all: a* b*", "gpu: a b"}},
		"that of its Machine": {func(s *site, _ *clusterv1.MachineDeployment) { s.pool("all", "gpu"); s.claim("b", "gpu") },
			[]string{"all: a* b", "gpu: a b*"}},
		"which need not select it": {func(s *site, _ *clusterv1.MachineDeployment) { s.pool(long, "cpu"); s.claim("a", long) },
			[]string{"gpu: a b*", long + ": a*"}},
		"nor have a template": {func(s *site, pool *clusterv1.MachineDeployment) {
			pool.Spec.Template.Spec.InfrastructureRef.Name = "gone"
			s.claim("a", "gpu")
		}, []string{"gpu: a*"}},
		"none of another namespace": {func(s *site, _ *clusterv1.MachineDeployment) { s.host("a", "gpu").Namespace = "other" }, []string{"gpu: a* b*"}},
		"none of another Cluster":   {func(s *site, _ *clusterv1.MachineDeployment) { s.host("c", "gpu").Spec.ClusterName = "away" }, []string{"gpu: a* b*"}},
		"none of another provider": {func(_ *site, pool *clusterv1.MachineDeployment) {
			pool.Spec.Template.Spec.InfrastructureRef.Kind = "Metal3MachineTemplate"
		}, nil},
		"a MachineSet is a pool": {func(s *site, pool *clusterv1.MachineDeployment) { s.setOf(pool) }, []string{"gpu: a* b*", "set: a b"}},
		"unless it has a MachineDeployment": {func(s *site, pool *clusterv1.MachineDeployment) {
			s.setOf(pool, metav1.OwnerReference{Kind: infrav1.MachineDeploymentKind, Controller: new(true)})
		}, []string{"gpu: a* b*"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := &site{}
			s.host("b", "gpu")
			s.host("a", "gpu")
			test.add(s, s.pool("gpu", "gpu"))
			NewWithT(t).Expect(Take(t.Context(), s, "")).To(WithTransform(describe, Equal(test.want)))
		})
	}
}

func TestOldestPowerPoolOfATargetIsItsOwn(t *testing.T) {
	g, s := NewWithT(t), &site{}
	s.pool("gpu", "gpu")
	for name, made := range map[string]int64{"newer": 3, "older": 2, "of-a-set": 1} {
		powerPool := &infrav1.PowerPool{ObjectMeta: named(name)}
		powerPool.CreationTimestamp = metav1.NewTime(time.Unix(made, 0))
		powerPool.Spec.TargetRef = infrav1.TargetReference{Kind: infrav1.MachineDeploymentKind, Name: "gpu"}
		if name == "of-a-set" {
			powerPool.Spec.TargetRef.Kind = infrav1.MachineSetKind
		}
		s.objects = append(s.objects, powerPool)
	}
	g.Expect(Take(t.Context(), s, "lab")).To(HaveField("Pools", ConsistOf(HaveField("PowerPool.Name", "older"))))
	g.Expect(Take(t.Context(), s, "other")).To(HaveField("Pools", BeEmpty()))
}

func TestListThatFailsGivesNoPartOfASurvey(t *testing.T) {
	s := &site{err: errors.New("forbidden")}
	NewWithT(t).Expect(Take(t.Context(), s, "")).Error().To(MatchError(s.err))
}
