// Package capi models the core controllers of Cluster API v1.14, as far as a provider can tell.
package capi

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

const (
	author = kube.ClusterAPI
	// rateLimit is the least time between two reconciles of an object.
	rateLimit = time.Second
)

// Model is the controllers.
type Model struct {
	store *kube.Store
	// workloadDown keeps them from the workload cluster.
	workloadDown bool

	clusters, deployments, sets, machines, checks *kube.Worker
	progress                                      map[types.UID]*progress
}

// Run starts the controllers. They do nothing until the store changes.
func Run(store *kube.Store) *Model {
	m := &Model{store: store, progress: map[types.UID]*progress{}}
	m.clusters = worker(m, m.reconcileCluster)
	m.deployments = worker(m, m.reconcileDeployment)
	m.sets = worker(m, m.reconcileSet)
	m.machines = worker(m, m.reconcileMachine)
	m.checks = worker(m, m.reconcileHealthCheck)
	store.Subscribe(m.hear)
	return m
}

// SetWorkloadDown says whether Cluster API, too, cannot reach the workload cluster.
func (m *Model) SetWorkloadDown(down bool) {
	m.workloadDown = down
	m.addAll("")
}

// worker reconciles the objects that exist and are not paused. Their Cluster may be nil.
func worker[T any, P interface {
	*T
	client.Object
}](m *Model, reconcile func(P, *clusterv1.Cluster)) *kube.Worker {
	return kube.NewWorker(m.store.Loop, rateLimit, func(key client.ObjectKey) {
		object := P(kube.Get[T](m.store, key.Namespace, key.Name))
		if object == nil || annotations.HasPaused(object) {
			return
		}
		if cluster := kube.Get[clusterv1.Cluster](m.store, key.Namespace, clusterName(object)); cluster == nil || !ptr.Deref(cluster.Spec.Paused, false) {
			reconcile(object, cluster)
		}
	})
}

func clusterName(object client.Object) string {
	switch object := object.(type) {
	case *clusterv1.Machine:
		return object.Spec.ClusterName
	case *clusterv1.MachineSet:
		return object.Spec.ClusterName
	case *clusterv1.MachineDeployment:
		return object.Spec.ClusterName
	case *clusterv1.MachineHealthCheck:
		return object.Spec.ClusterName
	default:
		return object.GetName()
	}
}

func (m *Model) hear(change kube.Change) {
	namespace, name := change.Object().GetNamespace(), change.Object().GetName()
	switch object := change.Object().(type) {
	case *clusterv1.Cluster:
		m.clusters.Add(namespace, name)
		m.addAll(namespace)
	case *clusterv1.MachineDeployment:
		m.deployments.Add(namespace, name)
		m.addOwner(change)
	case *clusterv1.MachineSet:
		m.sets.Add(namespace, name)
		m.addOwner(change)
	case *clusterv1.Machine:
		m.hearOfMachine(object, change)
	case *clusterv1.MachineHealthCheck:
		m.checks.Add(namespace, name)
	case *infrav1.PowerMachine:
		m.addMachines(namespace, func(machine *clusterv1.Machine) bool { return machine.Spec.InfrastructureRef.Name == name })
	case *corev1.Node:
		m.addMachines("", func(machine *clusterv1.Machine) bool {
			return machine.Status.NodeRef.Name == name || (machine.Spec.ProviderID != "" && machine.Spec.ProviderID == object.Spec.ProviderID)
		})
	case *infrav1.PowerMachineTemplate:
		addEach(m.sets, kube.List[clusterv1.MachineSet](m.store, namespace))
	case *infrav1.PowerCluster, *controlplanev1.AdoptedControlPlane, *unstructured.Unstructured:
		addEach(m.clusters, kube.List[clusterv1.Cluster](m.store, namespace))
	}
}

func (m *Model) hearOfMachine(machine *clusterv1.Machine, change kube.Change) {
	if change.New == nil {
		delete(m.progress, machine.UID)
	} else {
		m.machines.Add(machine.Namespace, machine.Name)
	}
	m.addOwner(change)
	addEach(m.checks, kube.List[clusterv1.MachineHealthCheck](m.store, machine.Namespace))
}

func (m *Model) addOwner(change kube.Change) {
	object := change.Object()
	switch owner := metav1.GetControllerOfNoCopy(object); {
	case owner == nil:
	case owner.Kind == "MachineSet":
		m.sets.Add(object.GetNamespace(), owner.Name)
	case owner.Kind == "MachineDeployment":
		m.deployments.Add(object.GetNamespace(), owner.Name)
	}
	if cluster := kube.Get[clusterv1.Cluster](m.store, object.GetNamespace(), clusterName(object)); change.New == nil && cluster != nil && deleting(cluster) {
		m.clusters.Add(cluster.Namespace, cluster.Name)
	}
}

func (m *Model) addMachines(namespace string, concerned func(*clusterv1.Machine) bool) {
	for _, machine := range kube.List[clusterv1.Machine](m.store, namespace) {
		if concerned(machine) {
			m.machines.Add(machine.Namespace, machine.Name)
			addEach(m.checks, kube.List[clusterv1.MachineHealthCheck](m.store, machine.Namespace))
		}
	}
}

func (m *Model) addAll(namespace string) {
	addEach(m.deployments, kube.List[clusterv1.MachineDeployment](m.store, namespace))
	addEach(m.sets, kube.List[clusterv1.MachineSet](m.store, namespace))
	addEach(m.machines, kube.List[clusterv1.Machine](m.store, namespace))
	addEach(m.checks, kube.List[clusterv1.MachineHealthCheck](m.store, namespace))
}

func addEach[T client.Object](worker *kube.Worker, objects []T) {
	for _, object := range objects {
		worker.Add(object.GetNamespace(), object.GetName())
	}
}
