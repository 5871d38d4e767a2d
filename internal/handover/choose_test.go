package handover

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

var noon = metav1.Date(2030, 1, 31, 12, 0, 0, 0, time.UTC)

func machineSet(name, revision string, replicas int32) *clusterv1.MachineSet {
	return &clusterv1.MachineSet{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{clusterv1.RevisionAnnotation: revision}}, Spec: clusterv1.MachineSetSpec{Replicas: &replicas},
	}
}

// The simulation's model of Cluster API has no rollouts.
func TestVacancyCallsOffAScaleDownAndNothingElse(t *testing.T) {
	scaledDown := func(ago time.Duration) *clusterv1.MachineSet {
		set := machineSet("own", "2", 1)
		set.Status.Conditions = []metav1.Condition{{Type: clusterv1.MachineSetScalingDownCondition, LastTransitionTime: metav1.NewTime(noon.Add(-ago))}}
		return set
	}
	for name, test := range map[string]struct {
		sets []*clusterv1.MachineSet
		want infrav1.Departure
		kept bool
	}{
		"a scale-down that its set has yet to undo": {[]*clusterv1.MachineSet{machineSet("own", "2", 0)}, infrav1.DepartureSurplus, true},
		"one that its set has undone":               {[]*clusterv1.MachineSet{scaledDown(-time.Second)}, infrav1.DepartureSurplus, true},
		"one after a rollout":                       {[]*clusterv1.MachineSet{machineSet("old", "1", 0), machineSet("own", "2", 0)}, infrav1.DepartureSurplus, true},
		"a Machine that a person has deleted":       {[]*clusterv1.MachineSet{scaledDown(time.Hour)}, infrav1.DepartureReplaced, false},
		"the old set of a rollout":                  {[]*clusterv1.MachineSet{machineSet("own", "9", 0), machineSet("new", "10", 0)}, infrav1.DepartureReplaced, false},
		"the new set of a rollout":                  {[]*clusterv1.MachineSet{machineSet("old", "1", 1), machineSet("own", "2", 0)}, infrav1.DepartureChosen, false},
	} {
		machine := &clusterv1.Machine{ObjectMeta: metav1.ObjectMeta{
			Name: "first", DeletionTimestamp: &noon, OwnerReferences: []metav1.OwnerReference{{Kind: infrav1.MachineSetKind, Name: "own", Controller: new(true)}},
		}}
		own := fleet.Host{PowerHost: &infrav1.PowerHost{}, Record: &infrav1.PowerHostRecord{Spec: infrav1.PowerHostRecordSpec{Claim: &infrav1.Claim{MachineName: machine.Name}}}}
		pool := &survey.Pool{
			Object: &clusterv1.MachineDeployment{ObjectMeta: metav1.ObjectMeta{Name: "workers"}}, Replicas: 1, Template: &infrav1.PowerMachineTemplate{},
			Sets: test.sets, Machines: []*clusterv1.Machine{machine}, Hosts: []fleet.Host{own},
		}
		choice, _ := Choose(Departing{Host: own, Machine: machine, Survey: &survey.Survey{Pools: []*survey.Pool{pool}}, Since: noon.Time, Now: noon.Add(time.Minute)})
		NewWithT(t).Expect(choice.Departure).To(Equal(test.want), name)
		NewWithT(t).Expect(choice.HandOver != nil).To(Equal(test.kept), name)
	}
}
