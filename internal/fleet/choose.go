// Package fleet makes the decisions that concern more than one host. It does no I/O.
package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

const (
	// observationGrace is how long a Machine waits to learn whether a new host is
	// running, before it wakes another.
	observationGrace = time.Minute
	// returnGrace is how long a Machine waits for the host that it prefers to leave another.
	returnGrace = 3 * time.Minute
	// hostsNamed is how many hosts a message names for each reason.
	hostsNamed = 3
)

// Selector returns the selector of a PowerMachine or its template. None selects every host.
func Selector(spec infrav1.PowerMachineSpec) (labels.Selector, error) {
	if spec.HostSelector == nil {
		return labels.Everything(), nil
	}
	selector, err := metav1.LabelSelectorAsSelector(spec.HostSelector)
	if err != nil {
		return nil, fmt.Errorf("hostSelector cannot be read: %w", err)
	}
	return selector, nil
}

// Need is what a Machine asks of a host.
type Need struct {
	ClusterName   string
	Selector      labels.Selector
	FailureDomain string
	// ProviderID, once published, allows only the host whose Node has it.
	ProviderID string
	// HostName, if set, allows only that host.
	HostName string
	// Prefer has the hosts that the planner wants taken before any other, and waited a little for.
	Prefer sets.Set[string]
	// Since is when the Machine began to wait for one.
	Since time.Time
	// Ceiling says in a sentence which has no room for a host, and Freeze which holds over it, or nothing. Both may be nil.
	Ceiling, Freeze func(Host) string

	// Bootstrap is set if the Machine can join a host.
	Bootstrap *infrav1.Bootstrap
	// BootstrapUnusable is set if it is meant to, and its data is awaited or refused.
	BootstrapUnusable bool
	ControlPlane      bool
}

// Choice is the hosts that a Machine may claim, or why there are none.
type Choice struct {
	// Hosts are in the order in which to try them.
	Hosts []Host
	// Why explains an empty choice.
	Why string
	// NeedsBootstrap is set if a host was passed over only for want of bootstrap data.
	NeedsBootstrap bool
	// Limit is the sentence of a PowerLimit for which one was.
	Limit string
	// Again is when an empty choice may change although no host has.
	Again time.Time
}

const waitingFor = "Waiting for "

// Transient reports whether the Why of a Choice, which a status keeps, tells of a short wait that needs no person.
func Transient(why string) bool { return strings.HasPrefix(why, waitingFor) }

// Choose returns the hosts that a Machine may claim.
func Choose(hosts []Host, need Need, now time.Time) Choice {
	choice := eligible(hosts, need, now)
	slices.SortFunc(choice.Hosts, need.compare)
	return choice
}

// ChooseOne is Choose with only the first host, which takes no sorting.
func ChooseOne(hosts []Host, need Need, now time.Time) Choice {
	choice := eligible(hosts, need, now)
	if len(choice.Hosts) > 1 {
		choice.Hosts = []Host{slices.MinFunc(choice.Hosts, need.compare)}
	}
	return choice
}

func eligible(hosts []Host, need Need, now time.Time) Choice {
	var choice, awaited Choice
	passedOver := map[string][]string{}
	for _, host := range hosts {
		if !need.selects(host) {
			continue
		}
		reason := cmp.Or(Obstacle(host, need, now), need.cannotJoin(host))
		choice.NeedsBootstrap = choice.NeedsBootstrap || reason == needsBootstrap
		if limit := need.limit(host); limit != "" && (reason == "" || reason == infrav1.PowerLimitedReason) {
			reason, choice.Limit = infrav1.PowerLimitedReason, limit
		}
		if reason == "" {
			choice.Hosts = append(choice.Hosts, host)
			continue
		}
		if deadline := need.awaitedFrom(host).Add(returnGrace); deadline.After(now) && need.awaits(host, reason) != "" {
			awaited = Choice{Again: deadline, Why: waitingFor + "host " + host.Name + need.awaits(host, reason)}
		}
		passedOver[reason] = append(passedOver[reason], host.Name)
		for _, start := range []time.Time{host.CreationTimestamp.Time, need.Since} {
			if deadline := start.Add(observationGrace); StillSettling(reason) && deadline.After(now) {
				choice.Again = deadline
			}
		}
	}

	if awaited.Why != "" && !slices.ContainsFunc(choice.Hosts, need.prefers) {
		return awaited
	}

	// Hosts and Machines are often applied together. A host that is still being
	// observed may be running pods, and then it is the one to take.
	if !choice.Again.IsZero() {
		choice.Hosts = slices.DeleteFunc(choice.Hosts, func(host Host) bool { return distance(host) > running })
	}
	if len(choice.Hosts) == 0 {
		choice.Why = explain(passedOver, need)
		if !choice.Again.IsZero() {
			choice.Why = waitingFor + "hosts that are still being observed. " + choice.Why
		}
	}
	return choice
}

// limit says which PowerLimit keeps the Machine from a host. A join would have to drain a running member first.
func (n Need) limit(host Host) (sentence string) {
	if n.Ceiling != nil {
		sentence = n.Ceiling(host)
	}
	if sentence == "" && n.Freeze != nil && host.Membership() != nil && distance(host) == running && n.joins(host) {
		return n.Freeze(host)
	}
	return sentence
}

// prefers reports whether a host is to be taken before any other.
func (n Need) prefers(host Host) bool {
	return n.Prefer.Has(host.Name) || underTest(host) || host.HandOver() != nil
}

func underTest(host Host) bool { return host.Annotations[infrav1.ReservedAnnotation] != "" }

// awaits says what a preferred host is about to do, if it will then be free. obstacle is why it is not yet.
func (n Need) awaits(host Host, obstacle string) string {
	switch {
	case n.Prefer.Has(host.Name) && givenBack(host):
		return " to leave its last Machine, since it is the one that is needed."
	case n.Prefer.Has(host.Name) && obstacle == infrav1.RestingReason:
		return ", which has failed, to be given up. Another might be of no use to the pod that it was for."
	case host.HandOver() != nil && host.HandOver().Pool.Name != "" && !host.HandOver().Free:
		return " to be handed over with its pods."
	case underTest(host) && (obstacle == infrav1.AlwaysOffReason || (givenBack(host) && host.Claim().Stage == infrav1.ClaimReturned)):
		return " to be woken by the test that it is under."
	}
	return ""
}

// awaitedFrom is when the wait for a preferred host began.
func (n Need) awaitedFrom(host Host) time.Time {
	if failedAt := n.failedAt(host); n.Prefer.Has(host.Name) && !failedAt.IsZero() {
		return failedAt
	}
	return n.Since
}

// failedAt is when a host last failed to come up, if that was during this Machine's wait.
func (n Need) failedAt(host Host) time.Time {
	if host.Record != nil && host.Record.Spec.Failure != nil && host.Record.Spec.Failure.Time.After(n.Since) {
		return host.Record.Spec.Failure.Time.Time
	}
	return time.Time{}
}

func givenBack(host Host) bool {
	return host.Claimed() && (host.Claim().Stage == infrav1.ClaimReturning || host.Claim().Stage == infrav1.ClaimReturned)
}

// Selects reports whether a host is one that the need asks for, whether or not it is free.
func (n Need) Selects(host Host) bool { return n.selects(host) && n.misplaced(host) == "" }

func (n Need) misplaced(host Host) string {
	switch {
	case n.ClusterName != "" && host.ClusterName() != "" && host.ClusterName() != n.ClusterName:
		return "in another cluster"
	case n.FailureDomain != "" && host.Spec.FailureDomain != n.FailureDomain:
		return "outside failure domain " + n.FailureDomain
	}
	return ""
}

func (n Need) selects(host Host) bool {
	if n.ProviderID != "" {
		return host.Node() != nil && host.Node().ProviderID == n.ProviderID
	}
	return n.Selector.Matches(labels.Set(host.Labels)) && (n.HostName == "" || n.HostName == host.Name)
}

const needsBootstrap = "in need of bootstrap data"

// cannotJoin returns why the Machine could not make the host the Node that it wants, or nothing.
func (n Need) cannotJoin(host Host) string {
	switch {
	case n.ProviderID != "":
	case host.Spec.Join == nil && n.ControlPlane:
		return "without join, which a control plane needs"
	case host.Spec.Join != nil && n.Bootstrap == nil && (n.BootstrapUnusable || n.ControlPlane || !host.Joined()):
		return needsBootstrap
	}
	return ""
}

// joins reports whether the Machine would pay for a join on this host.
func (n Need) joins(host Host) bool {
	return !host.Joined() || (host.Spec.Join != nil && n.Bootstrap != nil && host.Membership().Bootstrap != *n.Bootstrap)
}

// Obstacle returns why a selected host cannot be claimed, or nothing.
func Obstacle(host Host, need Need, now time.Time) string {
	// The record lags behind the spec and the annotations.
	mode, _, _ := host.Mode(now)
	availability := host.Availability()
	switch {
	case need.misplaced(host) != "":
		return need.misplaced(host)
	case !host.DeletionTimestamp.IsZero():
		return clusterv1.DeletingReason
	case host.Claimed():
		return infrav1.ClaimedReason
	case annotations.HasPaused(host):
		return clusterv1.PausedReason
	case mode != infrav1.ModeAuto && mode != infrav1.ModeAlwaysOn:
		return string(mode)
	case host.IsShed():
		return infrav1.PowerLimitedReason
	case availability == nil:
		return infrav1.ObservingReason
	case availability.Obstacle == infrav1.ControlPlaneNodeReason && need.ControlPlane && need.ProviderID != "" && host.Membership() != nil:
		// It is this Machine's, and only the claim was lost.
	case availability.Obstacle != "":
		return availability.Obstacle
	case !host.Record.DeletionTimestamp.IsZero():
		return infrav1.ObservingReason
	}
	return ""
}

// StillSettling reports whether a reason is one that every new host passes through.
func StillSettling(reason string) bool {
	return reason == infrav1.ObservingReason || reason == infrav1.ClusterNotFoundReason || reason == infrav1.ClusterUnreachableReason
}

// How far a host is from running pods.
const (
	running = iota
	booting
	asleep
	stopping
	doubtful
)

func distance(host Host) int {
	if host.WithoutKubelet() {
		return doubtful
	}
	switch host.State() {
	case infrav1.StateAwake, infrav1.StateDraining:
		return running
	case infrav1.StateWaking:
		return booting
	case infrav1.StateStopping, infrav1.StateUnknown:
		return stopping
	default:
		return asleep
	}
}

func (n Need) compare(a, b Host) int {
	cost := func(host Host) int {
		switch {
		case !n.joins(host):
			return 0
		case host.Joined() && n.ControlPlane:
			// It would undo the join of a worker.
			return 2
		}
		return 1
	}
	second := func(host Host) int {
		if n.prefers(host) {
			return 0
		}
		return 1
	}
	order := cmp.Or(
		// A back-off can be shorter than a wake. Without this, a Machine could go back and
		// forth between two dead hosts and never reach a third.
		n.failedAt(a).Compare(n.failedAt(b)),
		cmp.Compare(second(a), second(b)),
		cmp.Compare(cost(a), cost(b)),
		cmp.Compare(distance(a), distance(b)),
		cmp.Compare(ptr.Deref(b.Spec.Priority, 0), ptr.Deref(a.Spec.Priority, 0)),
	)
	if order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.appetite(), b.appetite()), a.Record.Spec.AsleepSince.Compare(b.Record.Spec.AsleepSince.Time), cmp.Compare(a.Name, b.Name))
}

func explain(passedOver map[string][]string, need Need) string {
	if len(passedOver) == 0 {
		if need.ProviderID != "" {
			return fmt.Sprintf("No PowerHost has a Node with the provider ID %s. Create it again, or delete the Machine.", need.ProviderID)
		}
		if need.Selector.Empty() {
			return "There is no PowerHost in this namespace. Add one."
		}
		return fmt.Sprintf("No PowerHost in this namespace has the labels %s. Add or label one.", need.Selector)
	}
	var parts []string
	for _, reason := range slices.Sorted(maps.Keys(passedOver)) {
		names := slices.Sorted(slices.Values(passedOver[reason]))
		list := strings.Join(names[:min(len(names), hostsNamed)], ", ")
		if len(names) > hostsNamed {
			list += ", ..."
		}
		parts = append(parts, fmt.Sprintf("%d %s (%s)", len(names), reason, list))
	}
	return fmt.Sprintf("No matching host can be claimed: %s. Each host's Claimable condition says more. "+
		"The first that becomes free is taken.", strings.Join(parts, "; "))
}
