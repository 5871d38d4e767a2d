package checker

import (
	"fmt"
	"path"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// world is what the API server held, as far as the replay has come. What does not exist is nil.
type world struct {
	namespace     *corev1.Namespace
	cluster       *clusterv1.Cluster
	machines      map[string]*clusterv1.Machine
	powerMachines map[string]*infrav1.PowerMachine
	// claimed is when each PowerMachine's last claim was made.
	claimed map[string]time.Time
	// ranges is when each pod range was whose, by the name of the Node.
	ranges map[string]map[string]spans
	// leader has held the lease since elected, and last renewed it then.
	leader           string
	elected, renewed time.Time
	// delays are since when each thing has been overdue.
	delays map[delay]time.Time
}

// view is the part of the world that is one host's.
type view struct {
	host   *infrav1.PowerHost
	record infrav1.PowerHostRecordSpec
	node   *corev1.Node
	pods   map[types.UID]*corev1.Pod

	standings []standing
	attempts  []attempt
	// ours is when it had a Machine that had been provisioned, or was on its way to sleep.
	ours spans
	// marks are what people had put on the Node before the last sleep.
	marks marks
	// markedAt is when those on the Node last changed.
	markedAt time.Time
	// podRange is the one that the Node must come back with, if that is known.
	podRange string
	// ties are since when each thing that forbids the Node's deletion has been there, by its description.
	ties map[string]time.Time
	// awake is when the record said so. sent is each time that it says a request to sleep may have arrived.
	awake spans
	sent  []time.Time
}

func newWorld() world {
	return world{
		machines: map[string]*clusterv1.Machine{}, powerMachines: map[string]*infrav1.PowerMachine{},
		claimed: map[string]time.Time{}, ranges: map[string]map[string]spans{},
	}
}

// present returns the object of a change, or nil if that is its deletion.
func present[T any](object *T, ch change) *T {
	if ch.deleted {
		return nil
	}
	return object
}

func store[K comparable, T any](all map[K]*T, key K, object *T, ch change) {
	all[key] = object
	if ch.deleted {
		delete(all, key)
	}
}

func deleting(object client.Object) bool { return !object.GetDeletionTimestamp().IsZero() }

// hostOf returns the name of the host that a provider ID stands for.
func hostOf(providerID string) string { return path.Base(providerID) }

// The functions below need the lock.

func (c *Checker) replay(ch change) {
	w := &c.world
	switch object := ch.object.(type) {
	case *coordinationv1.Lease:
		if holder := ptr.Deref(object.Spec.HolderIdentity, ""); holder != "" {
			if holder != w.leader {
				w.leader, w.elected = holder, ch.seen
				c.note(ch.seen, "", "a new manager leads")
			}
			w.renewed = ch.seen
		}
	case *corev1.Namespace:
		w.namespace = present(object, ch)
		c.reviewAll(ch.seen)
	case *clusterv1.Cluster:
		w.cluster = present(object, ch)
		c.reviewAll(ch.seen)
	case *infrav1.PowerMachine:
		c.checkPowerMachine(w.powerMachines[object.Name], object, ch)
		store(w.powerMachines, object.Name, object, ch)
		c.review(c.hosts[hostOf(object.Spec.ProviderID)], ch.seen)
	case *clusterv1.Machine:
		if ch.deleted && conditions.Has(object, clusterv1.MachineOwnerRemediatedCondition) {
			c.counts.Remediations++
		}
		store(w.machines, object.Name, object, ch)
		c.review(c.hosts[hostOf(object.Spec.ProviderID)], ch.seen)
	case *corev1.Pod:
		if h := c.hosts[object.Spec.NodeName]; h != nil {
			if h.view.pods == nil {
				h.view.pods = map[types.UID]*corev1.Pod{}
			}
			store(h.view.pods, object.UID, object, ch)
			c.review(h, ch.seen)
		}
	case *corev1.PersistentVolume:
		if h := c.hosts[hostOfVolume(object)]; h != nil {
			c.setTie(h, "volume "+object.Name, !ch.deleted, ch.seen)
		}
	default:
		if h := c.hosts[object.GetName()]; h != nil {
			c.replayNamesake(h, ch)
		}
		if node, isNode := object.(*corev1.Node); isNode {
			w.followRange(node, ch)
		}
	}
}

// replayNamesake replays a change of an object that has its host's name.
func (c *Checker) replayNamesake(h *Host, ch change) {
	v := &h.view
	tell := func(before, after string) {
		if before != after {
			c.note(ch.seen, h.name, "%s", after)
		}
	}
	switch object := ch.object.(type) {
	case *corev1.Node:
		node := present(object, ch)
		tell(describeNode(v.node), describeNode(node))
		c.checkMarks(h, node, ch.seen)
		c.checkGivingUp(h, object, ch)
		c.checkRange(h, node, ch.seen)
		c.setTie(h, "a finalizer", node != nil && len(node.Finalizers) > 0, ch.seen)
		v.node = node
	case *infrav1.PowerHost:
		host := present(object, ch)
		tell(describeHost(v.host), describeHost(host))
		c.checkConditions(h.name, "PowerHost", object.Status.Conditions, ch.seen)
		v.host = host
	case *infrav1.PowerHostRecord:
		record := ptr.Deref(present(object, ch), infrav1.PowerHostRecord{}).Spec
		tell(describeRecord(v.record), describeRecord(record))
		v.record = record
		if ch.deleted {
			// With the record goes the memory of a Node that is absent.
			v.marks, v.podRange = marks{}, ""
		}
		v.followEvidence(ch.seen)
		c.followAttempts(h, ch.seen)
		c.checkClaim(h, ch.seen)
	}
	c.review(h, ch.seen)
}

func describeNode(node *corev1.Node) string {
	if node == nil {
		return "Node: absent"
	}
	return fmt.Sprintf("Node: UID %.8s, range %q, cordoned: %t, kept: %t, out of service: %t, %s",
		node.UID, node.Spec.PodCIDR, node.Spec.Unschedulable, metav1.HasLabel(node.ObjectMeta, infrav1.KeepLabel), outOfService(node), marksOf(node))
}

func describeHost(host *infrav1.PowerHost) string {
	if host == nil {
		return "PowerHost: absent"
	}
	ready := readiness(host.Status.Conditions)
	return fmt.Sprintf("PowerHost: Ready %s, %s: %.110s", ready.Status, ready.Reason, ready.Message)
}

func describeRecord(record infrav1.PowerHostRecordSpec) string {
	text := fmt.Sprintf("record: %s", record.State)
	if claim := record.Claim; claim != nil {
		text += fmt.Sprintf(", claim of %s is %s", claim.MachineName, claim.Stage)
	}
	if shutdown := record.Shutdown; shutdown != nil && !shutdown.AttemptTime.IsZero() {
		text += ", attempt of " + clock(shutdown.AttemptTime.Local())
	}
	return text
}

func readiness(conditions []metav1.Condition) metav1.Condition {
	return ptr.Deref(meta.FindStatusCondition(conditions, clusterv1.ReadyCondition), metav1.Condition{})
}
