package node

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/sync/semaphore"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/host"
)

var (
	dualStack = []string{"10.244.7.0/24", "fd00:0:0:7::/64"}
	// pluginNotes go with the range, and settings do not.
	pluginNotes = map[string]string{
		"flannel.alpha.coreos.com/kube-subnet-manager": "true", "flannel.alpha.coreos.com/backend-type": "vxlan",
		"flannel.alpha.coreos.com/backend-data": "{}", "flannel.alpha.coreos.com/public-ip": "192.0.2.1",
		"net.example.com/blue-kube-subnet-manager": "true", "net.example.com/blue-backend-v6-data": "{}",
		"projectcalico.org/IPv4VXLANTunnelAddr": "10.244.7.1", "network.cilium.io/ipv4-cilium-host": "10.244.7.2",
	}
	settings = map[string]string{
		"flannel.alpha.coreos.com/public-ip-overwrite": "203.0.113.1", "flannel.alpha.coreos.com/node-public-ip": "192.0.2.1",
		"projectcalico.org/ASNumber": "64512", "network.cilium.io/ipv4-pod-cidr": "10.9.0.0/24", "example.com/public-ip": "203.0.113.1",
	}
)

func withRanges(ranges []string) *infrav1.RememberedNode {
	remembered := &infrav1.RememberedNode{UID: "old", PodCIDRs: ranges, Annotations: maps.Clone(settings)}
	maps.Copy(remembered.Annotations, pluginNotes)
	return remembered
}

func ranged(name string, age time.Duration, ranges ...string) *corev1.Node {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: metav1.NewTime(noon.Add(-age))}}
	giveRanges(node, ranges)
	return node
}

func writerFor(name string, c client.Client, lock *semaphore.Weighted, remembered *infrav1.RememberedNode) Writer {
	host := &infrav1.PowerHost{ObjectMeta: metav1.ObjectMeta{Name: name}}
	return Writer{Client: c, Host: host, Remembered: remembered, Now: noon, Ranges: &Ranges{Uncached: c, Lock: lock, Wait: &RangeWait{}}}
}

func TestNodeComesBackWithItsRangeOrWithoutThePluginsNotes(t *testing.T) {
	for name, test := range map[string]struct {
		remembered []string
		other      *corev1.Node
		bare       *corev1.Node
		want       []string
	}{
		"free":                         {remembered: dualStack, other: ranged("b", 0, "10.244.8.0/24"), want: dualStack},
		"beside a Node that has none":  {remembered: dualStack, other: ranged("b", time.Hour), want: dualStack},
		"not remembered":               {other: ranged("b", 0)},
		"taken":                        {remembered: dualStack, other: ranged("b", 0, dualStack...)},
		"one family taken":             {remembered: dualStack, other: ranged("b", 0, "10.244.8.0/24", dualStack[1])},
		"inside a wider one":           {remembered: dualStack, other: ranged("b", 0, "10.244.0.0/20")},
		"registered without one":       {remembered: dualStack, other: ranged("b", time.Hour), bare: ranged("a", 0), want: dualStack},
		"registered, and it is taken":  {remembered: dualStack, other: ranged("b", 0, dualStack...), bare: ranged("a", 0)},
		"registered and given another": {remembered: dualStack, other: ranged("b", time.Hour), bare: ranged("a", 0, "10.244.9.0/24"), want: []string{"10.244.9.0/24"}},
	} {
		t.Run(name, func(t *testing.T) {
			g, c := NewWithT(t), fake.NewClientBuilder().WithObjects(test.other).Build()
			writer := writerFor("a", c, semaphore.NewWeighted(math.MaxInt64), withRanges(test.remembered))
			if test.bare == nil {
				g.Expect(writer.Restore(t.Context(), host.Marks{})).To(Succeed())
			} else {
				g.Expect(c.Create(t.Context(), test.bare)).To(Succeed())
				g.Expect(writer.Mark(t.Context(), test.bare, host.NodeStep{Refill: true})).Error().NotTo(HaveOccurred())
			}
			node := &corev1.Node{}
			g.Expect(c.Get(t.Context(), client.ObjectKey{Name: "a"}, node)).To(Succeed())
			g.Expect(node.Spec.PodCIDRs).To(Equal(test.want))
			if slices.Equal(test.want, dualStack) {
				g.Expect(node.Annotations).To(Equal(writer.Remembered.Annotations))
			} else {
				g.Expect(node.Annotations).To(Equal(settings))
			}
		})
	}
}

func TestRangeIsNotTakenWhileKubernetesMayBeGivingItToANewNode(t *testing.T) {
	g, c := NewWithT(t), fake.NewClientBuilder().WithObjects(ranged("b", time.Second)).Build()
	writer := writerFor("a", c, semaphore.NewWeighted(math.MaxInt64), withRanges(dualStack))
	g.Expect(writer.Restore(t.Context(), host.Marks{})).To(MatchError(ErrRangePending))
	writer.Now = noon.Add(allocationTime)
	g.Expect(writer.Restore(t.Context(), host.Marks{})).To(Succeed())
}

func TestNewNodesProlongTheWaitOnlyWhileRangesAreGivenOut(t *testing.T) {
	for name, test := range map[string]struct {
		// Each second brings a Node. Until this one, it also brings a range for the Node before.
		lastRange int
		// The host does not try between these two.
		leaves, returns int
		want            int
	}{
		"none is given out":       {want: 10},
		"Kubernetes is behind":    {lastRange: 30, want: 40},
		"an earlier wait is over": {leaves: 5, returns: 20, want: 30},
	} {
		t.Run(name, func(t *testing.T) {
			g, c := NewWithT(t), fake.NewClientBuilder().Build()
			writer := writerFor("a", c, semaphore.NewWeighted(math.MaxInt64), withRanges(dualStack))
			var newest *corev1.Node
			for second := range test.want + 1 {
				if newest != nil && second <= test.lastRange {
					giveRanges(newest, []string{fmt.Sprintf("10.1.%d.0/24", second)})
					g.Expect(c.Update(t.Context(), newest)).To(Succeed())
				}
				passed := time.Duration(second) * time.Second
				newest, writer.Now = ranged(fmt.Sprint("new-", second), -passed), noon.Add(passed)
				g.Expect(c.Create(t.Context(), newest)).To(Succeed())
				if second < test.want && (second <= test.leaves || second >= test.returns) {
					g.Expect(writer.Restore(t.Context(), host.Marks{})).To(MatchError(ErrRangePending), "at second %d", second)
				}
			}
			g.Expect(writer.Restore(t.Context(), host.Marks{})).To(Succeed())
			node := &corev1.Node{}
			g.Expect(c.Get(t.Context(), client.ObjectKey{Name: "a"}, node)).To(Succeed())
			g.Expect(node.Spec.PodCIDRs).To(Equal(dualStack))
		})
	}
}

func TestOnlyOneOfTheHostsThatRememberARangeGetsIt(t *testing.T) {
	g, lock := NewWithT(t), semaphore.NewWeighted(math.MaxInt64)
	c := fake.NewClientBuilder().WithInterceptorFuncs(interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, object client.Object, options ...client.CreateOption) error {
			// Time for every other writer to look, if it is let.
			time.Sleep(10 * time.Millisecond)
			return c.Create(ctx, object, options...)
		},
	}).Build()
	var writers sync.WaitGroup
	for i := range 8 {
		writers.Go(func() {
			g.Expect(writerFor(fmt.Sprint("host-", i), c, lock, withRanges(dualStack)).Restore(t.Context(), host.Marks{})).To(Succeed())
		})
	}
	writers.Wait()
	nodes := &corev1.NodeList{}
	g.Expect(c.List(t.Context(), nodes)).To(Succeed())
	g.Expect(nodes.Items).To(HaveLen(8))
	g.Expect(slices.DeleteFunc(nodes.Items, func(node corev1.Node) bool { return node.Spec.PodCIDR == "" })).To(HaveLen(1))
}
