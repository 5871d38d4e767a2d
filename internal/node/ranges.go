package node

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// allocationTime is how long after its creation a Node without a pod range may be about to get one.
const allocationTime = 10 * time.Second

// ErrRangePending says that Kubernetes may be giving the wanted pod range to a new Node at this very moment.
var ErrRangePending = errors.New("may be about to get the same pod range")

// Ranges keeps two Nodes of one cluster from getting the same pod range, which the API server would accept.
type Ranges struct {
	// Uncached reads from the cluster's API server, and not from a cache.
	Uncached client.Reader
	// Lock is the same for all Ranges of the cluster, and has the size math.MaxInt64.
	Lock *semaphore.Weighted
	// Wait is the host's own, and lasts from one try to the next.
	Wait *RangeWait
}

// RangeWait ends the wait for new Nodes in a cluster that gives out no pod ranges, where ever newer ones could prolong it without end.
type RangeWait struct {
	// since is when the wait began, or when a Node last got a range.
	since, lastLook time.Time
	// without are the Nodes that had no range at the last look.
	without sets.Set[string]
}

// inVain takes a look at the Nodes, and reports whether none has got a range through all of allocationTime.
func (w *RangeWait) inVain(nodes []corev1.Node, now time.Time) bool {
	if now.Sub(w.lastLook) >= allocationTime {
		w.since = now
	}
	without := sets.New[string]()
	for i := range nodes {
		if len(nodes[i].Spec.PodCIDRs) == 0 {
			without.Insert(nodes[i].Name)
		} else if w.without.Has(nodes[i].Name) {
			w.since = now
		}
	}
	w.lastLook, w.without = now, without
	return now.Sub(w.since) >= allocationTime
}

// reserve returns wanted if no other Node holds any of it, and otherwise nothing.
// That stays true until release is called.
func (r *Ranges) reserve(ctx context.Context, name string, wanted []string, now time.Time) (granted []string, release func(), err error) {
	// Kubernetes gives a Node without a range any that is free, so that too must not cross a check.
	share := int64(math.MaxInt64)
	if len(wanted) == 0 {
		share = 1
	}
	if err := r.Lock.Acquire(ctx, share); err != nil {
		return nil, nil, err
	}
	release = func() { r.Lock.Release(share) }
	if len(wanted) == 0 {
		return nil, release, nil
	}
	if granted, err = r.free(ctx, name, wanted, now); err != nil {
		release()
		return nil, nil, err
	}
	return granted, release, nil
}

func (r *Ranges) free(ctx context.Context, name string, wanted []string, now time.Time) ([]string, error) {
	nodes := &corev1.NodeList{}
	if err := r.Uncached.List(ctx, nodes); err != nil {
		return nil, fmt.Errorf("looking whether the pod range of Node %s is free: %w", name, err)
	}
	var pending error
	for i := range nodes.Items {
		switch other := &nodes.Items[i]; {
		case other.Name == name:
		case overlap(other.Spec.PodCIDRs, wanted):
			return nil, nil
		case len(other.Spec.PodCIDRs) == 0 && now.Sub(other.CreationTimestamp.Time).Abs() < allocationTime:
			pending = fmt.Errorf("the new Node %s %w", other.Name, ErrRangePending)
		}
	}
	if pending != nil && !r.Wait.inVain(nodes.Items, now) {
		return nil, pending
	}
	*r.Wait = RangeWait{}
	return wanted, nil
}

// giveRanges sets the pod ranges of a Node that has none. Those of any other cannot be changed.
func giveRanges(node *corev1.Node, ranges []string) {
	if len(node.Spec.PodCIDRs) == 0 && len(ranges) > 0 {
		node.Spec.PodCIDR, node.Spec.PodCIDRs = ranges[0], slices.Clone(ranges)
	}
}

// overlap takes ranges that the API server has validated.
func overlap(some, others []string) bool {
	return slices.ContainsFunc(some, func(one string) bool {
		return slices.ContainsFunc(others, func(other string) bool {
			a, _ := netip.ParsePrefix(one)
			b, _ := netip.ParsePrefix(other)
			return a.Overlaps(b)
		})
	})
}

// flannelLease is what flannel writes on a Node, each under a prefix that can be chosen. What people write there has other names.
var flannelLease = []string{"kube-subnet-manager", "backend-type", "backend-data", "backend-v6-data", "public-ip", "public-ipv6"}

// podAddresses end the annotations in which Calico and Cilium note addresses that they took from the Node's range.
var podAddresses = []string{"TunnelAddr", "WireguardInterfaceAddr", "-cilium-host", "-health-ip", "-Ingress-ip"}

// goesWithRange reports whether an annotation is a network plug-in's note on the
// Node's pod range. The other Nodes' flannel passes over a new Node that has such
// notes and no range, and then over every update that leaves them as they are.
func goesWithRange(key string, remembered *infrav1.RememberedNode) bool {
	annotations := remembered.Annotations
	if hasAnyPrefix(key, "projectcalico.org/", "network.cilium.io/", "io.cilium.network.") {
		// A range that is only in an annotation may be a person's choice.
		noted := slices.Contains(remembered.PodCIDRs, annotations[key])
		return noted || slices.ContainsFunc(podAddresses, func(suffix string) bool { return strings.HasSuffix(key, suffix) })
	}
	return slices.ContainsFunc(flannelLease, func(name string) bool {
		prefix, found := strings.CutSuffix(key, name)
		return found && annotations[prefix+flannelLease[0]] != ""
	})
}
