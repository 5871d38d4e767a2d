package checker

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// Author is who made a change.
type Author int

// The authors. What only the provider is judged for goes unjudged if the author is Unknown.
const (
	Unknown Author = iota
	Provider
	ClusterAPI
	// Person is also whatever controller acts for one. Their changes are never judged.
	Person
)

// Change is one version of an object. The checker keeps the object, which must not be changed afterwards.
type Change struct {
	Object  client.Object
	Deleted bool
	Author  Author
	At      time.Time
}

// world is what the API server held after the last change. What does not exist is nil.
type world struct {
	namespaceGoes bool
	// crdsGoing are those of Machines and PowerMachines that are being deleted, or have been.
	crdsGoing     map[string]bool
	clusters      map[string]*clusterv1.Cluster
	powerClusters map[string]*infrav1.PowerCluster
	controlPlanes map[string]*controlplanev1.AdoptedControlPlane
	// hosted is what stands against the control plane objects of other providers.
	hosted        map[string]facts
	machines      map[string]*clusterv1.Machine
	powerMachines map[string]*infrav1.PowerMachine
	drainRules    map[string]*clusterv1.MachineDrainRule
	nodes         map[string]*corev1.Node
	waiting       map[types.UID]*waitingPod
	limits        []*powerLimit
	// claimed is when each PowerMachine's last claim was made.
	claimed map[string]time.Time
	// ranges is when each pod range was whose, by the name of the Node.
	ranges map[string]map[string]spans
	// relayed are the hosts that only a relay can wake.
	relayed []*Host
	// wakes has the last that began in each Cluster.
	wakes map[string]wake
}

type wake struct {
	host string
	at   time.Time
}

// view is the part of the world that is one host's.
type view struct {
	host   *infrav1.PowerHost
	record *infrav1.PowerHostRecordSpec
	node   *corev1.Node
	pods   map[types.UID]*corev1.Pod
	// twins are the other PowerHosts that stand for the same machine.
	twins []*Host
	// machines are those that have its provider ID, with the names of their PowerMachines.
	machines map[string]string

	standing facts
	stood    [factCount]spans
	attempts []attempt
	delays   [delayCount]time.Time
	// claimedAt and returnedAt are when the present claim was first seen, and when it let its Machine go.
	claimedAt, returnedAt time.Time
	// resetDecided is when its record last began a reset.
	resetDecided time.Time
	// wakeRequests is each time that a person asked for a wake.
	wakeRequests instants
	// sent is each time that the record says a request to sleep may have arrived.
	sent instants
	// marks are what people had put on the Node before the last sleep.
	marks marks
	// nodeSince is when the present Node was made, and nodeLost when the last one was deleted.
	nodeSince, nodeLost time.Time
	// markedAt is when those on the Node last changed.
	markedAt time.Time
	// podRange is the one that the Node must come back with, if that is known.
	podRange string
	// ties are since when each thing that forbids the Node's deletion has been there, by its description.
	ties map[string]time.Time
}

func newWorld() world {
	return world{
		crdsGoing: map[string]bool{}, hosted: map[string]facts{}, clusters: map[string]*clusterv1.Cluster{}, powerClusters: map[string]*infrav1.PowerCluster{},
		controlPlanes: map[string]*controlplanev1.AdoptedControlPlane{}, machines: map[string]*clusterv1.Machine{},
		powerMachines: map[string]*infrav1.PowerMachine{}, drainRules: map[string]*clusterv1.MachineDrainRule{}, nodes: map[string]*corev1.Node{},
		claimed: map[string]time.Time{}, ranges: map[string]map[string]spans{}, wakes: map[string]wake{}, waiting: map[types.UID]*waitingPod{},
	}
}

// Stored tells of a change. Changes must be told in the order in which they were stored. Those of no interest are ignored.
func (c *Checker) Stored(ch Change) {
	c.mu.Lock()
	defer c.unlock()
	if !c.options.Deferred {
		defer c.checkWaiting(ch.At)
		defer c.checkCeilings(ch.At)
	}
	switch object := ch.Object.(type) {
	case *corev1.Node:
		c.storeNode(object, ch)
	case *corev1.Pod:
		c.storePod(object, ch)
		c.followWaiting(object, ch)
	case *corev1.PersistentVolume:
		if h := c.byNode[hostOfVolume(object)]; h != nil {
			h.setTie("volume "+object.Name, !ch.Deleted, ch.At)
		}
	case *corev1.Namespace:
		if object.Name == c.options.Namespace {
			c.world.namespaceGoes = ch.Deleted || deleting(object)
			c.reviewAll(ch.At)
		}
	default:
		if name := object.GetName(); name == machineCRD || name == powerMachineCRD {
			if delete(c.world.crdsGoing, name); ch.Deleted || deleting(object) {
				c.world.crdsGoing[name] = true
			}
			c.reviewAll(ch.At)
		} else if object.GetNamespace() == c.options.Namespace {
			c.storeNamespaced(ch)
		}
	}
}

const (
	machineCRD      = "machines.cluster.x-k8s.io"
	powerMachineCRD = "powermachines.infrastructure.cluster.x-k8s.io"
)

func (c *Checker) storeNamespaced(ch Change) {
	w := &c.world
	switch object := ch.Object.(type) {
	case *infrav1.PowerHost:
		c.storeHost(object, ch)
	case *infrav1.PowerHostRecord:
		c.storeRecord(object, ch)
	case *infrav1.PowerMachine:
		c.storePowerMachine(object, ch)
	case *clusterv1.Machine:
		c.storeMachine(object, ch)
	case *infrav1.PowerLimit:
		c.storeLimit(object, ch)
	case *infrav1.PowerCluster:
		store(w.powerClusters, object.Name, object, ch)
	case *clusterv1.Cluster:
		if before := store(w.clusters, object.Name, object, ch); mattersToScope(before, object, ch) {
			c.reviewAll(ch.At)
		}
	case *controlplanev1.AdoptedControlPlane:
		store(w.controlPlanes, object.Name, object, ch)
		c.reviewAll(ch.At)
	case *clusterv1.MachineDrainRule:
		store(w.drainRules, object.Name, object, ch)
		c.reviewAll(ch.At)
	case *unstructured.Unstructured:
		if object.GroupVersionKind().Group == controlplanev1.GroupVersion.Group {
			w.hosted[object.GetName()] = hostedRemoved.when(ch.Deleted || deleting(object)) | hostedPaused.when(annotations.HasPaused(object))
			c.reviewAll(ch.At)
		}
	}
}

func mattersToScope(before, after *clusterv1.Cluster, ch Change) bool {
	return before == nil || ch.Deleted || deleting(after) || before.Spec.ControlPlaneRef != after.Spec.ControlPlaneRef ||
		annotations.IsPaused(before, before) != annotations.IsPaused(after, after)
}

func (c *Checker) storeHost(object *infrav1.PowerHost, ch Change) {
	h := c.hostOfPowerHost(object)
	before, after := h.host, present(object, ch)
	noteChange(h, ch.At, summarizeHost(before), summarizeHost(after))
	c.checkConditions(h.name, "PowerHost", object.Status.Conditions, ch.At)
	h.host = after
	if before == nil || after == nil || wakeRequest(before) != wakeRequest(after) {
		h.wakeRequests = append(h.wakeRequests, ch.At)
	}
	if before == nil || after == nil || before.Generation != after.Generation || deleting(after) {
		c.findRelatives()
		c.reviewRelays(ch.At)
		c.reviewAll(ch.At)
	}
	c.review(h, ch.At)
}

func wakeRequest(host *infrav1.PowerHost) [3]string {
	return [...]string{host.Annotations[infrav1.WakeRequestAnnotation], host.Annotations[infrav1.OverrideAnnotation], host.Annotations[infrav1.OverrideUntilAnnotation]}
}

// hostOfPowerHost gives a machine to the first PowerHost that names its Node.
func (c *Checker) hostOfPowerHost(object *infrav1.PowerHost) *Host {
	if h := c.byName[object.Name]; h != nil {
		return h
	}
	h := c.byNode[object.NodeName()]
	if h == nil || h.host != nil {
		h = &Host{checker: c, name: object.Name, view: view{record: noRecord}}
		c.hosts = append(c.hosts, h)
	} else {
		maps.DeleteFunc(c.byName, func(_ string, other *Host) bool { return other == h })
	}
	c.byName[object.Name] = h
	return h
}

func (c *Checker) storeNode(object *corev1.Node, ch Change) {
	before, after := store(c.world.nodes, object.Name, object, ch), present(object, ch)
	if h := c.byNode[object.Name]; h != nil {
		noteChange(h, ch.At, summarizeNode(h.node), summarizeNode(after))
		c.review(h, ch.At)
		c.checkMarks(h, after, ch)
		c.checkCordon(h, after, ch)
		c.checkGivingUp(h, object, ch)
		c.checkRange(h, after, ch)
		h.setTie("a finalizer", after != nil && len(after.Finalizers) > 0, ch.At)
		if h.node == nil {
			h.nodeSince = ch.At
		} else if after == nil {
			h.nodeLost = ch.At
		}
		h.node = after
		c.review(h, ch.At)
	}
	c.world.followRange(object, ch)
	if len(c.world.relayed) > 0 && (before == nil || after == nil || util.IsNodeReady(before) != util.IsNodeReady(after) || !maps.Equal(before.Labels, after.Labels)) {
		c.reviewRelays(ch.At)
	}
}

// present returns the object of a change, or nil if that is its deletion.
func present[T any](object *T, ch Change) *T {
	if ch.Deleted {
		return nil
	}
	return object
}

// store returns the version before.
func store[K comparable, T any](all map[K]*T, key K, object *T, ch Change) *T {
	before := all[key]
	if all[key] = object; ch.Deleted {
		delete(all, key)
	}
	return before
}

func deleting(object client.Object) bool { return !object.GetDeletionTimestamp().IsZero() }

func hasTaint(node *corev1.Node, key string) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == key })
}

func readiness(conditions []metav1.Condition) metav1.Condition {
	return ptr.Deref(meta.FindStatusCondition(conditions, clusterv1.ReadyCondition), metav1.Condition{})
}
