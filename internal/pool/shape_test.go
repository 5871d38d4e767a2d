package pool

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

func TestOfferChangesWithAllThatATemplateReadsOfARecord(t *testing.T) {
	type spec = infrav1.PowerHostRecordSpec
	before := &infrav1.PowerHostRecord{Spec: spec{
		Availability: &infrav1.Availability{}, Node: &infrav1.RememberedNode{Allocatable: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("2")}},
	}}
	for name, test := range map[string]struct {
		edit func(*spec)
		same bool
	}{
		"state":        {func(s *spec) { s.State = infrav1.StateWaking }, true},
		"rest":         {func(s *spec) { s.Availability.Obstacle = infrav1.RestingReason }, true},
		"duplicate":    {func(s *spec) { s.Availability.Obstacle = infrav1.DuplicateHostReason }, false},
		"cluster":      {func(s *spec) { s.Availability.ClusterName = "other" }, false},
		"claim":        {func(s *spec) { s.Claim = &infrav1.Claim{} }, false},
		"size":         {func(s *spec) { s.Node.Allocatable[corev1.ResourceCPU] = resource.MustParse("4") }, false},
		"architecture": {func(s *spec) { s.Node.NodeInfo.Architecture = "arm64" }, false},
		"no Node":      {func(s *spec) { s.Node = nil }, false},
	} {
		after := before.DeepCopy()
		test.edit(&after.Spec)
		NewWithT(t).Expect(SameOffer(before, after)).To(Equal(test.same), name)
	}
}
